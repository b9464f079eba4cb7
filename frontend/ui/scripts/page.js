// What every page does: press job buttons, follow progress, draw figures.
import { getPage, post, show } from "./api.js";
import "./choices.js";
import { agreedRoute } from "./confirm.js";
import { morph } from "./morph.js";

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");

for (const field of document.querySelectorAll(".guest form[data-post] :is(input, textarea)")) field.readOnly = true;
// On a narrow screen a row of tabs scrolls, and the current one could be out of sight. The row
// is centred on it at first, and again whenever its width changes, as when a phone is turned.
const tab = document.querySelector(".tabs [aria-current=page]");
const centreTab = () => (tab.parentElement.scrollLeft = tab.offsetLeft + (tab.offsetWidth - tab.parentElement.clientWidth) / 2);
if (tab) {
  centreTab();
  new ResizeObserver(centreTab).observe(tab.parentElement);
}
addEventListener("pageshow", () => main.removeAttribute("aria-busy"));

document.addEventListener("click", async (event) => {
  const plain = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (plain && event.target.closest(".tabs a")) main.ariaBusy = "true";
  const button = event.target.closest("button[data-post]");
  if (button) await change(button, button.dataset.body && JSON.parse(button.dataset.body));
  const action = event.target.closest("[data-save], [data-pin]");
  if (action) await attempt(action, async () => (await import("./figures.js")).press(action));
});

document.addEventListener("submit", async (event) => {
  if (!event.target.dataset.post) return;
  event.preventDefault();
  await change(event.target, Object.fromEntries(new FormData(event.target)));
});

/** A button or a form: data-post is the route; data-method, -confirm, -ask and -then are optional. */
async function change(control, body) {
  const { method, then } = control.dataset;
  await attempt(control, async () => {
    const path = await agreedRoute(control);
    if (!path) return;
    const answer = await post(path, body, method);
    if (answer.notice) alert(answer.notice);
    if (then) location.href = then.replace("{id}", answer.id);
    else await refresh();
  });
}

async function attempt(control, act) {
  control.disabled = true;
  show(trouble, null);
  try {
    await act();
  } catch (error) {
    show(trouble, error.message);
  } finally {
    control.disabled = false;
  }
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), select, textarea, .scroll");
  if (typing || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const direction = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  if (event.repeat && main.ariaBusy) return; // a held key must not run ahead of the page
  if (direction) document.querySelector(`a[rel=${direction}]`)?.click();
});

async function refresh() {
  const region = document.querySelector("[data-live]");
  const fresh = region && (await getPage()).getElementById(region.id);
  if (fresh) morph(region, fresh);
  else location.reload(); // what the page was waiting for has come
  drawFigures();
}

function drawFigures() {
  if (document.querySelector("figure.plot .canvas")) import("./plots.js").then((plots) => plots.drawFigures());
}

let lostContact = false;
async function follow() {
  if (!document.hidden && document.querySelector("[data-live=on]")) {
    try {
      await refresh();
      if (lostContact) show(trouble, null);
      lostContact = false;
    } catch (error) {
      lostContact = true;
      show(trouble, error.message);
    }
  }
  setTimeout(follow, 1000);
}
setTimeout(follow, 1000);

document.addEventListener("redrawn", drawFigures);
drawFigures();
