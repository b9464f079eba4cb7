"""Join a trial's fixations with its report of word measures, whichever import brought each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import NO_AREA, Recording
from gazelens.gaze.measures import imported_measures
from gazelens.importing.recordings.linking import with_areas
from gazelens.importing.statements import Statement, natural_order

_SAME_TIMES = 0.2  # by chance, hardly any of a report's times is the duration of a fixation


@dataclass(frozen=True, eq=False)
class Joined:
    """A recording, with the origins and digests of all that it was made from, its own first."""

    statement: Statement
    recording: Recording
    origins: tuple[str, ...]
    digests: tuple[str, ...]


def joined_readings(statements: Sequence[Statement]) -> list[Joined]:
    """By reader, file name and place in the file, so the order of the imports has no say."""
    readings = [
        Joined(statement, reading.recording, (reading.origin,), (reading.digest,))
        for statement in sorted(statements, key=lambda each: natural_order(each.file))
        for reading in statement.readings
    ]
    readings.sort(key=lambda each: natural_order(each.recording.reader))
    reports: dict[tuple[str, str], list[Joined]] = {}
    for each in readings:
        recording, stimulus = each.recording, each.recording.stimulus
        is_report = recording.measures is not None and recording.fixations is None
        if is_report and stimulus and stimulus.areas is not None and not stimulus.partial:
            reports.setdefault((recording.reader, recording.trial), []).append(each)
    joined, absorbed = [], set()
    for each in readings:
        candidates = reports.get((each.recording.reader, each.recording.trial), [])
        if each.recording.fixations is None:
            joined.append(each)
            continue
        candidates = [report for report in candidates if _may_be_one(each, report)]
        candidates.sort(key=lambda report: -_shared_times(each.recording, report.recording))
        for report in candidates:
            if linked := _on_its_areas(each.recording, report.recording):
                absorbed.add(report)
            elif _shared_times(each.recording, report.recording) >= _SAME_TIMES:
                linked = each.recording  # one trial all the same, whose boxes must come elsewhere
            else:
                continue
            origins, digests = each.origins + report.origins, each.digests + report.digests
            joined.append(Joined(each.statement, linked, origins, digests))
            break
        else:
            joined.append(each)
    return [each for each in joined if each not in absorbed]


def _on_its_areas(recording: Recording, report: Recording) -> Recording | None:
    """None if the report's areas cannot take these fixations, which give our measures anew."""
    assert recording.fixations is not None and report.measures is not None
    assert report.stimulus is not None and report.stimulus.areas is not None
    if recording.fixations.area is None and report.stimulus.areas.boxes is None:
        return None
    if (linked := with_areas(recording, report.stimulus)) is None:
        return None
    return replace(
        linked,
        variables={**report.variables, **recording.variables},
        condition=recording.condition or report.condition,
        measures=imported_measures(report.measures) or None,
    )


def _may_be_one(reading: Joined, report: Joined) -> bool:
    """Trial numbers start again in each session, so across imports the times must agree too."""
    recording, summary = reading.recording, report.recording
    names = {each.stimulus.name for each in (recording, summary) if each.stimulus} - {""}
    if len(names) > 1:
        return False
    if reading.statement.import_id == report.statement.import_id:
        return True
    if _times(summary).size:
        return _shared_times(recording, summary) >= _SAME_TIMES
    if (areas := recording.stimulus.areas if recording.stimulus else None) is not None:
        return any(areas.labels)
    # Where neither has gaze on a word, only their text's name can tell.
    numbers = recording.fixations.area if recording.fixations is not None else None
    is_off_text = numbers is not None and bool((numbers == NO_AREA).all())
    return is_off_text and all(
        each.stimulus and each.stimulus.name for each in (recording, summary)
    )


def _times(summary: Recording) -> Floats:
    """Those of the measure that is most often one fixation's duration."""
    for name in ("first_fixation_duration", "gaze_duration", "first_run_time", "total_time"):
        if summary.measures and name in summary.measures:
            values = summary.measures[name]
            return values[values > 0]
    return np.zeros(0)


def _shared_times(recording: Recording, summary: Recording) -> float:
    assert recording.fixations is not None
    times = _times(summary).round()
    return float(np.isin(times, recording.fixations.duration.round()).mean()) if times.size else 0
