"""The operator's import of a list, from a file or an address, with its questions.

Nothing here takes a `Reviewer`: no page or caller of the JSON API may make the bot open an address.
"""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urldefrag

from bot.app import App
from bot.errors import UserError
from bot.jobs.fetching.fetch import connect, count_site
from bot.jobs.fetching.named_questions import fetch_within_quota
from bot.jobs.importing.list_files import LARGEST_FILE, ListFile, linked_in
from bot.jobs.importing.list_pages import page_links
from bot.redacting import public_address
from bot.reporting import Reporter
from bot.services.accounts.reviewers import operator
from bot.services.canonicals.entries import make_searchable
from bot.services.canonicals.lists import Imported, name_from, read_lists, save_lists
from bot.services.sites import stored_sites
from bot.sites import names_a_post, post_in_url, site_host
from bot.stackexchange.http import Client, NoReply
from bot.store.content import lists, to_fetch
from bot.wording import counted

# A request may take three times this in all.
_TIMEOUT_SECONDS = 10
_MOST_PAGES, _SECONDS_BETWEEN_PAGES = 500, 0.2
_ADDRESS = re.compile(r"https?://", re.IGNORECASE)
_TAG_WIKI = re.compile(r"(?P<root>(?:https?://)?[\w.-]+)/tags/(?P<tag>[^/?#]+)/info/?(?:[?#].*)?")


@dataclass(frozen=True)
class Brought:
    # The listed questions that the quota had no room for.
    waiting: int
    # Sentences about those that could not be embedded.
    warnings: list[str]


def import_from(
    app: App, site: str, place: str, name: str | None, follow: bool, reporter: Reporter
) -> Imported:
    """`place` is a file's path, or an address. `follow` also reads the pages below an address."""
    place = place.strip()
    path = Path(place).expanduser()
    wiki = _TAG_WIKI.fullmatch(place)
    if follow and (wiki or not _ADDRESS.match(place)):
        raise UserError("--follow needs the address of a page that leads to further pages.")
    # An address may hold a secret, in its query or before its host. Reviewers see a list's source,
    # and chat sees the name that is made from it.
    source = public_address(place) if "://" in place else place
    if wiki:
        file = _tag_wiki(app, site, wiki, name)
    elif follow:
        file = linked_in(site, _links_below(place, reporter), source, name or name_from(source))
    elif _ADDRESS.match(place):
        file = read_lists(site, _download(place), source, name)
    elif path.exists() and not path.is_dir():
        with path.open("rb") as opened:
            file = read_lists(site, opened.read(LARGEST_FILE + 1), path.name, name)
        source = path.name
    else:
        raise UserError(f"{source} is not a file, or an address that begins with https://.")
    if site not in stored_sites(app):
        count_site(app.database, app.api, site)
    return save_lists(app, operator(app), site, file, source, name)


def bring_listed(app: App, site: str, reporter: Reporter) -> Brought:
    """Fetches and embeds the listed questions, and nothing else that awaits either."""
    api = connect(app.database, app.settings.api)
    _, waiting = fetch_within_quota(
        app.database, api, app.settings, site, reporter, to_fetch.LISTED
    )
    with app.database.read() as connection:
        ids = lists.every_id(connection, site)
    return Brought(waiting, make_searchable(app, site, ids, reporter))


def _tag_wiki(app: App, site: str, address: re.Match[str], name: str | None) -> ListFile:
    """Through the API, since the site refuses robots its pages."""
    if not post_in_url(site, f"{address['root']}/q/1"):
        raise UserError(
            f"{public_address(address[0])} is not a tag's wiki on {site_host(site)}. Check --site."
        )
    tag = unquote(address["tag"]).lower()
    links = app.api.wiki_addresses(site, [tag])
    return linked_in(site, links, f"The wiki of {tag}", name or f"{tag} wiki")


def _links_below(address: str, reporter: Reporter) -> list[str]:
    """Those of a page, and of the pages that it links to whose addresses begin with its own."""

    def links_of(page: str) -> list[str]:
        return page_links(_download(page).decode(errors="replace"), page)

    links, folder = links_of(address), re.split("[?#]", address)[0].rstrip("/") + "/"
    below = sorted({urldefrag(one).url for one in links if one.startswith(folder)} - {folder})
    if len(below) > _MOST_PAGES:
        raise UserError(
            f"{public_address(address)} leads to over {_MOST_PAGES} pages. Give a narrower address."
        )
    with reporter.task(f"Reading {counted(len(below), 'page')}", len(below)) as advance:
        for page in below:
            time.sleep(_SECONDS_BETWEEN_PAGES)
            links += links_of(page)
            advance(1)
    return [link for link in links if names_a_post(link)]


def _download(address: str) -> bytes:
    shown = public_address(address)
    try:
        reply = Client(_TIMEOUT_SECONDS, LARGEST_FILE).request("GET", address, redirects=True)
    except NoReply as error:
        raise UserError(f"Can't read {shown}: {error}.") from None
    if not reply.ok:
        raise UserError(
            f"Can't read {shown}: it answered HTTP {reply.status}. If it opens in your browser, "
            "save it there and import the file."
        )
    return reply.content
