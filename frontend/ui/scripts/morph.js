// Make a part of the page equal to its fresh copy by changing only what differs, so that focus, a
// drag and a half-made click survive an update.

const idOf = (node) => node?.getAttribute?.("id");

export function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(".canvas") || fresh.matches(".canvas")) { // Plotly's, once it is drawn
    if (!old.matches(".canvas") || !fresh.matches(".canvas")) old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

/** A child with an id is paired with its namesake, whatever came or went before it. The others are paired in order. */
function morphChildren(old, fresh) {
  const children = [...fresh.childNodes];
  const ids = new Set(children.map(idOf));
  for (const child of [...old.children]) if (idOf(child) && !ids.has(idOf(child))) child.remove();
  const olds = [...old.childNodes];
  let next = 0;
  for (const child of children) {
    const index = idOf(child) ? olds.findIndex((node) => idOf(node) === idOf(child)) : next;
    if (index < next || !olds[index] || (idOf(olds[index]) && !idOf(child))) {
      old.insertBefore(child, olds[next] ?? null);
      continue;
    }
    olds.slice(next, index).forEach((node) => node.remove());
    morph(olds[index], child);
    next = index + 1;
  }
  olds.slice(next).forEach((node) => node.remove());
}
