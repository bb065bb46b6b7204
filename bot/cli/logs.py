"""Logs on stderr, as text or JSON. Nothing that is logged can forge a line or drive a terminal."""

import json
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime

from bot.config import LoggingSettings


def configure_logging(settings: LoggingSettings) -> None:
    """May be called again, once the settings are known."""
    handler = _Stderr()
    handler.setFormatter(_Json() if settings.format == "json" else _Text())
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    root = logging.getLogger()
    root.handlers = [*(one for one in root.handlers if not isinstance(one, _Stderr)), handler]
    # Libraries' debug lines quote addresses and headers, which hold secrets.
    root.setLevel(max(level, logging.WARNING))
    for package in ("bot", "models"):
        logging.getLogger(package).setLevel(level)
    logging.captureWarnings(True)


class _Stderr(logging.Handler):
    """Looks stderr up each time, since a progress bar replaces it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A log on a full disk must not fail the step that writes to it.
            print(self.format(record), file=sys.stderr)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{self.formatTime(record)} {record.levelname} {record.getMessage()}"]
        if record.exc_info:
            # Indented, since an exception's message may quote a post.
            lines += [f"  {line}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(map(_printable, lines))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields)


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)
