"""The log: one JSON object a line, in the data folder or on standard error."""

import json
import logging
from datetime import UTC, datetime
from platform import node

from gazelens.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message", "data"}
_LEVELS = {"gazelens": logging.INFO, "celery": logging.WARNING, "uvicorn": logging.WARNING}


class JsonLines(logging.Formatter):
    """What a call gives as `extra` becomes fields."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "host": node(),
            "pid": record.process,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def start_logging(settings: Settings, as_library: bool = False) -> None:
    """A library leaves other packages' loggers to its program."""
    handler: logging.Handler = logging.StreamHandler()
    if settings.log_to == "file":
        handler = logging.FileHandler(settings.home / "gazelens.log", encoding="utf-8", delay=True)
    handler.setFormatter(JsonLines())
    for name in ["gazelens"] if as_library else _LEVELS:
        logger = logging.getLogger(name)
        for old in logger.handlers:
            old.close()
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(_LEVELS[name])


def where_the_log_is(settings: Settings) -> str:
    return "gazelens.log in the data folder" if settings.log_to == "file" else "the server's log"
