// A participant's page: reveal the text at the pointer, and log the pointer and the keys.
import { post, show } from "/static/ui/scripts/api.js";
import { showCode } from "./record-code.js";

const [stage, sharp, box, trouble, done] = ["stage", "sharp", "box", "trouble", "done"].map((id) => document.getElementById(id));
const link = new URLSearchParams(location.search).get("link");
// Within a word, a sample every so often is enough, and a long session keeps only changes of word.
const SAMPLE_INTERVAL_MS = 100;
const DENSE_SAMPLES = 15000;
let trial = null;
let pointer = null;

const clock = () => Math.round(performance.now() - trial.began);
const credentials = () => ({ link, participant: sessionStorage.getItem(link) });

function showOnly(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
}

/** Each word's box reaches halfway to its neighbours on the line, so that no gap ends a stay. */
function measureWordBoxes() {
  const origin = stage.getBoundingClientRect();
  const rects = [...sharp.children].map((word) => word.getBoundingClientRect());
  return rects.map(({ left, top, right, bottom }, index) => {
    const box = [left - origin.left, top - origin.top, right - origin.left, bottom - origin.top];
    for (const neighbour of [rects[index - 1], rects[index + 1]]) {
      if (!neighbour || Math.abs(neighbour.top - top) > 2) continue;
      const gap = Math.max(neighbour.left - right, left - neighbour.right);
      const isAdjacent = gap > 0 && gap < bottom - top;
      if (isAdjacent && neighbour.left > left) box[2] += gap / 2;
      else if (isAdjacent) box[0] -= gap / 2;
    }
    return box.map(Math.round);
  });
}

async function begin() {
  const { text, code, done: finished, total } = await post("/api/v1/record/next", credentials());
  showCode(code);
  if (!text) return showOnly("end");
  showOnly("trial");
  document.getElementById("place").textContent = `Text ${finished + 1} of ${total}.`;
  show(document.getElementById("question"), text.question);
  for (const layer of stage.children) {
    const span = (textContent) => Object.assign(document.createElement("span"), { textContent });
    layer.replaceChildren(...text.words.flatMap(([word, after]) => [span(word), after]));
  }
  if (box) box.value = "";
  // In pixels from here on, so that the words stay in their boxes if the window changes.
  stage.style.width = "";
  stage.style.width = `${stage.clientWidth}px`;
  scrollTo(0, 0);
  trial = { item: text.item, began: performance.now(), boxes: measureWordBoxes(), path: [], edits: [], word: -1, typed: [] };
  pointer = null;
  samplePointer();
}

function samplePointer() {
  if (!trial) return;
  const origin = stage.getBoundingClientRect();
  const [x, y] = pointer ? [Math.round(pointer.x - origin.left), Math.round(pointer.y - origin.top)] : [null, null];
  sharp.style.setProperty("--x", pointer ? `${x}px` : "");
  sharp.style.setProperty("--y", pointer ? `${y}px` : "");
  const word = pointer ? trial.boxes.findIndex(([left, top, right, bottom]) => left <= x && x < right && top <= y && y < bottom) : -1;
  const isDue = word >= 0 && trial.path.length < DENSE_SAMPLES && clock() - trial.path.at(-1)?.[0] >= SAMPLE_INTERVAL_MS;
  if (word !== trial.word || isDue) trial.path.push([clock(), x, y]);
  trial.word = word;
}

function point(event) {
  pointer = event && { x: event.clientX, y: event.clientY };
  samplePointer();
}

stage.addEventListener("pointermove", point);
stage.addEventListener("pointerleave", () => point(null));
addEventListener("blur", () => point(null));
addEventListener("scroll", samplePointer, true);

/** One edit from the change of the text, so that pasting, undo and input methods are all logged. */
box?.addEventListener("input", () => {
  if (!trial) return;
  const [old, text] = [trial.typed, [...box.value.toWellFormed().replaceAll("\0", "\ufffd")]];
  // Among equal letters, only the caret tells which one was typed or deleted.
  const afterCaret = [...box.value.slice(box.selectionEnd)].length;
  let [head, tail] = [0, 0];
  while (tail < Math.min(afterCaret, old.length) && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  while (head < Math.min(old.length, text.length) - tail && old[head] === text[head]) head++;
  trial.edits.push([clock(), head, old.length - tail - head, text.slice(head, text.length - tail).join("")]);
  trial.typed = text;
});

/** What was recorded stays in the page if sending fails, so the button can be pressed again. */
async function attempt(button, action) {
  button.disabled = true;
  try {
    await action();
    show(trouble, null);
  } catch (error) {
    show(trouble, error.cause === "unreachable" ? "The server does not answer. Keep this page open, and press the button again shortly." : error.message);
    trouble.scrollIntoView({ block: "nearest" });
  } finally {
    button.disabled = false;
  }
}

document.getElementById("agree").addEventListener("click", ({ target }) => {
  const secret = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  if (!sessionStorage.getItem(link)) sessionStorage.setItem(link, secret);
  attempt(target, begin);
});

done.addEventListener("click", () =>
  attempt(done, async () => {
    if (trial) {
      if (box && !box.value.trim()) throw new Error("Please write your text in the box first.");
      const { item, boxes, path, edits } = trial;
      await post("/api/v1/record/recordings", { ...credentials(), recording: { item, end: clock(), boxes, path, edits } });
      trial = null;
    }
    await begin();
  }),
);

document.getElementById("again").addEventListener("click", () => {
  sessionStorage.removeItem(link);
  showCode("");
  showOnly("consent");
});
addEventListener("beforeunload", (event) => trial?.path.length && event.preventDefault());
