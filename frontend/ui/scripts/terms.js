// Terms explain themselves on hover, focus and tap. So does any .explained element, by its title.

// Where terms are looked for. A page adds a place with data-terms, and exempts one with data-no-terms.
const PLACES = ".finding, figure.plot figcaption, table.numbers, table.readers thead, h2, h3, [data-terms]";
// Controls have their own use for a tap, users' words are no terms, and a live region is redrawn every second.
const EXEMPT = "a, button, label, summary, select, option, td:not(:has(> small)), bdi, code, script, svg, .term, .explained, .word, .reading, th[dir], [role=img], [data-no-terms], [data-live=on]";
const TRIGGERS = ".term, .explained";
const GAP = 6; // pixels between a term and its tip, and between the tip and the window's edge

const main = document.querySelector("main");
const tip = Object.assign(document.createElement("div"), { id: "tip", role: "tooltip", hidden: true });
main.after(tip);

// Finding the terms

const termsBySpelling = new Map();
let loading;

/** A pattern for all spellings. The longest comes first, so that "corrected p" beats "p". */
async function loadPattern() {
  const response = await fetch("/api/v1/terms");
  for (const term of await response.json()) {
    for (const spelling of term.spellings) {
      termsBySpelling.set(spelling, term);
      if (spelling.length > 1) termsBySpelling.set(spelling[0].toUpperCase() + spelling.slice(1), term);
    }
  }
  const spellings = [...termsBySpelling.keys()].sort((a, b) => b.length - a.length);
  const escaped = spellings.map((spelling) => spelling.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`(?<![\\p{L}\\p{N}_/-])(?:${escaped.join("|")})(?![\\p{L}\\p{N}_])`, "gu");
}

const keyOf = (element, spelling) => `${element.closest("td") ? "cell" : "other"} ${termsBySpelling.get(spelling)?.name}`;

/** Marks each term once in a place, and once more in its cells, so that the keyboard has few stops. The text stays the same. */
function markTerms(place, pattern) {
  const marked = new Set([...place.querySelectorAll(".term")].map((span) => keyOf(span, span.textContent)));
  const walker = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest(EXEMPT)) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const pieces = [];
    let end = 0;
    for (const { 0: spelling, index } of node.data.matchAll(pattern)) {
      const key = keyOf(node.parentElement, spelling);
      if (marked.has(key)) continue;
      marked.add(key);
      const span = Object.assign(document.createElement("span"), { className: "term", tabIndex: 0, textContent: spelling });
      pieces.push(node.data.slice(end, index), span);
      end = index + spelling.length;
    }
    if (!pieces.length) continue;
    // One element in place of one text, or a flex box would lay the pieces out apart.
    const whole = document.createElement("span");
    whole.append(...pieces, node.data.slice(end));
    node.replaceWith(whole);
  }
}

const seen = new WeakMap(); // by place, the text that it had when it was marked

async function markPage() {
  if (!main.querySelector(PLACES)) return;
  const pattern = await (loading ??= loadPattern().catch(() => null)); // the page reads as well without
  if (!pattern) return;
  for (const place of main.querySelectorAll(PLACES)) {
    const isDone = seen.get(place) === place.textContent && place.querySelector(".term");
    if (!isDone) markTerms(place, pattern);
    seen.set(place, place.textContent);
  }
  if (shown && !shown.isConnected) hide();
}

// Pages redraw parts of themselves. Plotly's many changes have no terms.
let waiting;
new MutationObserver((changes) => {
  if (changes.every(({ target }) => target.closest?.(".canvas"))) return;
  waiting ??= setTimeout(() => {
    waiting = null;
    markPage();
  }, 150);
}).observe(main, { childList: true, subtree: true });

// Showing the tip

let shown = null;
let leaving;

function show(trigger) {
  clearTimeout(leaving);
  if (trigger === shown) return;
  hide();
  if (trigger.title) { // the browser would show it too
    trigger.dataset.tip = trigger.title;
    trigger.removeAttribute("title");
  }
  const term = trigger.matches(".term") && termsBySpelling.get(trigger.textContent);
  if (term) tip.replaceChildren(Object.assign(document.createElement("b"), { textContent: term.name }), term.definition);
  else if (trigger.dataset.tip) tip.textContent = trigger.dataset.tip;
  else return;
  shown = trigger;
  trigger.setAttribute("aria-describedby", tip.id);
  tip.hidden = false;
  position();
}

/** Below its term, or above where there is no room, and always within the window. */
function position() {
  if (!shown) return;
  const box = shown.getBoundingClientRect();
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - GAP;
  const above = box.top - GAP - tip.offsetHeight;
  const fitsBelow = box.bottom + 2 * GAP + tip.offsetHeight <= innerHeight;
  tip.style.left = `${Math.max(GAP, Math.min(box.left, rightmost))}px`;
  tip.style.top = `${fitsBelow || above < 0 ? box.bottom + GAP : above}px`;
}

function hide() {
  clearTimeout(leaving);
  shown?.removeAttribute("aria-describedby");
  shown = null;
  tip.hidden = true;
}

document.addEventListener("pointerover", ({ target, pointerType }) => {
  if (pointerType === "touch") return;
  const trigger = target.closest(TRIGGERS);
  if (trigger) return show(trigger);
  clearTimeout(leaving);
  // The pointer may cross the gap to the tip, and rest there.
  if (shown && !tip.contains(target)) leaving = setTimeout(hide, 150);
});
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const trigger = target.closest(TRIGGERS);
    if (trigger) show(trigger);
    else hide();
  });
}
document.addEventListener("focusout", ({ target }) => target === shown && hide());
document.addEventListener("keydown", ({ key }) => key === "Escape" && hide());
document.addEventListener("scroll", position, { capture: true, passive: true });
addEventListener("resize", position);

markPage();
