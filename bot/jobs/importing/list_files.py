"""Reads and writes lists of canonical questions: as JSON, as lines, or as the links of a page."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.domain import CanonicalList, ListEntry
from bot.errors import UserError
from bot.jobs.importing.list_pages import Line, bare_addresses, markdown_lines, page_links
from bot.sites import other_host, post_in_url, question_in_url, question_url, site_host
from bot.triggers import words_of
from bot.words import one_line

# A site's lists together are held to these three as well, so that any export can be imported.
LARGEST_FILE = 10_000_000
MOST_ENTRIES, MOST_LISTS = 50_000, 5000
_MOST_MARKDOWN_LINES = 100_000
_LONGEST_NAME, _LONGEST_SOURCE, _LONGEST_PHRASE, LONGEST_NOTE = 100, 500, 300, 1000
_MOST_ON_ONE_LINE = 10
# What an entry may have: its keyword in lines, and its key in JSON.
_KEYS = {"trigger": "triggers", "not for": "not_for", "note": "note"}
_LIKE_A_KEY = {"triggers": "(?i).*trig.*", "not_for": "(?i)not.?for", "note": "(?i)notes?"}

_PAGE = re.compile(r"\s*<(?:[!?]|[a-z][a-z0-9]*[\s>])", re.IGNORECASE)
_WHOLE_PAGE = re.compile(
    r"\s*(?:<!--.*?-->\s*)?<(?:\?xml|!doctype|html)", re.IGNORECASE | re.DOTALL
)
_JSON = re.compile(r'\s*(?:\{|\[\s*(?:[\[\]{"]|$)|"\[)')
_JSON_GAP = re.compile(r"[\s,]*")
_FORM = 'The form is [["a name", [{"qid": 123}]]].'
# People also copy hammer-with-list's and SE-duplicate-manager's values from their script manager.
_STORAGE_KEYS = ("_sowhl_lists", "_duplicates")
_LINE_END = re.compile(r"\r\n?|\n")
_KEYWORD = re.compile(
    r"\s*(?P<bullet>[-*+]\s+)?(?P<word>list|trigger|not[\s_-]*for|note)\s*:(?P<rest>.*)", re.I
)
# As an export writes them. Their text may hold anything.
_EXPORTED_KEYWORD = re.compile(r"\s*(?:list|trigger|not for|note): ")
_COMMENT = re.compile(r"(?:^|\s)#(?![0-9]+$).*")
_MARKDOWN_LINK = re.compile(r"\](?:\(|: *)<?(?:https?:)?/")
# A bullet, a numbered item, a table's row or a heading.
_MARKDOWN_ITEM = re.compile(r"\s*(?:[-*+|]|[0-9]+[.)]|##+)\s")
_AROUND_AN_ID = " \t<>\"'“”‘’()[]|,;*`.:!"  # noqa: RUF001
_ID = re.compile(r"#?([1-9][0-9]{0,8})")
# What stands for the bytes that are not UTF-8. They do no harm in a title, a comment or prose.
_UNDECODED = re.compile("[\ud800-\udfff]")
_SAVE_AS_UTF8 = "is not UTF-8 text. Save the file as UTF-8."


@dataclass
class Entry:
    post_id: int
    # Its address is an answer's, or may be.
    may_be_answer: bool = False
    triggers: list[str] = field(default_factory=list)
    not_for: list[str] = field(default_factory=list)
    note: list[str] = field(default_factory=list)  # Its lines.
    # Given only where nothing else shows which site the id is from.
    title: str = ""


@dataclass
class ListFile:
    lists: dict[str, list[Entry]] = field(default_factory=dict)
    # How many of a page's links lead to posts on other sites.
    foreign: int = 0


class _Wrong(Exception):
    """What is wrong with one line, which its reader then names."""


def read_lists(site: str, content: bytes, source: str, name: str) -> ListFile:
    """`name` is for the entries that the file itself puts in no list."""
    if len(content) > LARGEST_FILE:
        raise UserError(f"{source} is over {LARGEST_FILE / 1e6:g} MB, so it is no list.")
    text, name = content.decode("utf-8-sig", "surrogateescape"), list_name(name)
    if "\0" in text:
        raise UserError(f"{source} {_SAVE_AS_UTF8}")
    if _JSON.match(text):
        return _checked(site, _read_json(site, text, source, name), source)
    lines = _LINE_END.split(text)
    is_markdown = source.lower().endswith((".md", ".markdown")) or _has_markdown_links(lines)
    # Markdown may begin with HTML too, such as a centred heading or a tag wiki's language hint.
    if _WHOLE_PAGE.match(text) or (_PAGE.match(text) and not is_markdown):
        return linked_in(site, page_links(text, source), source, name)
    if not is_markdown:
        try:
            found = _read_lines(site, _plain_lines(lines), source, name, is_markdown=False)
            return _checked(site, found, source)
        except UserError:
            items = " ".join(filter(_MARKDOWN_ITEM.match, lines))
            if not any(post_in_url(site, one) for one in bare_addresses(items)):
                raise
    if len(lines) > _MOST_MARKDOWN_LINES:
        raise UserError(f"{source} has over {_MOST_MARKDOWN_LINES:,} lines of Markdown. Split it.")
    found = _read_lines(site, markdown_lines(lines), source, name, is_markdown=True)
    return _checked(site, found, source)


def linked_in(site: str, addresses: Sequence[str], source: str, name: str) -> ListFile:
    """The posts among a page's links."""
    entries, foreign = _entries(site, addresses)
    return _checked(site, ListFile({list_name(name): entries}, len(foreign)), source)


