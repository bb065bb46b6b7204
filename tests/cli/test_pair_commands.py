"""Training, evaluating and curves on pair files, through the commands."""

import json
from dataclasses import replace

import pytest
from safetensors.numpy import load_file

from bot.cli.recipes import recipes_of
from models.classifiers.classifier import Example
from models.pairs import DIRECT, DUPLICATE, ISOLATED
from tests.helpers.pair_tasks import (
    FORMS,
    TOPICS,
    TROUBLES,
    kill_at_a_checkpoint,
    topic_pairs,
    write_pairs,
)

# So that no command begins by migrating a new one.
pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def training(tmp_path):
    return write_pairs(tmp_path / "train.tsv", topic_pairs(120))


@pytest.fixture
def unseen(tmp_path):
    pairs = [replace(e, texts=(f"So: {e.texts[0]}", e.texts[1])) for e in topic_pairs(40, seed=1)]
    return write_pairs(tmp_path / "test.tsv", pairs)


def evaluation(bot, file, *options):
    return json.loads(bot("evaluate", "--pairs", file, "--json", *options).out)


def test_with_nothing_trained_the_shipped_model_is_evaluated(bot, tmp_path):
    # To a curator, a duplicate has the same trouble, and not only the same topic.
    asked = [(topic, trouble) for topic in TOPICS for trouble in TROUBLES]
    pairs = [
        Example((FORMS[1].format(*one), FORMS[0].format(*other)), label)
        for one, far in zip(asked, asked[7:] + asked[:7], strict=True)
        for other, label in ((one, DUPLICATE), (far, ISOLATED))
    ]
    found = evaluation(bot, write_pairs(tmp_path / "same.tsv", pairs))
    assert found["model"].startswith("shipped") and found["accuracy"] > 0.7


def test_a_model_is_found_by_its_kind_or_name_and_warns_of_its_own_pairs(
    bot, training, unseen, data
):
    for kind in ("jaccard", "jaccard", "softsvm"):
        assert "Said duplicate" in bot("train", "--pairs", training, "--model", kind).out
    first, second, third = (
        one["name"] for one in json.loads(bot("models", "--pairs", "--json").out)
    )
    found = evaluation(bot, unseen, "--model", "jaccard")
    assert (found["model"], found["warning"]) == (second, None)
    assert found["accuracy"] == found["micro_f1"] > 0.8
    assert [sum(row) for row in found["confusion"]] == [20, 20]
    assert evaluation(bot, unseen, "--model", first)["model"] == first
    assert evaluation(bot, unseen)["model"] == third
    assert "100% of these pairs" in bot("evaluate", "--pairs", training).err
    assert not list((data / "training").iterdir())

    (data / "pair-models" / third / "classifier.safetensors").write_bytes(b"cut")
    assert "is damaged" in bot("evaluate", "--pairs", unseen).err


def test_auto_keeps_the_model_that_validates_best(bot, tmp_path):
    """Only a four-class model can say `direct`, so the first and quickest must lose."""
    pairs = [replace(e, label=DIRECT) if e.label == ISOLATED else e for e in topic_pairs(60)]
    file = write_pairs(tmp_path / "four.tsv", pairs)
    assert bot("train", "--pairs", file, "--model", "auto", "--epochs", "1").code == 0
    (record,) = json.loads(bot("models", "--pairs", "--json").out)
    assert len(record["rivals"]) == 7
    assert record["rivals"][record["kind"]] == max(record["rivals"].values()) > 0.5
    assert record["rivals"]["jaccard"] <= 0.5
    found = evaluation(bot, file, "--model", "auto")
    assert list(found["classes"]) == ["duplicate", "direct", "indirect", "isolated"]


