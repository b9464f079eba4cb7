// The launch form: follow the user's edits, say what stands in the way, and post the job.
import { post, show } from "/static/ui/scripts/api.js";
import { changeCorpus, remember } from "./launch/address.js";
import { betweenClicks } from "./launch/clicks.js";
import { form, markProblems, problemsIn, revealProblems, typingProblems, valuesOf } from "./launch/fields.js";
import { checkModel, checksModel, showWhatApplies } from "./launch/model.js";

export { form };
const obstacle = document.getElementById("obstacle");
const formError = document.getElementById("form-error");
const launchButton = form?.querySelector("button.primary");
const MODEL_FIELDS = ["model", "revision", "prompt", "answer", "decoding"];

let modelChecked = Promise.resolve();
let latestPreflight = 0; // the answer to an earlier one is ignored
let reductionIsByHand = false;
let mayLaunch = async () => true;

/** For a feature's script: `step` gets the parameters at each submit, and returns whether to launch. */
export function beforeLaunch(step) {
  mayLaunch = step;
}

/** The parameters, once the form has caught up with the last edit. Throws if a field must be corrected first. */
export async function readParameters() {
  for (let awaited; awaited !== modelChecked; ) await (awaited = modelChecked);
  await betweenClicks();
  showWhatApplies();
  const problems = typingProblems(true);
  if (problems.size) throw new Error(revealProblems(problems));
  return valuesOf();
}

/** An error's message with the fields' titles for their names. It takes the user to the first of them. */
export function explainError(error) {
  const problems = problemsIn(error.message);
  return problems.size ? revealProblems(problems) : error.message;
}

/** What the launch would refuse, said while the form is filled in. */
async function showObstacle() {
  const serial = ++latestPreflight;
  await modelChecked;
  await betweenClicks();
  if (serial !== latestPreflight) return;
  let [problems, message] = [typingProblems(false), null];
  if (!problems.size) {
    const preflight = post("/api/v1/preflight", { kind: form.dataset.kind, parameters: valuesOf() });
    const { problem, invalid } = await preflight.catch(() => ({})); // the launch itself will say what is down
    [problems, message] = [problemsIn(invalid ?? ""), problem ?? invalid];
  }
  await betweenClicks();
  if (serial !== latestPreflight) return;
  message = markProblems(problems) || message;
  show(obstacle, message && `This cannot run yet. ${message}`);
}

function onChange({ target }) {
  const field = target.closest(".field");
  if (!field) return;
  if (field.dataset.widget === "corpus") return changeCorpus();
  // An earlier job's reduction is its method's default, and says nothing of another method's.
  reductionIsByHand ||= target.name === "reduction";
  if (["method", "variant"].includes(target.name) && form.elements.reduction && !reductionIsByHand) form.elements.reduction.value = "";
  remember(field);
  if (checksModel && MODEL_FIELDS.includes(target.name)) modelChecked = checkModel();
  betweenClicks().then(() => {
    show(formError, null);
    showWhatApplies();
  });
  showObstacle();
}

async function launch(event) {
  event.preventDefault();
  latestPreflight++;
  launchButton.disabled = true;
  try {
    const parameters = await readParameters();
    markProblems(new Map());
    show(formError, null);
    if (await mayLaunch(parameters)) {
      const job = await post(`/api/v1/jobs/${form.dataset.kind}`, parameters);
      location.href = `/jobs/${job.id}`;
      return; // the button stays disabled, or a double click would launch twice
    }
  } catch (error) {
    show(obstacle, null);
    show(formError, explainError(error));
    if (!document.activeElement.closest(".field")) formError.scrollIntoView({ block: "nearest" });
  }
  launchButton.disabled = false;
}

if (form) {
  form.addEventListener("change", onChange);
  form.addEventListener("submit", launch);
  addEventListener("pageshow", () => (launchButton.disabled = false));
  showWhatApplies();
  if (checksModel) modelChecked = checkModel();
  showObstacle();
}
