from bot.domain import Span, Stage
from bot.store.review import matches
from tests.helpers.sites import SITE

BUTTON = "Read it closely"


def test_a_page_can_have_a_screened_pair_read(indexed_history, bot, app, operator):
    bot("backfill", "--site", SITE, "--offline", "--since", "2025-01-01")

    def stored():
        with app.database.read() as connection:
            found = [one.match for one in matches.every(connection, SITE, Span())]
        return {(s.question_id, s.target_id): s for match in found for s in match.suggestions}

    before = stored()
    pair = next(key for key, one in before.items() if one.judged_by is Stage.SCREEN)
    page = operator.get("/review/{}/{}?target={}".format(SITE, *pair))
    after_reading = operator.press(page, BUTTON)
    assert (after_reading.url, after_reading.alert) == (page.url, "")
    assert BUTTON not in after_reading.text

    after = stored()
    old, new = before.pop(pair), after.pop(pair)
    assert after == before
    assert (new.judged_by, new.rank, new.confidence) == (Stage.CLASSIFIER, old.rank, old.confidence)
    assert new.probabilities != old.probabilities
