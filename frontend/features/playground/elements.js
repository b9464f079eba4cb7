// Small changes to the page that leave focus and a half-made click alone where nothing differs.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const shownKeys = new WeakMap();

/** Replace the children by those that `make` gives, unless they were made from the same `data`. */
export function fill(parent, data, make) {
  const key = JSON.stringify(data);
  if (shownKeys.get(parent) === key) return;
  shownKeys.set(parent, key);
  parent.replaceChildren(...make());
}

export const setText = (parent, text) => fill(parent, text, () => [text]);

/** `options` are [value, title] pairs. */
export function setOptions(select, options, value) {
  fill(select, options, () => options.map(([each, title]) => new Option(title, each)));
  if (select.value !== value) select.value = value;
}

export function showWarnings(card, warnings) {
  fill(card.querySelector("[data-warnings]"), warnings, () => warnings.map((warning) => element("p", { className: "notice" }, warning)));
}

export const listed = (names) => new Intl.ListFormat("en-GB").format(names);
export const shortName = (model) => model.split(/[/\\]/).at(-1);
