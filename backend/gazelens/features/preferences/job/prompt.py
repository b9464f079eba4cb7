"""The work of trying a prompt."""

from contextlib import suppress

from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import locate_model
from gazelens.attribution.models.loading import unload_models
from gazelens.attribution.models.model import no_progress
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import POLARITIES
from gazelens.features.preferences.compute.policy import Policy
from gazelens.features.preferences.params import PreferencePrompt
from gazelens.jobs.context import Context
from gazelens.store.jobs.results import Result
from gazelens.tables import Json


def try_prompt(options: PreferencePrompt, context: Context) -> Result:
    """Beside the fine-tuned model that it came from, unless that was deleted."""
    with context.store.read() as session:
        notes = {options.tuned: options.note(session)["preference"]}
        before = options.model_copy(update={"tuned": notes[options.tuned]["fine_tuned"]})
        with suppress(GazelensError):
            notes[before.tuned] = before.note(session)["preference"]
    settings, rows = context.store.settings, list[Json]()
    unload_models()
    for number, (name, note) in enumerate(notes.items()):
        context.advance(number / len(notes), f"{note['title']} writes")
        policy = Policy(locate_model(name, None, settings.models), choose_device(settings.device))
        prompts, recipe = [policy.prompt(s, options.prompt) for s in POLARITIES], note["recipe"]
        rests = policy.continuations(prompts, recipe["new_tokens"], recipe["beams"], no_progress)
        rows += [
            {"title": note["title"], "tag": tag, "continuation": rest, "model": name}
            for tag, rest in zip(POLARITIES.values(), rests, strict=True)
        ]
    return Result({"continuations": rows}, message=f"{len(rows)} continuations")
