import random
from html import escape

import pytest

from models.text.differences.compare import KINDS, Difference, Post, differences


def post(text, id=1, tags=(), answers=()):
    title, _, body = text.partition(" | ")
    return Post(
        id, escape(title), body if body.startswith("<") else f"<p>{body}</p>", tags, answers
    )


def found(question, target, **of_target):
    return differences(post(question, 2), post(target, **of_target))


def failing(message):
    return f"It fails | <p>I get:</p><pre><code>{escape(message)}</code></pre>"


@pytest.mark.parametrize(
    ("kind", "question", "target"),
    [
        ("direction", "Turn the firewall off", "How do I enable the firewall?"),
        ("direction", "Stop the toolbar from hiding", "How can I hide the toolbar?"),
        ("direction", "Uninstall Gimp but keep Krita", "Remove Krita and keep Gimp"),
        ("direction", "Turn a tuple into a set", "Build a tuple from a set"),
        ("direction", "Open Linux disks on a Mac", "Open Mac disks on Linux"),
        ("direction", "Sort invoices in ascending order", "Sort invoices in descending order"),
        ("direction", "Cursor | I want to reduce the pointer size.", "Increase the pointer size"),
        ("release", "Define routes in Symfony 2", "Define routes in Symfony 6"),
        ("release", "Change the wallpaper in Jammy", "Change the wallpaper in 12.04"),
        ("release", "Slice bytes | Go 1.22 no longer lets me.", "Slice bytes in Go 1.4"),
        ("product", "Reverse a string in Ruby", "Flipping text with Perl"),
        ("product", "Reverse a string in Ruby", "Flipping text | My Perl script needs it."),
        ("product", "Share a calendar in Fastmail", "Share a calendar in Zimbra"),
        ("error", failing("KeyError: 'age'"), failing("IndexError: list index out of range")),
        ("error", "Update stops with error 0x80070005", "Update stops with error 0x80240fff"),
        (
            "error",
            failing("ModuleNotFoundError: No module named 'yaml'"),
            failing("ModuleNotFoundError: No module named 'cv2'"),
        ),
        ("cause", "Backup stalls because of a lock", "Backup stalls because the disk is full"),
        ("cause", "Oven stays cold | The fuse is fine.", "Oven stays cold | A fuse blew."),
        ("tried", "Fan noise | I oiled it as advised, but it rattles.", "Fan noise"),
        ("tried", "Fan rattles even after oiling", "My fan rattles"),
    ],
)
def test_a_look_alike_differs(kind, question, target):
    assert [one.kind for one in found(question, target)] == [kind]


@pytest.mark.parametrize(
    ("question", "target"),
    [
        ("Get rid of the toolbar", "How can I hide the toolbar?"),
        ("Can't hide the toolbar", "Hide the toolbar"),
        ("Stop the toolbar from hiding", "Always show the toolbar"),
        ("Hide the toolbar", "How do I show or hide the toolbar?"),
        ("Build a set from a tuple", "Turn a tuple into a set"),
        ("Change the wallpaper in 12.10", "Change the wallpaper in 12.04"),
        ("Change the wallpaper | I'm on 22.04.", "Change the wallpaper | I use 12.04."),
        ("Vacuum a Postgres table", "Vacuum a PostgreSQL table"),
        ("Reverse a string in Ruby | I know how in Perl.", "Reverse a string in Perl"),
        ("Where do the rust spots go?", "Spots in my Python plot"),
        (
            failing("AttributeError: 'Cart' object has no attribute 'total'"),
            failing("AttributeError: 'Dog' object has no attribute 'bark'"),
        ),
        (failing("KeyError: 'age'"), "Reading a dictionary"),
        ("Fan noise | I tried rebooting, but it rattles.", "Fan noise"),
    ],
)
def test_a_duplicate_does_not(question, target):
    assert found(question, target) == []


def test_the_words_are_shown_as_written():
    assert found("How to convert FLAC to Opus?", "Convert Opus to FLAC, quickly")[0] == Difference(
        "direction", "How to convert FLAC to Opus", "Convert Opus to FLAC, quickly"
    )


def test_tags_name_a_language():
    assert found("Reverse a string in Ruby", "Flip some text", tags=("go",)) == [
        Difference("product", "Ruby", "go")
    ]


def test_an_attempt_counts_only_when_an_answer_advises_it():
    question = "Fan noise | I tried oiling the bearing, but it rattles."
    (one,) = found(question, "Fan noise", answers=("<p>Oil its bearing.</p>",))
    assert (one.kind, one.target) == ("tried", "Oil its bearing")
    assert found(question, "Fan noise", answers=("<p>Tighten the screws.</p>",)) == []


@pytest.mark.parametrize(
    ("id", "remark", "kinds"),
    [(1, "for background", ["cited"]), (1, "and it didn't help", ["tried"]), (7, "too", [])],
)
def test_a_link_to_the_target(id, remark, kinds):
    question = f'Fan noise | <p>I read <a href="/questions/{id}/fan">this</a> {remark}.</p>'
    assert [one.kind for one in found(question, "Fan noise")] == kinds


def test_pictures_leave_little_to_compare_unless_the_title_says_enough():
    picture = '<img src="https://example.org/a.png" alt="enter image description here">'
    assert found(f"What is wrong here? | {picture}", "Fan noise") == [
        Difference("pictures", "1 picture and almost no words", "")
    ]
    assert found(f"Ceiling fan rattles at night | {picture}", "Fan noise") == []


def test_any_jumble_is_read():
    text = """how to from into stop hide show not make I tried but still after because is fine Go
    12.04 v2 Ruby Perl , ? ( / - <p> <pre> <a & \x00 İ KeyError: as advised instead with or ."""
    pieces, chance = text.split(), random.Random(0)

    def jumble(most):
        return " ".join(chance.choices(pieces, k=chance.randrange(most)))

    for _ in range(300):
        one, other = (Post(id, jumble(9), jumble(30), (jumble(2),), (jumble(9),)) for id in (1, 2))
        kinds = [difference.kind for difference in differences(one, other)]
        assert kinds == [kind for kind in KINDS if kind in kinds]
