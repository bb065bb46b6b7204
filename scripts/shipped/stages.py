"""What each part of the shipped version learns from one site, which has its own data folder."""

import pickle
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from bot.app import App, open_app
from bot.cli.printing import TerminalReporter
from bot.config import Settings
from bot.domain import Span
from bot.jobs.importing.dump_import import ingest
from bot.jobs.matching.embed import index_site
from bot.jobs.matching.workers import Workers
from bot.matching import scoring
from bot.matching.query import Query, asked_about
from bot.matching.rows import Floats, Pairs
from bot.stackexchange.dump import Dump
from bot.store.content import sites
from bot.training.site.candidate_lists import candidate_lists
from bot.training.site.fitting import FittedModels
from bot.training.site.labels import Labels
from bot.training.site.site_pairs import OF_A_CLOSURE, example_of
from models.classifiers.classifier import Example
from models.encoder.published import DEFAULT_ENCODER
from models.files import whole_file
from models.manifest import Encoding
from models.pairs import DUPLICATE, RELATIONS, Pair
from models.ranking.judgement import Columns
from models.ranking.ranker import Ranked
from scripts.shipped import sources

T = TypeVar("T")

# No site may outweigh the others.
_MOST_DUPLICATES, _MOST_CLOSURES, _MOST_PAIRS = 1400, 500, 4000
_LATE_QUESTIONS, _SAMPLED, _BATCH = 2000, 400, 32
REPORTER = TerminalReporter()


class Shortlist(NamedTuple):
    columns: Columns
    # [targets, 4]: how each is labelled, or how closures are. All 0 where nothing is known.
    wanted: Floats


class ForJudgement(NamedTuple):
    site: str
    judged: list[Shortlist]
    closed: list[Shortlist]
    # Of a plain random draw of late questions.
    drawn: list[Shortlist]


@dataclass(frozen=True)
class SiteWork:
    dumps: Path
    work: Path
    site: str

    @contextmanager
    def opened(self) -> Iterator[tuple[App, Labels]]:
        """Embedded, and with the labels that ASIM and the ranker may learn from."""
        site, until = self.site, sources.IMPORTED_UNTIL[self.site]
        with open_app(Settings(), self.work / site) as app:
            with app.database.read() as connection:
                stored = sites.find(connection, site)
            if not (stored and stored.sized_at):
                dump = Dump.open(self.dumps / f"{site}.7z")
                ingest(app.database, site, dump, REPORTER, until=until)
            index_site(app, site, REPORTER, Workers(app, site, Encoding(DEFAULT_ENCODER)))
            yield app, Labels(app.database, site, sources.LEARNED_UNTIL.get(site, until))

    def for_ranker(self) -> tuple[list[Ranked], int]:
        """Its candidates, and the time before which it is learned from."""

        def replayed() -> tuple[list[Ranked], int]:
            with self.opened() as (app, labels):
                reader = app.reader(self.site, Encoding(DEFAULT_ENCODER))
                lists = candidate_lists(reader, labels, 0, REPORTER, True, _MOST_DUPLICATES)
                until = sources.LEARNED_UNTIL.get(self.site) or max(labels.asked.values()) + 1
                return [one.ranked for one in lists if self.site not in sources.UNRANKED], until

        return kept(self.work / self.site / "candidates.pickle", replayed)

    def for_asim(self) -> list[Example]:
        """Model-labelled pairs, and closures, even those whose originals no search would find."""
        with self.opened() as (app, labels):
            reader, chance = app.reader(self.site, Encoding(DEFAULT_ENCODER)), random.Random(0)

            def examples(pairs: list[Pair], most: int) -> list[Example]:
                pairs = [one for one in pairs if not sources.is_held_out(one.newer)]
                pairs = [one for one in pairs if one.newer in labels.asked]
                drawn = chance.sample(pairs, min(most, len(pairs)))
                return [example_of(reader, labels, one, retrieved=True) for one in drawn]

            judged = [
                Pair(one.question_id, one.target_id, RELATIONS.index(one.relation))
                for one in sources.judged_pairs(self.site)
            ]
            closed = examples(labels.graph.linked(DUPLICATE), _MOST_CLOSURES)
            return examples(judged, _MOST_PAIRS) + [
                replace(e, chances=OF_A_CLOSURE) for e in closed
            ]

    def for_judgement(self, fitted: FittedModels) -> ForJudgement:
        with self.opened() as (app, _):
            labels = Labels(app.database, self.site, sources.IMPORTED_UNTIL[self.site])
            judged: dict[int, dict[int, Sequence[float]]] = defaultdict(dict)
            for one in sources.judged_pairs(self.site):
                if sources.is_held_out(one.question_id) and one.question_id in labels.asked:
                    label = [float(one.relation == name) for name in RELATIONS]
                    judged[one.question_id][one.target_id] = label
            closed = {
                id_: dict.fromkeys(labels.right_targets(id_), OF_A_CLOSURE)
                for id_ in labels.cases(Span(), 0, 0).ids[-3 * _MOST_CLOSURES :]
                if sources.is_held_out(id_)
            }
            late = list(labels.asked)[-_LATE_QUESTIONS:] if self.site in sources.DENSE else []
            drawn = sorted(random.Random(0).sample(late, min(_SAMPLED, len(late))))
            return ForJudgement(
                self.site,
                [*_shortlists(app, labels, fitted, judged, only_those=True)],
                [*_shortlists(app, labels, fitted, closed)],
                [*_shortlists(app, labels, fitted, {id_: {} for id_ in drawn})],
            )


def _shortlists(
    app: App,
    labels: Labels,
    fitted: FittedModels,
    known: Mapping[int, Mapping[int, Sequence[float]]],
    only_those: bool = False,
) -> Iterator[Shortlist]:
    """Of each question in `known`. With `only_those`, its known targets are read, and no others."""
    reader = app.reader(labels.site, fitted.encoding)
    classifier = fitted.classifier.model.classifier(lambda: reader.encoder)
    ids = sorted(known, key=labels.asked.__getitem__)
    for start in range(0, len(ids), _BATCH):
        queries = [
            replace(Query.replayed(one), asked_about=tuple(known[id_]) if only_those else ())
            for id_, one in labels.questions(ids[start : start + _BATCH]).items()
        ]
        listed, scores = scoring.shortlists(reader, fitted.ranker, queries)
        is_known = asked_about(queries).rows_of(Pairs(listed.query, listed.target)) >= 0
        to_read = is_known | (not only_those)
        for one in scoring.read(
            reader, classifier, fitted.fields, queries, listed, scores, to_read, to_read
        ):
            of_targets, targets = known[one.query.question.id], one.shortlist.target.tolist()
            if targets:
                wanted = np.array([of_targets.get(id_, [0.0] * len(RELATIONS)) for id_ in targets])
                yield Shortlist(one.columns, wanted)


def kept(file: Path, work: Callable[[], T]) -> T:
    """Done only once, so that a second run continues the first."""
    if not file.exists():
        done = pickle.dumps(work())
        with whole_file(file) as partial:
            partial.write_bytes(done)
    found: T = pickle.loads(file.read_bytes())
    return found
