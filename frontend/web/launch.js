// The launch form: show the fields that apply, check the model, and post the job.
import { post, show } from "/static/ui/scripts/api.js";

export const form = document.querySelector("form.launch");
const fields = [...document.querySelectorAll(".field")];
const labelField = fields.find((field) => field.dataset.widget === "label-map");
const withWidget = (...widgets) => fields.filter((field) => widgets.includes(field.dataset.widget));
const status = document.getElementById("model-check");
// A ROUGE ablation has no choice of decoding: its model always writes.
const mustWrite = !labelField && withWidget("writing").length > 0;
const checksModel = labelField || mustWrite;
let latestCheck = 0; // the answer to an earlier one is ignored
let task = null;
let checking = Promise.resolve();
let mayLaunch = async () => true;

/** For a feature's script: `step` gets the parameters at each submit, and returns whether to launch. */
export function beforeLaunch(step) {
  mayLaunch = step;
}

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

function valuesOf(subset) {
  return Object.fromEntries(subset.filter((field) => !field.hidden).map((field) => [field.dataset.name, valueOf(field)]));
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

function offerLabels(fit, start) {
  const rows = Object.entries(fit.label_map).map(([label, known]) => {
    const select = document.createElement("select");
    select.dataset.label = label;
    select.append(new Option(fit.labels_unnamed ? "not mapped" : "no label of the corpus", ""), ...fit.corpus_labels.map((name) => new Option(name, name)));
    select.value = (start && label in start ? start[label] : known) ?? "";
    const row = document.createElement("label");
    row.append(`${label} means`, select);
    return row;
  });
  labelField.querySelector(".label-map").replaceChildren(...rows);
  labelField.hidden = !rows.length || !fit.corpus_labels.length;
}

async function checkModel(start) {
  const serial = ++latestCheck;
  const report = (textContent, className) => Object.assign(status, { textContent, className });
  if (labelField) labelField.hidden = true;
  report("Checking the model…", "muted");
  try {
    const { corpus, model, revision } = form.elements;
    const request = { corpus: corpus.value, model: model.value, revision: revision.value || null };
    let fit = await post("/api/v1/models/check", request);
    if (serial !== latestCheck) return;
    task = fit.task;
    showWhatApplies();
    const options = { ...valuesOf(withWidget("prompt", "answers", "decoding")), ...(mustWrite && { decoding: "free" }) };
    if (options.prompt?.trim() || options.decoding) {
      fit = await post("/api/v1/models/check", { ...request, ...options });
      if (serial !== latestCheck) return;
    }
    if (labelField) offerLabels(fit, start);
    offerMethods(fit.methods);
    showWhatApplies();
    const unnamed = fit.labels_unnamed && fit.corpus_labels.length ? " Its labels have no names. Say below what each means, or there will be no accuracy." : "";
    report(`It is ${fit.description}.${unnamed} ${fit.warning ?? ""}`, "muted");
  } catch (error) {
    if (serial === latestCheck) report(error.message, "error-text");
  }
}

let latestPreflight = 0;
/** What the launch would refuse, said while the form is filled in. */
async function showObstacle() {
  const serial = ++latestPreflight;
  await checking;
  const preflight = post("/api/v1/preflight", { kind: form.dataset.kind, parameters: valuesOf(fields) });
  const { problem } = await preflight.catch(() => ({})); // the launch itself will say what is down
  if (serial === latestPreflight) show(document.getElementById("obstacle"), problem && `This cannot run yet. ${problem}`);
}

form?.addEventListener("change", ({ target }) => {
  if (target.name === "corpus") {
    const modelWasChanged = checksModel && form.elements.model.value !== form.elements.model.defaultValue;
    const keepsModel = new URLSearchParams(location.search).has("model") || modelWasChanged;
    location.search = new URLSearchParams({ corpus: target.value, ...(keepsModel && { model: form.elements.model.value }) });
  }
  if (checksModel && ["model", "revision", "prompt", "answer", "decoding"].includes(target.name)) checking = checkModel();
  if (["method", "variant"].includes(target.name)) form.elements.reduction.value = "";
  show(document.getElementById("form-error"), null);
  showWhatApplies();
  showObstacle();
});

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = form.querySelector("button.primary");
  button.disabled = true;
  try {
    await checking;
    latestPreflight++;
    show(document.getElementById("obstacle"), null);
    const parameters = valuesOf(fields);
    show(document.getElementById("form-error"), null);
    if (!(await mayLaunch(parameters))) return;
    const job = await post(`/api/v1/jobs/${form.dataset.kind}`, parameters);
    location.href = `/jobs/${job.id}`;
  } catch (error) {
    show(document.getElementById("form-error"), error.message);
  } finally {
    button.disabled = false;
  }
});

if (form) showWhatApplies();
if (checksModel) checking = checkModel(labelField && JSON.parse(labelField.querySelector("fieldset").dataset.start));
if (form) showObstacle();
