"""What a tagger or parser works on: a split treebank, and each system's extra features for it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.errors import GazelensError, NoTagger
from gazelens.features.annotate.job.tagging import ensure_parses
from gazelens.features.language.compute.dictionary import Dictionary
from gazelens.features.language.job.fits import Outcome
from gazelens.features.language.view import Report
from gazelens.gaze.token_table import Tokens, shuffled, standardised
from gazelens.jobs.context import Context
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.tokens import load_tokens
from gazelens.stats.systems import Scores
from gazelens.store.corpora.word_tables import load_word_tables
from gazelens.text.syntax import UNKNOWN_HEAD, Token
from gazelens.text.word_tables import COARSE_TAGS, WordTable, coarse_tag
from gazelens.wording import count

_NEEDS: dict[str, tuple[Callable[[Token], bool], str]] = {
    "tags": (lambda token: coarse_tag(token.tag) is not None, "Import a CoNLL-U file with UPOS"),
    "dependencies": (
        lambda token: token.head != UNKNOWN_HEAD and bool(token.relation),
        "Import a CoNLL-U file of its texts, or install one of spaCy's models, name it in "
        "GAZELENS_SPACY_MODEL and tag it again",
    ),
    "chunks": (lambda token: bool(token.chunk), "Choose a treebank with chunks, such as conll2000"),
}


def annotated_tokens(
    context: Context, report: Report, name: str, needs: str, condition: str | None = None
) -> tuple[Tokens, Mask]:
    """A corpus's tokens, tagged now if need be, and those whose sentence has what it `needs`."""
    with context.store.read() as session:
        corpus = open_corpus(session, name)
    ensure_parses(corpus, context)
    context.say(f"Gathering the features of {name}")
    with context.store.read() as session:
        corpus = open_corpus(session, name)
        annotated = load_tokens(Maps(session, corpus), condition, tagged=True)
    tokens, (has, cure) = annotated.tokens, _NEEDS[needs]
    lacking = list(compress(tokens.sentence.tolist(), (not has(token) for token in tokens.tokens)))
    if not (usable := ~np.isin(tokens.sentence, lacking)).any():
        raise GazelensError(f"No sentence of {name} has {needs}. {cure}.")
    report.use(corpus)
    report.describe_annotation(name, annotated)
    if left_out := len(set(lacking)):
        report.warn(f"{count(left_out, 'sentence')} of {name} without {needs}: left out.")
    return tokens, usable


def gaze_tokens(context: Context, name: str, condition: str | None = None) -> Tokens:
    """Tagged first, or a lexicon's words would depend on whether another job had done so."""
    with context.store.read() as session:
        corpus = open_corpus(session, name)
    with suppress(NoTagger):  # then its tokens are always the plain words
        ensure_parses(corpus, context)
    with context.store.read() as session:
        return load_tokens(Maps(session, open_corpus(session, name)), condition).tokens


@dataclass(frozen=True, eq=False)
class Setting:
    tokens: Tokens
    train: Mask
    test: Mask
    lexicon: WordTable  # the gaze of word types; never that of test tokens
    given: Dictionary | None
    level: str = "type"

    @cached_property
    def tags(self) -> Ints:
        """As numbers of COARSE_TAGS."""
        return np.array([COARSE_TAGS.index(coarse_tag(t.tag) or "X") for t in self.tokens.tokens])

    @property
    def inputs(self) -> list[object]:
        """What tagging a corpus again can change, though its revision stays."""
        return [self.tokens, self.lexicon.words]

    def forms(self, among: Mask) -> list[str]:
        return list(compress(self.tokens.forms, among))

    @cached_property
    def dictionary(self) -> Dictionary:
        return self.given or Dictionary.of_text(self.forms(self.train), self.tags[self.train])

    @cached_property
    def lexical(self) -> Floats:
        return standardised(self.tokens.lexical(self.train), self.train)

    def carried(self, table: WordTable) -> Floats:
        return standardised(table.look_up(self.tokens.forms), self.train)

    def gaze(self, shuffle: int | None = None) -> Floats:
        if self.level == "token":
            own = self.tokens.gaze
            return standardised(own if shuffle is None else shuffled(own, shuffle), self.train)
        return self.carried(self.lexicon if shuffle is None else mixed_up(self.lexicon, shuffle))

    def extra(self, system: str, seed: int) -> Floats:
        """The features of one of the five systems."""
        lexical = self.lexical[:, : 2 * (system in ("lexical", "both"))]
        if system in ("none", "lexical"):
            return lexical
        return np.hstack([lexical, self.gaze(seed if system == "shuffled" else None)])

    def drawn(self, seed: int, sentences: int | None = None, tokens: int = 10**9) -> list[slice]:
        """A seed's training sentences, at most so many."""
        every = self.tokens.sentences(self.train)
        order = np.random.default_rng([seed, 2]).permutation(len(every))[:sentences]
        sizes = np.cumsum([every[number].stop - every[number].start for number in order])
        return [every[number] for number in sorted(order[: max(1, (sizes <= tokens).sum())])]

    def scores(
        self, by_seed: Sequence[Outcome], key: str = "right", counted: Mask | None = None
    ) -> Scores:
        """Of the test tokens, or only the `counted` ones."""
        right, kept = np.array([own[key] for own in by_seed]), ... if counted is None else counted
        return Scores.of(right[:, kept], self.tokens.units[1][self.test][kept])

    def coverage(self, table: WordTable) -> str:
        covered = ~np.isnan(table.look_up(self.forms(self.test))).all(axis=1)
        return f"{count(len(table.words), 'type')}, which cover {covered.mean():.1%} of test tokens"


def mixed_up(table: WordTable, seed: int) -> WordTable:
    return replace(table, values=shuffled(table.values, seed))


def set_up(
    context: Context,
    report: Report,
    names: tuple[str, str | None, str | None],
    needs: str,
    condition: str | None,
) -> Setting:
    """`names` are those of the gaze corpus, the treebank and the dictionary."""
    gaze, treebank, dictionary = names[0], names[1] or names[0], names[2]
    own_condition = condition if treebank == gaze else None
    tokens, usable = annotated_tokens(context, report, treebank, needs, own_condition)
    train, test, how = tokens.split()
    train, test = train & usable, test & usable
    if not (train.any() and test.any()):
        raise GazelensError(f"{treebank} is too small to split. Add texts, or choose a treebank.")
    read = tokens if treebank == gaze else gaze_tokens(context, gaze, condition)
    with context.store.read() as session:
        report.describe_gaze(open_corpus(session, gaze), condition)
        given = None
        if dictionary:
            report.use(holder := open_corpus(session, dictionary))
            given = Dictionary.of_tables(load_word_tables(session, holder.id, "dictionary"))
    setting = Setting(tokens, train, test, read.lexicon(~test if read is tokens else None), given)
    if not setting.lexicon.words:
        raise GazelensError(f"No training text of {gaze} has a first reading. Add gaze to it.")
    report.fact(f"Split of {treebank}", f"{how}: {train.sum():,} to train, {test.sum():,} to test")
    report.fact(f"Gaze lexicon of {gaze}", setting.coverage(setting.lexicon))
    if needs != "dependencies":
        listed = setting.dictionary.lists(setting.forms(test)).mean()
        report.fact(
            f"Tag dictionary for {treebank}",
            f"{dictionary or 'from the training split'}: "
            f"{count(len(setting.dictionary.entries), 'type')}, {listed:.1%} of test tokens",
        )
    return setting
