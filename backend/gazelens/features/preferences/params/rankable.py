"""Whether a job's criteria can rank its sample, and if not, what the user can do about it."""

from collections.abc import Mapping, Sequence

import numpy as np
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import (
    CRITERIA,
    Arm,
    CriterionName,
    ReaderData,
    Reading,
    Sample,
)
from gazelens.features.preferences.params.sample import Selection
from gazelens.features.scanpaths.compute.examples import text_mark
from gazelens.gaze.measures import MEASURES
from gazelens.store.runs.trained_models import training_note
from gazelens.wording import count, first_few

_MIN_TEXTS_TO_LEARN = 10  # of each polarity
_READER_DATA_TITLES: dict[ReaderData, str] = {
    "judgements": "readers' responses that are one of the two labels",
    "scanpaths": "fixations in their order",
    "total_time": MEASURES["total_time"].name,
    "fixation_count": MEASURES["fixation_count"].name,
}


def require_rankable(
    sample: Sample, selection: Selection, arms: Sequence[Arm], ranks_generations: bool
) -> None:
    """Raises for the first arm that lacks the labels, readers or gaze that it needs."""
    if len(sample.texts) < 2:
        raise GazelensError(f"{selection.corpus} has fewer than two texts to rank.")
    for arm in arms:
        if ranks_generations and not _can_rank_generations(arm.criterion):
            suitable = ", ".join(name for name in CRITERIA if _can_rank_generations(name))
            raise GazelensError(
                f"The criterion {arm.criterion} cannot rank texts that nobody has read or "
                f"labelled. Choose from: {suitable}."
            )
        if problem := _missing_data(sample, selection, arm):
            raise GazelensError(f"The criterion {arm.criterion} {problem}")


def _can_rank_generations(criterion: CriterionName) -> bool:
    return not CRITERIA[criterion].needs and criterion != "ground-truth"


def _missing_data(sample: Sample, selection: Selection, arm: Arm) -> str | None:
    """What the arm lacks, as the rest of a sentence about its criterion; None if nothing."""
    criterion, corpus = CRITERIA[arm.criterion], selection.corpus
    if (criterion.learns or arm.criterion == "ground-truth") and not sample.gold.any():
        return (
            f"needs texts labelled {selection.positive!r} and {selection.negative!r}, which "
            f"{corpus} lacks. Name its labels with --positive and --negative, or choose another "
            "criterion."
        )
    if arm.reader and arm.reader not in sample.readers:
        readers = first_few(sample.readers, 12) or "none"
        return f"finds no reader {arm.reader!r}. Choose from: {readers}."
    is_usable = np.ones(len(sample.texts), dtype=bool)
    for need in criterion.needs:
        is_usable &= [_text_has(need, by_reader, arm.reader) for by_reader in sample.readings]
        if not is_usable.any():
            return (
                f"needs {_READER_DATA_TITLES[need]}, which {corpus} lacks. Choose another "
                "criterion."
            )
    fewest = min(int((sample.gold[is_usable] == polarity).sum()) for polarity in (1, -1))
    if criterion.learns and fewest < _MIN_TEXTS_TO_LEARN:
        return (
            f"learns from at least {_MIN_TEXTS_TO_LEARN} texts of each polarity, and {corpus} "
            f"gives it only {fewest} of one. Choose another criterion."
        )
    return None


def _text_has(need: ReaderData, by_reader: Mapping[str, Reading], only_reader: str | None) -> bool:
    return any(
        _reading_has(need, reading)
        for reader, reading in by_reader.items()
        if only_reader in (None, reader)
    )


def _reading_has(need: ReaderData, reading: Reading) -> bool:
    if need == "judgements":
        return reading.judgement != 0
    if need == "scanpaths":
        return len(reading.scanpath) > 0
    return need in reading.measures and bool(np.nansum(reading.measures[need]))


def require_new_to_scanpath_model(session: Session, model: str, sample: Sample) -> None:
    """Raises if the model was trained on any of the texts: there it repeats people's scanpaths."""
    note = training_note(session.info["settings"], model) or {}
    training_marks = set(note.get("met", ()))
    if seen := sum(text_mark(text) in training_marks for text in sample.texts):
        raise GazelensError(
            f"The synthetic reader learned from people's gaze on {seen:,} of these "
            f"{count(len(sample.texts), 'text')}, so its scanpaths there are partly theirs. Train "
            "one on another corpus, and give that as --scanpath-model."
        )