def list_name(text: str) -> str:
    try:
        return _name(text)
    except _Wrong as wrong:
        raise UserError(f"Can't name the list: {wrong}") from None


def merged(question_id: int, entries: Sequence[Entry]) -> ListEntry:
    """A list has a question once, with all that was said of it."""
    triggers, not_for, lines = (
        tuple(dict.fromkeys(text for one in entries for text in getattr(one, key)))
        for key in _KEYS.values()
    )
    if len(note := " ".join(lines)) > LONGEST_NOTE:
        raise UserError(f"Question {question_id}'s note has over {LONGEST_NOTE:,} characters.")
    return ListEntry(question_id, triggers, not_for, note)


def typed_entry(
    question_id: int, triggers: Iterable[str], not_for: Iterable[str], note: str
) -> ListEntry:
    """It is held to the rules of a file, so that its export can be imported."""
    entry = Entry(question_id)
    try:
        for word, texts in zip(_KEYS, (triggers, not_for, [note]), strict=True):
            for text in filter(str.strip, texts):
                _add([entry], word, text)
    except _Wrong as wrong:
        raise UserError(f"Can't save the entry: {wrong}") from None
    return merged(question_id, [entry])


def source_name(text: str) -> str:
    """As it is stored and shown."""
    return _one_line(text[:_LONGEST_SOURCE])


def as_json(site: str, lists: Sequence[CanonicalList], titles: Mapping[int, str]) -> str:
    """hammer-with-list's own form, which has ids as text. It reads only `qid` and `title`."""
    host = site_host(site)

    def entries(one: CanonicalList) -> Iterator[str]:
        for entry in one.entries:
            id_ = entry.question_id
            said = {key: value for key in _KEYS.values() if (value := getattr(entry, key))}
            fields = {"qid": str(id_), "title": titles.get(id_, ""), "site": host}
            yield json.dumps(fields | said, ensure_ascii=False)

    groups = (
        f"\n  [{json.dumps(one.name)}, [\n    " + ",\n    ".join(entries(one)) + "\n  ]]"
        for one in lists
    )
    return f"[{','.join(groups)}\n]\n"


def as_lines(site: str, lists: Sequence[CanonicalList], titles: Mapping[int, str]) -> str:
    lines = []
    for one in lists:
        lines += ["", f"list: {one.name}"]
        for entry in one.entries:
            title = _one_line(titles.get(entry.question_id, ""))
            lines.append(question_url(site, entry.question_id) + (title and f"  # {title}"))
            lines += [f"  trigger: {phrase}" for phrase in entry.triggers]
            lines += [f"  not for: {phrase}" for phrase in entry.not_for]
            lines += [f"  note: {entry.note}"] * bool(entry.note)
    return "".join(f"{line}\n" for line in lines[1:])


def _has_markdown_links(lines: Sequence[str]) -> bool:
    linking = (line for line in lines if "]" in line and not _EXPORTED_KEYWORD.match(line))
    return any(_MARKDOWN_LINK.search(_COMMENT.sub("", line)) for line in linking)


def _plain_lines(lines: Sequence[str]) -> Iterator[Line]:
    for number, text in enumerate(lines, start=1):
        if written := _COMMENT.sub("", text.strip()):
            yield Line(number, text, bare_addresses(written))


