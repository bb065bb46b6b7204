"""A gold tag badge admits its holder, and shows them what they can close alone."""

from dataclasses import replace

from bot.sandbox import GOLD_HOLDER, Person, PlayedSite
from tests.helpers.sites import SITE, question
from tests.helpers.visitor import Visitor, sign_in_settings, store_match

# More than a page of the API's, so that the badge for the tag comes on the second.
MANY = tuple(f"tag-{number}" for number in range(100))


def test_only_a_tags_badge_admits_and_only_where_the_settings_say(live, ask, database, serve):
    ask(10, tags=("grub",))
    live.sandbox.sites["superuser"] = PlayedSite("superuser", [])
    store_match(database, question(20), site="superuser", targets=())
    famous = Person(9, "famous", 20_000, other_gold_badges=("Famous Question",))
    live.sandbox.people.everyone.append(famous)
    rules = sign_in_settings(live)
    assert Visitor(serve(sign_in=rules)).sign_in(GOLD_HOLDER).status == 403

    entry = {"name": "superuser", "sign_in": {"gold_badges": False}}
    address = serve(sign_in=rules | {"gold_badges": True}, sites=[SITE, entry])
    assert Visitor(address).sign_in(famous).status == 403
    holder = Visitor(address)
    assert holder.sign_in(GOLD_HOLDER).listed == [10]
    assert holder.get("/?site=superuser").status == 404


def test_the_queue_narrows_to_what_one_vote_closes(database_url, live, ask, database, signed_in):
    ask(10, 0.9, tags=("grub",))
    ask(11, 0.8, tags=("c++", "grub"))
    ask(12, 0.7, tags=("c",))
    live.sandbox.sites["superuser"] = PlayedSite("superuser", [])
    store_match(database, question(20, tags=("c++",)), site="superuser", targets=())
    person = replace(
        GOLD_HOLDER, account_id=9, name="many", sites=(SITE,), gold_tags=(*MANY, "c++")
    )
    live.sandbox.people.everyone.append(person)
    holder = signed_in(person, sign_in={"accounts": [9]})
    assert holder.get("/").listed == [10, 11, 12] and holder.get("/?tab=other").listed == [20]
    assert "Flag as duplicate" in holder.get(f"/review/{SITE}/10").text

    narrowed = holder.get("/?closable=alone")
    assert narrowed.listed == [11] and "Those you can close alone" in narrowed.text
    assert holder.get("/?closable=alone&tab=other").listed == []
    review = holder.get(narrowed.all("//a[@data-key='n']/@href")[0])
    after = holder.press(review, "Close as duplicate")
    assert review.question_id == 11 and "Closed question 11" in after.text
    assert after.question_id is None and "closable=alone" in after.url
