"""The pages that a labeller reads, and the lines that it writes back.

A page shows no score, link or id, and its targets are shuffled. `key.tsv` says what each case was.
"""

import csv
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.app import App
from bot.domain import END_OF_TIME, KnowledgeUnit, Relation
from bot.store.content import posts
from models.text.post_parts import post_parts
from models.text.preparation import UnitText

LETTERS = dict(zip("DLBX", Relation, strict=True))
# Why a target that looks like the question is no duplicate of it.
REASONS = {
    "o": "opposite",
    "v": "version",
    "p": "product",
    "c": "cause",
    "a": "aspect",
    "n": "narrower",
    "t": "tried",
}
_QUESTION, _TARGET, _ANSWER = 750, 420, 270
_PAGE_CHARACTERS, _PAGE_CASES = 85_000, 150
_KEY = "key.tsv"
_LABEL = re.compile(rf"D|[LBX][{''.join(REASONS)}]?")
_LINE = re.compile(rf"(\d+)((?:\s*(?:{_LABEL.pattern}))+)")


@dataclass(frozen=True)
class Case:
    question_id: int
    targets: Sequence[int]
    drawn: str  # how it was chosen


def write_pages(
    app: App, site: str, cases: Sequence[Case], folder: Path, as_asked: bool = True
) -> None:
    """With `as_asked`, a target shows no answer that is newer than the question."""
    chance = random.Random(0)
    pages: list[list[str]] = [[]]
    key = []
    for number, case in enumerate(chance.sample(cases, len(cases)), start=1):
        targets = chance.sample(case.targets, len(case.targets))
        key += [(number, site, case.question_id, target, case.drawn) for target in targets]
        if len(pages[-1]) == _PAGE_CASES or sum(map(len, pages[-1])) > _PAGE_CHARACTERS:
            pages.append([])
        pages[-1].append(f"#{number} {_shown(app, site, case.question_id, targets, as_asked)}\n")
    folder.mkdir(parents=True)
    for number, page in enumerate(pages, start=1):
        (folder / f"{number:02}.txt").write_text("\n".join(page), encoding="utf-8")
    with (folder / _KEY).open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(key)


def read_labels(folder: Path) -> Iterator[tuple[str, str, str, Relation, str, str]]:
    """Site, question, target, relation, how it was drawn and the reason, for each labelled pair."""
    with (folder / _KEY).open(newline="") as file:
        pairs: dict[str, list[list[str]]] = {}
        for number, *pair in csv.reader(file, delimiter="\t"):
            pairs.setdefault(number, []).append(pair)
    for labels in sorted(folder.glob("*.labels")):
        for line in labels.read_text().strip().splitlines():
            found = _LINE.fullmatch(line.strip())
            given = _LABEL.findall(found[2]) if found else []
            if not found or len(given) != len(pairs.get(found[1], ())):
                raise ValueError(f"{labels}: {line!r} does not label a case once.")
            for (site, *ids, drawn), label in zip(pairs.pop(found[1]), given, strict=True):
                yield site, ids[0], ids[1], LETTERS[label[0]], drawn, REASONS.get(label[1:], "")


def _shown(app: App, site: str, question_id: int, targets: Sequence[int], as_asked: bool) -> str:
    with app.database.read() as connection:
        question = posts.by_id(connection, site, [question_id])[question_id]
        units = posts.units(
            connection, site, targets, question.created_at if as_asked else END_OF_TIME
        )
    lines = [_post(KnowledgeUnit(question), _QUESTION)]
    lines += [f"  ({'abc'[row]}) {_post(units[id_], _TARGET)}" for row, id_ in enumerate(targets)]
    return "\n".join(lines)


def _post(unit: KnowledgeUnit, characters: int) -> str:
    question = unit.question
    best = sorted(unit.answers, key=lambda one: (one.id != question.accepted_answer_id, -one.score))
    parts = [
        UnitText.from_html(question.title, "").title,
        post_parts(question.body).gist(characters),
        *(f"ANSWER: {post_parts(answer.body).gist(_ANSWER)}" for answer in best[:1]),
    ]
    return " || ".join(filter(None, parts))
