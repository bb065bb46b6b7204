import os

import numpy as np
import onnx
import pytest
import torch
from transformers import ModernBertConfig

from bot.matching.encoders import INT8_FOLDER
from models.devices import CPU
from models.encoder.int8_network import int8_file
from models.encoder.published import DEFAULT_ENCODER
from models.encoder.sentence_encoder import SentenceEncoder
from models.encoder.tokeniser import Tokeniser, ids_of
from models.text.preparation import UnitText
from tests.helpers.tiny_encoder import tiny_encoder

TEXTS = [
    "How do I reset my forgotten password?",
    "What is the best way to store fresh basil? " * 22 + "Why?",
    "",
    "I forgot my password. How can I reset it?",
    "Wie ändere ich 日本語?",
]


@pytest.fixture(scope="module")
def _shared():
    return SentenceEncoder(DEFAULT_ENCODER, CPU)


@pytest.fixture
def encoder(_shared):
    """With `passes`, the shape of each batch that the network was given."""
    _shared.passes = []
    hook = _shared.network.plain.register_forward_pre_hook(
        lambda _, inputs: _shared.passes.append(inputs[0]["input_ids"].shape)
    )
    with hook:
        yield _shared


@pytest.mark.parametrize("limit", [3, 16, 128])
def test_a_text_cut_before_tokenising_gives_the_tokens_of_the_whole(encoder, limit):
    random, whole = np.random.default_rng(0), encoder.network.plain.tokenizer
    parts = ["a ", "the  ", "apt-get\n", "0x80070005", "日本語 ", "ändere\t", "?", " "]
    tokeniser = Tokeniser(encoder.network.rules)
    for _ in range(100):
        text = "".join(random.choice(parts, random.integers(3 * limit))).strip()
        expected = whole(text, truncation=True, max_length=limit)["input_ids"]
        assert list(ids_of(*tokeniser.tokens([text], limit))) == expected


def test_it_gives_what_sentence_transformers_gives(encoder):
    model = encoder.network.plain
    expected = model.encode(TEXTS, normalize_embeddings=True)
    assert encoder.vectors(TEXTS) == pytest.approx(expected, abs=1e-5)
    expected = model.encode(TEXTS, output_value="token_embeddings")
    for text, ours, theirs in zip(TEXTS, encoder.token_states(TEXTS, 999), expected, strict=True):
        torch.testing.assert_close(torch.from_numpy(ours).float(), theirs, rtol=1e-3, atol=1e-4)
        assert len(encoder.token_pieces(text, 999)) == len(ours)
    assert encoder.token_pieces("Unmounting it now", 4) == ["", "Unmount", "##", ""]
    assert {"café", "文字", "?"} <= set(encoder.token_pieces("A café 文字?", 99))
    assert encoder.vectors([]).shape == (0, 384)


def test_one_pass_serves_retrieval_and_asim_and_any_answer_beyond_the_limit(encoder):
    unit = UnitText("Wifi is gone", "It went after an update.")
    encoder.unit_vectors([unit], keep_states=True)
    encoder.token_states(["one two three four five"], 6)
    passes = len(encoder.passes)
    encoder.token_states([unit.question], 128)
    encoder.token_states(["one two three four five, and an answer"], 6)
    assert len(encoder.passes) == passes == 3


def test_short_texts_are_not_padded_to_long_ones(encoder):
    encoder.vectors(TEXTS)
    assert sum(rows * length for rows, length in encoder.passes) < 256 + 4 * 14
    assert len(encoder.passes) < len(TEXTS)


def test_it_goes_on_with_smaller_batches_after_running_out_of_memory(encoder, monkeypatch):
    def on_a_small_device(_, inputs):
        if inputs[0]["input_ids"].numel() > 30:
            raise torch.OutOfMemoryError

    texts = [f"Question number {number}" for number in range(20)]
    expected = encoder.vectors(texts)
    monkeypatch.setattr(encoder.network._limit, "size", 512)
    with encoder.network.plain.register_forward_pre_hook(on_a_small_device):
        assert encoder.vectors(texts) == pytest.approx(expected, abs=1e-5)
    assert encoder.network._limit.size == 32


