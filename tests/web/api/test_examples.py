"""The manual's examples for curators and for the API are run, in order, as they are written."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from tests.helpers.sites import ROOT, asked_again, demo_history

# Each block of commands, with any reply that is shown after it. That is its last command's.
EXAMPLE = re.compile(r"```sh\n(.*?)```(?:(?:(?!```).)*```json\n(.*?)```)?", re.DOTALL)


def agrees(shown, real, name=None):
    """The page leaves out some fields and items, and its figures and texts are only examples."""
    if isinstance(shown, dict):
        return all(key in real and agrees(one, real[key], key) for key, one in shown.items())
    if isinstance(shown, list):
        return len(shown) <= len(real) and all(map(agrees, shown, real))
    return shown == real if name in ("id", "url", "code", "message") else type(shown) is type(real)


@pytest.mark.parametrize("page", ["api.md", "reviewing.md"])
def test_the_examples_work(live, indexed_history, api, bot, page):
    if not shutil.which("curl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("curl is not installed")
    live.add(*demo_history()[0], asked_again())
    given = {"API": api.root, "TOKEN": api.token, "PATH": os.environ["PATH"]}
    examples = EXAMPLE.findall((ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert examples
    for commands, shown in examples:
        for line in commands.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "export":  # It stands for the reader's own address and token.
                continue
            if program == "bot":
                outcome = bot(*arguments)
                assert (outcome.code, bool(printed := outcome.out)) == (0, True), line
                continue
            assert program == "curl", line
            printed = subprocess.check_output(["sh", "-c", line], env=given, text=True)
            assert ("error" in json.loads(printed)) == ('"error"' in shown), (line, printed)
        assert not shown or agrees(json.loads(shown), json.loads(printed)), (commands, printed)
