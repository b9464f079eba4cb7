"""The log: one JSON object a line, in the data folder or on standard error."""

import json
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from platform import node
from typing import Any

from gazelens.disk import is_disk_full
from gazelens.settings import Settings

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}
_LEVELS = {"gazelens": logging.INFO, "celery": logging.WARNING, "uvicorn": logging.WARNING}


class JsonLines(logging.Formatter):
    """Formats a record as one line of JSON. What a call gives as `extra` becomes fields."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "host": node(),
            "pid": record.process,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, the user is told so once, and not by a traceback for each line."""
        if not is_disk_full(sys.exception()):
            super().handleError(record)

    def close(self) -> None:
        with suppress(OSError):  # it flushes
            super().close()


def _log_file(settings: Settings) -> Path:
    return settings.home / "gazelens.log"


def start_logging(settings: Settings, as_library: bool = False) -> None:
    """Send the log where the settings say.

    With `as_library`, other packages' loggers are left to the program that imported Gazelens.
    """
    handler: logging.Handler = logging.StreamHandler()
    if settings.log_to == "file":
        handler = _LogFile(_log_file(settings), encoding="utf-8", delay=True)
    handler.setFormatter(JsonLines())
    for name in ["gazelens"] if as_library else _LEVELS:
        logger = logging.getLogger(name)
        for old_handler in logger.handlers:
            old_handler.close()
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(_LEVELS[name])


def blank_log_lines(settings: Settings, should_blank: Callable[[dict[str, Any]], bool]) -> None:
    """Erase the message and traceback of each entry of the log file that `should_blank` picks.

    Lines are overwritten in place, so that other processes can go on appending.
    """
    with suppress(FileNotFoundError), _log_file(settings).open("r+b") as file:
        while line := file.readline():
            try:
                entry = json.loads(line)
            except ValueError:  # cut off by a kill or a full disk
                continue
            if line.endswith(b"\n") and should_blank(entry):
                entry.pop("traceback", None)
                blanked = json.dumps(entry | {"message": ""}).encode()
                file.seek(-len(line), os.SEEK_CUR)
                file.write(blanked.ljust(len(line.rstrip())))
                file.readline()  # the line's end, which stays


def where_the_log_is(settings: Settings) -> str:
    """The log's place, as a phrase for an error message."""
    return "gazelens.log in the data folder" if settings.log_to == "file" else "the server's log"
