"""The jobs `misreadings`, which learns from labelled readings, and `misreading-risk`."""

import shutil

import numpy as np

from gazelens.attribution.models.hub import short_name
from gazelens.features.misreadings.compute.ensemble import Ensemble
from gazelens.features.misreadings.compute.presets import POOLED, TEXT_ONLY, System
from gazelens.features.misreadings.job.learner import Learner
from gazelens.features.misreadings.job.readings import corpus_warnings, load_words, risk_rows
from gazelens.features.misreadings.params import MisreadingRisk, Misreadings
from gazelens.features.misreadings.view import (
    FeatureRow,
    MisreadingsTables,
    RiskTables,
    SummaryRow,
    curve_rows,
    risk_finding,
    score_findings,
    score_of,
    score_tables,
)
from gazelens.jobs.context import Context
from gazelens.jobs.resumable import training_folder
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.jobs.results import Result
from gazelens.wording import count, decimal, first_few


def learn(parameters: Misreadings, context: Context) -> Result[MisreadingsTables]:
    """Cross-validate every system on the labelled readings, and keep a model with all features."""
    context.say("Computing the features")
    learner = Learner(parameters, context)
    learner.store_plan()
    words, labels = learner.words, learner.labels
    predictions = learner.cross_validate()
    scores = score_tables(predictions, labels, learner.units, learner.validation.readers)
    summary: SummaryRow = {
        "model": learner.publish_pooled_model(scores),
        "readings": len(words.readings),
        "words": int((~np.isnan(labels)).sum()),
        "misread": int((labels == 1).sum()),
        "folds": learner.validation.folds,
        "split_by": learner.split_by,
        "members": parameters.sizes.members,
        "trees": parameters.sizes.trees,
    }
    tables: MisreadingsTables = {
        "findings": [{"finding": finding} for finding in score_findings(scores)],
        **scores,
        "warnings": [{"warning": warning} for warning in learner.warnings],
        "summary": [summary],
        "features": [_feature_row(name) for name in words.features],
        "curve": curve_rows(context.checkpoints()),
        "risks": risk_rows(words, predictions[System(POOLED)], labels),
    }
    shutil.rmtree(training_folder(context), ignore_errors=True)
    pooled, text_only = score_of(scores, POOLED), score_of(scores, TEXT_ONLY)
    message = f"F1 {decimal(pooled['f1'])}; {decimal(text_only['f1'])} without gaze"
    return Result(tables, {learner.corpus.id: learner.corpus.revision}, message=message)


def _feature_row(name: str) -> FeatureRow:
    group, _, feature = name.partition(".")
    return {"group": group, "feature": feature}


def predict(parameters: MisreadingRisk, context: Context) -> Result[RiskTables]:
    """Give each word of the chosen readings a trained model's risk and flag."""
    context.say("Computing the features")
    with context.store.read() as session:
        parameters.check(session)
        corpus, note = open_corpus(session, parameters.corpus), parameters.note(session)
        words = load_words(session, corpus, parameters.trials(session, corpus, raw=True))
        labels = words.labels(load_misreadings(session, corpus.id))
        warnings = corpus_warnings(session, corpus)
    context.say("Asking the ensemble")
    ensemble = Ensemble.load(context.store.settings.models / short_name(parameters.model))
    if lacking := [name for name in ensemble.features if name not in words.features]:
        warnings.append(
            f"{corpus.name} lacks {count(len(lacking), 'feature')} of the model's, which makes its "
            f"risks less reliable: {first_few(lacking)}."
        )
    if note["trained_on"] == corpus.id:
        warnings.append("The labelled readings are left out, since the model has learned them.")
    if note["language"] != corpus.about.language:
        warnings.append(f"The model learned from texts in another language ({note['language']}).")
    tasks = np.zeros_like(words.reading)  # the pooled system has one head
    predictions = np.array(ensemble.predict(words.matrix(ensemble.features), tasks), dtype=float)
    predictions[:, np.isnan(words.fixated)] = np.nan
    flags = predictions[1]
    tables: RiskTables = {
        "findings": [{"finding": risk_finding(flags, len(words.readings), note["score"])}],
        "warnings": [{"warning": warning} for warning in warnings],
        "risks": risk_rows(words, predictions, labels),
    }
    message = f"{count(int(np.nansum(flags)), 'word')} flagged"
    return Result(tables, {corpus.id: corpus.revision}, message=message)
