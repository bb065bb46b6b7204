"""A settings file of any release works, or its refusal says exactly what to change."""

import re

import pytest
import yaml

from bot.config import load_settings
from bot.errors import UserError
from tests.helpers.sites import ROOT

EXAMPLES = sorted(ROOT.glob("tests/releases/*/config.example.yaml"))
# With the sentence that says what takes its place.
_REMOVED = re.compile(r"([\w.]+) is no longer a setting\. \S")


def every_setting(example):
    """Those that it shows only in comments too: two destinations, and a site's entry."""
    text = example.read_text(encoding="utf-8")
    values = yaml.safe_load(text)
    destinations = text.split("\nannounce:")[1].split("\n\n")[0]
    values["announce"] = yaml.safe_load(destinations.replace("\n  # ", "\n  "))
    values["chat"] |= {"email": "bot@example.org", "password": "secret"}
    if entry := text.partition("\n#   sites:")[2].partition("\nsites: []")[0]:
        values["sites"] = yaml.safe_load(entry.replace("\n#  ", "\n"))
        values["sign_in"] |= {"client_id": 1, "client_secret": "secret"}
        values["api"]["key"] = "key"
    return values


def remove(values, name):
    """The entry of a site is named as in sites.stackoverflow.tags."""
    *sections, last = name.split(".")
    for section in sections:
        if isinstance(values, list):
            values = {entry["name"]: entry for entry in values if isinstance(entry, dict)}
        values = values[section]
    del values[last]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda file: file.parent.name)
def test_doing_what_each_refusal_says_leads_to_settings_that_work(example, tmp_path):
    values, file = every_setting(example), tmp_path / "settings.yaml"
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    while True:
        file.write_text(yaml.safe_dump(values))
        try:
            settings = load_settings(file)
            break
        except UserError as refusal:
            names = _REMOVED.findall(str(refusal))
            assert names, refusal
        for name in names:
            assert name.rpartition(".")[2] in changelog
            remove(values, name)
    assert settings.announce["apt_room"].room == 201


def test_every_release_has_its_example():
    assert {file.parent for file in EXAMPLES} == set(ROOT.glob("tests/releases/*"))
