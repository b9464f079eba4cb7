// The fields of a launch form: their values, and what is wrong with them.
import { show } from "/static/ui/scripts/api.js";
import { readNumber, readNumbers } from "./numbers.js";

export const form = document.querySelector("form.launch");
export const fields = [...document.querySelectorAll(".field")];
export const withWidget = (...widgets) => fields.filter((field) => widgets.includes(field.dataset.widget));
const controlOf = (field) => field.querySelector("input, select, textarea");

function readValue(field) {
  const { type, items, widget } = field.dataset;
  if (widget === "label-map") {
    const selects = [...field.querySelectorAll("select")];
    return Object.fromEntries(selects.map((select) => [select.dataset.label, select.value || null]));
  }
  if (field.querySelector("fieldset")) return [...field.querySelectorAll(":checked")].map((box) => box.value);
  const control = controlOf(field);
  if (type === "boolean") return control.checked;
  const text = control.value.trim();
  if (!text) return undefined;
  if (widget === "prompt") return control.value; // a final line break changes the next token
  if (type === "string") return text;
  if (type !== "array") return readNumber(text, type);
  return items === "string" ? text.split(";").map((part) => part.trim()).filter(Boolean) : readNumbers(text, items);
}

/** A field's value for the API; undefined if it is empty. What cannot be read is given as typed. */
export function valueOf(field) {
  try {
    return readValue(field);
  } catch {
    return controlOf(field).value;
  }
}

/** The values of those of these fields that apply, by name. */
export function valuesOf(subset = fields) {
  return Object.fromEntries(subset.filter((field) => !field.hidden).map((field) => [field.dataset.name, valueOf(field)]));
}

/** A map from field to message, of what cannot be read and, if the form is to be `complete`, of what is missing. */
export function typingProblems(complete) {
  const problems = new Map();
  for (const field of fields.filter((field) => !field.hidden)) {
    try {
      if (readValue(field) === undefined && complete && controlOf(field).required) problems.set(field, "This is needed.");
    } catch (error) {
      problems.set(field, error.message);
    }
  }
  return problems;
}

/** Such a map from the server's message, in which each sentence on a field begins with "name: ". */
export function problemsIn(message) {
  const byName = new Map(fields.map((field) => [field.dataset.name, field]));
  const [before, ...parts] = message.split(new RegExp(`(?:^|(?<=\\.) )(${[...byName.keys()].join("|")}): `));
  const problems = new Map();
  for (let index = 0; !before && index < parts.length; index += 2) {
    const [field, sentence] = [byName.get(parts[index]), parts[index + 1]];
    if (!problems.has(field)) problems.set(field, sentence[0].toUpperCase() + sentence.slice(1));
  }
  return problems;
}

/** Put each problem under its field, and clear the other fields. Returns them as one message. */
export function markProblems(problems) {
  for (const field of fields) {
    show(field.querySelector(".problem"), problems.get(field));
    field.querySelector(":scope > :is(input, select, textarea)")?.setAttribute("aria-invalid", problems.has(field));
  }
  return [...problems].map(([field, message]) => `${field.dataset.title}: ${message}`).join(" ");
}

/** Mark the problems, and take the user to the first, even if it is folded away. */
export function revealProblems(problems) {
  const message = markProblems(problems);
  for (const field of problems.keys()) field.closest("details")?.setAttribute("open", "");
  const [first] = problems.keys();
  if (first) controlOf(first)?.focus();
  return message;
}
