"""Commands, acknowledgements and pings, in a room whose matches were stored without a model."""

import random
import re
from types import SimpleNamespace

import pytest
from lxml import html

from bot.announcing.markup import MAX_LENGTH
from bot.chat import answers, replying
from bot.chat.parsing import Command, Name, command_in, feedback_in
from bot.domain import HOUR
from bot.errors import UserError
from bot.sandbox import ChatUser, Fault
from bot.sandbox.chat.rooms import BOT
from bot.services.accounts.opt_ins import MOST_TAGS
from tests.helpers.announcer import Announcer
from tests.helpers.sites import answer, question, rows
from tests.helpers.visitor import store_match

OWNER, ANN = ChatUser(7, "Olga", owns_rooms=(1,)), ChatUser(8, "Ann Lee")
HOSTILE = "@Olga **a** [b](https://evil.example) https://evil.example/x `c` [tag:d] ---e---"
URL = "https://askubuntu.com/questions/10/a-title-that-makes-chat-shorten-the-address"


class Room:
    def __init__(self, live, announcer):
        self.chat, self.announcer = live.sandbox.chat, announcer

    def say(self, text, user=ANN, to=None):
        """Returns what the bot answered, if anything."""
        said = self.chat.say(1, user, f":{to.id} {text}" if to else text)
        self.announcer.listen()
        last = self.last()
        return last.text.removeprefix(f":{said.id} ") if last is not said else None

    def ask(self, text, user=ANN):
        return self.say(f"@{BOT.name} {text}", user)

    def announce(self, id_, **fields):
        self.announcer.flag(id_, **fields)
        self.announcer.deliver()
        return self.last()

    def last(self):
        return self.chat.messages(1)[-1]


@pytest.fixture
def room(live, app_for):
    announcer = Announcer(live, app_for).to(room=1)
    announcer.listen()
    return Room(live, announcer)


@pytest.mark.parametrize(
    ("text", "name", "rest"),
    [
        ("Help!", Name.HELP, ""),
        ("!!/alive?", Name.ALIVE, ""),
        (f"scan {URL}", Name.CHECK, URL),
        ("[c#] dupes", Name.DUPES, "[c#] "),
        ("opt in [java] pd", Name.OPT_IN, "[java] pd"),
        ("optout[java]", Name.OPT_OUT, "[java]"),
        ("why?", Name.WHY, ""),
        ("help me understand", None, ""),
        ("check this out", None, ""),
        ("why would it be", None, ""),
        ("helpful", None, ""),
    ],
)
def test_a_reply_is_a_command_only_if_it_reads_as_one(text, name, rest):
    assert command_in(text, is_reply=True) == (name and Command(name, rest))


@pytest.mark.parametrize(("old", "show_parent"), [(True, True), (False, True), (False, False)])
def test_only_what_is_addressed_to_the_bot_is_answered(room, old, show_parent):
    room.chat.old_replies, room.chat.sends_show_parent = old, show_parent
    assert room.say("@sand, help") == answers.HELP
    assert room.say("help", to=room.last()) == answers.HELP
    own, other = room.last(), room.chat.say(1, OWNER, "Hello.")
    for text in ("help", "!!/alive", "@sa help", "@sandy help", f"ask @{BOT.name} help"):
        assert room.say(text) is None
    assert room.say("help", to=other) is None
    assert room.say("thank you", to=own) is None
    assert room.say(f"@{BOT.name} help", BOT) is None
    assert [room.ask("dance"), room.ask("dance")] == [
        "I don't know that command. Try `help`.",
        None,
    ]


def test_a_verdict_is_acknowledged_unless_it_ends_in_a_dash(room):
    announced, query = room.announce(10), "SELECT verdict FROM verdicts"
    assert "Only moderators" in room.say("tp", ANN, announced)
    assert room.say("k", OWNER, announced).startswith("Recorded as a duplicate")
    assert room.say("undo", OWNER, room.last()) == "Your verdict is undone."
    assert rows(room.announcer.database, query) == []
    assert room.say("f-", OWNER, announced) is None
    assert rows(room.announcer.database, query) == [("wrong",)]
    assert "reply arrow" in room.ask("tp", OWNER)


def test_the_waiting_duplicates_and_the_figures(room):
    assert "not read any" in room.ask("alive")
    judged = room.announce(10, tags=("apt",))
    room.announce(11, tags=("apt",))
    room.announce(12, tags=("c#",))
    room.say("tp-", OWNER, judged)
    assert re.fullmatch(r"Yes\. I last polled askubuntu \d+ s ago\.", room.ask("alive"))
    assert "3 likely duplicates, 1 confirmed and 0 turned down" in room.ask("stats")
    assert room.ask("dupes").startswith("2 likely duplicates are waiting. ")
    for text in ("dupes apt", "dupes [tag:apt]", "[APT] dupes"):
        assert re.findall(r"/q/(\d+)", room.ask(text)) == ["11", "1"]
    assert room.ask("dupes [vim]") == r"No likely duplicate is waiting in \[vim\]."


