"""A study's tables for one corpus, after Ikhwantri (2024, Tables 3.4 to 3.6 and their figures).

Every number comes from the view that shows it for a single run, with that view's default choices.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gazelens.attribution.methods import METHODS
from gazelens.features.answer_spans.view import span_rows
from gazelens.features.parts_of_speech.params import PosChoices
from gazelens.features.parts_of_speech.view import pos_distribution
from gazelens.features.sdpc.params import SdpcChoices
from gazelens.features.sdpc.view import sdpc_alone
from gazelens.features.study.view import published
from gazelens.saliency.answers import run_answers
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.comparison import closeness, likeness
from gazelens.saliency.findings.headline import Headline, ceiling_clause, closest, mean_over_seeds
from gazelens.saliency.findings.scores import Score, clip_to_metric_range, scores
from gazelens.saliency.findings.sensitivity import Setting, sensitivity
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.sources import Source, baseline
from gazelens.store.runs.trained_models import training_note
from gazelens.tables import Json

_METRICS = ("sd", "spearman", "partial")
_HELD_OUT = ("metric", "score", "score_low", "score_high", "exact_match", "items", "baseline_name")
_TRAINING = ("architecture", *_HELD_OUT, "baseline", "beats_baseline", "training_items", "removed")


@dataclass(frozen=True)
class StudyRun:
    family: str  # the model, whatever its seed
    seed: int | None
    run_id: str
    reused: bool

    @property
    def source(self) -> Source:
        return Source("run", self.run_id)


Groups = dict[tuple[str, str], list[StudyRun]]  # the seeds of each method and family


def study_tables(
    maps: Maps, runs: Sequence[StudyRun], given: Sequence[str]
) -> dict[str, list[Json]]:
    """`given` are the models that the study did not train."""
    groups: Groups = {}
    for each in runs:
        groups.setdefault((maps.run(each.run_id).row.method, each.family), []).append(each)
    measures = [m for m in published.MEASURES if m in maps.corpus.measures]
    measures = measures or list(maps.corpus.measures[:1])
    references = [maps.get(s) for m in measures for s in maps.gaze_sources() if s.name == m]
    # The thesis goes on with first fixation duration.
    main = next(each for each in references if each.source.name == measures[-1])
    shown = [maps.get(each.source) for each in runs]
    found = scores(maps, shown, [(each.source, _METRICS) for each in references], Choices(), None)
    by_reference = dict(zip(references, found, strict=True))
    distances = [
        row for each in references for row in _distances(maps, groups, each, by_reference[each])
    ]
    finding, depends = _finding(maps, groups, main, by_reference[main])
    outcomes, curves = _against_performance(maps, groups, main)
    return {
        "corpora": [
            {
                "title": maps.corpus.about.title,
                "finding": finding,
                "items": maps.corpus.items,
                "gaze": str(main.source),
                "gaze_title": main.title,
                "simulated": maps.corpus.simulated,
                "caveats": " ".join(maps.corpus.about.caveats),
            }
        ],
        "models": list(_models(maps, runs, given)),
        "distances": distances,
        "thesis": [row for each in references for row in _thesis(maps, groups, each, given)],
        "sensitivity": depends,
        "spans": _spans(maps, groups, references, main),
        "outcomes": outcomes,
        "sdpc": curves,
        "pos": _parts_of_speech(maps, groups, main, distances),
        "runs": [_names(key, each) | {"reused": each.reused} for key, each in _each(groups)],
    }


def _each(groups: Groups) -> Iterator[tuple[tuple[str, str], StudyRun]]:
    return ((key, each) for key, own in groups.items() for each in own)


def _names(key: tuple[str, str], run: StudyRun | None = None) -> Json:
    method, family = key
    names = {"kind": "run", "title": f"{METHODS[method].title} · {family}"}
    names |= {"method": method, "model": family}
    return names | {"seed": run.seed, "source": str(run.source)} if run else names


def _note(maps: Maps, model: str, given: Sequence[str]) -> Json:
    """A given model's training may be more private than the study."""
    return {} if model in given else training_note(maps.session.info["settings"], model) or {}


