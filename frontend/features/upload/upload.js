// Send dropped, chosen or pasted files, and pass the user's corrections on to the preview.
import { post, show } from "/static/ui/scripts/api.js";

const root = document.getElementById("upload");
const main = document.querySelector("main");
const status = document.getElementById("sending");
const trouble = document.getElementById("trouble");
let uploadId = root.dataset.id;

/** Run `action` with the page marked as busy, and show its error if it fails. */
async function busy(action) {
  main.ariaBusy = "true";
  try {
    await action();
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

/** The pairs of a path and a file in a dropped file or folder. */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const listing = entry.createReader();
  const files = [];
  while (true) {
    const batch = await new Promise((resolve, reject) => listing.readEntries(resolve, reject));
    if (!batch.length) return files;
    for (const child of batch) files.push(...(await filesIn(child)));
  }
}

const withNames = (list) => [...list].map((file) => [file.name, file]);

addEventListener("dragover", (event) => {
  event.preventDefault();
  root.classList.add("dragging");
});
addEventListener("dragleave", () => root.classList.remove("dragging"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  root.classList.remove("dragging");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  const plainFiles = withNames(event.dataTransfer.files);
  await send(entries.length ? (await Promise.all(entries.map(filesIn))).flat() : plainFiles);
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

function settingValue(control, name) {
  const text = control.value.trim();
  if (control.tagName === "SELECT") return JSON.parse(text);
  if (!text) return undefined;
  return name === "screen" ? text.split(/\D+/) : text;
}

function save(control) {
  const path = JSON.parse(control.dataset.setting);
  const name = path.pop();
  const group = path.reduce((outer, key) => (outer[key] ??= {}), settings);
  group[name] = settingValue(control, name);
  if (name === "kind") group.columns = {}; // another kind of table has other roles
  const put = () => post(`/api/v1/uploads/${uploadId}/settings`, settings, "PUT");
  saving = saving.then(put, put).catch((error) => {
    throw new Error(namingControls(error.message));
  });
}

/** The API names a refused value by its path in the settings. */
function namingControls(message) {
  for (const control of root.querySelectorAll("input[data-setting]")) {
    const path = JSON.parse(control.dataset.setting).join(".");
    message = message.replace(`${path}:`, `${control.labels[0].textContent.trim()}:`);
  }
  return message;
}

/** Wait for all saves, also for those that begin meanwhile. */
async function whenSaved() {
  let awaited;
  while (awaited !== saving) {
    awaited = saving;
    await awaited;
  }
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
  const element = document.getElementById(part);
  if (element) scrollBy(0, element.getBoundingClientRect().top - top);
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
  if (target.type === "file") return send(withNames(target.files), target.dataset.role);
  if (target.id !== "target" && !target.dataset.setting) return;
  if (!target.reportValidity()) return;
  if (target.dataset.setting) save(target);
  else history.replaceState(null, "", `?${new URLSearchParams({ corpus: target.value })}`);
  if (!importing) redraw(target);
});
