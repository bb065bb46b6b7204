"""Records what a release stores, for the tests to hold later code to.

    python -m scripts.record_release CHECKOUT tests/releases/VERSION

The checkout's own code watches the demo site, takes verdicts, a list and a token, trains, and makes
a backup. Two things are done to its files: large matrices are made repetitive, so that they pack
small, and the working folder's path is taken out. What is expected of them is recorded after that.
"""

import csv
import io
import json
import os
import random
import re
import sys
import tarfile
import tempfile
import time
import zlib
from contextlib import chdir, redirect_stdout
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import typer
from safetensors.torch import load_file, save_file

SITE = "demo"
ON_SITE = ["--site", SITE]
_PERIOD = 251  # A prime, so that a matrix's rows differ.
_LARGE = 2000
# scikit-learn's stop list has `system`, `find`, `empty`, `move` and `not`.
_TOPICS = ["file system", "empty folder", "find command", "move a window", "printer driver"]
_FORMS = ["Why does the {} not work?", "My {} fails after an upgrade", "How do I repair the {}?"]
_PAIRS = [
    ("Find an empty file system and move it", "The printer driver can not find my folder"),
    ("Why does the file system not work?", "How do I repair the file system?"),
    ("My find command fails after an upgrade", "How do I repair the empty folder?"),
]
_PAIR_KINDS = ["asim-paper", "softsvm"]
_BRIEFLY = ["--epochs", "2"]
_EARLY, _LATE = "2025-04-01", "2025-06-26"
# The commands whose output is recorded. They run beside `pairs.tsv`.
READINGS = {
    "export": ["export", *ON_SITE],
    "export csv": ["export", *ON_SITE, "--format", "csv"],
    "status": ["status", "--json"],
    "models": ["models", "--json"],
    "pair models": ["models", "--pairs", "--json"],
    "check": ["check", *ON_SITE, "--title", "apt could not get the dpkg lock", "--json"],
    "explain": ["explain", *_PAIRS[0], "--model", "asim-paper", "--json"],
    "evaluate": ["evaluate", *ON_SITE, "--since", _LATE, "--json"],
    "evaluate pairs": ["evaluate", "--pairs", "pairs.tsv", "--model", "softsvm", "--json"],
}


