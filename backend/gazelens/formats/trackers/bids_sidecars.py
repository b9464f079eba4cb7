"""What the JSON sidecars of a BIDS recording say: columns, units, the eye and the display."""

import math

from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.trackers.bids_layout import Sidecar, parse_name, sidecar
from gazelens.formats.trackers.tracks import COMBINED, MS_PER
from gazelens.gaze.detection import pixels_per_degree

_UNIT_WORDS = {"sec": "s", "second": "s", "millisecond": "ms", "microsecond": "us", "µs": "us"}
CORRECT_SIDECAR = "Correct its .json sidecar"


def table_metadata(file: InputFile) -> Sidecar:
    """The merged sidecars of a table. Raises BadFile unless they name its Columns."""
    metadata = sidecar(file, parse_name(file.name).suffix)
    if not metadata:
        problem = "a BIDS table has no header, and the sidecar that names its columns is missing"
        raise BadFile(file.name, problem, f"Add {file.stem}.json")
    columns = metadata.get("Columns")
    is_list_of_names = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
    if not (columns and is_list_of_names):
        raise BadFile(file.name, "its sidecar has no list of Columns", CORRECT_SIDECAR)
    return metadata


def describes_gaze(metadata: Sidecar) -> bool:
    """Whether the table holds eye tracking, not another physiological signal."""
    return metadata.get("PhysioType") == "eyetrack" or "x_coordinate" in metadata["Columns"]


def recorded_eye(metadata: Sidecar) -> str:
    """The table's eye: "left", "right", or else COMBINED."""
    eye = str(metadata.get("RecordedEye")).lower()
    return eye if eye in ("left", "right") else COMBINED


def stated_number(metadata: Sidecar, key: str) -> float:
    """The number under `key`; NaN if there is none, or it is absurdly large."""
    value = metadata.get(key)
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else math.nan


def column_unit(metadata: Sidecar, column: str) -> str:
    """The column's Units in lower case; empty if none are stated."""
    entry = metadata.get(column)
    return str(entry.get("Units") or "").lower() if isinstance(entry, dict) else ""


def ms_per_unit(metadata: Sidecar, column: str) -> float | None:
    """The milliseconds in one unit of this column, or None if the sidecar names no known unit."""
    unit = column_unit(metadata, column).replace("μ", "µ")
    return MS_PER.get(_UNIT_WORDS.get(unit) or _UNIT_WORDS.get(unit.removesuffix("s"), unit))


def display_scale(display: Sidecar, screen: tuple[int, int] | None) -> float | None:
    """Pixels per degree, from the sidecar's StimulusPresentation; None if it lacks a size."""
    size, distance = display.get("ScreenSize"), display.get("ScreenDistance")
    if isinstance(distance, list) and distance:  # the screen's place, as x, y and z
        distance = distance[-1]
    if screen is None or not isinstance(size, list) or not size:
        return None
    sizes = {"width": size[0], "distance": distance}
    return pixels_per_degree(
        screen[0], stated_number(sizes, "width"), stated_number(sizes, "distance")
    )
