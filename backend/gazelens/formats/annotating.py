"""Give a treebank's sentences to the texts that they spell; the rest may become texts."""

from collections.abc import Collection, Mapping, Sequence

from gazelens.formats.contents import Contents
from gazelens.formats.dataset import Dataset
from gazelens.formats.library import Library
from gazelens.formats.sentence_runs import SentenceRuns, moved_onto
from gazelens.formats.splits import in_split
from gazelens.text.syntax import Parse
from gazelens.text.words import Text
from gazelens.wording import count, some

MATCHED = "texts that were matched with annotated sentences"
_SEARCHED = 1000  # texts, for near misses


class Treebank:
    """One file of annotated sentences."""

    def __init__(self, name: str, contents: Contents, split: str | None) -> None:
        self.name, self.contents = name, contents
        self.items = [in_split(item, split) for item in contents.items]
        self.runs = SentenceRuns([item.text for item in self.items])
        self.covered: set[int] = set()  # the sentences that spell a part of another text

    def parse_of(self, text: Text, run: range) -> Parse:
        sources = [self.items[number].text for number in run]
        return moved_onto(text, [(each, self.contents.parses[each.key]) for each in sources])


class Annotating:
    def __init__(self, library: Library, dataset: Dataset, stored: Mapping[str, Parse]) -> None:
        self.library, self.dataset, self.stored = library, dataset, stored
        self.treebanks: list[Treebank] = []
        self._offered: set[str] = set()  # item keys
        self._settled: set[str] = set()  # text keys

    def offer_sentences(self) -> None:
        """Before recordings are placed, which may name a sentence that nothing else brings."""
        texts, known = self.library.texts(), set(self.library.items)
        for bank in self.treebanks:
            covered = {number for _, run in bank.runs.spelling(texts) for number in run}
            for number, item in enumerate(bank.items):
                if number not in covered:
                    self._offered.add(self.library.add(item).key)
        self._offered -= known

    def finish(self, read: Collection[str], has_recordings: bool) -> None:
        """`read` are the keys of the items that this import's recordings are on."""
        self.library.withdraw(self._offered - set(read))
        texts = self.library.texts()
        for bank in self.treebanks:
            for text, run in bank.runs.spelling(texts):
                bank.covered.update(run)
                self._annotate(text, bank, run)
        self.dataset.notes[MATCHED] += len(self._settled)
        if has_recordings and self.treebanks:
            self._warn_of_texts([text for text in texts if text.key not in self._settled])
        for bank in self.treebanks:
            rest = [n for n in range(len(bank.items)) if n not in bank.covered]
            if rest and has_recordings and not bank.contents.wants_texts:
                self._leave_out(bank, rest)
                continue
            for number in rest:
                text = self.library.add(bank.items[number]).text
                self._annotate(text, bank, range(number, number + 1))

    def _annotate(self, text: Text, bank: Treebank, run: range) -> None:
        """The first run that spells a text counts."""
        if text.key in self._settled:
            return
        self._settled.add(text.key)
        if (parse := bank.parse_of(text, run)) == self.stored.get(text.key):
            self.dataset.notes["texts that had this annotation already"] += 1
        else:
            self.dataset.annotate(text, parse)

    def _leave_out(self, bank: Treebank, rest: Sequence[int]) -> None:
        self.dataset.warnings.append(
            f"{bank.name}: {len(rest):,} of {count(len(bank.items), 'sentence')} spell no text of "
            f"the corpus and were left out: {some([bank.items[n].key for n in rest], 3)}. To keep "
            "them, import the file into a corpus of its own, or add it as texts (--texts)."
        )

    def _warn_of_texts(self, unmatched: Sequence[Text]) -> None:
        bare = [text for text in unmatched if text.key not in self.stored]
        for text in bare[:_SEARCHED]:
            for bank in self.treebanks:
                if miss := bank.runs.near_miss(text):
                    self.dataset.warnings.append(
                        f"Text {text.key} got no annotation: sentence {bank.items[miss[0]].key} "
                        f"of {bank.name} differs from it at “{miss[1]}”. Correct the sentence; "
                        "only white space and the shape of quotation marks may differ."
                    )
                    break
        if bare:
            self.dataset.warnings.append(
                f"No sentences spell {count(len(bare), 'text')} of the corpus: "
                f"{some([text.key for text in bare])}."
            )
