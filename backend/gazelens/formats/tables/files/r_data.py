"""The data frames in R's .rda, .RData and .rds files. No R code is run."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gazelens.formats.contents import Hints
from gazelens.formats.decoding import find_encoding
from gazelens.formats.files import MAX_ROWS, BadFile, InputFile
from gazelens.formats.tables.columns.roles import KNOWN_NAMES, plain_name
from gazelens.formats.tables.files.grid import Grid, check_size
from gazelens.formats.tables.files.parquet import BATCH_ROWS, arrow_grid
from gazelens.wording import first_few

Attributes = Mapping[str, Any]
_SIGNATURE = re.compile(
    rb"RD[XAB][23]\n|X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\s+[23]\s+\d{6}\s+\d{6}\s"
)
MAX_STRINGS = 5_000_000  # rdata needs 600 bytes for each
_STRING_MARKS = (b"\0\4\0\t", b"\0\0\x80\t")  # before one in ASCII, and in UTF-8
_SECONDS_PER = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_SAVE_AGAIN = "In R, save the one data frame with saveRDS() or write.csv()"


@dataclass(frozen=True)
class _Frame:
    """rdata's own data frames fail on a column that scale() has made, which is a matrix."""

    columns: Mapping[str, Any]
    attributes: Attributes


def is_r_data(file: InputFile) -> bool:
    """Whether the file, once decompressed, begins like R's serialised data."""
    return _SIGNATURE.match(file.head) is not None


def read_r_data(file: InputFile, hints: Hints) -> Grid:
    """The cells of the data frame that `hints.sheet` names, else of that with most known names."""
    frames = dict(_find_frames(_parse_objects(file, hints), ""))
    if not frames:
        raise BadFile(file.name, "it is R data, but holds no data frame", _SAVE_AGAIN)
    if len(frames) > 1 and hints.sheet is not None:
        if hints.sheet not in frames:
            cure = f"Give --sheet one of: {', '.join(frames)}"
            raise BadFile(file.name, f"it has no data frame {hints.sheet!r}", cure)
        frames = {hints.sheet: frames[hints.sheet]}
    grid = _frame_to_grid(file.name, max(frames.values(), key=_count_known_names))
    if len(frames) > 1:
        grid.questions["sheet"] = (
            f"{file.name} holds the data frames {first_few(list(frames))}. Name the one to read as "
            "the sheet, and import any other after it (--sheet)."
        )
    return grid


def _count_known_names(frame: _Frame) -> int:
    return len(KNOWN_NAMES.intersection(map(plain_name, frame.columns)))


def _parse_objects(file: InputFile, hints: Hints) -> Any:
    import rdata  # with pandas and xarray, which no other format needs

    def limited_constructor(kind: bytes) -> Any:
        def expand(state: Any) -> Any:
            if state.value[0] > MAX_ROWS:  # R saves 1:n in a few bytes, whatever n is
                check_size(file.name, int(state.value[0]), 1)
            return rdata.parser.DEFAULT_ALTREP_MAP[kind](state)

        return expand

    content = file.read_all()
    if sum(map(content.count, _STRING_MARKS)) > MAX_STRINGS:
        cure = "In R, make its text columns factors, or save it with write.csv()"
        raise BadFile(file.name, f"it has more than {MAX_STRINGS:,} cells of text", cure)
    compact = {kind: limited_constructor(kind) for kind in (b"compact_intseq", b"compact_realseq")}
    named_encoding = find_encoding(file, hints.encoding)[0] if hints.encoding else None
    try:
        with warnings.catch_warnings(action="ignore"):  # of every class that rdata does not know
            warnings.filterwarnings("error", "Exception while decoding")
            parsed = rdata.parser.parse_data(
                content,
                altrep_constructor_dict={**rdata.parser.DEFAULT_ALTREP_MAP, **compact},
            )
            encoding = named_encoding or parsed.extra.encoding or "utf-8"
            return rdata.conversion.convert(parsed, _CONSTRUCTORS, default_encoding=encoding)
    except BadFile:
        raise
    except UserWarning:
        problem = "its words are in an encoding that it does not state"
        raise BadFile(file.name, problem, "Name its encoding") from None
    except Exception:  # rdata has no error of its own
        problem = "it is R data, but damaged or with objects that cannot be read"
        raise BadFile(file.name, problem, _SAVE_AGAIN) from None


