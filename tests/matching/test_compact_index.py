"""An index beyond its exact limit, on seeded vectors in clusters."""

import numpy as np
import pytest

from bot.domain import END_OF_TIME, Question
from bot.matching.index import faiss_indexes
from bot.matching.index.site_index import SiteIndex
from bot.matching.stored_vectors import StoredVectors
from bot.store.content import posts, sites, vectors
from bot.store.content.history import History
from bot.store.engine.database import open_database
from tests.helpers.sites import NOW, SITE

LIMIT, WIDTH = 1000, 96
COMPACT_BYTES, EXACT_BYTES = 100, 4 * WIDTH


def date_of(id_):
    return NOW - id_  # Ids run against dates.


class Site:
    def __init__(self, database, folder):
        self.database, self.folder, self.vectors = database, folder, {}
        self._random = np.random.default_rng(0)
        self._topics = self._random.normal(size=(40, WIDTH))
        with database.write() as connection:
            sites.add(connection, SITE)

    def draw(self, count):
        drawn = self._random.choice(self._topics, count) + self._random.normal(size=(count, WIDTH))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        return drawn.astype(vectors.STORED_TYPE).astype(np.float32)

    def store(self, ids):
        questions, drawn = [Question(id_, date_of(id_), "") for id_ in ids], self.draw(len(ids))
        with self.database.write() as connection:
            posts.save_questions(connection, SITE, questions, NOW, imported=True)
            vectors.save(connection, SITE, "encoder", questions, drawn, drawn)
        self.vectors.update(zip(ids, drawn, strict=True))

    def delete(self, ids):
        with self.database.write() as connection:
            posts.mark_deleted(connection, SITE, ids, NOW)
        for id_ in ids:
            del self.vectors[id_]

    def open(self, limit=LIMIT):
        return SiteIndex(self.database, SITE, "encoder", self.folder, exact_limit=limit)

    def recall(self, index, before=END_OF_TIME):
        ids = np.array([id_ for id_ in self.vectors if date_of(id_) < before])
        matrix, hits = np.array([self.vectors[id_] for id_ in ids]), []
        for query in self.draw(30):
            found = index.nearest(query, 10, before)
            assert set(found) <= set(ids)
            assert len(set(found)) == 10
            assert (np.diff([self.vectors[id_] @ query for id_ in found]) < 1e-6).all()
            hits.append(np.isin(ids[np.argsort(-matrix @ query)[:10]], found).mean())
        return np.mean(hits)

    def snapshot(self):
        (file,) = self.folder.glob("*.index")
        return file

    def bytes_each(self):
        return self.snapshot().stat().st_size / len(self.vectors)


@pytest.fixture
def site(database_url, tmp_path):
    with open_database(database_url) as database:
        yield Site(database, tmp_path / "indexes")


def test_it_turns_compact_by_itself_and_follows_the_limit(site):
    site.store(range(1, LIMIT + 1))
    index = site.open()
    index.save()
    assert site.bytes_each() > EXACT_BYTES
    site.store([LIMIT + 1])
    index.catch_up()
    assert site.bytes_each() < COMPACT_BYTES
    assert site.recall(index) > 0.95
    assert len(site.open()) == len(index) == LIMIT + 1
    site.open(limit=2 * LIMIT).save()
    assert site.bytes_each() > EXACT_BYTES
    site.open().save()
    assert site.bytes_each() < COMPACT_BYTES


def test_edits_and_deletions_leave_it_as_good_as_new(site):
    site.store(range(1, 1500))
    site.open().save()
    index = site.open()
    for edited in (range(1, 1500, 2), range(100, 130), [7]):
        site.store(edited)
        index.catch_up()
    site.delete(range(1, 1500, 5))
    assert 6 not in index.nearest(site.vectors[7], 1500, END_OF_TIME)
    site.store(range(1500, 1700))
    index.catch_up()
    assert len(index) == len(site.vectors)
    assert site.recall(index) > 0.95
    rough = index._index.search
    assert all(rough(vector, 1, END_OF_TIME) == [id_] for id_, vector in site.vectors.items())


def test_it_grows_and_is_searched_as_of_any_time(site, monkeypatch):
    monkeypatch.setattr(faiss_indexes, "_READ", 25)  # As selective as on a site 100 times as large.
    site.store(range(1, 1002))
    index = site.open()
    index.save()
    lists = index._index.faiss.nlist
    site.store(range(1002, 4200))
    index.save()
    assert index._index.faiss.nlist >= 2 * lists
    for reopened in (index, site.open()):
        for oldest in (4200, 2000, 42):
            assert site.recall(reopened, date_of(4199 - oldest)) > 0.95
    assert index.nearest(site.draw(1)[0], 10, date_of(4199)) == []

    site.snapshot().write_bytes(site.snapshot().read_bytes()[:-1] + b"!")
    rebuilt = site.open()
    assert len(rebuilt) == 0
    rebuilt.catch_up()
    assert site.recall(rebuilt) > 0.95


def test_a_snapshot_that_cannot_be_written_costs_only_a_warning(site, caplog):
    site.store(range(1, 50))
    site.folder.write_text("In the way.")
    index = site.open()
    index.save()
    assert "Can't save" in caplog.text
    assert site.recall(index) == 1


def test_every_finite_number_is_read_back_as_it_was_stored(site):
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    numbers = every[np.isfinite(every)].astype(np.float32)[None]
    question = Question(1, NOW, "")
    with site.database.write() as connection:
        posts.save_questions(connection, SITE, [question], NOW, imported=True)
        vectors.save(connection, SITE, "encoder", [question], numbers, -numbers)
        _, whole, titles = vectors.matrices(connection, SITE, "encoder", [1])
    assert (whole == numbers).all() and (titles == -numbers).all()


def test_a_batch_keeps_each_vector_that_its_search_has_read(site):
    site.store(range(1, 1500))
    index, queries, before = site.open(), site.draw(3), np.full(3, END_OF_TIME)
    index.catch_up()
    with site.database.read() as connection:
        kept = StoredVectors(History(connection, SITE, NOW, NOW), "encoder", WIDTH)
        ids, _ = index.search(queries, 10, before, kept)
        assert (ids == index.search(queries, 10, before)[0]).all()
        read = len(kept.whole)
        assert (kept.rows(ids.ravel()) >= 0).all() and len(kept.whole) == read
        absent, *rows = kept.rows(np.arange(1500))
    assert absent == -1 and len(kept.whole) == len(site.vectors)
    assert (kept.whole[rows] == [*site.vectors.values()]).all()