def _read_lines(
    site: str, lines: Iterable[Line], source: str, name: str, is_markdown: bool
) -> ListFile:
    """Markdown has prose and code between its links, and may link to other sites."""
    found, above, count = ListFile(), list[Entry](), 0
    for line in lines:
        entries, foreign = _entries(site, line.addresses)
        try:
            match _keyword(line, bool(entries), bool(above), is_markdown):
                case "list", text:
                    name, above = _name(text), []
                case word, text:
                    _add(above, word, text)
                case _:
                    above = entries or _id_alone(line, is_markdown)
                    if foreign and not is_markdown:
                        raise _Wrong(f"{_quoted(foreign[0])} is not on {site_host(site)}.")
                    if not above and not is_markdown:
                        raise _Wrong(
                            f"{_quoted(line.text)} is not a question's address or id. Begin a "
                            'comment with "#", a name with "list:", or what belongs to a question '
                            'with "trigger:", "not for:" or "note:".'
                        )
                    found.foreign += len(foreign)
                    found.lists.setdefault(name, []).extend(above)
                    if (count := count + len(above)) > MOST_ENTRIES:
                        break
        except _Wrong as wrong:
            raise _error(source, line.number, wrong) from None
    return found


def _keyword(
    line: Line, has_entries: bool, follows_entries: bool, is_markdown: bool
) -> tuple[str, str] | None:
    """The keywords are also plain words, as in "- List: [sort one](/q/1)" or "Note: see below"."""
    if line.is_code or not (found := _KEYWORD.match(line.text)):
        return None
    word = re.sub("not.*for", "not for", found["word"].lower())
    is_item = word == "list" and found["bullet"]
    is_remark = word == "note" and not (follows_entries and found["word"].islower())
    # A note may well link to another question, which is no entry for that.
    is_note = word == "note" and follows_entries
    is_exported = not is_markdown and _EXPORTED_KEYWORD.match(line.text)
    is_prose = has_entries and not (is_note or is_exported)
    return None if is_prose or (is_markdown and (is_item or is_remark)) else (word, found["rest"])


def _id_alone(line: Line, is_markdown: bool) -> list[Entry]:
    """In Markdown, a number that is indented or in brackets is some program's output."""
    text = _COMMENT.sub("", line.text.rstrip()).rstrip()
    typed = _ID.fullmatch(text if is_markdown else text.strip().strip(_AROUND_AN_ID))
    return [Entry(int(typed[1]))] if typed and not line.is_code else []


def _entries(site: str, addresses: Sequence[str]) -> tuple[list[Entry], list[str]]:
    """The site's posts, each once, and the addresses of other sites' posts."""
    entries, foreign = dict[int, Entry](), []
    for address in dict.fromkeys(addresses):
        if id_ := post_in_url(site, address):
            entries.setdefault(id_, Entry(id_, may_be_answer=not question_in_url(site, address)))
        elif other_host(site, address):
            foreign.append(address)
    return list(entries.values()), foreign


def _read_json(site: str, text: str, source: str, name: str) -> ListFile:
    found, groups = ListFile(), _parsed(text, source)
    if isinstance(groups, dict):
        keys = (site_host(site).replace(".", "_", 1) + key for key in _STORAGE_KEYS)
        groups = next((groups[key] for key in keys if key in groups), groups)
    if isinstance(groups, str):
        text, source = groups, f"The lists inside {source}"
        groups = _parsed(text, source)
    start = len(text) - len(text.lstrip())
    # SE-duplicate-manager has one list, by id. Its keywords are for searching, and are no triggers.
    if isinstance(groups, dict) and groups and all(map(_ID.fullmatch, groups)):
        about = (one if isinstance(one, dict) else {} for one in groups.values())
        entries = [
            _json_entry(site, {"qid": id_, "title": one.get("title")})
            for id_, one in zip(groups, about, strict=True)
        ]
        return ListFile({name: entries})
    if not isinstance(groups, list) or text[start] != "[":
        problem = f"it holds no lists of {site_host(site)}. {_FORM}"
        raise _error(source, _line_at(text, start), problem)
    for at, group in _elements(text, start):
        try:
            match group:
                case [str(title), list()]:
                    entries = found.lists.setdefault(_name(title.strip() or name), [])
                case _:
                    raise _Wrong(f"{_quoted(group)} is not a name with its questions. {_FORM}")
            _, (members_at, _) = _elements(text, at)
            for entry_at, entry in _elements(text, members_at):
                at = entry_at
                entries.append(_json_entry(site, entry))
        except _Wrong as wrong:
            raise _error(source, _line_at(text, at), wrong) from None
    return found