def _models(maps: Maps, runs: Sequence[StudyRun], given: Sequence[str]) -> Iterator[Json]:
    for name, each in {maps.run(each.run_id).row.model: each for each in runs}.items():
        note = _note(maps, name, given)
        meanings = maps.run(each.run_id).row.label_map.items()
        answers = run_answers(maps, maps.run(each.run_id))
        counts = answers.counts()
        yield {
            "model": each.family,
            "name": name,
            "seed": note.get("seed"),
            **{key: note.get(key) for key in _TRAINING},
            "warning": " ".join(answers.left_out_sentences) or None,
            "labels": "; ".join(f"{own} = {it or 'none'}" for own, it in meanings if own != it),
            "right": counts["right"],
            "judged": counts["right"] + counts["wrong"],
        }


def _distances(
    maps: Maps, groups: Groups, reference: SaliencyMap, found: Sequence[Score]
) -> Iterator[Json]:
    """An item's value is its mean over seeds. Yardsticks use all words that have gaze."""
    gaze = {"gaze": str(reference.source), "gaze_title": reference.title}
    by_source = {(score.source, score.metric): score for score in found}
    for key, seeds in groups.items():
        lacking = np.isnan([maps.get(each.source).values for each in seeds]).any(axis=0)
        for metric in _METRICS:
            by_seed = [by_source[str(each.source), metric] for each in seeds]
            values = np.array([score.per_text.values for score in by_seed])
            shared = values[:, ~np.isnan(values).any(axis=0)]
            spread = shared.mean(axis=1).std(ddof=1) if len(seeds) > 1 and shared.size else None
            yield {
                **gaze,
                **_names(key),
                "source": str(seeds[0].source),
                "metric": metric,
                **vars(clip_to_metric_range(mean_over_seeds(values, maps.texts), metric)),
                "seeds": len(seeds),
                "sd_over_seeds": spread,
                "words_lacking": int((lacking & ~np.isnan(reference.values)).sum()),
                "share_of_ceiling": float(np.mean([score.share_of_ceiling for score in by_seed])),
                "direction": by_seed[0].direction,
            }
    for each in (score for score in found if score.kind != "run"):
        yield {
            **gaze,
            **{"kind": each.kind, "title": each.title, "method": None, "model": None},
            **{"source": each.source, "metric": each.metric, **vars(each.estimate)},
            **{"seeds": None, "sd_over_seeds": None, "words_lacking": 0},
            **{"share_of_ceiling": each.share_of_ceiling, "direction": each.direction},
        }


def _thesis(
    maps: Maps, groups: Groups, reference: SaliencyMap, given: Sequence[str]
) -> Iterator[Json]:
    """The saliency distance in the thesis's form, which alone can be set beside its values."""
    choices = Choices(scaling="thesis")
    for key, seeds in groups.items():
        run = maps.run(seeds[0].run_id)
        found = [likeness(maps, maps.get(s.source), reference, "sd", choices) for s in seeds]
        # A model from elsewhere is a Transformer; one that Gazelens trained may be anything.
        architecture = _note(maps, run.row.model, given).get("architecture", "")
        architecture = architecture if run.family else "transformer"
        task = published.thesis_task(maps, run)
        value = published.published_distance(task, key[0], architecture, reference.source.name)
        yield {
            "gaze": str(reference.source),
            "gaze_title": reference.title,
            **_names(key),
            "source": str(seeds[0].source),
            "metric": "sd",
            "scaling": choices.scaling,
            **vars(mean_over_seeds(np.array([each.values for each in found]), maps.texts)),
            "published": value,
            "published_task": value and task,
        }


