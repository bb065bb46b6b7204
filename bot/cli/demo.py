import re
import tempfile
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from bot.app import App, open_app
from bot.cli.printing import ATTRIBUTION, TerminalReporter, cite, print_suggestions
from bot.cli.signals import stop_signal
from bot.config import load_settings
from bot.errors import UserError
from bot.serving import serve_on_loopback
from bot.sites import site_name
from bot.stackexchange.dump import Dump
from bot.store import outbox, posts, queue, results, sites

_BUILT_IN_SITE = "demo"


def demo(
    context: typer.Context,
    dump: Annotated[
        Path | None, typer.Option(help="Play this dump. Default: a small, model-written site.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Exit after printing the flags.")] = False,
) -> None:
    """Run the whole bot against a local sandbox. It keeps nothing unless --data is given.

    Example: bot demo --dump beer.stackexchange.com.7z
    """
    path = dump.expanduser() if dump else Path(str(files("bot.demo") / "site"))
    opened = Dump.open(path)
    site = opened.named_site or (_site_of(path) if dump else _BUILT_IN_SITE)
    own_settings = load_settings(context.obj.config)

    from bot.demo.rehearsal import Rehearsal
    from bot.web.app import create_app

    with ExitStack() as stack:
        data = context.obj.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rehearsal = stack.enter_context(Rehearsal.staged(site, opened))
        app = stack.enter_context(open_app(rehearsal.settings(own_settings), data))
        with app.database.read() as connection:
            if sites.every(connection):
                raise UserError(f"{data} already holds data. Give the demo an empty --data folder.")
        pages = create_app(app)
        address = stack.enter_context(serve_on_loopback(pages))
        played = rehearsal.play(app, TerminalReporter())
        _print_flagged(app, site, played)
        print(ATTRIBUTION if dump else "The site is model-written, and its links lead nowhere.")
        if not once:
            print(f"The queue is at {address}/?state=all\nThe chat room is at {rehearsal.room_url}")
            print("Press Ctrl-C to stop.", flush=True)
            stack.enter_context(stop_signal()).wait()


def _site_of(path: Path) -> str:
    name = path.resolve().name.lower().removesuffix(".7z")
    return site_name("-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", name)) or _BUILT_IN_SITE)


def _print_flagged(app: App, site: str, played: int) -> None:
    ever_flagged = queue.View(sites=(site,), state=None)
    with app.database.read() as connection:
        ids = [entry.question_id for entry in queue.page(connection, ever_flagged, played)]
        stored = results.load(connection, site, ids)
        for match in (stored[id_].match for id_ in ids):
            targets = posts.by_id(connection, site, [one.target_id for one in match.suggestions])
            print(cite(site, match.question))
            print_suggestions(site, match, targets, limit=2)
            print()
        announced = outbox.count_sent(connection, site)
    print(f"{played} questions were asked, {len(ids)} flagged and {announced} announced in chat.")
