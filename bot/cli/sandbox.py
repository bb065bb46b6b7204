from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import date_option, site_option
from bot.cli.signals import stop_signal
from bot.stackexchange.dump import Dump


def sandbox(
    path: Annotated[Path, typer.Argument(help="The dump to play.")],
    site: Annotated[str, site_option()],
    start: Annotated[int, date_option("Where the site's clock starts.")],
    speed: Annotated[float, typer.Option(min=0, help="Site seconds for each real second.")] = 600,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
) -> None:
    """Play a dump as a live site on loopback, and print the settings that point the bot at it.

    Example: bot sandbox beer.7z --site beer --start 2018-01-01 > sandbox.yaml
    """
    import yaml

    from bot.sandbox import Clock, PlayedSite
    from bot.sandbox.server import sandbox_for, sandbox_settings

    played = PlayedSite.from_dump(site, Dump.open(path.expanduser()))
    with stop_signal() as stop, sandbox_for(played, Clock(start, speed)).serve(port) as url:
        print(yaml.safe_dump(sandbox_settings(url, site, poll_seconds=1)), flush=True)
        stop.wait()
