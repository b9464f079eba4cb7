// Select words without leaving the page. The server renders every selection, and the parts that
// it changes are swapped in, so an address always shows what a reload would.
import { show } from "../../ui/scripts/api.js";
import { drawFigures } from "../../ui/scripts/plots.js";

const explorer = document.getElementById("explorer");
const heading = document.getElementById("selected");
const trouble = document.getElementById("trouble");
const state = document.querySelector("meta[name=choices]");
const resets = JSON.parse(state.dataset.resets);
const FIELDS = "form[data-select] [name]";

let shown = document.querySelector("link[rel=canonical]").href;
let pending = null; // { address, controller } of the request that is under way

function pairs(fresh, selector) {
  const news = fresh.querySelectorAll(selector);
  return [...document.querySelectorAll(selector)].map((old, index) => [old, news[index]]).filter(([, each]) => each);
}

function swap(fresh, typedSince) {
  const focused = document.activeElement;
  for (const old of document.querySelectorAll("[data-swap]")) old.replaceWith(fresh.getElementById(old.id));
  for (const [old, each] of pairs(fresh, "figure.plot script, #selected")) old.textContent = each.textContent;
  for (const [old, each] of pairs(fresh, "figure.plot .canvas")) old.ariaLabel = each.ariaLabel;
  for (const [old, each] of pairs(fresh, "figure.plot figcaption")) old.replaceWith(each);
  // These carry the selection on to other pages.
  for (const [old, each] of pairs(fresh, "link[rel=canonical], .tabs a, footer a")) old.setAttribute("href", each.getAttribute("href"));
  state.content = fresh.querySelector("meta[name=choices]").content;
  for (const field of document.querySelectorAll(FIELDS)) {
    if (!typedSince(field)) field.value = fresh.getElementById(field.id).value;
  }
  if (!focused.isConnected) (document.getElementById(focused.id) ?? heading).focus({ preventScroll: true });
}

/** Show the page at this address. A newer request replaces one that is under way. */
async function load(address, { remember = true, reveal = false } = {}) {
  if (pending?.address === address) return;
  pending?.controller.abort();
  const request = { address, controller: new AbortController() };
  pending = request;
  const before = new Map([...document.querySelectorAll(FIELDS)].map((field) => [field, field.value]));
  explorer.ariaBusy = "true";
  show(trouble, null);
  try {
    const response = await fetch(address, { signal: request.controller.signal });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (pending !== request) return;
    if (!response.ok) return show(trouble, fresh.querySelector("main .error")?.textContent ?? "These words could not be loaded. Reload the page.");
    // The corpus has changed meanwhile, and with it more than the selection.
    if (fresh.querySelector(".finding")?.textContent !== document.querySelector(".finding").textContent) return location.assign(address);
    swap(fresh, (field) => field.value !== before.get(field));
    shown = document.querySelector("link[rel=canonical]").href;
    if (remember && shown !== location.href) history.pushState(null, "", shown);
    if (reveal) revealList();
    await drawFigures();
  } catch (error) {
    if (error.name !== "AbortError") show(trouble, "Gazelens does not answer, so the selection has not changed.");
  } finally {
    if (pending === request) {
      pending = null;
      explorer.removeAttribute("aria-busy");
    }
  }
}

function revealList() {
  const { top } = heading.getBoundingClientRect();
  if (top < 0 || top > innerHeight - 200) heading.scrollIntoView();
}

/** Change these choices, and keep the others, also those of a request that is under way. */
function choose(changes) {
  const query = new URLSearchParams(pending ? new URL(pending.address).search : state.content);
  query.delete("page");
  for (const [name, value] of Object.entries(changes)) {
    for (const dropped of [name, ...(resets[name] ?? [])]) query.delete(dropped);
    if (value !== "") query.set(name, value);
  }
  const auto = (query.get("auto") ?? "").split(",").filter((name) => name && !(name in changes));
  query.delete("auto");
  if (auto.length) query.set("auto", auto.join(","));
  query.sort(); // so that the same choice twice is the same address
  return load(new URL(`?${query}`, location.href).href);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-select]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  load(link.href, { reveal: true });
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(FIELDS) && target.validity.valid) choose({ [target.name]: target.value.trim() });
});
// Enter in a field has already fired "change".
document.addEventListener("submit", (event) => event.target.matches("form[data-select]") && event.preventDefault());
// The cross in a search field fires no "change" until the field is left.
document.getElementById("choice-word").addEventListener("search", ({ target }) => target.value || choose({ word: "" }));
// After Back, the browser would put later values above the old selection.
for (const form of document.querySelectorAll("form[data-select]")) form.autocomplete = "off";

addEventListener("popstate", () => {
  if (pending || location.search !== new URL(shown).search) load(location.href, { remember: false });
});

function listenForBrush(canvas) {
  canvas.on("plotly_selected", async (selection) => {
    if (!selection?.range) return;
    const [x_min, x_max, y_min, y_max] = [...selection.range.x, ...selection.range.y].map((edge) => edge.toFixed(1));
    await choose({ x_min, x_max, y_min, y_max });
    // The server draws the box. Plotly's own is left over only if the figure did not change.
    if (canvas.layout.selections?.length) drawFigures(true);
  });
}

const canvas = explorer.querySelector(".canvas");
if (canvas.on) listenForBrush(canvas);
else canvas.addEventListener("drawn", () => listenForBrush(canvas), { once: true });
