from bot.daemon.live_queue import LiveQueue
from bot.jobs.fetching.poll import poll
from bot.jobs.matching.isolating import Isolator
from bot.store.content import posts
from tests.helpers.sites import SITE, question, rows


def test_a_batch_loads_only_its_own_questions(live, app, database, monkeypatch):
    live.add(*(question(id_, 3 - id_ / 100) for id_ in range(1, 251)))
    poll(database, app.api, app.settings.polling, SITE, ())
    loaded, usual = set(), posts.to_question
    monkeypatch.setattr(posts, "to_question", lambda row: loaded.add(row.id) or usual(row))
    done = LiveQueue(app, Isolator(None), SITE, []).advance()
    assert rows(database, "SELECT count(*), max(question_id) FROM vectors") == [(done, 250)]
    assert len(loaded) == done < 50