def _find_frames(value: Any, name: str) -> Iterator[tuple[str, _Frame]]:
    """Also those in lists, named as R would: `experiment$fixations`."""
    if isinstance(value, _Frame):
        if isinstance(value.columns, Mapping):
            yield name, value
    elif isinstance(value, dict):
        for key, part in value.items():
            yield from _find_frames(part, f"{name}${key}" if name else str(key))
    elif isinstance(value, list):
        for position, part in enumerate(value, 1):
            yield from _find_frames(part, f"{name}[[{position}]]")


def _frame_to_grid(name: str, frame: _Frame) -> Grid:
    if len(frame.columns) < len(frame.attributes["names"]):
        cure = "Give each a name of its own in R, as make.unique() does"
        raise BadFile(name, "several columns of its data frame have the same name", cure)
    columns = {str(key): _to_arrow(values) for key, values in frame.columns.items()}
    usable = {key: column for key, column in columns.items() if column is not None}
    if len(set(map(len, usable.values()))) > 1:
        raise BadFile(name, "the columns of its data frame differ in length", _SAVE_AGAIN)
    table = pa.table(usable)
    check_size(name, table.num_rows, table.num_columns)
    grid = arrow_grid(name, table.schema, table.to_batches(BATCH_ROWS))
    if left_out := [key for key in columns if key not in usable]:
        grid.warnings.append(
            f"{name}: columns without a single plain value a row were left out "
            f"({first_few(left_out)})."
        )
    return grid


def _to_arrow(values: Any) -> pa.Array | None:
    """None for a column without one plain value a row, such as a list or a wide matrix."""
    if isinstance(values, pa.Array):
        return values
    if not hasattr(values, "shape") or values.shape[1:] not in ((), (1,)):
        return None
    values = values if isinstance(values, np.ndarray) else values.to_masked_array()  # xarray's
    cells, missing = np.ma.getdata(values).ravel(), np.ma.getmaskarray(values).ravel()
    try:
        return pa.array(cells, mask=missing | (cells != cells))  # NaN, in an array of any type
    except pa.ArrowException:  # such as complex numbers
        return None


def _factor(codes: Any, attributes: Attributes) -> pa.Array:
    levels = pa.array([None, *attributes["levels"].tolist()], pa.large_string())
    return levels.take(_to_arrow(codes))


def _integer64(values: Any, attributes: Attributes) -> pa.Array:
    """As data.table reads a tracker's clock: integers in the bits of doubles."""
    integers = np.asarray(values).view(np.int64)
    return pa.array(integers, mask=integers == np.iinfo(np.int64).min)


def _time(values: Any, attributes: Attributes) -> pa.Array:
    """A difftime in its own units, or a POSIXct in seconds since 1970."""
    seconds = _SECONDS_PER[attributes.get("units", ["secs"])[0]]
    ticks = np.ma.masked_invalid(np.ma.asarray(values, dtype=float) * seconds * 1e6).round()
    return pa.array(ticks.astype(np.int64)).cast(pa.duration("us"))


def _date(days: Any, attributes: Attributes) -> pa.Array:
    return pa.array(np.ma.masked_invalid(days).astype(np.int32)).cast(pa.date32())


_CONSTRUCTORS: Mapping[Any, Any] = {
    "data.frame": _Frame,
    "factor": _factor,
    "integer64": _integer64,
    "difftime": _time,
    "POSIXct": _time,
    "Date": _date,
}