def _spans(
    maps: Maps, groups: Groups, references: Sequence[SaliencyMap], main: SaliencyMap
) -> list[Json]:
    others = [maps.get(baseline("length")), *(maps.get(each.source) for _, each in _each(groups))]
    rows = span_rows(maps, [*references, *(each.limited_to(main) for each in others)])
    plain = [{"method": None, "model": None, "seed": None}] * (len(references) + 1)
    names = [*plain, *(_names(key, each) for key, each in _each(groups))]
    named = [row | own for row, own in zip(rows, names, strict=True)]
    return with_holm(named) if any(row["items"] for row in rows) else []


def _against_performance(
    maps: Maps, groups: Groups, reference: SaliencyMap
) -> tuple[list[Json], list[Json]]:
    """Tests are of one seed each, since the seeds answer the same items. Curves are their mean."""
    tests, curves = [], []
    for key, own in groups.items():
        found = []
        for each in own:
            source = str(each.source)
            choices = SdpcChoices(run=source, gaze=str(reference.source), performance="accuracy")
            with suppress(NothingToShow):
                tables = sdpc_alone(maps, choices).tables
                tests.append(tables["right_against_wrong"][0] | _names(key, each))
                found.append([row for row in tables["curve"] if row["kind"] == "run"])
        curves += [
            {
                **_names(key),
                "source": str(own[0].source),
                "method_title": METHODS[key[0]].title,
                "cutoff": rows[0]["cutoff"],
                "accuracy": float(np.mean([row["accuracy"] for row in rows])),
            }
            for rows in zip(*found, strict=True)
        ]
    return with_holm(tests), curves


def _closest_first(distances: Sequence[Json], reference: SaliencyMap) -> list[Json]:
    wanted = ("run", "sd", str(reference.source))
    own = [r for r in distances if (r["kind"], r["metric"], r["gaze"]) == wanted and r["texts"]]
    return sorted(own, key=lambda row: row["mean"])


def _finding(
    maps: Maps, groups: Groups, reference: SaliencyMap, found: Sequence[Score]
) -> tuple[str, list[Json]]:
    """With the table `sensitivity`. Each metric names its own closest combination."""
    choices = Choices()

    def headline(metric: str) -> tuple[str, Headline] | None:
        by_group = {
            key: np.mean(
                [closeness(maps, maps.get(s.source), reference, metric, choices) for s in seeds],
                axis=0,
            )
            for key, seeds in groups.items()
        }
        if (best := closest(by_group)) is None:
            return None
        setting = Setting(reference.source, tuple(each.source for each in groups[best]), choices)
        name = f"“{_names(best)['title']}”"
        if len(groups) > 1:
            name = f"{name}, the closest of {len(groups)} combinations,"
        return name, Headline(maps, setting, len(groups))

    sentences, rows = [], []
    if beyond := headline("partial"):
        name, best = beyond
        depends = sensitivity(maps, best.chosen, [best.partial_conclusion()])
        sentences += [best.partial_sentence(name, found), depends.sentences]
        rows = depends.rows
    if nearest := headline("sd"):
        name, best = nearest
        share = ceiling_clause(found, best.chosen.subjects, "sd")
        sentences.append(
            f"By saliency distance, {name} is at {best.score('sd')} "
            f"from “{reference.title}”{share}."
        )
        if clause := best.baseline_clause("sd"):
            sentences.append(f"On its words the {clause}.")
    if not sentences:
        sentences = [f"No run has a distance from “{reference.title}”."]
    return " ".join([f"{maps.corpus.name}:", *filter(None, sentences)]), rows


def _parts_of_speech(
    maps: Maps, groups: Groups, reference: SaliencyMap, distances: Sequence[Json]
) -> list[Json]:
    """Of gaze, and of the first seed of the closest and the farthest combination."""
    own = _closest_first(distances, reference)
    ends = {row["source"]: f"{row['title']} (farthest)" for row in own[-1:]}
    ends = {**ends, **{row["source"]: f"{row['title']} (closest)" for row in own[:1]}}
    with suppress(NothingToShow):
        choices = PosChoices(gaze=str(reference.source), source=list(ends)[::-1])
        rows = pos_distribution(maps, choices).tables["distribution"]
        return [row | {"title": ends.get(row["source"], row["title"])} for row in rows]
    return []
