from collections.abc import Mapping
from typing import TYPE_CHECKING

from bot.cli.printing import print_table

if TYPE_CHECKING:
    from models.pair_report import PairReport


def print_report(subject: str, report: "PairReport") -> None:
    low, high = report.interval
    print(
        f"{subject}: accuracy and micro-F1 {report.accuracy:.4f} on {report.pairs:,} pairs "
        f"(95% interval {low:.3f}–{high:.3f}).\n"
    )
    rows = [
        [name, *(f"{value:.4f}" for value in (one.precision, one.recall, one.f1)), f"{one.pairs:,}"]
        for name, one in report.classes.items()
    ]
    means = (f"{value:.4f}" for value in (report.precision, report.recall, report.macro_f1))
    print_table(["", "Precision", "Recall", "F1", "Pairs"], [*rows, ["mean", *means, ""]])
    print()
    confusion = zip(report.classes, report.confusion, strict=True)
    print_table(
        ["Labelled", *(f"Said {name}" for name in report.classes)],
        ([name, *(f"{count:,}" for count in counts)] for name, counts in confusion),
    )


def print_rivals(scores: Mapping[str, float], heading: str) -> None:
    if scores:
        best_first = sorted(scores.items(), key=lambda item: -item[1])
        print_table(["Model", heading], ([name, f"{score:.4f}"] for name, score in best_first))
        print()