def test_a_long_list_goes_on_in_further_messages(room):
    for id_ in range(10, 22):
        room.announcer.flag(id_, title="A title of an ordinary length, which is about this long")
    room.ask("dupes")
    _, *messages = room.chat.messages(1)
    listed = re.findall(r"/q/(\d+)\) →", " ".join(one.text for one in messages))
    assert [one.is_reply for one in messages] == [True] * 3
    assert "12 likely duplicates are waiting" in messages[0].text
    assert len(set(listed)) == len(listed) >= 7


def test_a_person_is_pinged_for_their_tags_and_only_in_the_room(room, database_url):
    numbers = tuple(map(str, range(MOST_TAGS)))
    room.announce(9, tags=("apt", "dpkg", *numbers))
    assert room.ask("opt-in [apt] [dpkg] pd").endswith(r"in \[apt\] or \[dpkg\].")
    room.ask("opt-in apt", ChatUser(9, "*a* @Olga"))
    room.chat.enter(1, OWNER)
    room.announcer.to(room=1)
    assert room.announce(10, tags=("apt",)).text.endswith("CC BY-SA. @AnnLee @aOlga")
    assert "@" not in room.announce(11, tags=("vim",)).text
    room.chat.leave(1, ANN)
    assert "@" not in room.announce(12, tags=("dpkg",)).text
    assert room.ask("opt-out [apt]").endswith(r"in \[dpkg\].")
    assert room.announce(13, tags=("dpkg",)).text.endswith(" @AnnLee")
    room.chat.faults.choose = lambda asked: Fault.HTML if asked["path"] == "/rooms/1" else None
    assert "/q/14)" in (unpinged := room.announce(14, tags=("dpkg",)).text)
    assert "@" not in unpinged
    assert "Opt out of one" in room.ask(f"opt-in {' '.join(numbers)}")
    assert room.ask("opt-out").startswith("I won't ping you.")


def test_only_a_tag_that_exists_is_opted_in_to_even_if_chat_makes_a_link_of_it(room):
    room.announce(10, tags=("su", "meta"))
    assert room.ask("opt-in [su] [sudoo]").startswith(r"I have seen no question in \[sudoo\]")
    assert rows(room.announcer.database, "SELECT * FROM opt_ins") == []
    assert room.ask("opt-in [su] [meta]").endswith(r"in \[meta\] or \[su\].")


def test_a_verdict_in_reply_to_a_doubt_gets_a_question_back(room, monkeypatch):
    monkeypatch.setattr(replying, "PERSON_LIMITS", ())
    database, query = (
        room.announcer.database,
        "SELECT question_id, target_id, verdict FROM verdicts",
    )
    room.announce(10)
    store_match(database, question(11), (2, 3), confidence=0.1)
    assert "is probably not a duplicate" in room.ask("check 11")
    doubt = room.last()
    assert "against" in room.say("why", OWNER, doubt)
    for parent, word in ((room.last(), "f"), (doubt, "k-")):
        assert "I recorded nothing" in room.say(word, OWNER, parent)
    assert rows(database, query) == []
    assert room.say("tp", OWNER, room.last()).startswith("Recorded as a duplicate")
    assert rows(database, query) == [(11, 2, "duplicate")]


def test_a_search_for_an_address_finds_that_question(room, live):
    room.announce(10, title="The one")
    live.add(question(77, 30, "Not read yet"))
    assert room.ask(f"search {URL}").startswith("1. [The one](https://askubuntu.com/q/10). Stack")
    assert "I have not read that" in room.ask("search https://askubuntu.com/q/77")
    assert room.ask("search https://askubuntu.com/q/77", OWNER).startswith("1. [Not read yet]")
    assert "on askubuntu.com" in room.ask("search https://superuser.com/q/10", OWNER)


def test_a_bot_that_answers_every_answer_gets_silence(room):
    parrot, answered = ChatUser(9, "Parrot"), []
    while answer := room.ask("help", parrot):
        answered.append(answer)
        assert len(answered) < 100
    most, _ = replying.PERSON_LIMITS[0]
    assert answered[:-1] == [answers.HELP] * most
    assert "can't answer more" in answered[-1]
    others = [room.ask("help", ChatUser(id_, "Guest")) for id_ in range(20, 40)]
    assert others.count(answers.HELP) == replying.ROOM_LIMITS[0][0] - most
    room.say("tp", OWNER, room.announce(10))
    assert len(rows(room.announcer.database, "SELECT * FROM verdicts")) == 1


def test_no_answer_repeats_markup_a_link_or_a_ping(room, monkeypatch):
    for name in ("PERSON_LIMITS", "ROOM_LIMITS"):
        monkeypatch.setattr(replying, name, ())
    room.announcer.to(room=1)
    for id_ in range(10, 16):
        room.announce(id_, title=HOSTILE * 3, author=HOSTILE)
    dice = random.Random(0)
    typed = ["dupes", "opt-in www.evil.example a--b", "check https://evil.example/q/10", "search"]
    for name in ("check", "why", "dupes", "opt-in", "opt-out") * 4:
        typed.append(f"{name} {' '.join(dice.sample(HOSTILE.split(), dice.randint(1, 3)))}")
    for text in typed:
        answer = room.ask(text, ChatUser(9, HOSTILE))
        shown = html.fromstring(f"<p>{room.last().html_after('')}</p>")
        assert all(one.startswith("https://askubuntu.com/q/") for one in shown.xpath("//@href"))
        assert not re.search(r"@|www\.|://evil|(?<!\\)\*|---|failed", answer), text
        assert len(room.last().text) <= MAX_LENGTH
        assert not (command_in(answer, is_reply=True) or feedback_in(answer))


