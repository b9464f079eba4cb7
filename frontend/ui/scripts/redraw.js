// Go to another state of this page without a reload: fetch the server's page, and take over what
// differs. A page asks for this with <meta name="in-place">. Its scripts listen on the document,
// which gets the event "redrawn" after each change.
import { getPage, show } from "./api.js";
import { morph } from "./morph.js";

const MARK = "meta[name=in-place]";
const PARTS = ["title", "link[rel=canonical]", "meta[name=choices]", "main", "body > footer"];
const GESTURE_MS = 1000; // changes of one slider or search box within this make one step of history
const MOST_WAITING_STEPS = 3;
const here = () => location.pathname + location.search;

export const isInPlace = Boolean(document.querySelector(MARK));
let shown = document.querySelector("link[rel=canonical]")?.getAttribute("href");
let pending = null; // the newest request, until it is drawn
let lastGesture = {};

/** Resolves to whether it was drawn: a newer call takes its place. `gesture` is a control that is being moved or typed in. */
export async function redraw(address, { gesture, isFromHistory, stepsBy } = {}) {
  const fields = [...document.querySelectorAll("form[data-apply] :is([type=search], [type=range])")];
  const request = (pending = { stepsBy, waitingSteps: 0, values: fields.map((field) => [field, field.value]) });
  const [main, trouble] = [document.querySelector("main"), document.getElementById("trouble")];
  main.ariaBusy = "true";
  const fresh = await getPage(address).catch((error) => error);
  if (request !== pending) return false;
  pending = null;
  if (fresh instanceof Error) {
    main.removeAttribute("aria-busy");
    show(trouble, fresh.message);
    if (isFromHistory) history.replaceState(null, "", shown); // the address must not name other numbers
    if (gesture?.type !== "search") showDefaults();
    return false;
  }
  if (!fresh.querySelector(MARK)) { // an error, an empty state or the sign-in form
    if (isFromHistory) location.reload();
    else location.assign(address);
    return false;
  }
  show(trouble, null);
  shown = fresh.querySelector("link[rel=canonical]").getAttribute("href");
  remember(gesture, isFromHistory);
  draw(fresh, request, isFromHistory);
  const link = request.waitingSteps && document.getElementById(stepsBy);
  if (link) {
    redraw(link.href, { stepsBy });
    pending.waitingSteps = request.waitingSteps - 1;
  }
  return true;
}

function remember(gesture, isFromHistory) {
  const continues = gesture && gesture === lastGesture.control && performance.now() - lastGesture.at < GESTURE_MS;
  if (new URL(shown, location.href).search === location.search) return;
  history[continues || isFromHistory ? "replaceState" : "pushState"](null, "", shown);
  lastGesture = { control: gesture, at: performance.now() };
}

function draw(fresh, request, isFromHistory) {
  const focused = document.activeElement;
  const changedSince = request.values.filter(([field, value]) => field.value !== value).map(([field]) => field);
  const focusedId = focused.id;
  // Folded choices that opened now would push the page about under the pointer.
  if (!isFromHistory) for (const details of fresh.querySelectorAll("form[data-apply] > details")) details.open = false;
  for (const part of PARTS) morph(document.querySelector(part), fresh.querySelector(part));
  showDefaults(changedSince);
  document.dispatchEvent(new Event("redrawn"));
  if (document.activeElement !== document.body) return;
  (focusedId ? document.getElementById(focusedId) : focused)?.focus({ preventScroll: true });
}

/** Set the controls as the server sent them. Unlike a form's reset, this leaves a caret where it is. */
function showDefaults(except = []) {
  for (const control of document.querySelectorAll("form[data-apply] :is(select, input)")) {
    if (except.includes(control)) continue;
    if (control.matches("select")) control.selectedIndex = Math.max(0, [...control.options].findLastIndex((option) => option.defaultSelected));
    else if (control.type === "checkbox") control.checked = control.defaultChecked;
    else if (control.value !== control.defaultValue) control.value = control.defaultValue;
  }
}

/** The present address with these choices changed; null removes one. */
export function addressWith(changes) {
  const address = new URL(location.href);
  address.hash = "";
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
  }
  return address.href;
}

async function followLink(event) {
  const link = event.target.closest("main a[href]:not([download], .tabs a)");
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || event.defaultPrevented);
  if (!link || !isPlain || link.origin !== location.origin || link.pathname !== location.pathname || link.hash) return;
  event.preventDefault();
  // "Next", pressed again before the page has changed, still names the same page.
  const stepsBy = link.rel && link.id;
  if (stepsBy && stepsBy === pending?.stepsBy) {
    pending.waitingSteps = Math.min(MOST_WAITING_STEPS, pending.waitingSteps + 1);
    return;
  }
  const turnsPage = link.closest("nav[aria-label=Pages]");
  if ((await redraw(link.href, { stepsBy })) && turnsPage) scrollTo({ top: 0 });
}

if (isInPlace) {
  document.addEventListener("click", followLink);
  addEventListener("popstate", () => {
    lastGesture = {};
    if (pending || here() !== shown) redraw(here(), { isFromHistory: true });
  });
}
