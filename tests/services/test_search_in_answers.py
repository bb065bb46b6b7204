"""A rare word that only an answer holds is found, and is in what the result quotes."""

from bot.jobs.matching.embed import index_site
from bot.reporting import Reporter
from bot.services.search import search
from bot.store.content import posts
from tests.helpers.sites import NOW, SITE, answer, closure, question

FILLER = "Restart the router, wait until all of its lights are on, and then join the network again."
CIPHER = "Older routers offer only TKIP, which has to be turned off before anything else will work."
SAID = f"<p>{FILLER} {FILLER}</p><p>{CIPHER}</p>"


def test_a_rare_word_of_an_answer_leads_even_from_a_closed_duplicate(load, app, bot):
    crowd = [question(20 + n, 50, f"A tip for Tk, number {n}") for n in range(12)]
    threads = [
        question(1, 90, "My printer is offline"),
        answer(2, 1, 89, "<p>Here is a tip: use Tk.</p>"),
        question(4, 80, "Which editor is best for notes?"),
        question(5, 70, "What do I write my diary in?"),
        answer(6, 5, 69, "<p>Mine kept asking about COPPA.</p>"),
    ]
    load([*threads, *crowd], [closure(5, 4, 60)])
    with app.database.write() as connection:
        posts.save_answers(connection, SITE, [answer(3, 1, 88, SAID, author="Ann\x9b")], NOW)
    index_site(app, SITE, Reporter())
    first = search(app, SITE, "tkip")[0]
    assert (first.id, first.exact, first.answer.id, first.passage) == (1, True, 3, CIPHER)
    first = search(app, SITE, "coppa")[0]
    assert (first.id, first.via.id, first.exact, first.answer.id) == (4, 5, True, 6)
    assert f"“{CIPHER}”, by Ann   https://" in bot("search", "--site", SITE, "tkip").out
