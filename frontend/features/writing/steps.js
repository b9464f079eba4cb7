// Light up the source for one written word, and replay a writer's gaze and keys.
import { startPlayer } from "/static/ui/scripts/player.js";

const { matrices, words, events } = JSON.parse(document.getElementById("steps-data").textContent);
const written = document.getElementById("written");
const writtenWords = [...written.children];
const FADE_MS = 2000;
let chosen = 0;
let now = null;

const formatValue = (value) => String(Number(value.toPrecision(3))).replace("-", "−");

/** A line across a drawn figure, at this value of its x axis. */
function drawCursor(canvas, x) {
  const { xaxis, yaxis } = canvas._fullLayout ?? {};
  if (!xaxis || x === null) return;
  const line = canvas.querySelector(".cursor") ?? canvas.appendChild(document.createElement("div"));
  line.className = "cursor";
  Object.assign(line.style, { left: `${xaxis._offset + xaxis.l2p(x)}px`, top: `${yaxis._offset}px`, height: `${yaxis._length}px` });
}

function drawCursors() {
  for (const canvas of document.querySelectorAll("#matrices .canvas")) drawCursor(canvas, chosen);
  for (const canvas of document.querySelectorAll("#timeline .canvas")) drawCursor(canvas, now === null ? null : now / 1000);
}

function choose(step) {
  writtenWords[chosen].classList.remove("pointed");
  chosen = Math.max(0, Math.min(writtenWords.length - 1, step));
  writtenWords[chosen].classList.add("pointed");
  document.querySelectorAll(".side").forEach((side, number) => {
    const row = matrices[number][chosen];
    const largest = row.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
    const emptyLabel = row.every((value) => value === null) || side.dataset.hue === "model" ? "no value" : "no fixation";
    side.querySelector("[data-high]").textContent = largest ? formatValue(largest) : emptyLabel;
    if (side.querySelector(".falling")) side.querySelector("[data-low]").textContent = formatValue(-largest);
    side.querySelectorAll(".reading .word").forEach((word, index) => {
      const value = row[index];
      word.className = `word ${value === null ? "missing" : value < 0 ? "negative" : side.dataset.hue}`;
      word.style.setProperty("--strength", largest ? Math.abs(value) / largest : 0);
      word.title = value === null ? "no value" : formatValue(value);
    });
  });
  const { output_word: word, first_key: first, last_key: last, spearman } = words[chosen];
  const time = first === null ? "" : `, typed from ${(first / 1000).toFixed(1)} to ${(last / 1000).toFixed(1)} s`;
  const correlation = spearman === null ? "" : `; ρ = ${spearman.toFixed(2).replace("-", "−")}`;
  document.getElementById("step-status").textContent = `Word ${chosen + 1}, “${word}”${time}${correlation}`;
  drawCursors();
}

written.addEventListener("pointerover", ({ target }) => target.dataset.step && choose(Number(target.dataset.step)));
written.addEventListener("keydown", (event) => {
  const forward = getComputedStyle(written).direction === "rtl" ? -1 : 1;
  const step = { ArrowRight: chosen + forward, ArrowLeft: chosen - forward, Home: 0, End: Infinity }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  choose(step);
  writtenWords[chosen].scrollIntoView({ block: "nearest" });
});
document.addEventListener("drawn", ({ target: canvas }) => {
  if (canvas.closest("#matrices")) canvas.on("plotly_hover", ({ points }) => choose(points[0].x));
  canvas.on("plotly_afterplot", drawCursors);
  drawCursors();
});
choose(0);

/** The text as it stood, and the caret's place in it. Positions count code points. */
function textAt(time) {
  const text = [...events.initial];
  let caret = 0;
  for (const [keyTime, position, code, deleted] of events.keys) {
    if (keyTime > time) continue;
    if (deleted) text.splice(position, 1);
    else text.splice(position, 0, String.fromCodePoint(code));
    caret = deleted ? position : position + 1;
  }
  return [text.slice(0, caret).join(""), text.slice(caret).join("")];
}

if (events) {
  const source = [...document.getElementById("replay-source").children];
  const typed = document.getElementById("replay-typed");
  const caret = Object.assign(document.createElement("span"), { className: "caret" });
  const starts = [...events.fixations, ...events.keys].map(([time]) => time).sort((a, b) => a - b);
  const total = Math.ceil(events.fixations.reduce((latest, [, end]) => Math.max(latest, end), starts.at(-1)));
  startPlayer(total, starts, (time) => {
    now = time;
    const recent = events.fixations.filter(([start, end]) => start <= time && time < end + FADE_MS);
    const strengths = new Map(recent.map(([, end, word]) => [word, Math.min(1, 1 - (time - end) / FADE_MS)]));
    const current = recent.findLast(([, end]) => time < end);
    source.forEach((word, index) => {
      word.style.setProperty("--strength", strengths.get(index) ?? 0);
      word.classList.toggle("pointed", current?.[2] === index);
    });
    const [before, after] = textAt(time);
    typed.replaceChildren(before, caret, after);
    typed.classList.toggle("looked-at", Boolean(current?.[3]));
    drawCursors();
  });
}
