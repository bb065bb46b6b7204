"""Each site is embedded and searched with the encoder that its version names."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from bot.daemon.steps import Steps
from bot.errors import UserError
from bot.jobs.attempts import NoRetry
from bot.jobs.matching.embed import index_site
from bot.matching.query import Query
from bot.reporting import Reporter
from models.classifiers.asim.model import AsimModel
from models.classifiers.asim.network import Asim, Shape
from models.text import preparation
from tests.helpers.sites import SITE, closure, question, rows
from tests.helpers.tiny_encoder import TINY_WIDTH, tiny_encoder

OTHER = "superuser"
ON_SITE = ("--site", SITE)
SHIPPED_WIDTH = 384
TITLES = ["Printer is offline", "No sound after an update", "How do I mount a disk", "Wifi drops"]
POSTS = [question(id_, 60 - id_, title) for id_, title in enumerate(TITLES, start=1)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def add_version(app, load, tiny):
    """To a small site, by default for the tiny encoder. It does not serve yet."""
    load(POSTS)
    shipped, model = app.models.load(SITE, None), AsimModel.of(Asim(Shape(TINY_WIDTH)))

    def add(name="tiny", **fields):
        fields = {"name": name, "encoder": tiny, "preparation": 1, "tuning": ""} | fields
        version = replace(shipped, manifest=replace(shipped.manifest, **fields), model=model)
        app.models.save(SITE, version, serve=False)

    return add


def widths(database):
    """How many vectors of each width each site has under each key."""
    query = "SELECT site, encoder, length(vector) / 2, count(*) FROM vectors GROUP BY 1, 2, 3"
    return {tuple(row[:3]): row[3] for row in rows(database, query)}


def test_two_sites_run_on_two_encoders_in_one_app(app, add_version, load, bot, tiny):
    load(POSTS, site=OTHER)
    add_version()
    shipped = app.encoding(OTHER)
    for site in (SITE, OTHER):
        index_site(app, site, Reporter())
    assert "Searches cover 0 of" in bot("models", *ON_SITE, "--use", "tiny").err
    assert index_site(app, SITE, Reporter()) == 4
    assert widths(app.database) == {
        (SITE, f"{tiny}#1", TINY_WIDTH): 4,
        (SITE, shipped.key, SHIPPED_WIDTH): 4,
        (OTHER, shipped.key, SHIPPED_WIDTH): 4,
    }
    again = Query.when_asked(question(9, 0, TITLES[0]))
    for site, name, width in [(SITE, "tiny", TINY_WIDTH), (OTHER, "shipped", SHIPPED_WIDTH)]:
        (match,) = app.matcher(site).match([again])
        assert match.model.startswith(name) and len(match.suggestions) == 4
        assert app.encoder(site).width == width
    said = bot("doctor").out
    assert f"The encoder {tiny} runs" in said and f"The encoder {shipped.encoder} runs" in said
    assert json.loads(bot("explain", *ON_SITE, "2", "1", "--json").out)["model"] == "tiny"

    assert bot("models", *ON_SITE, "--rollback").err == ""
    assert index_site(app, SITE, Reporter()) == 0
    assert app.matcher(SITE).match([again])[0].suggestions[0].target_id == 1


def test_a_running_daemon_embeds_a_site_for_its_new_version(app, add_version, live, tiny):
    add_version()
    steps, attempt = Steps(app, app.api, [], threading.Event()), NoRetry()
    steps.embed_history(attempt, [SITE])
    app.models.use(SITE, "tiny")
    live.add(*POSTS, question(9, 0.01, TITLES[0]))
    steps.poll(SITE)
    steps.match(attempt, [SITE])
    attempt.raise_failures()
    assert widths(app.database)[SITE, f"{tiny}#1", TINY_WIDTH] == 5
    assert rows(app.database, "SELECT count(*) FROM suggestions WHERE question_id = 9") == [(4,)]


def test_a_job_keeps_its_encoder_though_the_version_changes(app, add_version, monkeypatch):
    class Switcher(Reporter):
        @contextmanager
        def task(self, description, total):
            yield lambda count: app.models.use(SITE, "tiny")

    add_version()
    monkeypatch.setattr("bot.jobs.matching.embed._BATCH", 2)
    key = app.encoding(SITE).key
    index_site(app, SITE, Switcher())
    assert widths(app.database) == {(SITE, key, SHIPPED_WIDTH): 4}
    assert app.coverage(SITE).indexed == 0


def test_a_version_whose_encoder_does_not_load_is_not_chosen(app, add_version, tmp_path):
    (tmp_path / "empty").mkdir()
    add_version(encoder=str(tmp_path / "empty"))
    with pytest.raises(UserError, match="Can't load the encoder"):
        app.models.use(SITE, "tiny")
    assert app.models.serving(SITE) is None


def test_a_version_whose_tuning_this_release_lacks_is_not_chosen(app, add_version):
    add_version(tuning="of-a-later-release")
    with pytest.raises(UserError, match="tuning of-a-later-release, which this release lacks"):
        app.models.use(SITE, "tiny")


def test_a_version_reads_with_the_text_preparation_that_it_names(
    app, add_version, tiny, monkeypatch
):
    add_version(preparation=99)
    with pytest.raises(UserError, match="preparation 99"):
        app.models.use(SITE, "tiny")
    monkeypatch.setitem(
        preparation.PREPARATIONS, 99, lambda *post: preparation.UnitText("all alike")
    )
    app.models.use(SITE, "tiny")
    index_site(app, SITE, Reporter())
    assert widths(app.database) == {(SITE, f"{tiny}#99", TINY_WIDTH): 4}
    reader, query = app.reader(SITE), Query.when_asked(question(9, 0, "Something new"))
    assert reader.texts(reader.units([(query, [1])]), ["title"]) == [("all alike", "all alike")]
    asked, stored = reader.vectors([query, Query.when_asked(POSTS[0])])[0]
    assert asked == pytest.approx(stored, abs=1e-3)


def test_training_fits_for_the_setting_and_then_keeps_the_sites_encoder(load, bot, app, tiny):
    posts = [question(id_, 200 - id_, f"{TITLES[id_ % 4]} {id_}") for id_ in range(1, 46)]
    load(posts, [closure(id_, id_ % 4 + 1, 199.5 - id_) for id_ in range(6, 46) if id_ % 5])
    assert bot("train", *ON_SITE, "--epochs", "1", model={"encoder": tiny}).code == 0
    assert bot("train", *ON_SITE, "--epochs", "1").code == 0
    _, first, second = app.models.readable(SITE).values()
    assert (first.encoder, second.encoder, second.replaces) == (tiny, tiny, first.name)
    assert json.loads(bot("check", *ON_SITE, "45", "--json").out)[0]["model"] == second.name
    assert widths(app.database) == {(SITE, f"{tiny}#3", TINY_WIDTH): 45}
