// One question to the server at a time: a newer one takes the place of the one that is open.
import { show } from "../../ui/scripts/api.js";

const CSRF_TOKEN = document.querySelector("meta[name=csrf-token]")?.content;
const TAB = Math.random().toString(36).slice(2);
const POLL_MS = 400;
const REMEMBERED = 60; // answers, so that undo and Back ask nothing
const remembered = new Map();

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** As `post` of api.js, but it can be withdrawn, and an error's cause is the HTTP status. */
async function send(path, body, signal) {
  const headers = { "content-type": "application/json", ...(CSRF_TOKEN && { "x-csrf-token": CSRF_TOKEN }) };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error("The Gazelens server does not answer.");
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type")?.includes("json");
  throw new Error(isJson ? (await response.json()).detail : `The server answered with error ${response.status}.`, { cause: response.status });
}

export class Slot {
  answer = null; // to what is wanted now, once it is there
  error = null;
  status = null; // {message, progress} while a worker has not answered
  #wanted = null;
  #open = null;
  #timer;

  /** `name` is null for a route that needs no worker. `changed` is called when there is news. */
  constructor(path, name, changed) {
    Object.assign(this, { path, name: name && `${TAB}-${name}`, changed });
  }

  get isPending() {
    return Boolean(this.#wanted && !this.answer && !this.error);
  }

  /** Ask after `delay` ms, unless this is what was last wanted. With null, nothing is wanted. */
  want(body, delay = 0) {
    const key = body && this.path + JSON.stringify(body);
    if (key === (this.#wanted?.key ?? null)) return this.answer;
    this.#wanted = body && { key, body };
    this.answer = remembered.get(key) ?? null;
    this.error = null;
    clearTimeout(this.#timer);
    if (this.isPending) this.#timer = setTimeout(() => this.#ask(), delay);
    else this.#withdraw();
    return this.answer;
  }

  retry() {
    if (!this.error) return;
    this.error = null;
    this.#ask();
    this.changed();
  }

  #withdraw() {
    this.#open?.controller.abort();
    this.#open = this.status = null;
  }

  async #ask() {
    if (!this.isPending) return;
    const { key, body } = this.#wanted;
    // Replacing a request would not stop its model's loading, and would only hide the progress.
    const isLoading = /^(Starting|Downloading|Loading)/.test(this.status?.message);
    if (this.#open && (this.#open.key === key || (isLoading && this.#open.body.model === body.model))) return;
    this.#open?.controller.abort();
    const open = (this.#open = { key, body, controller: new AbortController() });
    if (this.name) this.#follow(open);
    try {
      const answer = await send(this.path, this.name ? { ...body, slot: this.name } : body, open.controller.signal);
      remembered.set(key, answer);
      if (remembered.size > REMEMBERED) remembered.delete(remembered.keys().next().value);
      if (key === this.#wanted?.key) this.answer = answer;
    } catch (error) {
      // 409: an older request of this slot reached the server later, and replaced this one.
      if (this.#open === open && key === this.#wanted?.key && error.cause !== 409) this.error = error.message;
    }
    if (this.#open !== open) return;
    this.#open = this.status = null;
    clearTimeout(this.#timer);
    if (this.isPending) this.#timer = setTimeout(() => this.#ask(), 100);
    this.changed();
  }

  async #follow(open) {
    for (await sleep(POLL_MS); this.#open === open; await sleep(POLL_MS)) {
      const response = await fetch(`/api/v1/explain/status?slot=${this.name}`).catch(() => null);
      const status = response?.ok ? await response.json() : null;
      if (this.#open !== open) return;
      this.status = status?.open ? status : { message: "Computing", progress: null };
      this.changed();
    }
  }
}

/** Show in a card what its slots wait for, or why one failed. */
export function showStatus(card, slots) {
  const status = slots.find((slot) => slot.status)?.status;
  const bar = card.querySelector(".waiting progress");
  bar.hidden = !status;
  if (status?.progress) bar.value = status.progress;
  else bar.removeAttribute("value");
  const message = card.querySelector("[data-message]");
  if (message.textContent !== (status?.message ?? "")) message.textContent = status?.message ?? "";
  const error = slots.find((slot) => slot.error)?.error;
  const notice = card.querySelector("[data-error]");
  notice.hidden = !error;
  show(notice.firstElementChild, error);
  notice.lastElementChild.onclick = () => slots.forEach((slot) => slot.retry());
  card.querySelector("[data-result]").ariaBusy = String(slots.some((slot) => slot.isPending));
}
