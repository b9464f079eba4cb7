// The buttons under a figure or a table: save it, or pin it to the report.
import { post, save } from "./api.js";
import { heatmapLatex } from "./heatmap-latex.js";
import { heatmapPicture } from "./heatmap-picture.js";
import { savePicture, svgText } from "./picture.js";
import { scanpathPicture } from "./scanpath-picture.js";

const tidy = (node) => node?.textContent.replace(/\s+/g, " ").trim() ?? "";
const isHeatmap = (figure) => !figure.matches(".plot, #scanpath");

/** In colours for paper. */
async function pictureOf(figure) {
  if (figure.matches(".plot")) return (await import("./plots.js")).plotPicture(figure);
  return isHeatmap(figure) ? heatmapPicture(figure) : scanpathPicture(figure);
}

function captionOf(button, figure) {
  if (!figure) return tidy(button.closest(".heading")?.querySelector("h2, h3"));
  if (figure.matches("#scanpath")) return tidy(document.querySelector("main h2"));
  const caption = figure.querySelector("figcaption > span").cloneNode(true);
  caption.querySelector("[data-hint]")?.remove();
  return tidy(caption);
}

async function pin(button, figure) {
  const drawn = figure?.querySelector("[data-save]");
  const parts = document.querySelectorAll("details.method > p, details.method dt");
  const numbers = new URL(button.dataset.pin, location.href);
  await post("/api/v1/pins", {
    // A view's table says itself which choices it was made with.
    address: location.pathname + (document.querySelector("meta[name=choices]") ? numbers.search : location.search),
    table: numbers.pathname.match(/([^/]+)\.csv$/)?.[1],
    caption: captionOf(button, figure),
    picture: drawn ? svgText(await pictureOf(figure)) : null,
    latex: drawn && isHeatmap(figure) ? heatmapLatex(figure, captionOf(button, figure)) : null,
    finding: tidy(document.querySelector(".finding")),
    computed: [...parts].map((part) => tidy(part) + (part.matches("dt") ? `: ${tidy(part.nextElementSibling)}` : "")),
  });
  const link = Object.assign(document.createElement("a"), { href: "/report", className: "button small", textContent: "Pinned: see the report" });
  button.replaceWith(link);
  link.focus({ preventScroll: true });
}

export async function press(button) {
  const [figure, format] = [button.closest("figure"), button.dataset.save];
  if (!format) return pin(button, figure);
  if (format !== "tex") return savePicture(await pictureOf(figure), figure.dataset.name, format);
  const latex = heatmapLatex(figure, captionOf(button, figure));
  save(`data:application/x-tex;charset=utf-8,${encodeURIComponent(latex)}`, `${figure.dataset.name}.tex`);
}
