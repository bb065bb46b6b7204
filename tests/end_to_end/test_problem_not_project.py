"""Questions are matched by their problem, and not by their project, chatter or pictures."""

import html
import json

import pytest

from bot.jobs.matching.embed import index_site
from bot.matching.query import Query
from bot.reporting import Reporter
from tests.helpers.sites import SHARED, SITE, answer, question

CASES = SHARED / "cases"
needs_cases = pytest.mark.skipif(not CASES.exists(), reason="needs the failing cases")


@pytest.fixture
def backfilled(bot):
    """Each question's first target, and the likely duplicates."""

    def backfilled_(case, site):
        assert bot("import", CASES / case, "--site", site).code == 0
        period = "--offline", "--since", "2025-01-01"
        assert bot("backfill", *period, "--site", site).code == 0
        rows = [json.loads(line) for line in bot("export", "--site", site).out.splitlines()]
        first = {row["question_id"]: row for row in rows if row["rank"] == 1}
        return first, {row["question_id"] for row in rows if row["flagged"]}

    return backfilled_


@needs_cases
def test_long_logs(backfilled):
    first, flagged = backfilled("long-logs", "askubuntu")
    assert [first[id_]["target_id"] for id_ in (101, 102, 103, 104)] == [1, 2, 3, 5]
    assert flagged and flagged.isdisjoint({105, 106})


@needs_cases
def test_long_tracebacks(backfilled):
    first, flagged = backfilled("long-tracebacks", "stackoverflow")
    originals = {101: 1, 102: 2, 103: 6, 104: 3, 105: 5, 106: 4, 109: 10}
    assert {id_: first[id_]["target_id"] for id_ in originals} == originals
    assert {first[id_]["relation"] for id_ in range(101, 107)} <= {"duplicate", "direct"}
    assert flagged.isdisjoint({107, 108, 110, 111})


@needs_cases
def test_pictures_only(backfilled):
    first, flagged = backfilled("pictures-only", "stackoverflow")
    assert (flagged, first[108]["target_id"]) == ({108}, 8)
    assert "pictures" in [one["kind"] for one in first[103]["differences"]]


# For each language: a project and its boilerplate, the canonical's title and error, that error as
# the asker met it, and the other error of an earlier question about the same kind of project.
LANGUAGES = {
    "java": (
        "Spring bookshop",
        "import org.springframework.web.bind.annotation.GetMapping;\n"
        '@GetMapping("/books/N") public Book bookN() { return repository.findById(N); }',
        "Why can't I remove from a list inside a for-each loop?",
        'Exception in thread "main" java.util.ConcurrentModificationException\n'
        "\tat Main.main(Main.java:7)",
        "java.util.ConcurrentModificationException\n\tat shop.Cart.clean(Cart.java:88)",
        "org.hibernate.LazyInitializationException: could not initialize proxy - no Session",
    ),
    "javascript": (
        "React weather app",
        "import React from 'react';\nconst [dayN, setDayN] = useState(forecast[N]);",
        "The server sends HTML where I expect JSON",
        "SyntaxError: Unexpected token < in JSON at position 0",
        "Uncaught (in promise) SyntaxError: Unexpected token < in JSON at position 2\n"
        "    at Card (Card.jsx:14:22)",
        "Error: Too many re-renders. React limits the number of renders.",
    ),
    "c#": (
        "Unity platformer",
        "using UnityEngine;\nplatforms[N].transform.position += Vector3.up * speed;",
        "Calling an instance method from a static one",
        "error CS0120: An object reference is required for the non-static field 'Form1.box'",
        "Assets/Player.cs(31,9): error CS0120: An object reference is required for the "
        "non-static field 'Coins.total'",
        "MissingComponentException: There is no 'Rigidbody2D' attached to the game object",
    ),
    "go": (
        "Gin todo API",
        'import "github.com/gin-gonic/gin"\nrouter.GET("/todos/N", handlers.ShowTodo(store, N))',
        "Writing to a map that was only declared",
        "panic: assignment to entry in nil map",
        "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.addTodo()",
        "fatal error: all goroutines are asleep - deadlock!",
    ),
    "rust": (
        "Bevy snake game",
        "use bevy::prelude::*;\ncommands.spawn(Segment { place: N, colour: Color::GREEN });",
        "Using a String after passing it to a function",
        "error[E0382]: borrow of moved value: `text`",
        "error[E0382]: borrow of moved value: `segments`\n --> src/snake.rs:52:14",
        "error[E0277]: the trait bound `Food: Component` is not satisfied",
    ),
}


def test_in_five_languages_the_same_error_beats_the_same_project(app_for, load):
    def block(text):
        return f"<pre><code>{html.escape(text)}</code></pre>"

    posts, asked = [], {}
    for place, (name, case) in enumerate(LANGUAGES.items()):
        (project, line, title, canonical, own, other), id_ = case, 10 * (place + 1)
        code = block("\n".join(line.replace("N", str(number)) for number in range(20)))
        story = f"<p>I am making a {project} from a tutorial. Here is my code:</p>{code}"
        story += "<p>But I get this:</p>"
        posts += [
            question(id_, 90, title, body=f"<p>Why?</p>{block(canonical)}", tags=(name,)),
            question(id_ + 1, 9, f"Error in my {project}", body=story + block(other), tags=(name,)),
            *(answer(id_ + 2 + n, id_ + n, 8) for n in (0, 1)),
        ]
        asked[id_] = question(0, 0, f"My {project} fails", body=story + block(own), tags=(name,))
    load(posts)
    app = app_for()
    index_site(app, SITE, Reporter())
    matches = app.matcher(SITE).match([*map(Query.when_asked, asked.values())])
    assert [match.suggestions[0].target_id for match in matches] == list(asked)
    for id_, match in zip(asked, matches, strict=True):
        (project,) = (one for one in match.suggestions if one.target_id == id_ + 1)
        assert match.suggestions[0].relation in ("duplicate", "direct")
        assert project.relation != "duplicate"
