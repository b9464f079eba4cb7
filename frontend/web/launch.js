// The launch form: show the fields that apply, check the model, and post the job.
import { post, show } from "/static/ui/scripts/api.js";

const form = document.querySelector("form.launch");
const fields = [...document.querySelectorAll(".field")];
const labelField = fields.find((field) => field.dataset.widget === "label-map");
const withWidget = (...widgets) => fields.filter((field) => widgets.includes(field.dataset.widget));
const status = document.getElementById("model-check");
// A ROUGE ablation has no choice of decoding: its model always writes.
const mustWrite = !labelField && withWidget("writing").length > 0;
const checksModel = labelField || mustWrite;
const cost = document.getElementById("cost");
let checks = 0;
let task = null;
let checking = Promise.resolve();

function valueOf(field) {
  const { type, items, widget } = field.dataset;
  if (type === "array" && field.querySelector("fieldset")) return [...field.querySelectorAll(":checked")].map((box) => box.value);
  if (widget === "label-map") {
    const selects = [...field.querySelectorAll("select")];
    return Object.fromEntries(selects.map((select) => [select.dataset.label, select.value || null]));
  }
  const input = field.querySelector("input, select, textarea");
  if (type === "boolean") return input.checked;
  const text = input.value.trim();
  if (!text) return undefined;
  if (widget === "prompt") return input.value; // a final line break changes the next token
  // Numbers go as text, so that the server can name one that it cannot read.
  if (type === "array") {
    const parts = text.split(items === "string" ? ";" : /;|,\s/).map((part) => part.trim()).filter(Boolean);
    return items === "string" ? parts : parts.map((part) => part.replace(",", "."));
  }
  return text;
}

function valuesOf(some) {
  return Object.fromEntries(some.filter((field) => !field.hidden).map((field) => [field.dataset.name, valueOf(field)]));
}

function showWhatApplies() {
  for (const field of fields.filter((field) => field !== labelField)) {
    const conditions = Object.entries(JSON.parse(field.dataset.when));
    field.hidden = conditions.some(([name, values]) => !values.includes(form.elements[name].value));
  }
  if (!checksModel) return;
  const [takesPrompt, decoding] = [["causal", "seq2seq"].includes(task), form.elements.decoding?.value];
  const writes = mustWrite || task === "seq2seq" || (takesPrompt && decoding);
  for (const field of withWidget("prompt", "decoding")) field.hidden = !takesPrompt;
  for (const field of withWidget("answers")) field.hidden = !takesPrompt || Boolean(writes);
  for (const field of withWidget("writing")) field.hidden = !writes || (decoding === "forced" && field.dataset.name !== "language");
  for (const field of withWidget("too-long")) field.hidden = !writes;
  if (writes) for (const field of fields) field.hidden ||= ["target", "contrast", "boundary", "query"].includes(field.dataset.name);
}

function offerMethods(methods) {
  const select = form.elements.method;
  if (!select) return;
  for (const option of select.options) option.hidden = option.disabled = !methods.includes(option.value);
  if (!methods.includes(select.value)) {
    select.value = methods[0];
    form.elements.reduction.value = "";
  }
}

function offerLabels(found, start) {
  const rows = Object.entries(found.label_map).map(([label, known]) => {
    const select = document.createElement("select");
    select.dataset.label = label;
    select.append(new Option(found.labels_unnamed ? "not mapped" : "no label of the corpus", ""), ...found.corpus_labels.map((own) => new Option(own, own)));
    select.value = (start && label in start ? start[label] : known) ?? "";
    const row = document.createElement("label");
    row.append(`${label} means`, select);
    return row;
  });
  labelField.querySelector(".label-map").replaceChildren(...rows);
  labelField.hidden = !rows.length || !found.corpus_labels.length;
}

