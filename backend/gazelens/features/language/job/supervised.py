"""A tagger and a parser that learn from a few annotated sentences, with and without gaze."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from gazelens.errors import GazelensError
from gazelens.features.language.compute.parser import Parser, heads_of
from gazelens.features.language.compute.tagger import Tagger
from gazelens.features.language.job.data import ExperimentData, load_data
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.params import DependencyParser, PerceptronTagger
from gazelens.features.language.params.annotation import Annotation
from gazelens.features.language.view.report import Report
from gazelens.features.language.view.tables import SYSTEMS, ExperimentTables
from gazelens.jobs.context import Context
from gazelens.store.jobs.results import Result
from gazelens.text.syntax import relation_of

# The extra features' standard deviation, beside indicators of 1. Chosen on development data.
_TAGGER_SCALE, _PARSER_SCALE = 0.1, 0.1


def run_tagger(parameters: PerceptronTagger, context: Context) -> Result[ExperimentTables]:
    """Compares the five systems as perceptron taggers, by their accuracy."""
    report = Report()
    data = _prepare(parameters, context, report, parameters.dictionary, "tags")
    forms, test = data.tokens.forms, data.tokens.sentences(data.test)
    allowed = data.dictionary.allowed_tags(forms)
    fits = Fits(context, parameters.seed, len(SYSTEMS), [*data.checkpoint_inputs, report.inputs])

    @lru_cache(maxsize=1)
    def tagger_for(seed: int) -> Tagger:
        return Tagger(forms, data.sample_sentences(seed, parameters.sentences), test)

    def fit(system: str, seed: int) -> Outcome:
        extra = _TAGGER_SCALE * data.extra_features(system, seed)
        predicted = tagger_for(seed).train_and_tag(
            data.tags, allowed, extra, parameters.passes, seed, fits.report_progress
        )
        return {"right": predicted == data.tags[data.test]}

    report.compare_systems("Accuracy", data.accuracies(fits.over_systems(SYSTEMS, fit)))
    return report.result()


def run_parser(parameters: DependencyParser, context: Context) -> Result[ExperimentTables]:
    """Compares the five systems as dependency parsers, by attachment scores without punctuation."""
    report = Report()
    data = _prepare(parameters, context, report, None, "dependencies")
    tokens, test = data.tokens.tokens, data.tokens.sentences(data.test)
    test_tokens = [token for sentence in test for token in tokens[sentence]]
    gold_heads = [head for sentence in test for head in heads_of(tokens[sentence])]
    gold_relations = [relation_of(token) for token in test_tokens]
    fits = Fits(context, parameters.seed, len(SYSTEMS), [*data.checkpoint_inputs, report.inputs])

    @lru_cache(maxsize=1)
    def parser_for(seed: int) -> Parser:
        parser = Parser(tokens, data.sample_sentences(seed, parameters.sentences))
        if not parser.projective:
            raise GazelensError("Arcs cross in every training sentence. Train on more of them.")
        return parser

    def fit(system: str, seed: int) -> Outcome:
        extra = _PARSER_SCALE * data.extra_features(system, seed)
        heads, relations = parser_for(seed).train_and_parse(
            test, extra, parameters.passes, seed, fits.report_progress
        )
        attached = heads == gold_heads
        return {"attached": attached, "right": attached & (np.array(relations) == gold_relations)}

    outcomes = fits.over_systems(SYSTEMS, fit)
    is_word = np.array([token.tag != "PUNCT" for token in test_tokens])
    report.compare_systems("Labelled attachment (LAS)", data.accuracies(outcomes, "right", is_word))
    report.compare_systems("Unlabelled (UAS)", data.accuracies(outcomes, "attached", is_word))
    return report.result()


def _prepare(
    parameters: PerceptronTagger | DependencyParser,
    context: Context,
    report: Report,
    dictionary: str | None,
    needs: Annotation,
) -> ExperimentData:
    parameters.prepare(context)
    data = load_data(
        context,
        report,
        corpus=parameters.corpus,
        treebank=parameters.treebank,
        dictionary=dictionary,
        needs=needs,
        condition=parameters.condition,
    )
    data = replace(data, level=parameters.level)
    report.describe_features(data.lexicon.columns)
    n_sentences = len(data.sample_sentences(0, parameters.sentences))
    report.add_fact("Training sentences", f"{n_sentences:,} for each seed")
    return data
