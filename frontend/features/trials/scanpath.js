// A trial's page: select a fixation, correct it by hand, and replay.
import { getPage, post, show } from "/static/ui/scripts/api.js";
import { startReplay } from "./scanpath-replay.js";

const DISCARDED = "-1";
const REDRAWN = ["trial-summary", "scanpath-choices", "scanpath-picture", "scanpath-caption", "fixation"];
const byId = (id) => document.getElementById(id);
const [figure, picture, list, line] = ["scanpath", "scanpath-picture", "fixation", "line"].map(byId);
let replay;
let saving = Promise.resolve();

function select(index) {
  list.value = index;
  const option = list.selectedOptions[0];
  for (const shape of picture.querySelectorAll("[data-index]")) {
    shape.classList.toggle("selected", shape.dataset.index === list.value);
  }
  if (line) Object.assign(line, { disabled: !list.value, value: option.dataset.line ?? "" });
  byId("discard").disabled = !list.value || option.dataset.moved === DISCARDED;
  byId("undo").disabled = !option.dataset.moved;
  byId("spoken").textContent = list.value && `Fixation ${option.textContent}`;
}

/** Circles overlap and some are tiny, so a click means the nearest one that is close enough. */
function nearest({ clientX, clientY }) {
  let best = { index: "", distance: Infinity };
  for (const shape of picture.querySelectorAll(".fixation:not(.later), .dropped path:not(.later)")) {
    const { x, y, width, height } = shape.getBoundingClientRect();
    const distance = Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
    if (distance < Math.min(best.distance, width / 2 + 12)) best = { index: shape.dataset.index, distance };
  }
  return best.index;
}

async function redraw() {
  const page = await getPage();
  const selected = list.value;
  for (const id of REDRAWN) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  replay.show();
  select(selected);
}

/** Changes wait their turn, so that each press of an arrow starts from the line of the last. */
function edit(makeRequest) {
  const index = list.value;
  if (!index) return;
  saving = saving.then(async () => {
    const request = makeRequest(list.querySelector(`[value="${index}"]`).dataset);
    if (!request) return;
    try {
      await post(`${figure.dataset.route}/${index}`, request.body, request.method);
      await redraw();
      show(byId("trouble"), null);
    } catch (error) {
      select(list.value);
      show(byId("trouble"), error.message);
    }
  });
}

const toLine = (number) => number >= 0 && number < line.length && { method: "PUT", body: { line: number } };
const shift = (by) => line && edit((fixation) => toLine(Number(fixation.line) + by));
const discard = () => edit(() => ({ method: "PUT", body: { discard: true } }));
const undo = () => edit(() => ({ method: "DELETE" }));
const step = (by) => select(list[Math.max(1, Math.min(list.length - 1, list.selectedIndex + by))].value);
const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  ArrowUp: () => shift(-1),
  ArrowDown: () => shift(1),
  Delete: discard,
  Backspace: discard,
  u: undo,
  U: undo,
  Escape: () => select(""),
  " ": () => replay.toggle(),
};

function onKey(event) {
  if (!Object.hasOwn(KEYS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  event.stopPropagation(); // elsewhere on the page, arrows go to another trial
  KEYS[event.key]();
}

if (list) {
  replay = startReplay(picture, list);
  picture.addEventListener("click", (event) => select(nearest(event)));
  picture.addEventListener("keydown", onKey);
  list.addEventListener("change", () => select(list.value));
  line?.addEventListener("change", () => {
    const chosen = toLine(Number(line.value));
    edit(() => chosen);
  });
  for (const [id, action] of Object.entries({ discard, undo })) {
    byId(id).addEventListener("click", () => {
      picture.focus({ preventScroll: true }); // the button is about to be disabled
      action();
    });
  }
  select("");
}
