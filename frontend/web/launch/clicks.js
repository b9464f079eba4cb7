// Pressing a button ends the edit of a field. If the form were redrawn then, the button would move
// away before the mouse is released, and the click would be lost.
let clickEnded = Promise.resolve();
let endClick = () => {};

// Mouse events, since a tap also moves the focus with those. A select's menu swallows the release.
addEventListener("mousedown", (event) => {
  if (event.button !== 0 || event.target.closest?.("select, input[list], input[type=file]")) return;
  endClick();
  clickEnded = new Promise((resolve) => (endClick = resolve));
}, true);
for (const type of ["mouseup", "dragend", "contextmenu", "keydown"]) addEventListener(type, () => setTimeout(endClick), true);

/** Resolves once no click is under way. Await it before anything that moves the form's parts. */
export const betweenClicks = () => clickEnded;
