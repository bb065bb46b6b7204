import pytest

from bot.domain import DAY
from bot.sandbox import CHAT_PASSWORD, Fault
from bot.stackexchange.chat.account import ChatAccount
from bot.stackexchange.chat.room import Chat, Posted
from bot.stackexchange.posting import MaybePosted, PostingError, Throttled


@pytest.fixture
def start(live, tmp_path):
    def start(**changes):
        settings = live.settings(chat=changes).chat
        return Chat(settings, ChatAccount(settings, tmp_path / "cookies.json"))

    return start


def test_one_login_outlives_a_restart_and_is_kept_private(live, start, tmp_path):
    start().send("one")
    start().send("two")
    assert (live.room(), live.sandbox.chat.logins) == (["one", "two"], 1)
    assert (tmp_path / "cookies.json").stat().st_mode & 0o077 == 0


def test_an_expired_login_is_renewed(live, start):
    chat = start()
    chat.send("one")
    live.sandbox.chat.expire_logins()
    chat.send("two")
    assert (live.room(), live.sandbox.chat.logins) == (["one", "two"], 2)


def test_a_browsers_cookie_stands_in_for_a_login(live, start):
    cookie = "=".join(live.sandbox.chat.issue_cookie())
    chat = start(email=None, password=None, cookies=f"other=1; {cookie}")
    chat.send("one")
    assert (live.room(), live.sandbox.chat.logins) == (["one"], 0)
    live.sandbox.chat.expire_logins()
    with pytest.raises(PostingError, match=r"doesn't accept chat\.cookies"):
        chat.send("two")


def test_after_a_captcha_the_login_is_left_alone(live, start):
    live.sandbox.chat.challenge_logins = True
    chat = start()
    for _ in range(2):
        with pytest.raises(PostingError, match="CAPTCHA") as failure:
            chat.send("one")
        live.sandbox.chat.challenge_logins = False
    assert CHAT_PASSWORD not in str(failure.value)
    assert live.sandbox.chat.logins == 0


def test_the_throttle_says_how_long_to_wait(live, start):
    live.sandbox.rules.chat_seconds_between_messages = 500
    chat = start()
    chat.send("one")
    with pytest.raises(Throttled) as pause:
        chat.send("two")
    assert 400 < pause.value.retry_in <= 500


def test_a_message_whose_reply_was_lost_is_found_by_its_first_link(live, start):
    chat = start()
    live.sandbox.chat.lose_next_reply()
    with pytest.raises(MaybePosted):
        chat.send("[new](https://askubuntu.com/q/12) is [old](https://askubuntu.com/q/1)")
    assert chat.find_message("https://askubuntu.com/q/12") == live.sandbox.chat.messages(1)[0].id
    assert chat.find_message("https://askubuntu.com/q/1") is None


def test_a_digest_is_read_beyond_where_chat_cuts_it(live, start):
    chat, start_of_link = start(), "https://askubuntu.com/q/12"
    digest = f"{'Cut inside an id':<{500 - len(start_of_link) - 1}}\n{start_of_link}34"
    id_ = chat.send(f"{digest}\nhttps://askubuntu.com/q/56")
    assert live.sandbox.chat.message(id_).html.endswith("/q/12</div>")
    assert chat.questions_posted() == {
        f"https://askubuntu.com/q/{number}": Posted(id_, None) for number in (1234, 56)
    }
    faults = live.sandbox.chat.faults
    faults.choose = lambda asked: Fault.HTML if asked["path"] == f"/message/{id_}" else None
    with pytest.raises(PostingError, match="Can't read chat message"):
        chat.questions_posted()
    live.sandbox.clock.advance(2 * DAY)
    chat.send("https://askubuntu.com/q/78")
    assert list(chat.questions_posted()) == ["https://askubuntu.com/q/78"]


@pytest.mark.parametrize("content", ["[]", "{}", "null"])
def test_a_cookie_file_of_the_wrong_shape_costs_only_a_login(live, start, tmp_path, content):
    (tmp_path / "cookies.json").write_text(content)
    start().send("one")
    assert live.room() == ["one"]