async function checkModel(start) {
  const mine = ++checks;
  const report = (textContent, className) => Object.assign(status, { textContent, className });
  if (labelField) labelField.hidden = true;
  report("Checking the model…", "muted");
  try {
    const { corpus, model, revision } = form.elements;
    const asked = { corpus: corpus.value, model: model.value, revision: revision.value || null };
    let found = await post("/api/v1/models/check", asked);
    if (mine !== checks) return;
    task = found.task;
    showWhatApplies();
    const more = { ...valuesOf(withWidget("prompt", "answers", "decoding")), ...(mustWrite && { decoding: "free" }) };
    if (more.prompt?.trim() || more.decoding) {
      found = await post("/api/v1/models/check", { ...asked, ...more });
      if (mine !== checks) return;
    }
    if (labelField) offerLabels(found, start);
    offerMethods(found.methods);
    showWhatApplies();
    const unnamed = found.labels_unnamed && found.corpus_labels.length ? " Its labels have no names. Say below what each means, or there will be no accuracy." : "";
    report(`It is ${found.description}.${unnamed} ${found.warning ?? ""}`, "muted");
  } catch (error) {
    if (mine === checks) report(error.message, "error-text");
  }
}

let preflights = 0;
/** What the launch would refuse, said while the form is filled in. */
async function sayWhyNot() {
  const mine = ++preflights;
  await checking;
  const asked = post("/api/v1/preflight", { kind: form.dataset.kind, parameters: valuesOf(fields) });
  const { problem } = await asked.catch(() => ({})); // the launch itself will say what is down
  if (mine === preflights) show(document.getElementById("obstacle"), problem && `This cannot run yet. ${problem}`);
}

/** A study is launched only once its cost, as it now stands, has been shown. */
function showCost(estimate) {
  const line = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
  const leftOut = (estimate?.left_out ?? []).map((row) => `${row.method} with ${row.model} on ${row.corpus}: ${row.because}`);
  cost.replaceChildren(...(estimate ? [line("p", estimate.summary, "finding")] : []));
  if (leftOut.length) {
    const details = cost.appendChild(line("details", ""));
    details.append(line("summary", `Left out: ${leftOut.length}`), ...leftOut.map((text) => line("p", text, "fine")));
  }
  form.querySelector("button.primary").textContent = estimate ? "Launch" : "Estimate the cost";
}

async function fillFromFile(file) {
  try {
    const design = await post(`/api/v1/studies/read?${new URLSearchParams({ name: file.name })}`, file);
    location.search = new URLSearchParams(Object.entries(design).flatMap(([name, value]) => [value].flat().map((each) => [name, each])));
  } catch (error) {
    show(document.getElementById("form-error"), error.message);
  }
}

if (cost) form.addEventListener("input", () => showCost(null));
form?.addEventListener("change", ({ target }) => {
  if (target.id === "design-file" && target.files.length) return fillFromFile(target.files[0]);
  if (target.name === "corpus") {
    const chosen = checksModel && form.elements.model.value !== form.elements.model.defaultValue;
    const kept = new URLSearchParams(location.search).has("model") || chosen;
    location.search = new URLSearchParams({ corpus: target.value, ...(kept && { model: form.elements.model.value }) });
  }
  if (checksModel && ["model", "revision", "prompt", "answer", "decoding"].includes(target.name)) checking = checkModel();
  if (["method", "variant"].includes(target.name)) form.elements.reduction.value = "";
  show(document.getElementById("form-error"), null);
  showWhatApplies();
  sayWhyNot();
});

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button.primary");
  button.disabled = true;
  try {
    await checking;
    preflights++;
    show(document.getElementById("obstacle"), null);
    const given = valuesOf(fields);
    show(document.getElementById("form-error"), null);
    if (cost && !cost.hasChildNodes()) return showCost(await post("/api/v1/studies/estimate", given));
    const job = await post(`/api/v1/jobs/${form.dataset.kind}`, given);
    location.href = `/jobs/${job.id}`;
  } catch (error) {
    show(document.getElementById("form-error"), error.message);
  } finally {
    button.disabled = false;
  }
});

if (form) showWhatApplies();
if (checksModel) checking = checkModel(labelField && JSON.parse(labelField.querySelector("fieldset").dataset.start));
if (form) sayWhyNot();
