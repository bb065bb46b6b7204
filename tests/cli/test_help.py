import re

import typer

from bot.cli.main import commands


def test_the_help_lists_each_command_once_with_the_research_ones_last(bot):
    sections = bot("--help").out.partition("Options:")[2].split("\n\n")[1:]
    groups = {one.split(":")[0]: re.findall(r"^  (\w+)  +\S", one, re.M) for one in sections}
    listed = [name for names in groups.values() for name in names]
    found = typer.main.get_command(commands).commands.values()
    assert sorted(listed) == sorted(one.name for one in found)
    assert "import" in groups["Getting started"]
    assert "curve" in groups["Research and testing"] == listed[-4:]
