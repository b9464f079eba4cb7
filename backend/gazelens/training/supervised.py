"""Training a model for a task."""

from collections.abc import Sequence

from gazelens.attribution.models.model import Model, Progress
from gazelens.errors import GazelensError
from gazelens.training.examples import Examples, focused
from gazelens.training.loop import Loop
from gazelens.training.objective import Case, Objective
from gazelens.training.recipes import Recipe
from gazelens.training.scoring import item_scores


class Training(Loop[Case]):
    def __init__(self, model: Model, examples: Examples, recipe: Recipe, seed: int) -> None:
        self.model, self.examples = model, examples
        self.objective = Objective(model)
        items = (focused(i, examples.task, recipe.focus_words) for i in examples.splits["train"])
        cases = [case for item in items if (case := self.objective.case(item))]
        if not cases:
            raise GazelensError(f"{model.card.name} can read none of the training items.")
        room, clip = (16, 5) if model.card.is_reader else (2, 1)
        tokens = model.batch_tokens * room
        super().__init__(model.network, cases, recipe, seed, tokens=tokens, clip=clip)

    def _learn(self, batch: Sequence[Case]) -> float:
        return self._descend(batch, lambda part: self.objective.loss(part) / len(batch))

    def _check(self, progress: Progress) -> float:
        items = self.examples.splits["dev"]
        found = self.objective.predictions(items, progress)
        return float(item_scores(self.examples.task, items, found).mean())
