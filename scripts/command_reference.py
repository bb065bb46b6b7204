"""Rewrites the reference in docs/commands.md from the command line's own help: `make docs`."""

from pathlib import Path
from typing import Any

import typer

from bot.cli.main import commands

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
_WIDTH = 100
_MARK = "<!-- `make docs` writes the rest of this page from the help texts in bot/cli. -->"


def reference() -> str:
    group: Any = typer.main.get_command(commands)
    # A fixed width keeps the page the same in every terminal.
    root = group.context_class(group, info_name="bot", terminal_width=_WIDTH, help_option_names=[])
    opening = PAGE.read_text(encoding="utf-8").partition(_MARK)[0]
    sections = [opening + _MARK, "## bot", _verbatim(group.get_help(root))]
    for name, command in group.commands.items():
        context = command.context_class(command, info_name=name, parent=root)
        sections += [f"## {name}", _verbatim(command.get_help(context))]
    return "\n\n".join(sections) + "\n"


def _verbatim(text: str) -> str:
    return f"```text\n{text.rstrip()}\n```"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
