import re
import tempfile
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from bot.app import App, open_app
from bot.cli.printing import ATTRIBUTION, TerminalReporter, cite, print_targets
from bot.cli.signals import stop_signal
from bot.config import load_settings
from bot.errors import UserError
from bot.services.queue import View, queue_page
from bot.services.reviewers import operator
from bot.services.sites import stored_sites
from bot.services.status import status
from bot.serving import serve_on_loopback
from bot.sites import site_name
from bot.stackexchange.dump import Dump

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

    from bot.demo.playback import Playback
    from bot.web.app import create_app

    with ExitStack() as stack:
        data = context.obj.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        playback = stack.enter_context(Playback.start(site, opened))
        app = stack.enter_context(open_app(playback.settings(own_settings), data))
        if stored_sites(app):
            raise UserError(f"{data} already holds data. Give the demo an empty --data folder.")
        pages = create_app(app)
        address = stack.enter_context(serve_on_loopback(pages))
        played = playback.play(app, TerminalReporter())
        _print_flagged(app, site, played)
        print(ATTRIBUTION if dump else "The site is model-written, and its links lead nowhere.")
        if not once:
            print(f"The queue is at {address}/?state=all\nThe chat room is at {playback.room_url}")
            print("Press Ctrl-C to stop.", flush=True)
            stack.enter_context(stop_signal()).wait()


def _site_of(path: Path) -> str:
    name = path.resolve().name.lower().removesuffix(".7z")
    return site_name("-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", name)) or _BUILT_IN_SITE)


def _print_flagged(app: App, site: str, played: int) -> None:
    reviewer = operator(app)
    flagged = queue_page(app, reviewer, View((site,), state=None), size=played).rows
    for _, matched in flagged:
        print(cite(site, matched.match.question))
        print_targets(site, matched.targets[:2])
        print()
    sent = status(app, reviewer)[site]["announced"]
    print(f"{played} questions were asked, {len(flagged)} flagged and {sent} announced in chat.")
