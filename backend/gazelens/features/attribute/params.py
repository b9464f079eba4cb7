"""What the user chooses for a run."""

from functools import partial

from sqlalchemy.orm import Session

from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.methods import METHODS
from gazelens.attribution.options import MethodOptions
from gazelens.jobs.models import ModelThatMayWrite
from gazelens.jobs.too_long import check_lengths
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
        if self.too_long is None:
            load_card = partial(self.card, session, None, self.decoding is not None, self.answer)
            check_lengths(maps, load_card, self.language, self.free_decoding())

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
