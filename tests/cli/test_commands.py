import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import pytest
import requests
import yaml

from bot.cli.signals import Stop
from bot.config.schema import PREFIX
from bot.domain import Question, timestamp
from bot.matching.matcher import Matcher
from bot.sandbox.chat.rooms import BOT
from bot.stackexchange.dump import Dump
from bot.store.engine.database import open_database
from models.devices import _may_have_a_gpu
from tests.helpers.api_client import ApiClient
from tests.helpers.sites import (
    DEMO_SITE,
    LOCK_AGAIN,
    SITE,
    closure,
    demo_history,
    everything,
    pack,
    question,
    read_all,
    rows,
    wait_until,
    write_dump,
)

ON_SITE = ("--site", SITE)
SINCE = ("--since", "2025-03-01")
QUESTIONS = {post.id: post for post in demo_history()[0] if isinstance(post, Question)}
RECENT = {id_ for id_, one in QUESTIONS.items() if one.created_at >= timestamp(SINCE[1])}


def exported(bot):
    return [json.loads(line) for line in bot("export", *ON_SITE).out.splitlines()]


def test_import_indexes_and_a_second_one_changes_nothing(bot, tmp_path, database):
    folder = write_dump(tmp_path / "dump", [question(1, 2), question(2, 1)], [closure(2, 1)])
    archive = pack(tmp_path / "site.7z", *folder.iterdir())
    assert bot("import", archive, "--site", "https://askubuntu.com/").code == 0
    status = json.loads(bot("status", "--json").out)["sites"][SITE]
    assert [status[name] for name in ("questions", "answers", "links", "indexed")] == [2, 0, 1, 2]
    before = everything(database)
    assert "Indexed 0" in bot("import", archive, *ON_SITE).out
    assert everything(database) == before


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("import", "nowhere.7z", *ON_SITE), "does not exist"),
        (("import", __file__, *ON_SITE), "is not a .7z archive"),
        (("import", DEMO_SITE), "Missing option '--site'"),
        (("export", "--site", "travel"), "stored sites: askubuntu"),
        (("export", *ON_SITE, "--format", "xml"), "jsonl"),
        (("backfill", "--site", "travel", "--offline"), "Nothing is stored for travel"),
        (("run", "--site", "nosuchsite"), "bad_parameter"),
        (("backfill", "--site", "nosuchsite"), "bad_parameter"),
        (("backfill", *ON_SITE, "--since", "01/02/2024"), "Write it as 2024-12-31"),
        (("backfill", *ON_SITE, *SINCE, "--until", "2020-01-01"), "later than --since"),
        (("check", *ON_SITE), "either a question's URL or id"),
        (("check", *ON_SITE, "https://superuser.com/q/1"), "URL on askubuntu.com"),
        (("check", *ON_SITE, "99999"), "has no question 99999"),
        (("evaluate", *ON_SITE, "--since", "2030-01-01"), "closed as a duplicate"),
        (("evaluate", *ON_SITE, *SINCE, "--model", "nope"), "has no model nope"),
        (("train", *ON_SITE, "--until", "2024-03-01"), "Training needs 30"),
        (("models", *ON_SITE, "--rollback"), "none before it"),
        (("targets", *ON_SITE, "--pin", "99999", "--offline"), "is not stored"),
        (("targets", *ON_SITE, "--pin", "99999"), "has no question 99999"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(
    bot, indexed_history, database, arguments, complaint
):
    before = everything(database) | {"memos": []}
    outcome = bot(*arguments)
    assert outcome.code != 0
    assert (outcome.out, outcome.err.count("\n")) == ("", 1)
    assert complaint in outcome.err
    assert everything(database) | {"memos": []} == before


def test_backfill_stores_ten_older_targets_for_each_and_asks_nobody(bot, indexed_history, live):
    assert bot("backfill", *ON_SITE, *SINCE, "--offline").code == 0
    lines = exported(bot)
    assert Counter(line["question_id"] for line in lines) == dict.fromkeys(RECENT, 10)
    for line in lines:
        assert QUESTIONS[line["target_id"]].created_at < QUESTIONS[line["question_id"]].created_at
    assert any(line["flagged"] for line in lines)
    assert (live.sandbox.requests, live.room()) == ([], [])

    table = list(csv.DictReader(io.StringIO(bot("export", *ON_SITE, "--format", "csv").out)))
    assert [(int(row["target_id"]), float(row["p_direct"])) for row in table] == [
        (line["target_id"], line["probabilities"]["direct"]) for line in lines
    ]


def test_backfill_goes_newest_first_resumes_and_rematches(
    bot, indexed_history, database, monkeypatch
):
    command = ("backfill", *ON_SITE, *SINCE, "--offline")
    real_match, calls = Matcher.match, []

    def interrupted(matcher, queries):
        if calls:
            raise KeyboardInterrupt
        calls.append(queries)
        return real_match(matcher, queries)

    with monkeypatch.context() as patch:
        patch.setattr("bot.jobs.matching.backfill._BATCH", 3)
        patch.setattr("bot.jobs.matching.backfill._WINDOW", 3)
        patch.setattr(Matcher, "match", interrupted)
        assert bot(*command).code == 130
    assert {line["question_id"] for line in exported(bot)} == set(sorted(RECENT)[-3:])
    assert f"matched {len(RECENT) - 3} " in bot(*command).out
    assert "matched 0 " in bot(*command).out
    assert f"matched {len(RECENT)} " in bot(*command, "--rematch").out
    assert f"matched {len(RECENT)} " in bot(*command, "--hindsight").out
    assert any(line["target_id"] > line["question_id"] for line in exported(bot))


def test_backfill_fetches_a_tag_with_its_originals_and_then_only_what_is_new(bot, live):
    live.add(question(1, 90, tags=("boot",)), question(2, 80, tags=("boot",)))
    live.add(question(3, 70, tags=("apt",)), question(4, 5, tags=("apt",)))
    live.site.close(3, question(3, 69).created_at, [1])
    outcome = bot("backfill", *ON_SITE, "--since", "2025-06-01", "--tag", "apt")
    assert "Fetching 2 questions takes about 2 requests" in outcome.err
    assert {(line["question_id"], line["target_id"]) for line in exported(bot)} == {(4, 1)}
    live.sandbox.requests.clear()
    bot("backfill", *ON_SITE, "--since", "2025-06-01", "--tag", "apt")
    assert len(live.sandbox.requests) == 1  # the site's size and time


def test_backfill_says_so_when_the_quota_ends_first(bot, live):
    live.add(*(question(id_, id_, "x") for id_ in range(1, 300)))
    live.sandbox.rules.keyless_quota = 7
    outcome = bot("backfill", *ON_SITE, "--since", "2025-06-28", api={"key": None})
    assert (outcome.code, "Run this again tomorrow" in outcome.err) == (1, True)
    assert "matched 3 " in outcome.out
    assert not any(request.error_id for request in live.sandbox.requests)


def test_check_takes_a_draft_an_id_or_a_url_and_stores_no_suggestion(bot, indexed_history, live):
    live.add(*demo_history()[0], question(9001, 1, LOCK_AGAIN))
    for given in (("--title", LOCK_AGAIN), ("9001",), ("https://askubuntu.com/questions/9001/x",)):
        outcome = bot("check", *ON_SITE, *given, "--json")
        found = json.loads(outcome.out)
        assert [one["rank"] for one in found] == list(range(1, 11))
        assert "lock" in QUESTIONS[found[0]["target_id"]].title
        assert "Searches cover" in outcome.err
    folded, whole = (bot("check", *ON_SITE, "9001", "--offline", *x).out for x in ((), ["--all"]))
    assert "CC BY-SA" in folded and "--all lists" in folded
    assert ["% unrelated" in one for one in (folded, whole)] == [False, True]
    assert len(live.requests("/questions/{ids}")) == 4  # Each question, and then its targets.
    assert exported(bot) == []


def test_a_verdict_outlives_rematching_and_a_block_takes_effect(bot, indexed_history):
    command = ("backfill", *ON_SITE, "--since", "2025-05-10", "--offline", "--rematch")
    bot(*command)
    first, second = exported(bot)[:2]
    bot("verdict", *ON_SITE, first["question_id"], first["target_id"], "duplicate")
    assert "blocked" in bot("targets", *ON_SITE, "--block", second["target_id"]).out
    bot(*command)
    lines = exported(bot)
    assert [line["target_id"] for line in lines if line["verdict"]] == [first["target_id"]]
    assert second["target_id"] not in {line["target_id"] for line in lines}


def test_evaluate_reports_what_backfill_stores(bot, indexed_history, tmp_path):
    plot = tmp_path / "curve.png"
    figures = json.loads(bot("evaluate", *ON_SITE, *SINCE, "--json", "--plot", plot).out)
    bot("backfill", *ON_SITE, *SINCE, "--offline")
    closures = {
        (one.source_id, one.target_id) for one in demo_history()[1] if one.kind == "duplicate"
    }
    duplicates = {source for source, _ in closures} & RECENT
    best = {(line["question_id"], line["target_id"]) for line in exported(bot) if line["rank"] == 1}
    assert (figures["questions"], figures["duplicates"]) == (len(RECENT), len(duplicates))
    assert list(figures["systems"]) == ["bm25", "encoder", "without_asim", "product"]
    assert figures["systems"]["product"]["recall"]["1"]["value"] == pytest.approx(
        len(best & closures) / len(duplicates), abs=1e-4
    )
    assert figures["systems"]["bm25"]["recall"]["10"]["value"] > 0.5
    assert figures["warning"] is None
    assert plot.read_bytes().startswith(b"\x89PNG")
    said = bot("evaluate", *ON_SITE, *SINCE, "--others", "5").out
    parts = (
        "Agreement has not been measured",
        "The bot picked",
        "Recall@1",
        "flagging.agreement 0.7",
    )
    assert sorted(parts, key=said.index) == list(parts)


def test_the_demo_matches_each_played_question_once_and_stays_in_the_sandbox(
    bot, data, live, monkeypatch
):
    monkeypatch.setenv("ASKEDBEFORE_CHAT__URL", live.url)
    outcome = bot("demo", "--once")
    # A demo that is stopped, or gives up, leaves a question unmatched too.
    assert outcome.code == 0, outcome.err
    with open_database(f"sqlite:///{data}/askedbefore.db") as database:
        played = rows(database, "SELECT id FROM questions WHERE NOT imported ORDER BY id")
        assert rows(database, "SELECT question_id FROM matches ORDER BY question_id") == played
        sent = rows(database, "SELECT question_id FROM outbox WHERE state = 'sent'")
    assert len(played) == 40
    assert len(sent) >= 5
    assert set(sent) < set(played)
    assert f"{len(sent)} announced" in outcome.out
    assert "other than the accepted one  https://demo.stackexchange.com/a/3\n" in outcome.out
    assert (live.sandbox.requests, live.room()) == ([], [])

    with open_database(f"sqlite:///{data}/askedbefore.db") as database:
        likely = "SELECT question_id, target_id, state FROM queue_entries WHERE flagged ORDER BY 1"
        queue = rows(database, likely)
        assert {state for *_, state in queue} == {"waiting"}
        closures = {
            (link.source_id, link.target_id)
            for link in read_all(Dump.open(DEMO_SITE))[1]
            if link.kind == "duplicate"
        }
        real = [pair[:2] for pair in queue if pair[:2] in closures]
        assert len(real) > len(queue) / 2
        assert f"{len(real)} of them against a target" in outcome.out

        assert bot("verdict", "--site", "demo", *real[0], "duplicate").code == 0
        again = bot("demo", "--once")
        unmarked = again.out.replace(" (judged duplicate)", "")
        assert (again.code, unmarked, "Resuming" in again.err) == (0, outcome.out, True)
        assert [row[:2] for row in rows(database, likely) if row[2] == "judged"] == real[:1]
        assert rows(database, "SELECT question_id FROM matches ORDER BY question_id") == played


def test_the_demo_serves_the_queue_the_room_and_the_userscript_until_it_is_stopped(
    bot, tmp_path, capsys, monkeypatch
):
    wait, stops = Stop.wait, []

    def try_it_and_press_ctrl_c(stop):
        queue, room, _, pages = re.findall(r" at (http://127\S+)", capsys.readouterr().out)
        assert "Question 4" in requests.get(f"{queue}?tab=other", timeout=30).text
        page = requests.get(f"{pages}/4", timeout=30).text
        token = re.search(r'"token\\": \\"([\w-]+)', page)[1]
        assert ApiClient(queue.rstrip("/"), token).ok("GET", "/me")["sites"][0]["name"] == "few"
        requests.post(room, {"text": f"@{BOT.name} alive"}, timeout=30)
        wait_until(lambda: "I last polled few" in requests.get(room, timeout=30).text)
        signal.raise_signal(signal.SIGINT)
        wait(stop)
        stops.append(stop.asked)

    monkeypatch.setattr(Stop, "wait", try_it_and_press_ctrl_c)
    titles = ("No sound", "Slow boot", "Wifi drops", None)
    asked = [question(id_, 10 - id_, title) for id_, title in enumerate(titles, 1)]
    outcome = bot("demo", "--dump", write_dump(tmp_path / "few", asked, []))
    assert (outcome.code, stops) == (0, [True]), outcome.err


def test_the_demo_leaves_a_folder_of_real_data_alone(bot, indexed_history):
    assert "already holds data" in bot("demo", "--once").err


_SAYS_WHAT_IT_LOADED = """
import json, sys
from bot.cli.main import main
for command in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as stopped:
        assert not stopped.code
    print(*sys.modules, file=open(sys.argv[2], "a"))
"""


def loaded_by(commands, data, file):
    """What a new process prints, and the modules that it holds after each of the commands."""
    given = json.dumps([["--data", str(data), *command] for command in commands])
    # Where there may be a GPU, `auto` has to ask torch.
    env = os.environ | ({f"{PREFIX}MODEL__DEVICE": "cpu"} if _may_have_a_gpu() else {})
    command = [sys.executable, "-c", _SAYS_WHAT_IT_LOADED, given, file]
    said = subprocess.check_output(command, text=True, env=env)
    return said, [set(line.split()) for line in file.read_text().splitlines()]


def test_the_quick_commands_load_no_model(indexed_history, data, tmp_path):
    commands = [["--help"], ["status"], ["export", *ON_SITE]]
    said, (*_, loaded) = loaded_by(commands, data, tmp_path / "loaded")
    assert f"{len(QUESTIONS)} questions" in said
    assert not loaded & {"torch", "faiss", "onnxruntime", "tokenizers", "scipy", "alembic"}


def test_matching_on_a_cpu_loads_no_torch(indexed_history, app, data, tmp_path):
    app.matcher(SITE)  # Only the networks' first use needs it, to make their copies.
    commands = [
        ["search", *ON_SITE, "wifi"],
        ["check", *ON_SITE, "--title", "Wifi is gone"],
        ["backfill", *ON_SITE, "--offline"],
    ]
    said, (search, check, backfill) = loaded_by(commands, data, tmp_path / "loaded")
    assert f"matched {len(QUESTIONS)} questions" in said
    assert "models.encoder.sentence_encoder" in search
    assert "models.classifiers.asim" in check - search
    assert not check & {"requests", "rich", "flask", "py7zr"}
    assert not backfill & {"torch", "transformers", "lightgbm", "sklearn", "nltk", "scipy"}


def test_backfill_needs_no_quota_when_nothing_is_lacking(bot, indexed_history, live):
    live.sandbox.rules.keyless_quota = 2
    assert bot("backfill", *ON_SITE, "--until", "2024-02-01", api={"key": None}).code == 0


def test_a_title_prints_in_any_locale(load, bot, data):
    load([question(1, 1, "Café \N{SNOWMAN}")])
    bot("targets", *ON_SITE, "--block", "1")
    command = [sys.executable, "-m", "bot", "--data", data, "targets", *ON_SITE, "--offline"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert b"Caf? ?" in done.stdout


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "bot", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()
    assert process.returncode == 0


def test_the_sandboxs_own_settings_lead_a_daemon_to_it_and_serve_shows_the_queue(bot, data):
    with started("sandbox", DEMO_SITE, *ON_SITE, "--start", "2025-07-01", "--speed", "0") as out:
        settings = yaml.safe_load("".join(iter(out.readline, "\n")))
        assert "149 of the site's 149 questions" in bot("run", "--once", **settings).out
    with started("--data", data, "serve", "--port", "0") as out:
        page = requests.get(f"{out.readline().split()[-1]}?state=all", timeout=30)
    assert 'class="confidence flagged"' in page.text
