"""A tagger and a parser that learn from a few annotated sentences, with and without gaze."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from gazelens.errors import GazelensError
from gazelens.jobs.context import Context
from gazelens.jobs.kind import JobKind
from gazelens.jobs.kinds.language.fits import Fits, Outcome
from gazelens.jobs.kinds.language.options import Level, OnTreebank, TagDictionary
from gazelens.jobs.kinds.language.report import SYSTEMS, Report
from gazelens.jobs.kinds.language.setting import Setting, set_up
from gazelens.learning.language.parser import Parser, heads_of
from gazelens.learning.language.tagger import Tagger
from gazelens.store.results import Result
from gazelens.text.syntax import relation_of

# The extra features' standard deviation, beside named features of 1. Chosen on development data.
_TAGGER_SCALE, _PARSER_SCALE = 0.1, 0.1
Passes = Annotated[
    int,
    Field(
        ge=1, le=200, title="Passes", description="Over them.", json_schema_extra={"advanced": True}
    ),
]


class _Supervised(OnTreebank):
    level: Level = "type"
    sentences: int = Field(
        200,
        ge=1,
        le=20_000,
        title="Training sentences",
        description="At most. Each seed draws its own.",
    )

    def set_up(
        self, context: Context, report: Report, dictionary: str | None, needs: str
    ) -> Setting:
        self.prepare(context)
        names = (self.corpus, self.treebank, dictionary)
        setting = replace(set_up(context, report, names, needs, self.condition), level=self.level)
        report.describe_features(setting.lexicon.columns)
        report.fact(
            "Training sentences", f"{len(setting.drawn(0, self.sentences)):,} for each seed"
        )
        return setting


class PerceptronTagger(_Supervised):
    kind = "perceptron-tagger"
    dictionary: TagDictionary = None
    passes: Passes = 20

    def title(self) -> str:
        return f"Tag {self.on}"


class DependencyParser(_Supervised):
    kind = "dependency-parser"
    passes: Passes = 30

    def title(self) -> str:
        return f"Parse {self.on}"


def run_tagger(parameters: PerceptronTagger, context: Context) -> Result:
    report = Report()
    setting = parameters.set_up(context, report, parameters.dictionary, "tags")
    tokens, gold = setting.tokens, setting.tags
    allowed, test = setting.dictionary.allowed(tokens.forms), tokens.sentences(setting.test)

    @lru_cache(maxsize=1)
    def tagger(seed: int) -> Tagger:
        return Tagger(tokens.forms, setting.drawn(seed, parameters.sentences), test)

    def fit(system: str, seed: int) -> Outcome:
        extra = _TAGGER_SCALE * setting.extra(system, seed)
        found = tagger(seed).tag(gold, allowed, extra, parameters.passes, seed, fits.tick)
        return {"right": found == gold[setting.test]}

    fits = Fits(context, parameters.seed, len(SYSTEMS), [*setting.inputs, report.inputs])
    outcomes = fits.by_seed(SYSTEMS, fit)
    report.compare("Accuracy", {name: setting.scores(own) for name, own in outcomes.items()})
    return report.result()


def run_parser(parameters: DependencyParser, context: Context) -> Result:
    report = Report()
    setting = parameters.set_up(context, report, None, "dependencies")
    tokens, test = setting.tokens.tokens, setting.tokens.sentences(setting.test)
    heads = [head for each in test for head in heads_of(tokens[each])]
    tested = [token for each in test for token in tokens[each]]

    @lru_cache(maxsize=1)
    def parser(seed: int) -> Parser:
        made = Parser(tokens, setting.drawn(seed, parameters.sentences))
        if not made.used:
            raise GazelensError("Arcs cross in every training sentence. Train on more of them.")
        return made

    def fit(system: str, seed: int) -> Outcome:
        extra = _PARSER_SCALE * setting.extra(system, seed)
        found, labels = parser(seed).parse(test, extra, parameters.passes, seed, fits.tick)
        named = np.array(labels) == [relation_of(token) for token in tested]
        return {"attached": found == heads, "right": (found == heads) & named}

    fits = Fits(context, parameters.seed, len(SYSTEMS), [*setting.inputs, report.inputs])
    outcomes, words = fits.by_seed(SYSTEMS, fit), np.array([t.tag != "PUNCT" for t in tested])
    for title, key in (("Labelled attachment (LAS)", "right"), ("Unlabelled (UAS)", "attached")):
        report.compare(title, {n: setting.scores(own, key, words) for n, own in outcomes.items()})
    return report.result()


TAGGER = JobKind(
    "Tag with gaze",
    "Train a perceptron tagger on a few sentences, with and without gaze.",
    PerceptronTagger,
    run_tagger,
)
PARSER = JobKind(
    "Parse with gaze",
    "Train a dependency parser on a few sentences, with and without gaze.",
    DependencyParser,
    run_parser,
)
