import json

import numpy as np
import pytest
import torch

from tests.helpers.sites import SITE, answer, question


def test_the_alignment_is_the_attention_that_the_served_network_computes(app, bot, load):
    newer, older = question(2, 1, "remove html tags"), question(1, 2, "strip tags from html")
    load([older, newer])
    found = json.loads(bot("explain", "--site", SITE, "2", "1", "--json").out)
    assert found["newer_words"] + found["older_words"] == f"{newer.title} {older.title}".split()

    asim, seen = app.models.load(SITE, None).model.asim, []
    asim.attention.register_forward_hook(lambda _, inputs, output: seen.extend([inputs[1], output]))
    states = app.encoder().token_states([newer.title, older.title], 128)
    x, y = (torch.from_numpy(one).float()[None] for one in states)
    asim(x, x[..., 0].isfinite(), y, y[..., 0].isfinite(), x.new_zeros(1))
    # The layer's output is its weights times the older side, so they can be solved for.
    told_by, aligned = seen[0][0].detach().numpy(), seen[1][0][0].detach().numpy()
    real = np.linalg.lstsq(told_by.T, aligned.T)[0].T[1:-1, 1:-1]
    assert np.array(found["weights"]) == pytest.approx(real / real.sum(1, keepdims=True), abs=2e-3)


def test_pieces_become_words_and_only_the_older_side_has_answers(bot, load):
    answers = [answer(2 + id_, id_, body="<p>Reinstall</p>") for id_ in (1, 2)]
    load([question(1, 2, "Kubuntu hangs"), question(2, 1, "Xubuntu freezes"), *answers])
    found = json.loads(bot("explain", "--site", SITE, "2", "1", "--json").out)
    assert found["newer_words"] == ["Xubuntu", "freezes"]
    assert found["older_words"] == ["Kubuntu", "hangs", "Reinstall"]
    assert np.sum(found["weights"], 1) == pytest.approx([1, 1])


def test_explain_draws_stored_questions_and_typed_ones(bot, load, tmp_path):
    load([question(1, 2, "Strip html tags"), question(2, 1, "Remove $ html")])
    url, plot = f"https://{SITE}.com/q/2", tmp_path / "map.svg"
    shown = bot("explain", "--site", SITE, url, "1", "--plot", plot).out
    assert "█" in shown and "CC BY-SA" in shown and "Strip" in plot.read_text()
    stored = json.loads(bot("explain", "--site", SITE, "2", "1", "--json").out)
    assert stored == json.loads(bot("explain", "Remove $ html", "Strip html tags", "--json").out)
    assert "not stored" in bot("explain", "--site", SITE, "9", "1").err
    assert "no words" in bot("explain", "", "Strip").err
