"""A model that writes, as jobs use it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.attribution.generation.decoding import decode
from gazelens.attribution.generation.forcing import Forcing
from gazelens.attribution.generation.matrices import score_steps
from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.generation.texts import Input, Output, Texts
from gazelens.attribution.models.model import Model, Progress, no_progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment, StepScores
from gazelens.attribution.tasks.base import NoScores
from gazelens.text.words import Item

_STRETCH = 24  # tokens


@dataclass(frozen=True, eq=False)
class Explained:
    content: str
    scores: StepScores
    diagnostics: dict[str, float]


class TextGenerator:
    def __init__(self, model: Model, cuts: bool = True) -> None:
        """Unless it `cuts`, a text that is too long gets no scores."""
        self.model, self.texts, self.forcing = model, Texts(model), Forcing(model)
        self.cuts = cuts

    def _source(self, item: Item, output_tokens: int) -> Input:
        source = self.texts.source(item, output_tokens)
        if source.unread_words and not self.cuts:
            raise NoScores("the source is longer than the model takes")
        return source

    def assignment(
        self, item: Item, references: Sequence[str], decoding: DecodingOptions
    ) -> tuple[Input, tuple[int, int]]:
        """What the model reads, and the fewest and the most tokens that it may write."""
        tokens = int((self.texts.prompt.encoded(item).segment == Segment.TEXT).sum())
        wanted = decoding.lengths(tokens, list(map(self.texts.length, references)))
        fewest, most = (min(length, self.texts.longest_output) for length in wanted)
        return self._source(item, most), (fewest, most)

    def free(
        self,
        item: Item,
        references: Sequence[str],
        decoding: DecodingOptions,
        progress: Progress = no_progress,
    ) -> tuple[Input, Output]:
        source, lengths = self.assignment(item, references, decoding)
        (ids,) = decode(self.forcing, [source.window], lengths, decoding.beams, progress)
        return source, self.texts.generated(ids)

    def forced(self, item: Item, content: str) -> tuple[Input, Output]:
        output = self.texts.forced(content)
        if output.unread_words and not self.cuts:
            raise NoScores("the written text is longer than the model takes")
        source = self._source(item, len(output))
        return source, self._followed(source, output)

    def _followed(self, source: Input, output: Output) -> Output:
        """Up to the word at which the model loses its thread: later maps would be noise."""
        if len(output) <= _STRETCH:
            return output
        steps = self.forcing.log_probabilities([source.window], output.ids)[0].cpu().numpy()
        first_lost = int(output.word[: (self._lost_from(steps) or 0) + 1].max())
        if first_lost < 1:  # it follows all of the text, or none
            return output
        kept, lost = int(np.argmax(output.word >= first_lost)), output.word.max() + 1 - first_lost
        return replace(output, ids=output.ids[:kept], word=output.word[:kept], lost_words=int(lost))

    def explain(
        self,
        source: Input,
        output: Output,
        options: MethodOptions,
        progress: Progress = no_progress,
    ) -> Explained:
        if not (output.word >= 0).any():
            raise NoScores("the model wrote no word")
        scores, own = score_steps(self.forcing, source.window, output, options, progress)
        cut = {"unread_words": source.unread_words, "unread_output_words": output.unread_words}
        lost = {"lost": self.is_lost(scores.log_probability), "lost_words": output.lost_words}
        return Explained(output.content, scores, cut | lost | own)

    def is_lost(self, log_probability: Floats) -> bool:
        return self._lost_from(log_probability) is not None

    def _lost_from(self, log_probability: Floats) -> int | None:
        """The first step of a stretch that it finds about as unlikely as random tokens.

        t5-small does so with everything after its 114th token.
        """
        if len(log_probability) < _STRETCH or self.model.card.random_weights is not None:
            return None
        means = np.convolve(log_probability, np.ones(_STRETCH) / _STRETCH, "valid")
        lost = np.flatnonzero(means < -0.8 * np.log(len(self.model.tokenizer)))
        return int(lost[0]) if len(lost) else None
