// The page's state, read from its address and written back.
import { isSame, split } from "./wording.js";

// Servers and proxies refuse long addresses. What follows "#" is never sent to them.
const LONGEST_QUERY = 1800;
const FOR_THE_SERVER = ["corpus", "item", "gaze"];
const WORDS = ["model", "method", "prompt", "decoding"];
const NUMBERS = ["layer", "head", "word"];
/** The settings that have a control. Any others, which came from a run, are kept as `options`. */
export const CONTROLLED = [...WORDS, ...NUMBERS, "answer"];

export const pick = (object, keep) => Object.fromEntries(Object.entries(object).filter(([name, value]) => value != null && keep(name)));

function readWording(query, name) {
  if (!query.has(name)) return null;
  const wording = split(query.get(name));
  const spans = query.get(`${name}_spans`)?.split(".").map((span) => span.split("-").map(Number));
  const length = [...wording.text].length;
  const fits = spans?.every(([start, end], index) => (spans[index - 1]?.[1] ?? 0) <= start && start < end && end <= length);
  return fits ? { ...wording, spans } : wording;
}

function writeWording(query, name, wording) {
  query.set(name, wording.text);
  if (!isSame(wording, split(wording.text))) query.set(`${name}_spans`, wording.spans.map((span) => span.join("-")).join("."));
}

function readSettings(query, suffix) {
  let settings = {};
  try {
    settings = pick({ ...JSON.parse(query.get(`options${suffix}`)) }, (name) => !CONTROLLED.includes(name));
  } catch {
    // A link that was cut short still opens, with the usual options.
  }
  for (const name of WORDS) if (query.get(name + suffix)) settings[name] = query.get(name + suffix);
  for (const name of NUMBERS) if (parseInt(query.get(name + suffix))) settings[name] = parseInt(query.get(name + suffix));
  if (query.has(`answer${suffix}`)) settings.answer = query.getAll(`answer${suffix}`);
  return settings;
}

function writeSettings(query, suffix, settings) {
  for (const name of [...WORDS, ...NUMBERS]) if (settings[name]) query.set(name + suffix, settings[name]);
  for (const answer of settings.answer ?? []) query.append(`answer${suffix}`, answer);
  const options = pick(settings, (name) => !CONTROLLED.includes(name));
  if (Object.keys(options).length) query.set(`options${suffix}`, JSON.stringify(options));
}

/** What the address does not say is taken from `start`, which the server sent. */
export function readAddress(start) {
  const query = new URLSearchParams(`${location.search}&${location.hash.slice(1)}`);
  const { original } = start;
  const first = { ...(query.get("model") ? { method: "gradient" } : start.settings), ...readSettings(query, "") };
  const second = readSettings(query, "2");
  const hasSecond = Object.keys(second).length > 0;
  return {
    wording: readWording(query, "text") ?? (original ? { text: original.text, spans: original.spans } : split(start.example)),
    before: readWording(query, "before"),
    question: query.get("question") ?? original?.question ?? "",
    choices: query.has("choices") ? query.getAll("choices").filter(Boolean) : (original?.choices ?? []),
    panels: hasSecond ? [first, { model: first.model, method: first.method, ...second }] : [first],
    corpus: query.get("corpus"),
    gaze: query.get("gaze"),
    from: query.get("from"),
    measure: query.get("measure"),
  };
}

export function addressOf(state, { original }) {
  const query = new URLSearchParams();
  if (state.corpus) query.set("corpus", state.corpus);
  if (original) query.set("item", original.item);
  if (!original || !isSame(state.wording, original)) writeWording(query, "text", state.wording);
  if (state.before) writeWording(query, "before", state.before);
  if (state.question !== (original?.question ?? "")) query.set("question", state.question);
  if (state.choices.join("\n") !== (original?.choices ?? []).join("\n")) {
    for (const choice of state.choices.length ? state.choices : [""]) query.append("choices", choice);
  }
  state.panels.forEach((settings, index) => writeSettings(query, index ? "2" : "", settings));
  for (const name of ["gaze", "from", "measure"]) if (state[name]) query.set(name, state[name]);
  if (String(query).length <= LONGEST_QUERY) return `${location.pathname}?${query}`;
  const part = (isSent) => new URLSearchParams([...query].filter(([name]) => FOR_THE_SERVER.includes(name) === isSent));
  return `${location.pathname}?${part(true)}#${part(false)}`;
}
