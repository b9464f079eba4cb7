// Build an SVG picture, and save it as it is or as PNG.
import { save } from "./api.js";

export function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

export const svgText = (svg) => new XMLSerializer().serializeToString(svg);

export async function savePicture(svg, name, format) {
  let url = `data:image/svg+xml,${encodeURIComponent(svgText(svg))}`;
  if (format === "png") {
    const image = Object.assign(new Image(), { src: url });
    await image.decode();
    const scale = Math.min(3, 16000 / image.height); // browsers limit a canvas's side
    const canvas = document.createElement("canvas");
    Object.assign(canvas, { width: image.width * scale, height: image.height * scale });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    url = canvas.toDataURL("image/png");
  }
  save(url, `${name}.${format}`);
}
