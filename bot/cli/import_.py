from pathlib import Path
from typing import Annotated

import typer

from bot.app import App
from bot.cli.context import app_of
from bot.cli.options import Site, Tags, Until, span_of
from bot.cli.printing import TerminalReporter
from bot.cli.signals import exit_on_sigterm
from bot.errors import UserError
from bot.jobs.fetching.fetch import connect, count_site
from bot.jobs.fetching.named_questions import fetch_within_quota
from bot.jobs.importing.csv_import import store_csv, survey_csv
from bot.jobs.importing.data_explorer import QueryResults, is_table
from bot.jobs.importing.dump_import import Ingested, ingest
from bot.services.sites import stored_sites
from bot.sites import is_in_english
from bot.stackexchange.dump import Dump
from bot.wording import counted
from models.encoder.published import COMMITS

_CONTINUE = "`bot run` goes on with them, and so does this command."


def import_(
    context: typer.Context,
    path: Annotated[
        Path,
        typer.Argument(help="A dump's .7z file, a folder that holds it, or a Data Explorer CSV."),
    ],
    site: Site,
    tags: Tags = None,
    until: Until = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Leave what a CSV lacks for `bot run` to fetch.")
    ] = False,
) -> None:
    """Load and index a data dump or a CSV. Run it again to resume, or with a newer dump to update.

    Example: bot import askubuntu.com.7z --site askubuntu
    """
    context.with_resource(exit_on_sigterm(resumes=True))
    path = path.expanduser()
    source = QueryResults(path, site) if is_table(path) else Dump.open(path)
    app = app_of(context, tags=tags)
    if isinstance(source, Dump):
        _import_dump(app, site, source, span_of(None, until).until)
    elif until is None:
        _import_csv(app, site, source, offline)
    else:
        raise UserError("--until is for a dump. For a CSV, put the date in its query.")

    from bot.jobs.matching.embed import index_site

    indexed = index_site(app, site, TerminalReporter())
    print(f"Indexed {indexed:,} new or changed questions.")
    if not is_in_english(site) and app.encoding(site).encoder in COMMITS:
        print(
            f"The encoder reads only English, so {site}'s questions will match mostly by their "
            "code and exact words. To read its language, set `model.encoder` and run `bot train`."
        )


def _import_dump(app: App, site: str, dump: Dump, until: int) -> None:
    tags = app.settings.for_site(site).tags
    done = ingest(app.database, site, dump, TerminalReporter(), tags, until)
    _print_counts(site, done)
    if done.deleted:
        print(f"Counted as deleted: {counted(done.deleted, 'stored question')} not in this dump.")
    if done.spared:
        print("Some rows could not be read, so whatever they may have held stays stored.")
    if not dump.links:
        print("The dump has no PostLinks.xml, so matching has no past closures to learn from.")


def _import_csv(app: App, site: str, file: QueryResults, offline: bool) -> None:
    found = survey_csv(app.database, site, file, app.settings.for_site(site).tags)
    api = connect(app.database, app.settings.api)
    if not offline and site not in stored_sites(app):
        count_site(app.database, api, site)
    closures = sum(map(len, found.closures.values()))
    questions = counted(len(found.ids), "question")
    print(f"{file.path.name} names {questions} and {counted(closures, 'closure')}.")
    done = store_csv(app.database, site, file, found)
    if done.questions or done.answers or done.links or done.skipped:
        _print_counts(site, done)
    if offline:
        print("`bot run` will fetch whatever the file lacks.")
        return
    try:
        fetched, left = fetch_within_quota(
            app.database, api, app.settings, site, TerminalReporter()
        )
    except UserError as error:
        raise UserError(f"{error} Some questions are still to be fetched. {_CONTINUE}") from None
    print(f"Fetched {counted(fetched, 'question')}.", flush=True)
    if left:
        print(f"Today's quota has no room for {left:,} more. {_CONTINUE}", flush=True)


def _print_counts(site: str, done: Ingested) -> None:
    print(
        f"{site}: {counted(done.questions, 'question')}, {counted(done.answers, 'answer')} "
        f"and {counted(done.links, 'link')}.",
        flush=True,
    )
    if done.skipped:
        skipped = (f"{why} ({count:,})" for why, count in sorted(done.skipped.items()))
        print(f"Skipped: {', '.join(skipped)}.")
