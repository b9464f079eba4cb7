// Keep a page's address and its controls in step with the numbers that it shows.
import { isInPlace, redraw } from "./redraw.js";

const state = document.querySelector("meta[name=choices]");
const resets = JSON.parse(state?.dataset.resets ?? "{}");

// The server has written out the defaults, so a reload or a copied link shows the same run.
const canonical = document.querySelector("link[rel=canonical]");
if (canonical) history.replaceState(history.state, "", canonical.getAttribute("href") + location.hash);

function isChanged(control) {
  if (control.matches("select")) return control.selectedIndex !== Math.max(0, [...control.options].findLastIndex((option) => option.defaultSelected));
  return control.type === "checkbox" ? control.checked !== control.defaultChecked : control.value !== control.defaultValue;
}

/** The page's query with what the user has changed in this form. Nothing else is lost. */
function queryAfter(form, control) {
  const query = new URLSearchParams(state ? state.content : location.search);
  const entered = new FormData(form);
  const changed = new Set([...form.querySelectorAll("select[name], input[name]")].filter(isChanged).map(({ name }) => name));
  for (const name of ["page", ...[...changed].flatMap((choice) => [choice, ...(resets[choice] ?? [])])]) query.delete(name);
  for (const name of changed) {
    const values = entered.getAll(name);
    // A source that was just added comes last in the stack, though its control comes first.
    if (control.id === "choice-source" && name === "source") values.push(values.shift());
    // A condition may have no name, so there an empty value is a choice too.
    const mayBeEmpty = name === "condition" && !form.querySelector("[name=condition] [data-unchosen]:checked");
    for (const value of values) if (value || mayBeEmpty) query.append(name, value);
  }
  const auto = (query.get("auto") ?? "").split(",").filter((name) => query.has(name) && !changed.has(name));
  query.delete("auto");
  if (auto.length) query.set("auto", auto.join(","));
  if (state && changed.has("run")) query.delete("all.run");
  return query;
}

let isApplying = false;

// On the document, because a job's page gets its forms only when the job ends.
function apply(event) {
  const form = event.target.closest("form[data-apply]");
  if (!form || event.target.matches("[data-sweeps]")) return; // a slider has its page's script
  event.preventDefault();
  // Enter in a field fires both events, and the second request would abort the first.
  if (isApplying) return;
  isApplying = true;
  setTimeout(() => (isApplying = false));
  const query = queryAfter(form, event.target).toString();
  const address = location.pathname + (query && `?${query}`);
  if (isInPlace) return redraw(address, { gesture: form.querySelector("[type=search]:focus") });
  // After Back, the browser would put the new choice above the old numbers.
  form.autocomplete = "off";
  sessionStorage.setItem("focus", event.target.id);
  document.querySelector("main").ariaBusy = "true";
  location.assign(address + (form.dataset.anchor ? `#${form.dataset.anchor}` : ""));
}
document.addEventListener("change", apply);
document.addEventListener("submit", apply);

function showWhatWasSent() {
  for (const form of document.querySelectorAll("form[data-apply]")) form.reset();
}
// A page that was kept in memory still has the changed control.
addEventListener("pageshow", ({ persisted }) => persisted && showWhatWasSent());
for (const form of document.querySelectorAll("form[data-apply]")) form.autocomplete = "off";

document.getElementById(sessionStorage.getItem("focus"))?.focus({ preventScroll: !document.getElementById("job") });
sessionStorage.removeItem("focus");