def test_only_a_reviewer_spends_a_request_and_no_deleted_question_is_shown(room, live):
    room.announce(10, title="Secret")
    requests = len(live.sandbox.requests)
    assert "A reviewer's `check` would fetch it" in room.ask("check askubuntu.com/q/3333")
    assert len(live.sandbox.requests) == requests
    assert "has no question 3333" in room.ask("check 3333", OWNER)
    live.site.delete(10, live.sandbox.clock.now())
    live.sandbox.clock.advance(60)
    assert {room.ask(f"check {URL}", user) for user in (OWNER, ANN)} == {
        "That question has been deleted."
    }


def test_a_failed_command_tells_the_room_nothing_private_and_runs_once(room, monkeypatch, caplog):
    def fail(*_, **__):
        raise UserError("Can't read /srv/bot/models.")

    room.announce(10)
    monkeypatch.setattr(answers, "search", fail)
    assert room.ask("search lock") == "That failed, and my log says why."
    room.announcer.to(room=1).listen()
    assert caplog.text.count("/srv/bot/models") == 1


def test_what_was_said_during_a_long_stop_takes_effect_without_an_answer(room):
    announced = room.announce(10, tags=("apt",))
    for text in (f"@{BOT.name} help", f"@{BOT.name} opt-in [apt]", f":{announced.id} tp"):
        last = room.chat.say(1, OWNER, text)
    room.announcer.wait(HOUR)
    room.announcer.to(room=1).listen()
    assert room.last() is last
    assert room.announce(11, tags=("apt",)).text.endswith(" @Olga")
    assert len(rows(room.announcer.database, "SELECT * FROM verdicts")) == 1


def test_a_room_without_commands_hears_only_announcements(room):
    room.announcer.to(room=1, commands=False)
    assert [room.say("tp", OWNER, room.announce(10)), room.ask("help")] == [None, None]
    assert len(rows(room.announcer.database, "SELECT * FROM verdicts")) == 1


def test_an_answer_is_not_taken_for_the_announcement_of_its_question(room):
    room.announcer.flag(10)
    assert "/q/10)" in room.ask("dupes")
    room.chat.faults.fail_next(Fault.BAD_GATEWAY)
    with pytest.raises(UserError):
        room.announcer.deliver()
    room.announcer.deliver()
    assert not room.last().is_reply
    assert "/q/10)" in room.last().text


def test_an_answer_waits_out_chats_pause(room, live):
    room.announce(10)
    live.sandbox.rules.chat_seconds_between_messages = 0.5
    assert room.ask("help") == answers.HELP
    assert room.chat.waits_ignored == 0


def found_as(title, exact=True, said=None):
    return SimpleNamespace(question=question(1, 1, title), closures=0, exact=exact, answer=said)


def test_a_search_links_the_answer_that_it_found_and_says_if_nothing_is_exact(room, monkeypatch):
    room.announce(10)
    found = [found_as("No sound", exact=False, said=SimpleNamespace(id=7))]
    monkeypatch.setattr(answers, "search", lambda *_, **__: found)
    said = room.ask("search mute")
    assert said.startswith("None has all those words. 1. ")
    assert "([answer](https://askubuntu.com/a/7))" in said


def test_a_search_puts_no_full_stop_after_a_title_that_has_ended(room, monkeypatch):
    room.announce(10)
    titles = ("Why is it slow?", "No sound")
    found = [found_as(title) for title in titles]
    monkeypatch.setattr(answers, "search", lambda *_, **__: found)
    shown = re.sub(r"\[|\]\(\S+\)", "", room.ask("search slow"))
    assert shown.startswith("1. Why is it slow? 2. No sound. Stack Exchange")


def test_why_gives_both_sides_and_no_command_lists_an_unrelated_target(live, room):
    live.add(answer(101, 1, 19))
    announced = room.announce(10)
    with room.announcer.database.write() as connection:
        change = connection.exec_driver_sql
        change("""UPDATE suggestions SET differences = '[["product", "@Olga", "KDE"]]'""")
        change("UPDATE suggestions SET relation = 'isolated', p_isolated = 0.9 WHERE rank = 2")
    said, checked = room.say("why", to=announced), room.ask("check 10")
    assert re.search(r"For: .* Against: They name different products: “\uff20Olga” here", said)
    assert all(
        "[answer](https://askubuntu.com/a/" in one for one in (announced.text, said, checked)
    )
    assert "/q/2)" in announced.text and "/q/2)" not in checked
    with room.announcer.database.write() as connection:
        connection.exec_driver_sql("UPDATE suggestions SET relation = 'isolated', p_isolated = 0.9")
    assert room.ask("why 10") == "I found nothing related."
