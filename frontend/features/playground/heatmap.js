// Heatmaps with the scale, colours and legend of ui/heatmap.py, drawn in the browser.
import { element, fill, setText } from "./elements.js";
import { isSame, matches, wordsOf } from "./wording.js";

export const valuesOf = (words) => words.map(({ value }) => value);

function formatted(value) {
  if (value === null) return "no value";
  const rounded = Number(value.toPrecision(3));
  if (Math.abs(value) >= 100) return Math.round(value).toLocaleString("en").replace("-", "−");
  return (rounded && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}

/** One scale for all these values. It starts at 0, or at a negative value. */
export function scaleOf(values, { signed, unit }, hue) {
  const known = values.filter((value) => value != null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  return { origin: signed ? 0 : Math.min(low, 0), high: signed ? Math.max(-low, high) : high, signed, unit, hue };
}

/** Values of an older wording, on the words that are still there. New words get `undefined`. */
export function carriedOver(values, older, wording) {
  return isSame(older, wording) ? values : matches(wording, older).map((index) => values[index]);
}

function drawWords(paragraph, wording, values, scale, marks = {}) {
  fill(paragraph, [wording.text, wording.spans], () => wordsOf(wording).flatMap(({ word, after }) => [element("span", {}, word), after]));
  const isEditable = paragraph.matches(".editable");
  paragraph.querySelectorAll("span").forEach((span, index) => {
    const value = values[index];
    const hue = value === null ? "missing" : value < scale.origin ? "negative" : scale.hue;
    const strength = value == null || scale.high <= scale.origin ? 0 : Math.abs(value - scale.origin) / (scale.high - scale.origin);
    span.className = ["word", hue, ...Object.keys(marks).filter((name) => marks[name]?.[index])].join(" ");
    span.style.setProperty("--strength", strength.toFixed(3));
    span.dataset.word = index;
    span.dataset.value = value === undefined ? "" : formatted(value);
    if (isEditable && !span.role) Object.assign(span, { role: "button", tabIndex: index ? -1 : 0 });
  });
}

function drawLegend(legend, values, scale) {
  const [hasValues, hasMissing] = [values.some((value) => value != null), values.includes(null)];
  fill(legend, [scale, hasValues, hasMissing], () => {
    const ramp = (className) => element("i", { className: `ramp ${className}` });
    const ends = [scale.signed ? -scale.high : scale.origin, scale.high].map(formatted);
    const ramps = scale.signed ? [ramp("falling negative"), ramp(scale.hue)] : [ramp(scale.hue)];
    const parts = hasValues ? [element("span", {}, ends[0]), ...ramps, element("span", {}, `${ends[1]} ${scale.unit}`)] : [];
    return hasMissing ? [...parts, element("span", { className: "word missing" }, "no value")] : parts;
  });
}

const drawn = new Map(); // by a map's element: its wording, and its name in the tooltip

/** Draw a map, or with null hide it. `marks` gives each word's classes, as lists of booleans. */
export function drawMap(container, map) {
  container.hidden = !map;
  if (!map) return void drawn.delete(container);
  const { wording, values, scale, caption, name = caption, question, marks } = map;
  drawn.set(container, { wording, name });
  setText(container.querySelector("[data-caption]"), caption);
  drawLegend(container.querySelector(".legend"), values, scale);
  drawWords(container.querySelector("[data-words]"), wording, values, scale, marks);
  const asked = container.querySelector(".asked");
  asked.hidden = !question?.length;
  if (asked.hidden) return;
  let at = 0;
  const spans = question.map(({ word }) => [at, (at += [...word].length + 1) - 1]);
  drawWords(asked, { text: question.map(({ word }) => word).join(" "), spans }, valuesOf(question), scale);
}

const tooltip = document.getElementById("values");

/** Outline a word in every map of its text, and list its values. */
function point({ target }) {
  for (const word of document.querySelectorAll(".word.pointed")) word.classList.remove("pointed");
  const word = target.closest?.(".reading .word");
  const own = word && drawn.get(word.closest(".map"));
  tooltip.hidden = !own || !word.dataset.value;
  if (tooltip.hidden) return;
  const rows = [];
  for (const [container, { wording, name }] of drawn) {
    const isShared = !word.closest(".asked") && container.checkVisibility() && isSame(wording, own.wording);
    const twin = container.contains(word) ? word : isShared && container.querySelector(`[data-words] [data-word="${word.dataset.word}"]`);
    if (!twin) continue;
    twin.classList.add("pointed");
    rows.push(element("dt", {}, name), element("dd", {}, twin.dataset.value));
  }
  tooltip.replaceChildren(element("strong", { dir: "auto" }, word.textContent), element("dl", { className: "facts" }, ...rows));
  const box = word.getBoundingClientRect();
  tooltip.style.left = `${Math.max(4, Math.min(box.left, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${box.top > tooltip.offsetHeight + 12 ? box.top - tooltip.offsetHeight - 8 : box.bottom + 8}px`;
}
document.addEventListener("pointerover", point);
document.addEventListener("focusin", point);
for (const name of ["scroll", "click", "resize"]) addEventListener(name, () => point({ target: document }));
