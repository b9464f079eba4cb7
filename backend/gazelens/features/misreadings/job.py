"""The work of the two jobs on misreadings. Only a runner imports this."""

import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from safetensors.numpy import load_file, save_file
from sqlalchemy.orm import Session

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.hub import short_name
from gazelens.errors import GazelensError
from gazelens.features.misreadings.compute.ensemble import Ensemble
from gazelens.features.misreadings.compute.presets import ABLATIONS, POOLED, TEXT_ONLY, TITLES
from gazelens.features.misreadings.compute.validation import TOTAL_TIME, Validation, numbers_of
from gazelens.features.misreadings.compute.words import Words
from gazelens.features.misreadings.params import MIN_UNITS, MisreadingRisk, Misreadings
from gazelens.features.misreadings.view import (
    CURVE,
    PLAN,
    curve_rows,
    learned_tables,
    risk_findings,
)
from gazelens.gaze.trials import ReadingKey, Trial
from gazelens.jobs.context import Context
from gazelens.jobs.resumable import publish_model, training_folder
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.saliency.maps import open_corpus
from gazelens.stats.corrections import ALPHA
from gazelens.store.corpora.annotations import load_tags
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.wording import count, decimal, first_few


def _words(session: Session, corpus: Corpus, trials: Iterable[Trial]) -> Words:
    texts = {item.key: item.text for item in load_items(session, corpus.id)}
    tags = {key: own for key, (_, own) in load_tags(session, corpus.id).items()}
    return Words.of(((trial, texts[trial.item]) for trial in trials), tags, corpus.about.language)


def _labels(words: Words, labels: Mapping[ReadingKey, Floats]) -> Floats:
    each = [labels.get(trial.reading, np.full(len(text), np.nan)) for trial, text in words.readings]
    return np.concatenate(each)


def _risks(words: Words, found: Floats, labels: Floats) -> list[Json]:
    names = ("item_id", "reader", "condition", "repetition")
    places = (
        dict(zip(names, trial.reading, strict=True)) | {"word_index": index, "word": word}
        for trial, text in words.readings
        for index, word in enumerate(text.words)
    )
    return [
        place | {"risk": round(risk, 4), "flagged": _flag(flag), "misread": _flag(label)}
        for place, (risk, flag), label in zip(
            places, found.T.tolist(), labels.tolist(), strict=True
        )
    ]


def _flag(value: float) -> bool | None:
    return None if np.isnan(value) else bool(value)


def _warnings(session: Session, corpus: Corpus) -> list[str]:
    marks, warnings = gaze_marks(corpus), []
    warnings += [f"The gaze of {corpus.name} is marked: {', '.join(marks)}."] * bool(marks)
    if not load_tags(session, corpus.id):
        warnings.append(f"{corpus.name} is not tagged, so parts of speech are no features.")
    return warnings


class _Learner:
    def __init__(self, options: Misreadings, context: Context) -> None:
        self.options, self.context = options, context
        with context.store.read() as session:
            options.check(session)
            self.corpus = corpus = open_corpus(session, options.corpus)
            labels, available = options.labels(session, corpus)
            trials = (t for t in options.trials(session, corpus, raw=True) if t.reading in labels)
            self.words, self.warnings = _words(session, corpus, trials), _warnings(session, corpus)
        if available > len(labels):
            self.warnings.append(
                f"Only {len(labels):,} of {available:,} labelled readings are used."
            )
        texts = [text.key for _, text in self.words.readings]
        readers = [trial.reader for trial, _ in self.words.readings]
        self.unit = "text" if len(set(texts)) >= MIN_UNITS else "reader"
        self.units: Ints = numbers_of(texts if self.unit == "text" else readers)[self.words.reading]
        if self.units.max() + 1 < MIN_UNITS:
            raise GazelensError(f"Cross-validation needs labels on {MIN_UNITS} texts. Add some.")
        self.labels = _labels(self.words, labels)
        self.validation = Validation(
            self.words, self.labels, self.units, options.sizes, options.seed
        )
        busiest = Counter(sorted(readers)).most_common(options.readers)
        self.is_personal = self.unit == "text" and len(set(readers)) > 1
        self.readers = [reader for reader, _ in busiest] * self.is_personal
        self.systems: list[tuple[str, str | None]] = [(name, None) for name in ABLATIONS]
        self.systems += [("multi-task", None)] * self.is_personal
        self.systems += [(name, reader) for reader in self.readers for name in ("others", "own")]
        plan = plain({"revision": corpus.revision, "features": list(self.words.features)})
        if context.checkpoints().get(PLAN, plan) != plan:
            raise GazelensError(
                f"{corpus.name} has changed since this job began. Launch a new one."
            )
        context.checkpoint(PLAN, plan)

    def predictions(self) -> dict[tuple[str, str | None], Floats]:
        folds = range(self.validation.folds)
        found = {
            system: np.fmax.reduce([self._fold(number, fold) for fold in folds])
            for number, system in enumerate(self.systems)
        }
        found["always", None] = np.ones((2, len(self.labels)))
        if TOTAL_TIME in self.words.features:
            found["total-time", None] = timed = np.array([self.words.features[TOTAL_TIME]] * 2)
            for fold in folds:
                timed[1, self.validation.fold == fold] = self.validation.by_time(fold)
        return found

    def _fold(self, number: int, fold: int) -> Floats:
        """A finished one is kept, so that the job can go on after a stop."""
        path = training_folder(self.context) / f"{number}-{fold}.safetensors"
        if path.is_file():
            return load_file(path)["found"]
        (system, reader), folds, curve = self.systems[number], self.validation.folds, list[Json]()
        title = TITLES[system] + f", {reader}" * bool(reader)
        share = (number * folds + fold) / (len(self.systems) * folds + 1)

        def watch(epoch: float, loss: float, dev_loss: float) -> None:
            self.context.advance(share, f"{title}: fold {fold + 1} of {folds}")
            if not curve or epoch > curve[-1]["epoch"]:  # of the first shape only
                curve.append({"epoch": epoch, "loss": loss, "dev_loss": dev_loss})

        found = self.validation.predict(system, fold, reader, watch)
        if fold == 0 and reader is None:
            self.context.checkpoint(f"{CURVE}{number:02}", {"title": title, "curve": curve})
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({"found": found}, draft := path.with_suffix(".draft"))
        draft.replace(path)
        self.context.pause_point()
        return found

    def shelve_model(self, scores: Mapping[str, Json], tests: Sequence[Json]) -> str:
        """It learns from all folds but one, and carries the score of the cross-validation."""
        job, own = self.context.job, scores[POOLED]
        [test] = (each for each in tests if (each["first"], each["second"]) == (POOLED, TEXT_ONLY))
        name = self.options.model_name(job.id)
        self.context.say("Training the model to keep")
        ensemble = self.validation.fit(POOLED, -1, None, lambda *_: self.context.advance(0.99))
        assert ensemble  # there are three folds or more
        note = {
            "task": "misreadings",
            "run_with": MisreadingRisk.kind,
            "model": name,
            "family": f"Misreadings of {self.corpus.name}",
            "job": job.id,
            "owner": job.owner_id,
            "trained_on": self.corpus.id,
            "language": self.corpus.about.language,
            **self.options.model_dump(include={"preset", "seed"}),
            "metric": "cross-validated F1",
            **{f"score{end}": own[f"f1{end}"] for end in ("", "_low", "_high")},
            "exact_match": None,
            "baseline": scores[TEXT_ONLY]["f1"],
            "baseline_name": "no gaze",
            "beats_baseline": test["gain"] > 0 and test["p_holm"] < ALPHA,
        }
        publish_model(self.context, name, partial(ensemble.save, note=plain(note)))
        return name


