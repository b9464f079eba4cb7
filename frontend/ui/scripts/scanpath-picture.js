// The scanpath as it stands, with its legend and notes, as a file that needs no style sheet.
import { shape } from "./picture.js";

const WIDTH = 1200;
const ROW = 24;
const PAINT = ["fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-linecap"];
const TYPE = ["font-family", "text-anchor", "unicode-bidi"];

/** A copy at this place, with its styles written into it and without what is hidden. */
function selfContained(svg, place) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((node, index) => {
    const style = getComputedStyle(node);
    if (style.display === "none" || style.visibility === "hidden") return copies[index].remove();
    if (["g", "title"].includes(node.tagName)) return;
    for (const name of node.tagName === "text" ? [...PAINT, ...TYPE] : PAINT) {
      copies[index].setAttribute(name, style.getPropertyValue(name));
    }
  });
  for (const [name, value] of Object.entries(place)) copy.setAttribute(name, value);
  return copy;
}

function trace(figure) {
  const drawn = figure.querySelector("#scanpath-picture svg");
  const drawingHeight = Math.ceil((WIDTH * drawn.viewBox.baseVal.height) / drawn.viewBox.baseVal.width);
  const notes = [...figure.querySelectorAll(".note")];
  const height = drawingHeight + ROW * (notes.length + 1.5);
  const svg = shape("svg", { width: WIDTH, height, viewBox: `0 0 ${WIDTH} ${height}` });
  const font = { "font-family": "sans-serif", "font-size": 14, fill: getComputedStyle(figure).getPropertyValue("--muted") };
  const caption = (x, row, node) => shape("text", { x, y: drawingHeight + ROW * row + 13, ...font }, node.textContent.trim());
  svg.append(shape("rect", { width: WIDTH, height, fill: "#fff" }), selfContained(drawn, { width: WIDTH, height: drawingHeight }));
  let x = ROW;
  for (const key of figure.querySelectorAll(".key")) {
    svg.append(selfContained(key.querySelector("svg"), { x, y: drawingHeight, width: 16, height: 16 }), caption(x + 22, 0, key));
    x += 44 + 7.5 * key.textContent.trim().length;
  }
  svg.append(...notes.map((note, row) => caption(ROW, row + 1, note)));
  return svg;
}

export function scanpathPicture(figure) {
  const highlights = ["selected", "now"].map((name) => [name, [...figure.querySelectorAll(`.${name}`)]]);
  const onPaper = (on) => {
    figure.classList.toggle("on-paper", on);
    for (const [name, nodes] of highlights) nodes.forEach((node) => node.classList.toggle(name, !on));
  };
  onPaper(true);
  const svg = trace(figure);
  onPaper(false);
  return svg;
}
