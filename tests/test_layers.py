"""Pages and commands open no transaction.

import-linter keeps them from importing the store, but can't see what they reach through the `App`.
"""

import ast

import pytest

from tests.helpers.sites import ROOT


def database_uses(source):
    """The lines that do more with a database than hand it to a function, or print it."""
    tree = ast.parse(source)
    handed_on = {
        id(value)
        for node in ast.walk(tree)
        for value in (node.args if isinstance(node, ast.Call) else [])
    } | {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.FormattedValue)}

    def is_use(node):
        match node:
            case ast.Attribute(attr="database"):
                return id(node) not in handed_on
            case ast.Call(func=ast.Attribute(attr="read" | "write"), args=[]):
                return True
        return False

    return sorted({node.lineno for node in ast.walk(tree) if is_use(node)})


def test_no_page_or_command_uses_the_database():
    files = [file for folder in ("cli", "web") for file in (ROOT / "bot" / folder).rglob("*.py")]
    assert files
    uses = [f"{file}:{line}" for file in files for line in database_uses(file.read_bytes())]
    assert uses == [], "Move this into a function of bot/services."


@pytest.mark.parametrize(
    "source",
    [
        "with app.database.read() as connection: ...",
        "with app().database.write() as connection: ...",
        "database = app.database",
        "def count(handed_on): return handed_on.read()",
    ],
)
def test_each_way_to_a_transaction_is_seen(source):
    assert database_uses(source) == [1]
