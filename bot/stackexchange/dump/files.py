"""Finds a dump's two tables, in whatever a person has downloaded or unpacked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.errors import UserError
from bot.sites import site_name
from bot.stackexchange.dump.archives import SUFFIXES, members

# The files that may hold each table, the usual one first.
_FILE_NAMES = {"posts": ("posts.xml", "postswithdeleted.xml"), "postlinks": ("postlinks.xml",)}
_TABLE_OF = {file: table for table, files in _FILE_NAMES.items() for file in files}
# Stack Overflow's dump has an archive for each table, and each unpacks to a folder of its name.
_ONE_TABLE = re.compile(r"(.+)-(posts|postlinks)(\.7z|\.zip|)")
_ONLY_LINKS = re.compile(r"(?:[^.].*-)?postlinks(?:\.xml|\.7z|\.zip)?", re.IGNORECASE)
_PUBLISHED_NAME = re.compile(r"((?:[a-z0-9]+\.)+(?:com|net))(-posts|-postlinks)?(\.7z|\.zip)?")
_DEPTHS = ("*", "*/*", "*/*/*")
_MOST_LISTED = 5


@dataclass(frozen=True)
class Table:
    name: str  # also the name of its root element
    path: Path
    size: int
    member: str | None = None  # its place in the archive, if it is in one

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    @property
    def holder(self) -> Path:
        """Its archive or folder."""
        return self.path if self.member else self.path.resolve().parent

    @property
    def named_site(self) -> str | None:
        published = _PUBLISHED_NAME.fullmatch(self.holder.name.lower())
        return site_name(published[1]) if published else None


def find_tables(path: Path) -> tuple[Table, Table | None]:
    """The posts, and the links if there are any."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a dump's .7z file or its folder.")
    if path.is_file() and path.name.lower() in _TABLE_OF:
        path = path.parent
    path = _beside(path, "posts") or path
    tables = _nearest(path, "posts")
    if not (posts := _only(path, tables, "posts")):
        raise _no_posts(path)
    links = _only(path, tables, "postlinks")
    if not links and (other := _beside(posts.holder, "postlinks")):
        links = _only(other, _nearest(other, "postlinks"), "postlinks")
    links = links or _only(path, _links_in_another_form(posts), "postlinks")
    if links and len({posts.named_site, links.named_site} - {None}) > 1:
        raise _several(path, [posts, links])
    return posts, links


def _beside(holder: Path, table: str) -> Path | None:
    """Where the holder has one table of a dump, the archive or folder that has the given one."""
    holder = holder.resolve() if holder.is_dir() else holder
    if not (own := _ONE_TABLE.fullmatch(holder.name.lower())) or own[2] == table:
        return None
    siblings = {file.name.lower(): file for file in holder.parent.iterdir()}
    names = (f"{own[1]}-{table}{suffix}" for suffix in (own[3], "", *SUFFIXES))
    return next((siblings[name] for name in names if name in siblings), None)


def _links_in_another_form(posts: Table) -> list[Table]:
    """Those that are still packed beside unpacked posts, or the other way round."""
    if posts.member and not _ONE_TABLE.fullmatch(posts.path.name.lower()):
        return []
    beside = sorted(one for one in posts.path.parent.iterdir() if _ONLY_LINKS.fullmatch(one.name))
    # A folder comes before the archive that it may be from.
    chosen = [one for one in beside if one.suffix.lower() not in SUFFIXES] or beside
    return [table for one in chosen for table in _nearest(one, "postlinks")]


def _nearest(path: Path, wanted: str) -> list[Table]:
    """The tables of the first group of files that has the wanted one."""
    for files in _groups(path):
        tables = [table for file in files for table in _tables_in(file)]
        if any(table.name == wanted for table in tables):
            return tables
    return []


def _groups(path: Path) -> Iterator[list[Path]]:
    """Unpacked tables come before the archives that they may be from."""
    if not path.is_dir():
        yield [path]
        return
    for depth in _DEPTHS:
        # Hidden files are no dump's: macOS leaves a ._NAME beside each one that it copies.
        files = sorted(file for file in path.glob(depth) if file.is_file() and file.name[0] != ".")
        yield [file for file in files if file.name.lower() in _TABLE_OF]
        for suffix in SUFFIXES:
            yield [file for file in files if file.suffix.lower() == suffix]


def _tables_in(file: Path) -> list[Table]:
    if name := _TABLE_OF.get(file.name.lower()):
        return [Table(name, file, file.stat().st_size)]
    return [
        Table(name, file, size, member)
        for member, size in members(file).items()
        if (name := _TABLE_OF.get(PurePosixPath(member).name.lower()))
    ]


def _only(path: Path, tables: Sequence[Table], name: str) -> Table | None:
    for file_name in _FILE_NAMES[name]:
        found = [t for t in tables if Path(t.member or t.path).name.lower() == file_name]
        if len(found) > 1:
            raise _several(path, found)
        if found:
            return found[0]
    return None


def _several(path: Path, tables: Sequence[Table]) -> UserError:
    cure = "Give" if path.is_dir() else "Unpack it, and give"
    listed = _listed([str(table) for table in tables])
    return UserError(
        f"{path} holds more than one dump: {listed}. {cure} one site's file or folder."
    )


def _no_posts(path: Path) -> UserError:
    inside = sorted(file.name for file in path.iterdir()) if path.is_dir() else list(members(path))
    cure = "Give a dump's .7z file or its folder."
    if any(re.search(r"\.(7z|zip|tar|t?gz|bz2|xz|rar)$", name.lower()) for name in inside):
        cure = f"Unpack {'the archive' if path.is_dir() else 'it'}, and give your site's part."
    return UserError(f"{path} has no Posts.xml. It holds {_listed(inside) or 'nothing'}. {cure}")


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
