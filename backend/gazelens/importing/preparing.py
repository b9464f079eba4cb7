"""From the files of one import to its statements."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from gazelens.errors import GazelensError
from gazelens.formats.contents import Areas, Contents, Recording, Stimulus
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile
from gazelens.formats.reading import ImportSettings, ReadFile
from gazelens.gaze.measures import fixated_in
from gazelens.gaze.trials import Fixations
from gazelens.importing.recordings.setup import Setup
from gazelens.importing.repeats import content_digest, digest_of
from gazelens.importing.statements import Reading, Statement
from gazelens.wording import count, some

_FEW_GAPS = 0.02  # as a share of a table's rows


@dataclass(frozen=True, eq=False)
class Found:
    file: ReadFile
    recording: Recording


@dataclass
class Prepared:
    import_id: str
    statements: list[Statement]
    setup: Setup
    readers: dict[int, set[str]] = field(default_factory=dict)  # by upload
    languages: set[str] = field(default_factory=set)  # that the files state
    warnings: list[str] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)


def prepare(files: Sequence[ReadFile], settings: ImportSettings, import_id: str) -> Prepared:
    notes = Counter[str]()
    prepared = Prepared(import_id, [], Setup(settings, notes), notes=notes)
    statements, found = {}, []
    for file in files:
        if (contents := file.contents) is None:
            continue
        _check_lengths(file, contents)
        prepared.warnings += contents.warnings
        notes.update(contents.notes)
        prepared.setup.asked |= contents.questions
        prepared.languages.update(filter(None, [contents.language]))
        prepared.readers.setdefault(file.upload, set()).update(
            labels.whose for labels in contents.misreadings
        )
        statements[file] = _statement(file, contents, import_id)
        found += [Found(file, each) for each in _of_file(file, contents, prepared.warnings)]
    _check_condition(found, settings.condition_from)
    found = _keep_readers_apart(found, prepared.warnings)
    for each in found:
        statements[each.file].readings.append(_reading(each, settings, prepared.setup))
        prepared.readers[each.file.upload].add(each.recording.reader)
    prepared.statements = [each for each in statements.values() if not each.is_empty]
    prepared.warnings += _identical_files(found)
    return prepared


def _check_lengths(file: ReadFile, contents: Contents) -> None:
    """Rows of words or areas spell a text too, whichever format they come in."""
    for stimulus in (*contents.stimuli, *(each.stimulus for each in contents.recordings)):
        labels = stimulus.areas.labels if stimulus and stimulus.areas else ()
        spaces = sum(len(label) > 1 for label in labels)  # characters' areas bring their own
        if sum(map(len, labels)) + spaces - 1 > MAX_TEXT_CHARACTERS:
            raise BadFile(
                file.name,
                f"the {len(labels):,} words that begin {' '.join(labels[:3])[:40]!r} make a text "
                f"of more than {MAX_TEXT_CHARACTERS:,} characters",
                "Split it into shorter texts, with a column that names each word's text",
            )


def _statement(file: ReadFile, contents: Contents, import_id: str) -> Statement:
    columns = contents.guess.columns if contents.guess else {}
    return Statement(
        import_id,
        file.name,
        in_fractions=contents.in_fractions,
        base_is_guessed=contents.base_is_guessed,
        stimuli=[with_first_id(each, contents, file) for each in contents.stimuli],
        items=contents.items,
        has_ids=bool(columns.get("text_id") or columns.get("item_id")),
        parses=contents.parses,
        wants_texts=contents.wants_texts,
        word_tables=contents.word_tables,
        segmented=contents.segmented,
        misreadings=contents.misreadings,
        maps=contents.maps,
    )


def _reading(found: Found, settings: ImportSettings, setup: Setup) -> Reading:
    recording = replace(found.recording, condition=_condition(found.recording, settings))
    origin = digest_of(found.file.sha256, recording.reader, recording.trial, recording.index)
    recording = setup.with_period(
        setup.with_fixations(recording, found.file), found.file.name, origin
    )
    return Reading(replace(recording, samples=None), origin, content_digest(recording))


def _identical_files(found: Sequence[Found]) -> list[str]:
    copies: dict[str, set[str]] = {}
    for each in found:
        if each.recording.reader == PurePosixPath(each.file.name).stem:
            copies.setdefault(each.file.sha256, set()).add(each.recording.reader)
    return [
        f"These readers' files are identical; delete one: {some(sorted(readers))}."
        for readers in copies.values()
        if len(readers) > 1
    ]


def with_first_id(stimulus: Stimulus, contents: Contents, file: ReadFile) -> Stimulus:
    """Table readers count from 0. EyeLink's own files keep their ids, which start at 1."""
    if stimulus.areas is None or not contents.format.startswith(("dataviewer", "eyelink")):
        return stimulus
    first = 1 if stimulus.partial else int(stimulus.areas.ids.min(initial=1) > 0)
    named = file.correction.index_base if stimulus.partial else None
    return replace(stimulus, first_id=first if named is None else named)


