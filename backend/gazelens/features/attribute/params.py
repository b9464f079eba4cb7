"""What the user chooses for a run."""

from sqlalchemy.orm import Session

from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.fit import require_fit
from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.labels import UNMAPPED, LabelMap, is_unmapped
from gazelens.attribution.options import MethodOptions
from gazelens.errors import GazelensError
from gazelens.jobs.model_checks import if_readable, require_inputs, require_words
from gazelens.jobs.models import ModelThatMayWrite, fit_model
from gazelens.jobs.too_long import require_capacity
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.writings import require_texts_to_force


class Attribute(DecodingOptions, MethodOptions, ModelThatMayWrite):
    kind = "attribute"

    def title(self) -> str:
        return f"{METHODS[self.method].title} of {self.model_title()} on {self.corpus}"

    def options(self) -> MethodOptions:
        """The method's options alone. Those that it does not use have their defaults."""
        return MethodOptions(**self.model_dump(include=set(self.relevant())))

    def check(self, session: Session) -> None:
        super().check(session)
        maps = Maps(session, open_corpus(session, self.corpus))
        if self.decoding == "forced":
            require_texts_to_force(maps, self.language)
        require_words(maps.corpus)
        if fit := if_readable(session, lambda: fit_model(self, maps.without_items, None)):
            card, label_map = fit
            require_fit(card, self.options())
            require_inputs(session, maps.corpus, card)
            self._check_target(card, label_map)
            if card.task == "span" and self.removal == "delete":
                raise GazelensError(
                    "Deleting words would move or remove the answer that is being explained. "
                    "Replace removed words by the mask or unknown token."
                )
            if self.too_long is None:
                require_capacity(maps, card, self.language, self.free_decoding())

    def _check_target(self, card: ModelCard, label_map: LabelMap) -> None:
        if self.target == "gold" and is_unmapped(label_map):
            raise GazelensError(f"The right answer cannot be explained yet: {UNMAPPED}.")
        if self.target == "gold" and label_map and not any(label_map.values()):
            raise GazelensError(
                f"None of the model's labels means one of {self.corpus}, so no item has a right "
                "answer. Say what they mean, or explain the predicted answer."
            )
        if self.contrast and card.task == "span":
            raise GazelensError(
                "A question-answering model has no labels to contrast. Leave them out to contrast "
                "its answer with the best answer elsewhere in the text."
            )
        if self.contrast and card.labels and not set(self.contrast) <= set(card.labels):
            raise GazelensError(
                f"A contrast needs two of the model's labels, which are {', '.join(card.labels)}."
            )

    def free_decoding(self) -> DecodingOptions | None:
        """None where the model is forced along people's texts."""
        return None if self.decoding == "forced" else self.decoding_options()


# Some of a run's items, for one of several workers that share it.
class AttributePart(Attribute):
    kind = "attribute-part"
    number: int
    items: list[str]  # their keys

    def title(self) -> str:
        return f"Part {self.number}"