def main(checkout: Path, out: Path) -> None:
    checkout, out = checkout.resolve(), out.resolve()
    sys.path.insert(0, str(checkout))
    if checkout != Path(str(files("bot"))).parent:
        raise SystemExit(f"{checkout} is not a checkout of askedbefore.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, chdir(work):
        token = _store()
        expected = {"rows": _rows(), "now": time.time(), "token": token}
        os.environ.update(ASKEDBEFORE_MODEL__INT8="false", ASKEDBEFORE_FLAGGING__PRECISION="0.4")
        with tarfile.open(out / "stored.tar.xz", "w:xz", preset=9) as packed:
            for name in ("data", "backup.zip", "pairs.tsv"):
                packed.add(name, filter=_anonymous)
            with patch("time.time", lambda: expected["now"]):  # A question's age is a feature.
                printed = {name: parsed(_bot(*given)) for name, given in READINGS.items()}
            expected |= {"printed": printed, "predictions": predictions(Path("data"))}
            Path("expected.json").write_text(json.dumps(expected))
            packed.add("expected.json", filter=_anonymous)


def parsed(output: str) -> Any:
    """JSON, JSON lines or CSV."""
    if not output.startswith(("{", "[")):
        return list(csv.DictReader(output.splitlines()))
    try:
        return json.loads(output)
    except ValueError:
        return [json.loads(line) for line in output.splitlines()]


def predictions(data: Path) -> dict[str, list[list[float]]]:
    """Of each model that was trained on pairs."""
    from bot.app import open_app
    from bot.config import Settings

    with open_app(Settings(), data) as app:
        models = {kind: app.models.load_classifier(kind).model for kind in _PAIR_KINDS}
        return {
            kind: model.classifier(app.encoder).probabilities(_PAIRS, False).tolist()
            for kind, model in models.items()
        }


def _store() -> str:
    """Returns the token."""
    _watch()
    _bot("train", *ON_SITE, "--epochs", "1")
    _make_repetitive(Path("data/models"))
    _write_pairs()
    for kind in _PAIR_KINDS:
        _bot("train", "--pairs", "pairs.tsv", "--model", kind, "--vectors", "words.txt", *_BRIEFLY)
    _make_repetitive(Path("data/pair-models"))
    for record in Path("data/pair-models").glob("*/model.json"):
        record.write_text(record.read_text().replace(f"{Path.cwd()}/", ""))
    token = _make_token()
    _bot("backup", "backup.zip")
    return token


def _watch() -> None:
    """Imports all but the site's last days, and lets the daemon find and announce those."""
    from bot.domain import timestamp
    from bot.sandbox import Clock, PlayedSite
    from bot.sandbox.server import sandbox_for, sandbox_settings
    from bot.stackexchange.dump import Dump

    dump = Path(str(files("bot.demo") / "site"))
    _bot("import", str(dump), *ON_SITE, "--until", _LATE)
    played = PlayedSite.from_dump(SITE, Dump.open(dump))
    with sandbox_for(played, Clock(timestamp("2025-06-30"))).serve() as url:
        settings = sandbox_settings(url, SITE, 1)
        settings["polling"]["first_poll_days"] = 4
        settings["announce"] = {"all": {"room": 2, "threshold": 0.001}}
        Path("config.yaml").write_text(json.dumps(settings))
        _curate("--config", "config.yaml")
        _bot("--config", "config.yaml", "run", "--once")


def _curate(*config: str) -> None:
    _bot(*config, "backfill", *ON_SITE, "--offline", "--since", _EARLY)
    best = [row for row in parsed(_bot("export", *ON_SITE)) if row["rank"] == 1]
    best.sort(key=lambda row: -row["confidence"])
    verdicts = ["duplicate"] * 20 + ["related", "wrong"]
    for row, verdict in zip(best, verdicts, strict=False):
        pair = str(row["question_id"]), str(row["target_id"])
        _bot(*config, "verdict", *ON_SITE, *pair, verdict, "--by", "Zoë")
    pinned, blocked, listed, *_ = dict.fromkeys(str(row["target_id"]) for row in reversed(best))
    _bot(*config, "targets", *ON_SITE, "--pin", pinned, "--block", blocked)
    Path("list.txt").write_text(f"list: café\n{listed}\n  trigger: No space left on device\n")
    _bot(*config, "lists", *ON_SITE, "--import", "list.txt")
    if find_spec("bot.training.recalibrate"):
        _bot(*config, "models", *ON_SITE, "--recalibrate")


def _make_token() -> str:
    from bot.app import open_app
    from bot.config import Settings
    from bot.services.accounts.personal_tokens import make_token
    from bot.services.accounts.reviewers import operator

    with open_app(Settings(), Path("data")) as app:
        return make_token(app, operator(app), "a script")


def _bot(*arguments: str) -> str:
    from bot.cli.main import main as run

    with redirect_stdout(io.StringIO()) as output:
        try:
            run(["--data", "data", *arguments])
        except SystemExit as stopped:
            if stopped.code:
                raise
    return output.getvalue()


def _write_pairs() -> None:
    chance, lines = random.Random(0), []
    for label in ["duplicate", "non-duplicate"] * 40:
        one, other = chance.sample(_TOPICS, 2)
        newer, older = chance.sample(_FORMS, 2)
        older = older.format(one if label == "duplicate" else other)
        lines.append(f"{label}\t{older}\t{newer.format(one)}\n")
    Path("pairs.tsv").write_text("".join(lines))
    words = sorted(set(re.findall("[a-z]+", " ".join(_TOPICS + _FORMS).lower())))
    vectors = ([word, *(f"{chance.gauss():.3f}" for _ in range(8))] for word in words)
    Path("words.txt").write_text("".join(f"{' '.join(row)}\n" for row in vectors))


def _make_repetitive(models: Path) -> None:
    for file in models.rglob("*.safetensors"):
        tensors = {name: one.clone() for name, one in load_file(file).items()}
        for name, one in tensors.items():
            if one.numel() > _LARGE and one.is_floating_point():
                places = torch.arange(one.numel()) % _PERIOD
                tensors[name] = one.flatten()[places].reshape(one.shape)
        save_file(tensors, file)


def _rows() -> dict[str, list[dict[str, Any]]]:
    from bot.store.engine.database import open_database

    with open_database("sqlite:///data/askedbefore.db") as database:
        return rows_of(database)


def rows_of(database: Any) -> dict[str, list[dict[str, Any]]]:
    """As JSON values, with a checksum in place of bytes."""
    from bot.store.schema import metadata

    with database.read() as connection:
        found = {
            name: [dict(row) for row in connection.execute(table.select()).mappings()]
            for name, table in metadata.tables.items()
        }
    return dict(json.loads(json.dumps(found, default=zlib.crc32)))


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    typer.run(main)
