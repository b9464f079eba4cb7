"""Join a trial's fixations with its report of word measures, whichever import brought each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import NO_AREA, Recording
from gazelens.gaze.measures import imported_measures
from gazelens.importing.recordings.linking import has_all_areas, with_areas
from gazelens.importing.statements import Statement, natural_order

_SAME_TIMES = 0.2  # by chance, hardly any of a report's times is the duration of a fixation


@dataclass(frozen=True, eq=False)
class JoinedReading:
    """A recording, with the origins and digests of all that it was made from, its own first."""

    statement: Statement
    recording: Recording
    origins: tuple[str, ...]
    digests: tuple[str, ...]


def joined_readings(statements: Sequence[Statement]) -> list[JoinedReading]:
    """All recordings, in which one with fixations has absorbed its report of word measures.

    They come by reader, file name and place in the file, so the order of the imports has no say.
    """
    readings = [
        JoinedReading(statement, reading.recording, (reading.origin,), (reading.digest,))
        for statement in sorted(statements, key=lambda statement: natural_order(statement.file))
        for reading in statement.readings
    ]
    readings.sort(key=lambda reading: natural_order(reading.recording.reader))
    reports: dict[tuple[str, str], list[JoinedReading]] = {}  # by reader and trial
    for reading in readings:
        recording = reading.recording
        is_report = recording.measures is not None and recording.fixations is None
        if is_report and has_all_areas(recording.stimulus):
            reports.setdefault((recording.reader, recording.trial), []).append(reading)
    joined, absorbed = [], set()
    for reading in readings:
        recording = reading.recording
        if recording.fixations is not None:
            same_trial = reports.get((recording.reader, recording.trial), [])
            reading, report = _with_report(reading, same_trial)
            if report:
                absorbed.add(report)
        joined.append(reading)
    return [reading for reading in joined if reading not in absorbed]


def _with_report(
    reading: JoinedReading, reports: Sequence[JoinedReading]
) -> tuple[JoinedReading, JoinedReading | None]:
    """Fixations with the report that fits them best, if any; and that report, if they absorb it."""
    recording = reading.recording
    candidates = [report for report in reports if _may_be_one(reading, report)]
    candidates.sort(key=lambda report: -_shared_times(recording, report.recording))
    for report in candidates:
        origins, digests = reading.origins + report.origins, reading.digests + report.digests
        if linked := _on_its_areas(recording, report.recording):
            return JoinedReading(reading.statement, linked, origins, digests), report
        if _shared_times(recording, report.recording) >= _SAME_TIMES:
            # One trial all the same, whose boxes must come from elsewhere.
            return JoinedReading(reading.statement, recording, origins, digests), None
    return reading, None


def _on_its_areas(recording: Recording, report: Recording) -> Recording | None:
    """The recording on its report's areas; None if those cannot take its fixations. It keeps only
    the imported measures, since the fixations give the others anew."""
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


def _may_be_one(reading: JoinedReading, report: JoinedReading) -> bool:
    """Trial numbers start again in each session, so across imports the times must agree too."""
    recording, summary = reading.recording, report.recording
    names = [side.stimulus.name if side.stimulus else "" for side in (recording, summary)]
    if all(names) and names[0] != names[1]:
        return False
    if reading.statement.import_id == report.statement.import_id:
        return True
    if _times(summary).size:
        return _shared_times(recording, summary) >= _SAME_TIMES
    if recording.stimulus and recording.stimulus.areas is not None:
        return any(recording.stimulus.areas.labels)
    # Where neither has gaze on a word, only their text's name can tell.
    numbers = recording.fixations.area if recording.fixations is not None else None
    is_off_text = numbers is not None and bool((numbers == NO_AREA).all())
    return is_off_text and all(names)


def _times(summary: Recording) -> Floats:
    """A report's positive times in ms, of the measure that is most often one fixation's
    duration."""
    for name in ("first_fixation_duration", "gaze_duration", "first_run_time", "total_time"):
        if summary.measures and name in summary.measures:
            values = summary.measures[name]
            return values[values > 0]
    return np.zeros(0)


def _shared_times(recording: Recording, summary: Recording) -> float:
    """The share of a report's times that are the duration of one of the fixations."""
    assert recording.fixations is not None
    times = _times(summary).round()
    return float(np.isin(times, recording.fixations.duration.round()).mean()) if times.size else 0
