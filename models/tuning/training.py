"""Tunes a large encoder on the labels, and then a small one on the labels and on the large one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import log_softmax

from models.training.job import Progress
from models.tuning.lessons import Corpus, Lessons
from models.tuning.reader import Ints, Reader, pooled

# Cosines differ little, so a softmax over them must be sharp.
_SHARPNESS = 20
_WARMING_UP = 0.08


@dataclass(frozen=True)
class Course:
    encoder: str
    rank: int
    learning_rate: float  # the encoder's; 0 leaves it frozen
    questions_at_once: int
    # How often each judged pair is seen. A link is seen once.
    repeats: int
    # A linked pair's weight in ASIM's loss, beside 1 for a judged pair.
    link_weight: float = 0.25
    # Keeps ASIM's learned layers from memorising their sites.
    penalty: float = 0.1
    # Holds the vectors' cosines near those of the teacher, or else of the encoder as it came.
    guidance: float = 1
    # How many times the teacher makes a lesson of each text.
    rounds: int = 0


TEACHER = Course("sentence-transformers/all-mpnet-base-v2", 32, 3e-4, 32, 3, guidance=0.5)
STUDENT = Course("sentence-transformers/all-MiniLM-L6-v2", 64, 1e-3, 128, 4, rounds=2)


def tune(
    corpus: Corpus,
    course: Course,
    device: torch.device,
    progress: Progress,
    teacher: Reader | None = None,
) -> Reader:
    torch.manual_seed(0)
    chance = np.random.default_rng(0)
    reader = Reader(course.encoder, corpus.texts, course.rank, device)
    guide = reader.vectors()
    neighbours = corpus.neighbours(guide)
    parts = [corpus.linked(neighbours, course.link_weight, chance)]
    parts += [corpus.judged()] * course.repeats
    if teacher:
        guide = teacher.vectors()
        searches = corpus.neighbours(guide), neighbours
        parts += [corpus.taught(teacher, searches, chance) for _ in range(course.rounds)]
    lessons = Lessons.joined(parts)
    with progress.task(f"Tuning {course.encoder}", len(lessons.texts)) as advance:
        for count in _train(reader, lessons, guide, course, chance):
            advance(count)
    return reader.eval()


def _train(
    reader: Reader, lessons: Lessons, guide: Tensor, course: Course, chance: np.random.Generator
) -> Iterator[int]:
    asim = reader.asim
    general = [*asim.similarity.parameters(), asim.retrieved_bias]
    learned = [p for p in asim.parameters() if not any(p is other for other in general)]
    tuned = [p for p in reader.encoder.parameters() if p.requires_grad]
    groups = [(tuned, course.learning_rate), (learned, 0.0012), (general, 0.006)]
    optimiser = torch.optim.AdamW(
        [{"params": some, "lr": rate} for some, rate in groups], weight_decay=0.02, fused=True
    )
    batches = _batches(reader.is_long(lessons.texts), course.questions_at_once, chance)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARMING_UP * steps), 1 - step / steps)
    )
    reader.train()
    for rows in batches:
        optimiser.zero_grad()
        _loss(reader, lessons.only(rows), guide, course).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_([*tuned, *learned, *general], 5)
        optimiser.step()
        schedule.step()
        yield len(rows)


def _batches(
    is_long: np.typing.NDArray[np.bool_], size: int, chance: np.random.Generator
) -> list[Ints]:
    groups = [chance.permutation(np.flatnonzero(is_long == kind)) for kind in (False, True)]
    batches = [rows[at : at + size] for rows in groups for at in range(0, len(rows), size)]
    return [batches[place] for place in chance.permutation(len(batches))]


def _loss(reader: Reader, lessons: Lessons, guide: Tensor, course: Course) -> Tensor:
    texts, places = np.unique(lessons.texts, return_inverse=True)
    places = places.reshape(lessons.texts.shape)
    states, mask = reader.read(texts)
    vectors = pooled(states, mask)

    # Each text ranks the batch's other texts.
    def ranking(among: Tensor) -> Tensor:
        return log_softmax((_SHARPNESS * among @ among.T).fill_diagonal_(-100), dim=1)

    ranked, wanted = ranking(vectors), ranking(guide[reader.tensor(texts)])
    loss = course.guidance * (wanted.exp() * (wanted - ranked)).sum(1).mean()
    gains = lessons.gains / lessons.gains.sum(1, keepdims=True).clip(1)
    of_targets = ranked[reader.tensor(places[:, :1].copy()), reader.tensor(places[:, 1:].copy())]
    loss = loss - 0.5 * (reader.tensor(gains) * of_targets).sum(1).mean()

    row, column = lessons.chances.sum(2).nonzero()
    if not len(row):
        return loss
    newer, older = places[row, 0], places[row, 1 + column]
    general, learned = reader.logits(states, mask, newer, older, lessons.retrieved[row])
    general = general + reader.tensor(lessons.offsets[row])
    # The cosines must give a good answer alone too, since they mean the same on every site.
    said = log_softmax(general + learned, dim=1) + log_softmax(general, dim=1)
    wrong = -(reader.tensor(lessons.chances[row, column]) * said).sum(1).mean()
    return loss + wrong + course.penalty * learned.var(dim=1, correction=0).mean()
