from collections.abc import Mapping
from typing import TYPE_CHECKING

from bot.cli.printing import print_table
from bot.wording import counted

if TYPE_CHECKING:
    from bot.training.site.evaluate import JudgedEvaluation, LastWord
    from models.evaluation.pair_report import PairReport


def print_report(subject: str, report: "PairReport") -> None:
    low, high = report.interval
    print(
        f"{subject}: accuracy and micro-F1 {report.accuracy:.4f} on "
        f"{counted(report.pairs, 'pair')} (95% interval {low:.3f}–{high:.3f}).\n"
    )
    _print_classes(report)


def print_judged(found: "JudgedEvaluation") -> None:
    report = found.report
    print(
        f"{found.model} on {found.site}: macro-F1 {report.relations.macro_f1:.3f} on "
        f"{counted(report.relations.pairs, 'judged pair')}. Brackets hold 95% intervals."
    )
    if report.auc is None:
        print("There is no AUC: it needs some pairs that are labelled duplicate, and some not.")
    else:
        print(f"AUC for duplicate: {report.auc:.3f}. The plain cosine's: {report.cosine_auc:.3f}.")
    if useful := report.labelled_duplicate_or_direct:
        print(
            f"Called duplicate: {report.called_duplicate:,}. The share of those that are labelled "
            f"duplicate or direct: {useful}."
        )
    else:
        print("No pair was called duplicate.")
    for reason, count in found.unscored.items():
        print(f"Not scored, because {reason}: {count:,}.")
    if found.last_word:
        _print_last_word(found.last_word)
    print()
    _print_classes(report.relations)
    print()
    print_table(
        ["Chance of duplicate", "Pairs", "Its mean", "Labelled duplicate"],
        (
            [f"{b.low:.1f}–{b.high:.1f}", f"{b.pairs:,}", f"{b.mean_chance:.3f}", str(b.observed)]
            for b in report.calibration
        ),
    )
    print(f"\nThe mean calibration error is {report.calibration_error:.3f}.")
    if not found.judges:
        print("This version learned from links alone, not from judged pairs.")
    if found.warning:
        print(f"\n{found.warning}")


def _print_last_word(found: "LastWord") -> None:
    print(f"\n{found.model} has read {counted(found.read, 'pair')} near or above the threshold.")
    if found.unread:
        print(
            f"Another {found.unread:,} are left out, because of its cap or a failure, which "
            "`bot status` shows. A later run goes on with them."
        )
    rows = []
    for name, one in (("The bot alone", found.alone), ("With the model", found.with_model)):
        agreement = f"{one.duplicate / one.pairs:.0%}" if one.pairs else ""
        rows.append([name, *(f"{n:,}" for n in (one.pairs, one.duplicate, one.direct)), agreement])
    print_table(["", "Likely duplicates", "Labelled duplicate", "Direct", "Agreement"], rows)


def _print_classes(report: "PairReport") -> None:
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
