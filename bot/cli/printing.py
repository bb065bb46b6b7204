"""Results on stdout; progress on stderr. Rich is imported late, since many commands need none."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from bot.cli.progress import TimeLeft
from bot.domain import Answer, Question, percent
from bot.reporting import Advance, Reporter
from bot.services.targets import Target
from bot.sites import answer_url, question_url
from bot.wording import RELATION_NAMES

_SECONDS_BETWEEN_LINES = 30
_QUOTED = 200
ATTRIBUTION = "Titles and quotations are from Stack Exchange, under CC BY-SA."


class TerminalReporter(Reporter):
    def say(self, message: str) -> None:
        print(message, file=sys.stderr)

    @contextmanager
    def task(self, description: str, total: int) -> Iterator[Advance]:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        console = Console(stderr=True)
        columns = "{task.description}", BarColumn(), TextColumn("{task.fields[estimate]}")
        bar = Progress(
            *columns, console=console, disable=not console.is_terminal, redirect_stdout=False
        )
        estimate = TimeLeft(total, time.monotonic)
        task_id = bar.add_task(description, total=total, estimate=estimate)
        last_line = time.monotonic()

        def advance(amount: int) -> None:
            nonlocal last_line
            estimate.advance(amount)
            bar.advance(task_id, amount)
            # A log file can't show a bar, so it gets a line now and then.
            if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                self.say(f"{description}: {estimate}")

        with nullcontext() if bar.disable else bar:
            yield advance


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def cite(site: str, question: Question) -> str:
    by = f", by {question.author}" if question.author else ""
    return f"{_printable(question.title + by)}  {question_url(site, question.id)}"


def quote(site: str, answer: Answer, passage: str) -> str:
    by = f", by {answer.author}" if answer.author else ""
    text = passage if len(passage) <= _QUOTED else f"{passage[:_QUOTED]}…"
    return _printable(f"“{text}”{by}  {answer_url(site, answer.id)}")


def _printable(text: str) -> str:
    """A control character in a post could drive the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)


def print_targets(site: str, targets: Sequence[Target]) -> None:
    for target in targets:
        one = target.suggestion
        marks = ["unanswered"] if one and not one.target_answered else []
        if target.closed_against:
            marks.append("the site's original")
        if target.verdict:
            marks.append(f"judged {target.verdict}")
        marks += [listing.label for listing in target.listings]
        marks += [f"not for “{phrase}”" for phrase in target.not_for[:1]]
        marks += [f"note: {note}" for note in target.notes]
        if target.is_newer:
            marks.append("newer than the question")
        if target.proposal:
            marks.append("proposed in a comment")
        if one and one.target_original_id:
            marks.append(f"a duplicate of {question_url(site, one.target_original_id)}")
        chance, words = "", target.group
        if target.chance is not None:
            chance, words = percent(target.chance), RELATION_NAMES[target.relation]
        print(
            f" {'*' if one and one.flagged else ' '} {chance:>4} {words:<15} "
            + cite(site, target.question)
            + (f" ({'; '.join(marks)})" if marks else "")
        )
        if answer := target.answer:
            is_lesser = target.question.accepted_answer_id not in (None, answer.id)
            name = "An answer other than the accepted one" if is_lesser else "The answer"
            print(f"{'':24}{name}  {answer_url(site, answer.id)}")