def test_given_vectors_travel_with_an_ablated_model(bot, training, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("printer 1 0 0\nbattery 0 1 0\n")
    options = ("--model", "asim-paper", "--without", "fusion", "--vectors", vectors, "--epochs", 1)
    assert bot("train", "--pairs", training, *options).code == 0
    vectors.unlink()
    found = json.loads(bot("explain", "My laserPrinter fails", "The printers", "--json").out)
    assert found["model"].startswith("asim-paper")
    assert (found["newer_words"], found["weights"]) == (["laser", "printer", "fails"], [[1]] * 3)


def test_a_curve_has_a_point_for_each_model_and_size(bot, training, tmp_path):
    command = ("curve", "--pairs", training, "--model", "jaccard,softsvm", "--size", "60,120")
    points = json.loads(bot(*command, "--json", "--plot", tmp_path / "curve.svg").out)
    assert [(one["model"], one["size"], one["pairs"]) for one in points] == [
        (model, size, size // 5) for size in (60, 120) for model in ("jaccard", "softsvm")
    ]
    assert "softsvm" in (tmp_path / "curve.svg").read_text()
    assert f"{points[-1]['accuracy']:.3f}" in bot(*command).out


@pytest.mark.slow
def test_a_killed_training_resumes_to_the_same_weights(bot, training, data):
    command = ["train", "--pairs", str(training), "--model", "dotbilstm", "--epochs", "3"]
    command += ["--patience", "3"]
    assert "No model" in bot("models", "--pairs").out
    kill_at_a_checkpoint(data, command)
    assert json.loads(bot("models", "--pairs", "--json").out) == []
    assert "Resuming" in bot(*command).err
    assert "Resuming" not in bot(*command).err
    resumed, unbroken = map(load_file, data.glob("pair-models/*/classifier.safetensors"))
    assert all(resumed[name] == pytest.approx(unbroken[name], abs=1e-4) for name in unbroken)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train", "either --site or --pairs"),
        ("train --pairs nowhere.tsv", "There is no file"),
        ("train --pairs FILE --model bert", "Choose from jaccard"),
        ("train --pairs FILE --model dcnn --classes 4", "two classes"),
        ("train --pairs FILE --classes 4", "no direct or indirect"),
        ("train --pairs FILE --classes 3", "2 classes or 4"),
        ("train --pairs FILE --without fusion", "is for --model asim-paper"),
        ("train --pairs FILE --model asim-paper --without magic", "no layer magic"),
        ("train --pairs FILE --model jaccard --vectors FILE", "reads no word vectors"),
        ("train --pairs FILE --model softsvm --vectors FILE", "line 1"),
        ("train --pairs FILE --if-better", "for --site"),
        ("evaluate --pairs FILE --model svm", "--model svm` first"),
        ("evaluate --pairs FILE --model nope", "no model nope"),
        ("evaluate --site askubuntu", "--since"),
        ("curve --pairs FILE --size 1k", "120 pairs"),
        ("curve --pairs FILE --size many", "not a number"),
        ("explain 12 13", "--site"),
    ],
)
def test_a_mistake_gets_one_line(bot, training, arguments, message):
    outcome = bot(*(training if word == "FILE" else word for word in arguments.split()))
    assert outcome.code and message in outcome.err and outcome.err.count("\n") == 1


def test_a_curve_with_a_two_class_model_measures_all_on_two_classes(bot, tmp_path):
    pairs = [replace(e, label=DIRECT) if e.label == ISOLATED else e for e in topic_pairs(120)]
    file = write_pairs(tmp_path / "four.tsv", pairs)
    outcome = bot("curve", "--pairs", file, "--model", "Jaccard,softsvm", "--size", "120", "--json")
    for point in json.loads(outcome.out):
        assert list(point["classes"]) == ["duplicate", "non-duplicate"]
        assert point["accuracy"] > 0.7


def test_a_pair_that_is_held_out_is_not_trained_on(bot, training, tmp_path):
    shared = write_pairs(tmp_path / "shared.tsv", topic_pairs(120)[:20])
    for command in (("train", "--validation"), ("curve", "--size", "40", "--test")):
        outcome = bot(*command, shared, "--pairs", training, "--model", "jaccard")
        assert (outcome.code, "Training leaves out" in outcome.err) == (0, True)
    assert json.loads(bot("models", "--pairs", "--json").out)[0]["pairs"] <= 100


def test_word_vectors_are_remembered_only_by_kinds_that_read_them(training):
    recipes = recipes_of(["asim", "softsvm"], training)
    assert [bool(recipe.vectors) for recipe in recipes] == [False, True]
