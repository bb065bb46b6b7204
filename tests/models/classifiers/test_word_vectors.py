import gzip
import random

import pytest
import torch

from bot.reporting import Reporter
from models.classifiers.parts import Parts
from models.classifiers.words.glove import train_glove
from models.classifiers.words.preprocessing import content_stems
from models.classifiers.words.vectors import WordVectors, read_vectors, write_vectors
from models.errors import BadInput
from models.text.stop_words import STOP_WORDS

GLOVE = "printers 1 2\nprinter 3 4\n. . . 5 6\ninstalling 7 8\ninstalled 9 9\n"


def test_the_papers_preprocessing():
    text = "Why doesn't parseHTMLTags() read the 2.5 files at https://example.com/a_b?x=1, then?"
    assert content_stems(text, STOP_WORDS) == [
        "not",
        "pars",
        "html",
        "tag",
        "read",
        "num",
        "file",
        "url",
    ]
    assert len(content_stems("the printer " * 400, STOP_WORDS)) == 250


def test_the_words_that_carry_a_technical_question_are_kept():
    text = "How can I find and move all empty system files before it is off? I cannot."
    kept = ["find", "move", "all", "empti", "system", "file", "befor", "off", "not"]
    assert content_stems(text, STOP_WORDS) == kept


def test_a_model_keeps_the_stop_words_that_it_was_trained_with(tmp_path):
    text = "I can't find the system printer"
    WordVectors(["printer"], torch.ones(1, 2), None, ["printer", "i"]).added_to(Parts({}, {})).save(
        tmp_path
    )
    assert WordVectors.taken_from(Parts.load(tmp_path)).stems(text) == [
        "not",
        "find",
        "the",
        "system",
    ]

    unnamed = Parts.load(tmp_path)
    del unnamed.settings["stop_words"]
    assert WordVectors.taken_from(unnamed).stems(text) == ["printer"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("word2vec.vec", ("5 2\n" + GLOVE.replace("\n", " \n")).encode()),
        ("windows.txt", ("\ufeff" + GLOVE.replace("\n", "\r\n") + "\r\n").encode()),
        ("glove.txt.gz", gzip.compress(GLOVE.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stem_gets_its_commonest_words_vector_or_zero(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = read_vectors(tmp_path / name)
    found = vectors[vectors.ids(["printer", "instal", "unknown"])]
    assert found.tolist() == [[1, 2], [7, 8], [0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE.encode() + b"cut 1", "line 6"),
        (GLOVE.encode() + b"odd nan 1", "line 6"),
        (b"only some words\n", "line 1"),
        (b"2 3\nword \x80\xff\x00\x3f", "binary"),
        (b"", "no word vectors"),
    ],
)
def test_a_bad_vector_file_is_refused(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        read_vectors(tmp_path / "vectors")


@pytest.mark.parametrize("name", ["learned.txt", "learned.txt.gz"])
def test_glove_puts_words_near_those_that_keep_the_same_company(tmp_path, name):
    chance = random.Random(0)
    topics = [["visa", "passport", "border", "permit"], ["oven", "flour", "yeast", "dough"]]
    texts = [" ".join(chance.sample(chance.choice(topics), 3)) for _ in range(300)]
    write_vectors(train_glove(texts, 0, Reporter()), tmp_path / name)
    vectors = read_vectors(tmp_path / name)
    table = torch.nn.functional.normalize(vectors[vectors.ids(topics[0] + topics[1])])
    cosines = table @ table.T
    assert min(cosines[:4, :4].min(), cosines[4:, 4:].min()) > cosines[:4, 4:].max()


def test_a_rare_fragment_does_not_stand_for_a_common_word(tmp_path):
    (tmp_path / "words.txt").write_text("computer 1\ninstall 2\ncomput 3\ninstal 4\n")
    vectors = read_vectors(tmp_path / "words.txt")
    assert vectors[vectors.ids(["comput", "instal"])].tolist() == [[1], [2]]


def test_a_file_with_fewer_words_than_its_header_says_is_refused(tmp_path):
    (tmp_path / "vectors.txt").write_text("3 2\none 1 0\ntwo 0 1\n")
    with pytest.raises(BadInput, match="2 of its 3 words"):
        read_vectors(tmp_path / "vectors.txt")
