import re
from types import SimpleNamespace

import pytest

from bot.cli.printing import TerminalReporter


@pytest.fixture
def run_task(monkeypatch, capsys):
    """Takes each step's seconds and amount, and returns what was shown."""
    now = [0.0]
    monkeypatch.setattr("bot.cli.printing.time", SimpleNamespace(monotonic=lambda: now[0]))

    def run(total, *steps):
        with TerminalReporter().task("Work", total) as advance:
            for seconds, amount in steps:
                now[0] += seconds
                advance(amount)
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("total", "steps", "lines"),
    [
        (10, [(60, 1)] * 3, ["10%", "20%, ETA 0:08:00", "30%, ETA 0:07:00"]),
        (100, [(0, 90), (60, 1)], ["91%, ETA 0:09:00"]),
        (10, [(0, 1), (0, 1), (0, 1), (60, 1)], ["40%, ETA 0:02:00"]),
        (10_000, [(0, 1), (60, 9998)], ["99%, ETA 0:00:01"]),
        (1, [(0, 1), (60, 1)], ["100%"]),
        (0, [(60, 1)], ["100%"]),
    ],
    ids=["slow steps", "resumed", "a burst", "nearly done", "more than expected", "none expected"],
)
def test_a_log_never_says_that_no_time_is_left(run_task, total, steps, lines):
    assert run_task(total, *steps).splitlines() == [f"Work: {line}" for line in lines]


def test_a_bar_gives_the_same_estimate(run_task, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert re.search("━.*20%, ETA 0:08:00", run_task(10, (60, 1), (60, 1)))
