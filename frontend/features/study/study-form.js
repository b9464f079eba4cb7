// A study's form: fill it in from a file, and launch only once the present cost has been shown.
import { post, show } from "/static/ui/scripts/api.js";
import { beforeLaunch, form } from "/static/web/launch.js";

const cost = document.getElementById("cost");

/** Show an estimate, or remove the one that is shown if it is null. */
function showCost(estimate) {
  const element = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  const leftOut = (estimate?.left_out ?? []).map((row) => `${row.method} with ${row.model} on ${row.corpus}: ${row.because}`);
  cost.replaceChildren(...(estimate ? [element("p", estimate.summary, "finding")] : []));
  if (leftOut.length) {
    const details = cost.appendChild(element("details", ""));
    details.append(element("summary", `Left out: ${leftOut.length}`), ...leftOut.map((text) => element("p", text, "fine")));
  }
  form.querySelector("button.primary").textContent = estimate ? "Launch" : "Estimate the cost";
}

async function fillFromFile(file) {
  try {
    const design = await post(`/api/v1/studies/read?${new URLSearchParams({ name: file.name })}`, file);
    const query = new URLSearchParams();
    for (const [name, values] of Object.entries(design)) {
      for (const value of [values].flat()) query.append(name, value);
    }
    location.search = query;
  } catch (error) {
    show(document.getElementById("form-error"), error.message);
  }
}

form?.addEventListener("input", () => showCost(null));
document.getElementById("design-file")?.addEventListener("change", (event) => {
  if (!event.target.files.length) return;
  event.stopPropagation(); // the file is no field of the form
  fillFromFile(event.target.files[0]);
});

beforeLaunch(async (parameters) => {
  if (cost.hasChildNodes()) return true;
  showCost(await post("/api/v1/studies/estimate", parameters));
  return false;
});
