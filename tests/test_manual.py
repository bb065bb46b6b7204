"""The command reference is current, and the manual's links lead somewhere."""

import re

import pytest

from scripts.command_reference import PAGE, reference
from tests.helpers.sites import ROOT

README = ROOT / "README.md"
PAGES = [README, ROOT / "models" / "MODEL_CARD.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def links(page):
    """Each local link, as its file and its anchor."""
    for address in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = address.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - {file for file, _ in links(README)} == {README}
