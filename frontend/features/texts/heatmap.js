// A word's values in all stacked heatmaps, on hover.
const figure = document.querySelector(".heatmaps");
const titles = [...figure.querySelectorAll("[data-title]")].map((title) => title.textContent);
const tooltip = element("div", "", "tooltip");
tooltip.hidden = true;
document.body.append(tooltip);

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

// Marks the word in every heatmap and shows its tooltip. Null clears both.
function showValues(word) {
  for (const cell of figure.querySelectorAll(".pointed")) cell.classList.remove("pointed");
  tooltip.hidden = !word;
  if (!word) return;
  const values = element("dl", "", "facts");
  for (const cell of figure.querySelectorAll(`[data-word="${word.dataset.word}"]`)) {
    cell.classList.add("pointed");
    const title = titles[cell.closest("[data-map]").dataset.map];
    values.append(element("dt", title), element("dd", cell.dataset.value));
  }
  tooltip.replaceChildren(element("b", word.textContent), values);
  const box = (word.closest(".column") ?? word).getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = box.bottom + 8 + height < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(box.left, innerWidth - width - 20))}px`;
  tooltip.style.top = `${fitsBelow ? box.bottom + 8 : Math.max(4, box.top - height - 8)}px`;
}

figure.addEventListener("pointerover", (event) => showValues(event.target.closest("[data-word]")));
figure.addEventListener("mouseleave", () => showValues(null));
addEventListener("scroll", () => showValues(null));
