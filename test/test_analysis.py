import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from configwm_core.evaluation.analysis import average_precision, pearson, ranks, ridge
from configwm_ros.cli import main


def test_a_probe_finds_a_linear_quantity_and_not_noise():
    rng = np.random.default_rng(0)
    states = np.c_[rng.normal(5, [1, 1e-3, 1e3], (800, 3)), np.ones(800)]
    linear, noise = states[:, :3] @ [[1], [1e3], [1e-3]], rng.normal(size=(800, 1))
    np.testing.assert_allclose(ridge(states[:400], linear[:400], states[400:]), linear[400:], atol=0.01)
    assert abs(pearson(ridge(states[:400], noise[:400], states[400:]), noise[400:])) < 0.15


def test_pearson_is_the_mean_over_columns():
    rising = np.arange(5.0)
    assert pearson(np.c_[rising, rising, rising**2], np.c_[3 * rising, np.ones(5), rising]) == pytest.approx(
        (1 + 0 + np.corrcoef(rising, rising**2)[0, 1]) / 3
    )


def test_cosine_ranks_ignore_length_and_collapsed_states_come_last():
    twins = np.array([[1.0, 0], [0, 1], [3, 0.5]])
    assert ranks(3 * twins, twins, cosine=True).tolist() == [1, 1, 1]
    assert ranks(3 * twins, twins, cosine=False).tolist() == [2, 1, 1]
    assert ranks(np.ones((3, 2)), np.ones((3, 2)), cosine=False).tolist() == [3, 3, 3]


def test_average_precision_of_a_small_case():
    assert average_precision(np.array([4, 3, 2, 1]), np.array([1, 0, 1, 0], bool)) == pytest.approx((1 + 2 / 3) / 2)


@given(st.lists(st.booleans(), min_size=1).filter(any))
def test_average_precision_runs_from_chance_to_one(labels):
    labels = np.array(labels)
    assert average_precision(labels.astype(float), labels) == 1
    assert average_precision(np.zeros(len(labels)), labels) == pytest.approx(labels.mean())


def analyze(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["configwm", "analyze", "push_t", *map(str, arguments)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def test_the_shipped_model_sees_through_distractors(monkeypatch, capsys, tmp_path):
    options = ["--distractors", "0,8", "--frames", 16, "--decoder-steps", 5, "--out", tmp_path, "--json"]
    assert analyze(monkeypatch, *options) == 0
    clean, cluttered = json.loads(capsys.readouterr().out)["rows"]
    assert (clean["distractors"], clean["retrieval_top1"], clean["patch_ap"]["distractor"]) == (0, 1, None)
    assert min(cluttered["probe_r"], cluttered["retrieval_top1"]) > 0.9
    assert cluttered["patch_ap"]["task"]["with_query"] > cluttered["patch_ap"]["task"]["without_query"]
    for picture in ("queries.png", "scores.png"):
        assert np.array(Image.open(tmp_path / picture)).std() > 10


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--distractors", "0,9"], "0 to 8"),
        (["--distractors", "x"], "distractors"),
        (["--world", "cube"], "other actions"),
    ],
)
def test_bad_input_is_named(monkeypatch, capsys, options, complaint):
    assert analyze(monkeypatch, *options) == 2
    assert complaint in capsys.readouterr().err
