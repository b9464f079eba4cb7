// Send dropped, chosen or pasted files, and pass the user's corrections on to the preview.
import { post, show } from "/static/ui/scripts/api.js";

const root = document.getElementById("upload");
const main = document.querySelector("main");
const status = document.getElementById("sending");
const trouble = document.getElementById("trouble");
let uploadId = root.dataset.id;

async function busy(work) {
  main.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    main.removeAttribute("aria-busy");
    status.textContent = "";
    show(trouble, error.message);
  }
}

/** `files` are pairs of a name and a blob. */
function send(files, role = "auto") {
  return busy(async () => {
    const limit = Number(root.dataset.limit);
    if (!files.length) throw new Error("There was no file in that. Choose the exported files.");
    if (files.reduce((sum, [, file]) => sum + file.size, 0) > limit) {
      throw new Error(`These files are larger than ${limit / 2 ** 30} GiB. Zip them, or import them in parts.`);
    }
    uploadId ??= (await post("/api/v1/uploads")).id;
    for (const [index, [name, file]] of files.entries()) {
      status.textContent = `Sending ${name} (${index + 1} of ${files.length})…`;
      await post(`/api/v1/uploads/${uploadId}/files?${new URLSearchParams({ name, role })}`, file, "PUT");
    }
    status.textContent = "Reading…";
    location.href = `/uploads/${uploadId}${location.search}`;
  });
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of batch) found.push(...(await filesIn(inner)));
  }
  return found;
}

const named = (list) => [...list].map((file) => [file.name, file]);

addEventListener("dragover", (event) => {
  event.preventDefault();
  root.classList.add("dragging");
});
addEventListener("dragleave", () => root.classList.remove("dragging"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  root.classList.remove("dragging");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  const loose = named(event.dataTransfer.files);
  await send(entries.length ? (await Promise.all(entries.map(filesIn))).flat() : loose);
});

document.getElementById("paste")?.addEventListener("submit", (event) => {
  event.preventDefault();
  send([["pasted.txt", new Blob([document.getElementById("pasted").value])]], "texts");
});

for (const code of root.querySelectorAll("[data-language]")) {
  const name = new Intl.DisplayNames("en", { type: "language", fallback: "none" }).of(code.dataset.language);
  if (name) code.textContent = `${name} (${code.dataset.language})`;
}

// All changes since the page was drawn, so that a quick second one does not undo the first.
const settings = JSON.parse(root.dataset.settings ?? "{}");
let saving = Promise.resolve();

function save(control) {
  const path = JSON.parse(control.dataset.setting);
  const last = path.pop();
  const place = path.reduce((outer, key) => (outer[key] ??= {}), settings);
  const text = control.value.trim();
  if (control.tagName === "SELECT") place[last] = JSON.parse(text);
  else place[last] = text ? (last === "screen" ? text.split(/\D+/) : text) : undefined;
  if (last === "kind") place.columns = {}; // another kind of table has other roles
  const put = () => post(`/api/v1/uploads/${uploadId}/settings`, settings, "PUT");
  saving = saving.then(put, put).catch((error) => {
    throw new Error(namingControls(error.message));
  });
}

/** The API names a refused value by its place in the settings. */
function namingControls(message) {
  for (const control of root.querySelectorAll("input[data-setting]")) {
    const place = JSON.parse(control.dataset.setting).join(".");
    message = message.replace(`${place}:`, `${control.labels[0].textContent.trim()}:`);
  }
  return message;
}

async function whenSaved() {
  for (let awaited; awaited !== saving; ) await (awaited = saving);
}

/** Draw the preview again, with the same panels open and the control's part of it where it is. */
function redraw(control) {
  return busy(async () => {
    await whenSaved();
    if (importing) return;
    const part = control.closest("[id]:not(input, select, details)");
    const open = [...root.querySelectorAll("details[id][open]")].map(({ id }) => id);
    sessionStorage.setItem("place", JSON.stringify({ part: part.id, top: part.getBoundingClientRect().top, open }));
    sessionStorage.setItem("focus", document.activeElement.id || control.id);
    history.scrollRestoration = "manual";
    location.reload();
  });
}

function returnToPlace({ part, top, open }) {
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  const found = document.getElementById(part);
  if (found) scrollBy(0, found.getBoundingClientRect().top - top);
  history.scrollRestoration = "auto";
}
if (sessionStorage.getItem("place")) returnToPlace(JSON.parse(sessionStorage.getItem("place")));
sessionStorage.removeItem("place");

const importButton = document.getElementById("import");
const fields = [...root.querySelectorAll("input[data-setting], #target")];
let importing = false;
// The field keeps its focus until the click, or its change would redraw the page under the pointer.
importButton?.addEventListener("mousedown", (event) => event.preventDefault());
importButton?.addEventListener("click", () => {
  if (importing || !fields.every((field) => field.reportValidity())) return;
  importing = true;
  document.activeElement.blur();
  busy(async () => {
    try {
      await whenSaved();
      const job = await post(`/api/v1/uploads/${uploadId}/import`, { corpus: document.getElementById("target").value });
      location.replace(`/jobs/${job.id}`);
    } catch (error) {
      importing = false;
      throw error;
    }
  });
});

root.addEventListener("change", ({ target }) => {
  if (target.type === "file") return send(named(target.files), target.dataset.role);
  if (target.id !== "target" && !target.dataset.setting) return;
  if (!target.reportValidity()) return;
  if (target.dataset.setting) save(target);
  else history.replaceState(null, "", `?${new URLSearchParams({ corpus: target.value })}`);
  if (!importing) redraw(target);
});
