"""The two sides of a model that writes, as tokens: its source and its output."""

from dataclasses import dataclass, replace
from os.path import commonprefix

import numpy as np

from gazelens.arrays import Ints
from gazelens.attribution.generation.capacity import Capacity
from gazelens.attribution.models.model import Model
from gazelens.attribution.scores import Segment
from gazelens.attribution.tasks.base import NoScores
from gazelens.attribution.tasks.prompt import Prompt
from gazelens.attribution.windows import Window
from gazelens.text.words import Item, Text, split_words


@dataclass(frozen=True, eq=False)
class Output:
    content: str
    ids: Ints
    word: Ints  # of each token; -1 for one that spells nothing
    unread_words: int = 0  # at its end, beyond the model's limit
    lost_words: int = 0  # before those, from where the model can no longer follow it

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Input:
    """An item as far as the model can read it. Its words keep their numbers."""

    item: Item
    window: Window
    output_tokens: int  # for which it leaves room
    unread_words: int = 0


def _words_from(starts: Ints, content: str) -> Ints:
    """A token of white space alone, such as T5's word marker, goes with the word after it."""
    ends = split_words(content)[:, 1]
    word = np.searchsorted(ends, starts, side="right")
    return np.where(word < len(ends), word, -1)


class Texts:
    def __init__(self, model: Model) -> None:
        self.model, self.prompt = model, Prompt(model)
        self.room = Capacity(
            model.limit, model.card.task == "seq2seq", self._input_length, self.length
        )
        self.longest_output = self.room.longest_output

    def _input_length(self, item: Item) -> int:
        try:
            return len(self.prompt.encoded(item))
        except NoScores:  # it is left out for another reason
            return 0

    def _encoded(self, content: str) -> tuple[Ints, Ints]:
        """Ids, and where each starts."""
        shift = len(content) - len(content.lstrip()) - len(self.prompt.space)
        found = self.model.tokenizer(
            text_target=self.prompt.space + content.strip(),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            truncation=False,
            verbose=False,
        )
        starts = np.array([start + shift for start, _ in found["offset_mapping"]], dtype=int)
        return np.array(found["input_ids"], dtype=np.int64), starts

    def length(self, content: str) -> int:
        return len(self._encoded(content)[0])

    def forced(self, content: str) -> Output:
        """Somebody's text, cut between words if it is too long."""
        ids, starts = self._encoded(content)
        word, unread = _words_from(starts, content), 0
        if len(ids) > self.longest_output:
            first_lost = int(word[: self.longest_output + 1].max())
            kept = int(np.argmax(word >= first_lost))
            ids, word, unread = ids[:kept], word[:kept], len(split_words(content)) - first_lost
        if not (word >= 0).any():
            raise NoScores("the tokenizer makes no token of the written text")
        return Output(content, ids, word, unread)

    def spelled(self, ids: Ints) -> str:
        return str(
            self.model.tokenizer.decode(
                ids.tolist(), skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        ).replace("\0", "\ufffd")  # which PostgreSQL cannot store

    def generated(self, ids: Ints) -> Output:
        """The model's own tokens, which tokenising its text again need not give."""
        content = self.spelled(ids)
        # A token may end inside a character, which its beginning of the text then misspells.
        beginnings = (self.spelled(ids[:n]) for n in range(len(ids)))
        starts = [len(commonprefix([each, content])) for each in beginnings]  # noqa: RUF071
        word = _words_from(np.array(starts, dtype=int), content)
        word[np.isin(ids, self.model.tokenizer.all_special_ids)] = -1
        return Output(content.strip(), ids, word)

    def source(self, item: Item, output_tokens: int) -> Input:
        """A summary needs its source in one piece, so a text that is too long loses its end."""
        room, whole = self.room.for_source(output_tokens), item.text
        while True:
            window = self.prompt.encoded(item)
            words = window.word[window.segment == Segment.TEXT]
            if not (words >= 0).any():
                raise NoScores("the tokenizer makes no token of this text")
            if len(window) <= room:
                return Input(item, window, output_tokens, len(whole) - len(item.text))
            fitting = len(words) - (len(window) - room)
            kept = min(int(words[: max(0, fitting) + 1].max()), len(item.text) - 1)
            if kept < 1:
                raise NoScores("the prompt leaves no room for the text in the model's input")
            content = whole.content[: whole.spans[kept - 1, 1]]
            item = replace(item, text=Text(whole.key, content, whole.spans[:kept]))
