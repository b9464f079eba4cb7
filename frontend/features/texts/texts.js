// The list of texts: search while typing, and go from a word to its inspector.
import "./sliders.js";
import "./tooltip.js";

const TYPING_PAUSE_MS = 350;
let timer;

document.addEventListener("input", ({ target, isComposing }) => {
  if (target.id !== "choice-q") return;
  clearTimeout(timer);
  if (!isComposing) timer = setTimeout(() => target.form.requestSubmit(), TYPING_PAUSE_MS);
});
for (const name of ["change", "submit"]) document.addEventListener(name, () => clearTimeout(timer));
addEventListener("popstate", () => clearTimeout(timer));

document.addEventListener("click", (event) => {
  const word = event.target.closest(".text-cards [data-word]");
  if (!word || !getSelection().isCollapsed) return;
  const address = new URL(word.closest("[data-maps]").querySelector("a.item").href);
  address.searchParams.set("word", word.dataset.word);
  if (event.ctrlKey || event.metaKey) open(address);
  else location.assign(address);
});
