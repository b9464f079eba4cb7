// What the user chose is kept in the address, so that it survives a reload, Back, and another corpus.
import { fields, form, valueOf } from "./fields.js";
import { chosenMeanings } from "./model.js";

// The other fields hold defaults, which may differ for another corpus.
const chosen = new Set(fields.filter((field) => "given" in field.dataset));

function chosenQuery() {
  const query = new URLSearchParams();
  const meanings = chosenMeanings();
  const hasMeanings = Object.keys(meanings).length > 0;
  for (const field of fields) {
    const { name, widget } = field.dataset;
    if (widget === "label-map") {
      if (hasMeanings) query.set(name, JSON.stringify(meanings));
    } else if (chosen.has(field) || widget === "corpus" || (widget === "model" && hasMeanings)) {
      const values = [valueOf(field) ?? []].flat();
      for (const value of values.length ? values : [""]) query.append(name, value);
    } else if (widget === "model") {
      query.set("suggested_model", valueOf(field) ?? "");
    }
  }
  return query;
}

/** Note that the user has set this field. */
export function remember(field) {
  chosen.add(field);
  history.replaceState(null, "", `?${chosenQuery()}`);
}

/** Open the form on the corpus that is now selected. Only the former corpus's runs are left behind. */
export function changeCorpus() {
  const query = chosenQuery();
  const sources = query.getAll("source").filter((source) => !source.startsWith("run:"));
  query.delete("source");
  for (const source of sources) query.append("source", source);
  location.search = query;
}

// Back may bring this page as it was left: with the next corpus selected.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const option of form?.elements.corpus?.options ?? []) option.selected = option.defaultSelected;
});
