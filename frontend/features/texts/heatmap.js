// A word's values in all stacked heatmaps, on hover.
const figure = document.querySelector(".heatmaps");
const titles = [...figure.querySelectorAll("[data-title]")].map((title) => title.textContent);
const tooltip = element("div", "", "tooltip");
tooltip.hidden = true;
document.body.append(tooltip);

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

function point(word) {
  for (const old of figure.querySelectorAll(".pointed")) old.classList.remove("pointed");
  tooltip.hidden = !word;
  if (!word) return;
  const values = element("dl", "", "facts");
  for (const same of figure.querySelectorAll(`[data-word="${word.dataset.word}"]`)) {
    same.classList.add("pointed");
    const title = titles[same.closest("[data-map]").dataset.map];
    values.append(element("dt", title), element("dd", same.dataset.value));
  }
  tooltip.replaceChildren(element("b", word.textContent), values);
  const at = (word.closest(".column") ?? word).getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const below = at.bottom + 8 + height < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(at.left, innerWidth - width - 20))}px`;
  tooltip.style.top = `${below ? at.bottom + 8 : Math.max(4, at.top - height - 8)}px`;
}

figure.addEventListener("pointerover", (event) => point(event.target.closest("[data-word]")));
figure.addEventListener("mouseleave", () => point(null));
addEventListener("scroll", () => point(null));
