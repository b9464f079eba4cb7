"""A tagger and a parser that learn from a few annotated sentences, with and without gaze."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from gazelens.errors import GazelensError
from gazelens.features.language.compute.parser import Parser, heads_of
from gazelens.features.language.compute.tagger import Tagger
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.setting import Setting, set_up
from gazelens.features.language.params import DependencyParser, PerceptronTagger
from gazelens.features.language.view import SYSTEMS, Report
from gazelens.jobs.context import Context
from gazelens.store.jobs.results import Result
from gazelens.text.syntax import relation_of

# The extra features' standard deviation, beside named features of 1. Chosen on development data.
_TAGGER_SCALE, _PARSER_SCALE = 0.1, 0.1


def _set_up(
    parameters: PerceptronTagger | DependencyParser,
    context: Context,
    report: Report,
    dictionary: str | None,
    needs: str,
) -> Setting:
    parameters.prepare(context)
    names = (parameters.corpus, parameters.treebank, dictionary)
    setting = set_up(context, report, names, needs, parameters.condition)
    setting = replace(setting, level=parameters.level)
    report.describe_features(setting.lexicon.columns)
    sentences = len(setting.drawn(0, parameters.sentences))
    report.fact("Training sentences", f"{sentences:,} for each seed")
    return setting


def run_tagger(parameters: PerceptronTagger, context: Context) -> Result:
    report = Report()
    setting = _set_up(parameters, context, report, parameters.dictionary, "tags")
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
    setting = _set_up(parameters, context, report, None, "dependencies")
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
