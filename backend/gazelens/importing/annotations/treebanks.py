"""Give a treebank's sentences to the texts that they spell; the rest may become texts."""

from collections.abc import Collection, Sequence

from gazelens.importing.annotations.sentence_runs import SentenceRuns, moved_onto
from gazelens.importing.dataset import Dataset
from gazelens.importing.library import Giver, Library
from gazelens.importing.splits import in_split
from gazelens.importing.statements import Statement
from gazelens.text.syntax import Parse
from gazelens.text.words import Text
from gazelens.wording import count, some

MATCHED = "texts that were matched with annotated sentences"
_SEARCHED = 1000  # texts, for near misses


class Treebank:
    """One file of annotated sentences."""

    def __init__(self, statement: Statement, giver: Giver, split: str | None) -> None:
        self.name, self.statement, self.giver = statement.file, statement, giver
        self.items = [in_split(item, split) for item in statement.items]
        self.runs = SentenceRuns([item.text for item in self.items])
        self.covered: set[int] = set()  # the sentences that spell a part of another text

    def parse_of(self, text: Text, run: range) -> Parse:
        sources = [self.items[number].text for number in run]
        return moved_onto(text, [(each, self.statement.parses[each.key]) for each in sources])


class Annotating:
    """`dataset` gets the parses, and what there is to say of them."""

    def __init__(self, library: Library, annotated: Collection[str]) -> None:
        """`annotated` are the keys of the texts that came with a parse."""
        self.library, self.annotated = library, annotated
        self.dataset = Dataset([])
        self.treebanks: list[Treebank] = []
        self.givers: dict[str, Giver] = {}  # by text key
        self._offered: set[str] = set()  # item keys

    def offer_sentences(self) -> None:
        """Before recordings are placed, which may name a sentence that nothing else brings."""
        texts, known = self.library.texts(), set(self.library.items)
        for bank in self.treebanks:
            self.library.giver = bank.giver
            covered = {number for _, run in bank.runs.spelling(texts) for number in run}
            for number, item in enumerate(bank.items):
                if number not in covered:
                    self._offered.add(self.library.add(item).key)
        self._offered -= known

    def finish(self, read: Collection[str]) -> None:
        """`read` are the keys of the items that have trials."""
        self.library.withdraw(self._offered - set(read))
        texts = self.library.texts()
        for bank in self.treebanks:
            for text, run in bank.runs.spelling(texts):
                bank.covered.update(run)
                self._annotate(text, bank, run)
        self.dataset.notes[MATCHED] += len(self.givers)
        if read and self.treebanks:
            self._warn_of_texts([text for text in texts if text.key not in self.givers])
        for bank in self.treebanks:
            self.library.giver, left_out = bank.giver, []
            for number in (n for n in range(len(bank.items)) if n not in bank.covered):
                item = bank.items[number]
                is_wanted = bank.statement.wants_texts or self.library.is_pinned(item.text.content)
                if read and not is_wanted:
                    left_out.append(number)
                else:
                    self._annotate(self.library.add(item).text, bank, range(number, number + 1))
            if left_out:
                self._leave_out(bank, left_out)

    def _annotate(self, text: Text, bank: Treebank, run: range) -> None:
        """The latest import counts, and within it the first run that spells the text."""
        if text.key not in self.givers or bank.giver.rank > self.givers[text.key].rank:
            self.givers[text.key] = bank.giver
            self.dataset.annotate(text, bank.parse_of(text, run))

    def _leave_out(self, bank: Treebank, rest: Sequence[int]) -> None:
        self.dataset.warnings.append(
            f"{bank.name}: {len(rest):,} of {count(len(bank.items), 'sentence')} spell no text of "
            f"the corpus and were left out: {some([bank.items[n].key for n in rest], 3)}. To keep "
            "them, import the file into a corpus of its own, or add it as texts (--texts)."
        )

    def _warn_of_texts(self, unmatched: Sequence[Text]) -> None:
        bare = [text for text in unmatched if text.key not in self.annotated]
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