def _parsed(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"it is not valid JSON at column {error.colno}: {error.msg}."
        raise _error(source, _line_at(text, error.pos), problem) from None
    except (RecursionError, ValueError):
        raise _error(source, 1, f"it is not a list. {_FORM}") from None


def _elements(text: str, start: int) -> Iterator[tuple[int, Any]]:
    """Those of the valid array at `start`, each with its place, which an error can then name."""
    decoder, at = json.JSONDecoder(), start + 1
    while (gap := _JSON_GAP.match(text, at)) and text[gap.end()] != "]":
        value, at = decoder.raw_decode(text, gap.end())
        yield gap.end(), value


def _json_entry(site: str, given: Any) -> Entry:
    if not isinstance(given, dict) or "qid" not in given:
        raise _Wrong(f'{_quoted(given)} has no "qid". {_FORM}')
    if not (typed := _ID.fullmatch(str(given["qid"]).strip().removesuffix(".0"))):
        raise _Wrong(f"{_quoted(given['qid'])} is not a question's id.")
    entry, host, title = Entry(int(typed[1])), given.get("site"), given.get("title")
    if host and not post_in_url(site, f"//{host}/q/1"):
        raise _Wrong(f"this list is from {_quoted(host)}, not from {site_host(site)}.")
    if isinstance(title, str) and not host:
        entry.title = _one_line(title[:_LONGEST_PHRASE])
    for word, key in _KEYS.items():
        if misspelt := [one for one in given if one != key and re.fullmatch(_LIKE_A_KEY[key], one)]:
            raise _Wrong(f'{_quoted(misspelt[0])} must be spelled "{key}".')
        texts = given.get(key) or []
        for text in texts if isinstance(texts, list) else [texts]:
            if not isinstance(text, str):
                raise _Wrong(f"the {_called(word)} {_quoted(text)} is not text.")
            _add([entry], word, text)
    return entry


def _add(entries: Sequence[Entry], word: str, given: str) -> None:
    """`word` is one of `_KEYS`."""
    called, text = _called(word), _stored_text(given)
    if not 0 < len(entries) <= _MOST_ON_ONE_LINE:
        raise _Wrong(
            f"a {called} goes on the line below its question's address. That line may name up to "
            f"{_MOST_ON_ONE_LINE} questions."
        )
    if len(text) > (longest := LONGEST_NOTE if word == "note" else _LONGEST_PHRASE):
        raise _Wrong(f"a {called} has over {longest:,} characters. Keep its telling part.")
    # A short trigger would bring its question to every shortlist, but "not for C" is sensible.
    letters = len("".join(words_of(text)))
    if word == "trigger" and letters < 3:
        raise _Wrong(f"the trigger {_quoted(text)} needs at least three letters or digits.")
    if word == "not for" and not letters:
        raise _Wrong(f"the {called} {_quoted(text)} needs a letter or a digit.")
    for entry in entries if text else ():
        getattr(entry, _KEYS[word]).append(text)


def _called(word: str) -> str:
    return "“not for” phrase" if word == "not for" else word


def _name(text: str) -> str:
    if not 0 < len(name := _stored_text(text)) <= _LONGEST_NAME:
        raise _Wrong(f"a list's name needs 1 to {_LONGEST_NAME} characters.")
    return name


def _stored_text(text: str) -> str:
    if _UNDECODED.search(text):
        raise _Wrong(f"it {_SAVE_AS_UTF8}")
    return _one_line(text)


def _checked(site: str, found: ListFile, source: str) -> ListFile:
    found.lists = {name: entries for name, entries in found.lists.items() if entries}
    if not found.lists:
        others = f", only {found.foreign:,} of other sites" if found.foreign else ""
        raise UserError(f"{source} names no question of {site_host(site)}{others}.")
    if len(found.lists) > MOST_LISTS or sum(map(len, found.lists.values())) > MOST_ENTRIES:
        raise UserError(f"{source} has over {MOST_ENTRIES:,} questions or {MOST_LISTS:,} lists.")
    return found


def _one_line(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(text))


def _quoted(value: Any) -> str:
    text = _one_line(value if isinstance(value, str) else json.dumps(value))
    return f"“{text[:60]}{'…' if len(text) > 60 else ''}”"


def _line_at(text: str, at: int) -> int:
    return len(_LINE_END.findall(text, 0, at)) + 1


def _error(source: str, line: int, problem: object) -> UserError:
    return UserError(f"{source}, line {line}: {problem}")
