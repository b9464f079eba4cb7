"""Give a treebank's sentences to the texts that they spell; the rest may become texts."""

from collections.abc import Collection, Sequence

from gazelens.importing.annotations.sentence_runs import SentenceRuns, moved_onto
from gazelens.importing.dataset import Dataset
from gazelens.importing.library import ImportedFile, Library
from gazelens.importing.splits import in_split
from gazelens.importing.statements import Statement
from gazelens.text.syntax import Parse
from gazelens.text.words import Text
from gazelens.wording import count, first_few

MATCHED = "texts that were matched with annotated sentences"
_MAX_SEARCHED = 1000  # texts, for near misses


class Treebank:
    """One file of annotated sentences."""

    def __init__(self, statement: Statement, file: ImportedFile, split: str | None) -> None:
        self.name, self.statement, self.file = statement.file, statement, file
        self.items = [in_split(item, split) for item in statement.items]
        self.runs = SentenceRuns([item.text for item in self.items])
        self.covered: set[int] = set()  # the sentences that spell a part of another text

    def parse_of(self, text: Text, run: range) -> Parse:
        """The parse of a text that this run of sentences spells."""
        sources = [self.items[number].text for number in run]
        return moved_onto(text, [(source, self.statement.parses[source.key]) for source in sources])


class TreebankMatcher:
    """Matches `treebanks` with the library's texts. `dataset` gets the parses, notes and
    warnings."""

    def __init__(self, library: Library, annotated: Collection[str]) -> None:
        """`annotated` are the keys of the texts that came with a parse."""
        self.library, self.annotated = library, annotated
        self.dataset = Dataset([])
        self.treebanks: list[Treebank] = []
        self.files: dict[str, ImportedFile] = {}  # by text key
        self._offered: set[str] = set()  # item keys

    def offer_sentences(self) -> None:
        """Adds the sentences that are in no text as items, for the time being.

        Call it before recordings are placed, which may name a sentence that nothing else brings.
        """
        texts, known = self.library.texts(), set(self.library.items)
        for bank in self.treebanks:
            self.library.current_file = bank.file
            covered = {number for _, run in bank.runs.spelling(texts) for number in run}
            for number, item in enumerate(bank.items):
                if number not in covered:
                    self._offered.add(self.library.add(item).key)
        self._offered -= known

    def finish(self, read: Collection[str]) -> None:
        """Annotates the texts. The other sentences become texts, unless the corpus has gaze and
        they were not asked for. `read` are the keys of the items that have trials."""
        self.library.withdraw(self._offered - set(read))
        texts = self.library.texts()
        for bank in self.treebanks:
            for text, run in bank.runs.spelling(texts):
                bank.covered.update(run)
                self._annotate(text, bank, run)
        self.dataset.notes[MATCHED] += len(self.files)
        if read and self.treebanks:
            self._warn_of_texts([text for text in texts if text.key not in self.files])
        for bank in self.treebanks:
            self.library.current_file = bank.file
            left_out = []
            for number, item in enumerate(bank.items):
                if number in bank.covered:
                    continue
                is_wanted = bank.statement.wants_texts or self.library.is_pinned(item.text.content)
                if read and not is_wanted:
                    left_out.append(number)
                else:
                    self._annotate(self.library.add(item).text, bank, range(number, number + 1))
            if left_out:
                self._leave_out(bank, left_out)

    def _annotate(self, text: Text, bank: Treebank, run: range) -> None:
        """The latest import counts, and within it the first run that spells the text."""
        if text.key not in self.files or bank.file.rank > self.files[text.key].rank:
            self.files[text.key] = bank.file
            self.dataset.annotate(text, bank.parse_of(text, run))

    def _leave_out(self, bank: Treebank, numbers: Sequence[int]) -> None:
        keys = [bank.items[number].key for number in numbers]
        self.dataset.warnings.append(
            f"{bank.name}: {len(keys):,} of {count(len(bank.items), 'sentence')} spell no text of "
            f"the corpus and were left out: {first_few(keys, 3)}. To keep them, import the "
            f"file into a "
            "corpus of its own, or add it as texts (--texts)."
        )

    def _warn_of_texts(self, unmatched: Sequence[Text]) -> None:
        unannotated = [text for text in unmatched if text.key not in self.annotated]
        for text in unannotated[:_MAX_SEARCHED]:
            for bank in self.treebanks:
                if miss := bank.runs.near_miss(text):
                    sentence, word = miss
                    self.dataset.warnings.append(
                        f"Text {text.key} got no annotation: sentence {bank.items[sentence].key} "
                        f"of {bank.name} differs from it at “{word}”. Correct the sentence; "
                        "only white space and the shape of quotation marks may differ."
                    )
                    break
        if unannotated:
            self.dataset.warnings.append(
                f"No sentences spell {count(len(unannotated), 'text')} of the corpus: "
                f"{first_few([text.key for text in unannotated])}."
            )