def test_half_precision_moves_the_vectors_little(encoder, monkeypatch):
    expected = encoder.vectors(TEXTS[:1])
    monkeypatch.setattr(
        "models.encoder.float_network.mixed_precision",
        lambda _: torch.autocast("cpu", torch.float16),
    )
    found = encoder.vectors(TEXTS[:1])
    assert found.dtype == np.float32
    assert 1e-6 < np.abs(found - expected).max() < 1e-3


@pytest.fixture
def int8(tmp_path):
    """The usual copy, by a path at which the test run keeps no outputs."""
    SentenceEncoder(DEFAULT_ENCODER, CPU, INT8_FOLDER)
    (tmp_path / "int8").symlink_to(INT8_FOLDER)
    return SentenceEncoder(DEFAULT_ENCODER, CPU, tmp_path / "int8")


def test_int8_is_close_in_vectors_and_in_every_state(encoder, int8):
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert 0.998 < (int8.vectors(TEXTS) * encoder.vectors(TEXTS)).sum(1).min() < 0.9999
    # The long text reaches beyond the window of the layers that have one.
    texts = [TEXTS[0], " ".join(TEXTS[:1] * 9 + TEXTS[3:] * 5)]
    for pair in zip(*(one.token_states(texts, 224) for one in (int8, encoder)), strict=True):
        ours, exact = (torch.from_numpy(one).float() for one in pair)
        cosines = torch.cosine_similarity(ours, exact)
        assert cosines.median() > 0.995
        assert cosines.min() > 0.95
    assert len(ours) > 128


def test_int8_gives_a_text_the_same_vector_however_it_is_read(int8, monkeypatch):
    texts = [*TEXTS, *(f"Why is my {thing} so slow?" for thing in ("phone", "disk", "car", "car"))]
    found = int8.vectors(texts)
    assert (np.concatenate([int8.vectors([one]) for one in texts]) == found).all()
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (int8.vectors(texts, keep_states=True) == found).all()
    assert [len(states) for states in int8.token_states(TEXTS[:3], 20)] == [10, 20, 2]


def test_a_cut_off_int8_file_is_exported_again(tmp_path_factory, tmp_path):
    # A ModernBERT of the user's own. Some layers see the whole text, and some see a window.
    settings = {"num_hidden_layers": 2, "local_attention": 16, "initializer_range": 0.5}
    ids = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    name = tiny_encoder(tmp_path_factory.mktemp("tiny"), ModernBertConfig, **settings, **ids)
    (file := int8_file(name, None, tmp_path)).write_bytes(b"cut off")
    (of_a_killed_writer := tmp_path / "scratch").mkdir()
    (of_a_killed_writer / "float.onnx").touch()
    int8, plain = (SentenceEncoder(name, CPU, one).vectors(TEXTS) for one in (tmp_path, None))
    assert (int8 * plain).sum(1).min() > 0.95
    assert (int8 @ plain.T).argmax(1).tolist() == list(range(len(TEXTS)))
    assert list(tmp_path.rglob("*.onnx")) == [file]
    weights = file.with_suffix(".weights")
    for damage in (lambda: weights.write_bytes(b"cut off"), weights.unlink):
        damage()
        assert (SentenceEncoder(name, CPU, tmp_path).vectors(TEXTS) == int8).all()
    # A real one loses too much if what follows a gate is rounded too.
    kinds = {node.name: node.op_type for node in onnx.load(file).graph.node}
    assert [kind for at, kind in kinds.items() if at.endswith("/mlp/Wo/MatMul")] == ["MatMul"] * 2
    assert "MatMulInteger" in kinds.values()


def test_a_folder_with_new_weights_or_a_new_tuning_gets_a_new_int8_file(tmp_path):
    weights, tuning = tmp_path / "encoder" / "model.safetensors", tmp_path / "tuning"
    weights.parent.mkdir()
    weights.touch()
    tuning.write_bytes(b"one")

    def files():
        return [int8_file(str(weights.parent), one, tmp_path) for one in (None, tuning)]

    first = files()
    tuning.write_bytes(b"two")
    second = files()
    os.utime(weights, (0, 0))
    assert first[0] == second[0]
    assert len({*first, *second, *files()}) == 5