def _of_file(file: ReadFile, contents: Contents, warnings: list[str]) -> list[Recording]:
    gaps, rows = _gaps_among_fixated_words(contents.recordings)
    # Readers skip a tenth of the words or more. A few gaps are rows that got lost.
    is_of_one_reader = len({recording.reader for recording in contents.recordings}) == 1
    are_lost = gaps < _FEW_GAPS * rows or (gaps == 1 and is_of_one_reader)
    if gaps:
        warnings.append(
            f"{file.name} has no row for {count(gaps, 'word')}, whose values are missing."
            if are_lost
            else f"{file.name} has gaps in its word numbers and no word without gaze, so the "
            "words that it leaves out were taken to be skipped."
        )
    recordings = []
    for recording in contents.recordings:
        if recording.stimulus:
            stimulus = with_first_id(recording.stimulus, contents, file)
            if gaps:
                stimulus = replace(stimulus, partial=True, rest_is_unknown=are_lost)
            recording = replace(recording, stimulus=stimulus)
        recordings.append(recording)
    return _join_pages(recordings)


def _gaps_among_fixated_words(recordings: Sequence[Recording]) -> tuple[int, int]:
    """How many word numbers are missing, and how many are there; none if any word has no gaze."""
    gaps = rows = 0
    for recording in recordings:
        if not (recording.measures and recording.stimulus and recording.stimulus.areas):
            return 0, 0
        if not (fixated_in(recording.measures) == 1).all():
            return 0, 0
        steps = np.diff(recording.stimulus.areas.ids)
        gaps += int((steps[steps > 1] - 1).sum())
        rows += len(recording.stimulus.areas.ids)
    return gaps, rows


def _pages(recording: Recording) -> set[int]:
    screen = None if recording.fixations is None else recording.fixations.screen
    return set() if screen is None or recording.keystrokes else set(screen.tolist())


def _join_pages(recordings: Sequence[Recording]) -> list[Recording]:
    """A text whose pages were recorded as one trial each was still read once."""
    joined: list[Recording] = []
    latest: dict[tuple[str, str], int] = {}
    for recording in recordings:
        own = recording.stimulus
        key = (recording.reader, own.name if own else "")
        earlier = joined[latest[key]] if key in latest and key[1] else None
        pages = _pages(recording)
        if (
            earlier
            and earlier.stimulus
            and own
            and earlier.stimulus.content == own.content
            and pages
            and _pages(earlier)
            and not pages & _pages(earlier)
            and (own.partial or own.areas is None)
        ):
            areas = [each for each in (earlier.stimulus.areas, own.areas) if each]
            stimulus = replace(
                own, areas=_concatenate(Areas, areas) if areas else None, partial=bool(areas)
            )
            fixations = _concatenate(Fixations, [earlier.fixations, recording.fixations])
            joined[latest[key]] = replace(earlier, stimulus=stimulus, fixations=fixations)
        else:
            latest[key] = len(joined)
            joined.append(recording)
    return joined


def _concatenate(kind: Any, parts: Sequence[Any]) -> Any:
    columns = {field.name: [getattr(part, field.name) for part in parts] for field in fields(kind)}
    return kind(
        **{
            name: np.concatenate(pieces)
            if isinstance(pieces[0], np.ndarray)
            else [x for piece in pieces for x in piece]
            for name, pieces in columns.items()
            if all(piece is not None for piece in pieces)
        }
    )


def _keep_readers_apart(found: Sequence[Found], warnings: list[str]) -> list[Found]:
    """A reader who is named after a file is another person in another folder."""

    def place(each: Found) -> tuple[tuple[str, str], PurePosixPath] | None:
        path, format = (
            PurePosixPath(each.file.name),
            each.file.contents.format if each.file.contents else "",
        )
        from_name = each.recording.reader == path.stem or format == "translog"
        return ((each.recording.reader, format), path.parent) if from_name else None

    folders: dict[tuple[str, str], set[PurePosixPath]] = {}
    for key, folder in filter(None, map(place, found)):
        folders.setdefault(key, set()).add(folder)
    apart, names = [], []
    for each in found:
        if (where := place(each)) and len(others := folders[where[0]]) > 1:
            short = len({other.name for other in others}) == len(others)
            names.append(
                str(PurePosixPath(where[1].name if short else where[1], each.recording.reader))
            )
            each = Found(each.file, replace(each.recording, reader=names[-1]))
        apart.append(each)
    if names:
        warnings.append(
            f"Files of one name in different folders were taken to be different readers: "
            f"{some(names)}. If they are one reader's, import each folder by itself."
        )
    return apart


def _condition(recording: Recording, settings: ImportSettings) -> str:
    variables = {name.casefold(): value for name, value in recording.variables.items()}
    if settings.condition_from is not None:
        return str(variables.get(settings.condition_from.casefold(), ""))
    return recording.condition or str(variables.get("condition", ""))


def _check_condition(found: Sequence[Found], variable: str | None) -> None:
    known = {name for each in found for name in each.recording.variables}
    if variable and variable.casefold() not in map(str.casefold, known):
        raise GazelensError(
            f"No trial has a variable {variable!r} to take the condition from. They have: "
            f"{', '.join(sorted(known)) or 'none'}."
        )