def learn(options: Misreadings, context: Context) -> Result:
    context.say("Computing the features")
    learner = _Learner(options, context)
    words, labels, found = learner.words, learner.labels, learner.predictions()
    tables = learned_tables(found, labels, learner.units, learner.validation.readers)
    scores = {row["system"]: row for row in tables["scores"]}
    summary: Json = {"model": learner.shelve_model(scores, tables["tests"])}
    summary |= {"readings": len(words.readings)}
    summary |= {"words": int((~np.isnan(labels)).sum()), "misread": int((labels == 1).sum())}
    summary |= {"folds": learner.validation.folds, "split_by": learner.unit}
    summary |= {"members": options.sizes.members, "trees": options.sizes.trees}
    tables |= {
        "warnings": [{"warning": warning} for warning in learner.warnings],
        "summary": [summary],
        "features": [
            dict(zip(("group", "feature"), n.split(".", 1), strict=True)) for n in words.features
        ],
        "curve": curve_rows(context.checkpoints()),
        "risks": _risks(words, found[POOLED, None], labels),
    }
    shutil.rmtree(training_folder(context), ignore_errors=True)
    message = f"F1 {decimal(scores[POOLED]['f1'])}; {decimal(scores[TEXT_ONLY]['f1'])} without gaze"
    return Result(tables, {learner.corpus.id: learner.corpus.revision}, message=message)


def apply(options: MisreadingRisk, context: Context) -> Result:
    context.say("Computing the features")
    with context.store.read() as session:
        options.check(session)
        corpus, note = open_corpus(session, options.corpus), options.note(session)
        words = _words(session, corpus, options.trials(session, corpus, raw=True))
        labels = _labels(words, load_misreadings(session, corpus.id))
        warnings = _warnings(session, corpus)
    context.say("Asking the ensemble")
    ensemble = Ensemble.load(context.store.settings.models / short_name(options.model))
    if lacking := [name for name in ensemble.features if name not in words.features]:
        warnings.append(
            f"{corpus.name} lacks {count(len(lacking), 'feature')} of the model's, which makes its "
            f"risks less reliable: {first_few(lacking)}."
        )
    if note["trained_on"] == corpus.id:
        warnings.append("The labelled readings are left out, since the model has learned them.")
    if note["language"] != corpus.about.language:
        warnings.append(f"The model learned from texts in another language ({note['language']}).")
    found = np.array(ensemble.predict(words.matrix(ensemble.features), 0 * words.reading), float)
    found[:, np.isnan(words.is_seen)] = np.nan
    tables = {"findings": risk_findings(found[1], len(words.readings), note)}
    tables |= {"warnings": [{"warning": warning} for warning in warnings]}
    tables |= {"risks": _risks(words, found, labels)}
    message = f"{count(int(np.nansum(found[1])), 'word')} flagged"
    return Result(tables, {corpus.id: corpus.revision}, message=message)
