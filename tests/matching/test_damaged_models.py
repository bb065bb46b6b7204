"""A version that can't serve is named, is never chosen, and can be rolled back from."""

import json
import shutil

import pytest

from bot.errors import UserError
from bot.store.content import sites
from models.classifiers.parts import Parts
from models.manifest import SHIPPED, Manifest, PairRecord
from tests.helpers.sites import SITE, question

ON_SITE = ("--site", SITE)
NO_OBJECTS = [[], None, "text", 7]
BAD_MANIFESTS = [
    *NO_OBJECTS,
    {"name": None},
    {"format": 2},
    {"replaces": ["first"]},
    {"recipe": []},
    {"recipe": {"kind": "oracle"}},
    {"recipe": {"speed": 2}},
    {"fields": ["tags"]},
    {"fitted_on": {SITE: "May"}},
    {"figures": {}},
    {"figures": {"site": SITE, "recall": {"1": "0.5"}}},
    {"figures": {"site": SITE, "recall": {}, "contest": {"merit": 1}}},
]
BAD_PARTS = [
    *(("calibration.json", value) for value in NO_OBJECTS),
    ("calibration.json", {"weights": [1, 2]}),
    ("calibration.json", {"quantiles": []}),
    ("calibration.json", {"class_weights": "even"}),
    ("manifest.json", {"asim_shape": {}}),
    ("manifest.json", {"asim_shape": {"width": 3, "narrowed": 2, "units": 1}}),
]


def change(file, value):
    """An object changes some fields, and anything else takes the whole file's place."""
    if isinstance(value, dict):
        value = json.loads(file.read_text()) | value
    file.write_text(json.dumps(value))


@pytest.fixture
def make(load, data):
    load([question(1)])

    def make_(name, **fields):
        folder = shutil.copytree(SHIPPED, data / "models" / SITE / name, dirs_exist_ok=True)
        change(folder / "manifest.json", {"name": name, **fields})
        return folder

    return make_


def serve(database, name):
    with database.write() as connection:
        sites.change(connection, SITE, model=name)


def serving(database):
    with database.read() as connection:
        return sites.get(connection, SITE).model


def test_a_version_for_another_encoder_is_refused(make, bot, database):
    make("other", encoder="another/one")
    make("later", preparation=99)
    make("own", replaces="other")
    assert bot("models", *ON_SITE, "--use", "own").code == 0
    chosen = {"encoder": Manifest.load(SHIPPED).encoder}
    for options, cause in [
        (["--use", "other"], "fitted for the encoder another/one"),
        (["--rollback"], "fitted for the encoder another/one"),
        (["--use", "later"], "prepares text in another way"),
    ]:
        assert cause in bot("models", *ON_SITE, *options, model=chosen).err
        assert serving(database) == "own"
    assert "preparation 99" in bot("models", *ON_SITE, "--use", "later").err
    changed = {"model": {"encoder": "another/one"}}
    assert "own, which can't serve" in bot("status", **changed).out
    assert bot("models", *ON_SITE, "--use", "shipped", **changed).code == 1
    assert bot("models", *ON_SITE, "--rollback", **changed).code == 0
    assert serving(database) == "other"


def test_a_manifest_of_the_wrong_shape_stops_neither_status_nor_a_rollback(make, bot, database):
    for value in BAD_MANIFESTS:
        change(make("bad") / "manifest.json", value)
        serve(database, "bad")
        status = json.loads(bot("status", "--json").out)["sites"][SITE]
        assert (status["questions"], status["model"]) == (1, "bad")
        assert "--rollback" in status["model_problem"], value
    assert "--rollback" in bot("models").err
    assert bot("models", *ON_SITE, "--rollback").code == 0
    assert "damaged. Choose another" in bot("models", *ON_SITE, "--use", "bad").err
    assert serving(database) is None


def test_a_version_with_a_part_of_the_wrong_shape_is_never_chosen(make, bot, database):
    make("next", replaces="bad")
    for name, value in BAD_PARTS:
        change(make("bad") / name, value)
        serve(database, "next")
        assert "damaged. Choose another" in bot("models", *ON_SITE, "--use", "bad").err, value
        assert serving(database) == "next"
        assert bot("models", *ON_SITE, "--rollback").code == 0
        assert serving(database) is None


def test_a_pair_model_of_the_wrong_shape_is_left_out_or_called_damaged(bot, app, data):
    folder = data / "pair-models" / "mine"
    folder.mkdir(parents=True)

    def spoil(name, value):
        Parts({"at": 0.5, "slope": 2}, {}).save(folder)
        PairRecord("mine", {"kind": "jaccard"}, "", 0, "pairs.tsv", 9, None, {}).save(folder)
        assert app.models.load_classifier("mine").kind == "jaccard"
        change(folder / name, value)

    for value in [*NO_OBJECTS, {"recipe": {}}, {"pairs": None}, {"validation": {"f1": 1}}]:
        spoil("model.json", value)
        assert "No model has been trained" in bot("models", "--pairs").out
    for value in [*NO_OBJECTS, {"at": "half"}, {"width": 1}]:
        spoil("classifier.json", value)
        with pytest.raises(UserError, match="damaged"):
            app.models.load_classifier("mine")
