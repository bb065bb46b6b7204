import re
import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from bot.app import App, open_app
from bot.cli.printing import ATTRIBUTION, TerminalReporter, cite, print_targets
from bot.cli.signals import stop_signal
from bot.config import load_settings
from bot.services.accounts.reviewers import operator
from bot.services.operating.status import status
from bot.services.reviewing.queue import View, queue_page
from bot.serving import serve_on_loopback
from bot.sites import site_name
from bot.stackexchange.dump import Dump
from bot.wording import counted, likely_duplicates

_BUILT_IN_SITE = "demo"


def demo(
    context: typer.Context,
    dump: Annotated[
        Path | None, typer.Option(help="Play this dump. Default: a small, model-written site.")
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Exit after printing the likely duplicates.")
    ] = False,
) -> None:
    """Run the whole bot against a local sandbox. It keeps nothing unless --data is given.

    Run again with the same --data, it resumes.

    Example: bot demo --dump beer.stackexchange.com.7z
    """
    path = dump.expanduser() if dump else Path(str(files("bot.demo") / "site"))
    opened = Dump.open(path)
    site = opened.named_site or (_site_of(path) if dump else _BUILT_IN_SITE)
    own_settings = load_settings(context.obj.config)

    from bot.daemon.daemon import Daemon
    from bot.demo.playback import Playback, install_userscript
    from bot.web.app import create_app

    with ExitStack() as stack:
        data = context.obj.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        playback = stack.enter_context(Playback.start(site, opened))
        app = stack.enter_context(open_app(playback.settings(own_settings), data))
        playback.take_folder(app)
        pages = create_app(app)
        address = stack.enter_context(serve_on_loopback(pages))
        played = playback.play(app, TerminalReporter())
        _print_results(app, site, played, playback.held_back)
        print(ATTRIBUTION if dump else "The site is model-written, and its links lead nowhere.")
        if not once:
            print(f"The queue is at {address}/\nTalk to the bot at {playback.room_url}")
            print(f"Audit it at {address}/report")
            print(f"Try the userscript at {install_userscript(app, playback, address)} (press x)")
            stack.enter_context(Daemon(app).listening())
            stop = stack.enter_context(stop_signal())
            print("Press Ctrl-C to stop.", flush=True)
            stop.wait()


def _site_of(path: Path) -> str:
    name = path.resolve().name.lower().removesuffix(".7z")
    return site_name("-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", name)) or _BUILT_IN_SITE)


def _print_results(
    app: App, site: str, played: int, closed_against: Mapping[int, Collection[int]]
) -> None:
    reviewer = operator(app)
    likely = queue_page(app, reviewer, View((site,), state=None), size=played).rows
    for _, matched in likely:
        print(cite(site, matched.match.question))
        print_targets(site, [one for one in matched.targets if not one.is_unrelated][:2])
        print()
    sent = status(app, reviewer)[site]["announced"]
    agreed = sum(one.target_id in closed_against.get(one.question_id, ()) for one, _ in likely)
    print(
        f"{counted(played, 'question')} {'was' if played == 1 else 'were'} asked, with "
        f"{likely_duplicates(len(likely))} found and {sent} announced in chat.\n"
        f"The site went on to close {len(closed_against)} as duplicates, "
        f"{agreed} of them against a target marked * above. The demo holds those closures back."
    )
