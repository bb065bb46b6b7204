import threading
from dataclasses import replace

import pytest

from bot.domain import Relation
from bot.jobs.opinions import asking
from bot.store.review import matches, opinions
from tests.helpers.sites import SITE, answer, question
from tests.helpers.visitor import store_match
from tests.jobs.opinions.language_model import LanguageModel


@pytest.fixture
def model():
    with LanguageModel().serve() as served:
        yield served


@pytest.fixture
def asker(app_for, model):
    """Each call is a restart."""

    def asker_(sites=(SITE,), **changes):
        app = app_for(sites=list(sites), second_opinion=model.settings(**changes))
        return asking.OpinionAsker(app.database, app.settings, threading.Event())

    return asker_


@pytest.fixture
def match(database, load):
    """Stores a polled question as matched to 1, 2 and 3. It is flagged from a chance of 0.5."""
    load([*(question(id_, 100) for id_ in (1, 2, 3)), answer(101, 1, 99)])

    def match_(id_, chance=0.8, days_ago=0.01, site=SITE, live=True, **fields):
        store_match(database, question(id_, days_ago, **fields), (1, 2, 3), chance, site, live)
        chances = dict.fromkeys(Relation, (1 - chance) / 3) | {Relation.DUPLICATE: chance}
        with database.write() as connection:
            stored = matches.load(connection, site, [id_])[id_].match
            suggested = tuple(replace(one, probabilities=chances) for one in stored.suggestions)
            matches.save(connection, site, [replace(stored, suggestions=suggested)], live)

    return match_


@pytest.fixture
def given(database):
    """The opinions on target 1."""

    def given_():
        with database.read() as connection:
            return {k: v for k, v in opinions.current(connection, SITE).items() if k[1] == 1}

    return given_
