import signal
from itertools import count

import pytest
import yaml

from benchmarks.soak.process import BotProcess


@pytest.fixture
def start(live, tmp_path, data):
    """Starts a command as a real process, with settings that point at the sandbox."""
    started, numbers = [], count()

    def start_(*arguments, first=None, **sections):
        name = tmp_path / str(next(numbers))
        config = name.with_suffix(".yaml")
        config.write_text(yaml.safe_dump(live.values(web={"port": 0}, **sections)))
        started.append(
            BotProcess(
                name.with_suffix(".log"),
                "--config",
                config,
                "--data",
                data,
                *arguments,
                first=first,
            )
        )
        return started[-1]

    yield start_
    for process in started:
        process.end(signal.SIGKILL)
