import json
import logging

import pytest

from bot.cli.logs import configure_logging
from bot.config import LoggingSettings

FORGERY = "Zoë\n2025-01-01 00:00:00,000 ERROR forged\r\x1b[2J\x9b\u2028\u202e\ud83d"
log = logging.getLogger("bot.test")


@pytest.fixture
def logged(capsys):
    def logged_(**settings):
        for _ in range(2):
            configure_logging(LoggingSettings(**settings))
        log.debug("Quiet")
        logging.getLogger("library").info("Secret")
        log.info("%s", FORGERY)
        log.error("Failed", exc_info=ValueError(FORGERY))
        return capsys.readouterr().err.splitlines()

    yield logged_
    configure_logging(LoggingSettings())


def test_text_cannot_forge_a_line_or_drive_the_terminal(logged):
    lines = logged()
    assert [line.split()[2] for line in lines if not line.startswith(" ")] == ["INFO", "ERROR"]
    assert all(line.isprintable() for line in lines)
    assert "Zoë\\n2025" in lines[0]


def test_json_has_an_object_on_each_line(logged):
    lines = logged(format="json", level="debug")
    quiet, said, failed = map(json.loads, lines)
    assert (quiet["level"], said["logger"], said["message"]) == ("debug", "bot.test", FORGERY)
    assert FORGERY in failed["exception"]
    assert all(line.isascii() and line.isprintable() for line in lines)


def test_the_models_are_heard_like_the_bot(logged, capsys):
    logged()
    logging.getLogger("models.encoder.int8_network").info("This takes a minute")
    assert "This takes a minute" in capsys.readouterr().err


def test_the_level_holds_back_what_is_below_it(logged):
    assert len(logged(format="json", level="error")) == 1


@pytest.fixture(autouse=True)
def _uncaptured(monkeypatch):
    """Parallel workers can't report a captured log that holds half a surrogate pair."""
    monkeypatch.setattr("_pytest.logging.LogCaptureHandler.emit", lambda *_: None)
