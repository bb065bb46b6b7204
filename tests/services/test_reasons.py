import pytest

from bot.jobs.matching.search_words import index_words
from bot.services import reasons as service
from bot.services.accounts.reviewers import operator
from bot.services.check import as_it_stands
from tests.helpers.sites import SITE, question
from tests.helpers.visitor import store_match


@pytest.mark.usefixtures("database_url")
def test_a_reason_names_the_rarest_words_that_two_titles_share(app, load, monkeypatch):
    monkeypatch.setattr(service, "_TITLES_COUNTED", 3)
    titles = ("Windows phone power button", "Power saving", "Windows phone maps", "Windows phone")
    load([question(id_, 10 - id_, title) for id_, title in enumerate(titles, 1)])
    store_match(app.database, question(9, 1, "My Windows phone has a bad power button"), (1,))
    assert sum(index_words(app.database, SITE)) == 5
    matched = as_it_stands(app, operator(app), SITE, 9, offline=True)
    reasons = service.reasons_for(app, operator(app), matched)
    assert reasons == {1: ["Both titles have “button”, “power”, “windows”."]}
