// Run a panel's settings on a whole corpus.
import { post, show } from "../../ui/scripts/api.js";
import { pick } from "./address.js";

const CHOICES_OF_A_VIEW = ["head", "pieces"]; // a run stores every head and token
const OF_THE_MODEL = ["corpus", "model", "revision", "prompt", "answer", "decoding"];

export class WholeCorpus {
  #form;
  #settings = null;
  #isLaunching = false;

  constructor(form) {
    this.#form = form;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#isLaunching) this.#launch();
    });
    form.addEventListener("change", () => this.draw(this.#settings));
    addEventListener("pageshow", () => this.#setLaunching(false)); // after Back from the job's page
  }

  get #parameters() {
    return { corpus: this.#form.elements.corpus.value, ...pick(this.#settings ?? {}, (name) => !CHOICES_OF_A_VIEW.includes(name)) };
  }

  /** `settings` is null while there are none that could run. */
  draw(settings) {
    this.#settings = settings;
    this.#form.querySelector("button").disabled = this.#isLaunching || !settings;
    const pairs = Object.entries(this.#parameters).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
    this.#form.querySelector("a").href = `/launch/attribute?${new URLSearchParams(pairs)}`;
  }

  #setLaunching(isLaunching) {
    this.#isLaunching = isLaunching;
    this.draw(this.#settings);
  }

  // The button stays disabled after a launch, since the job's page takes a moment to open.
  async #launch() {
    const [parameters, notice] = [this.#parameters, this.#form.querySelector(".notice")];
    this.#setLaunching(true);
    show(notice, null);
    try {
      await post("/api/v1/models/check", pick(parameters, (name) => OF_THE_MODEL.includes(name)));
      location.href = `/jobs/${(await post("/api/v1/jobs/attribute", parameters)).id}`;
    } catch (error) {
      show(notice, error.message);
      this.#setLaunching(false);
    }
  }
}
