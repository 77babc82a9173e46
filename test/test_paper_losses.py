import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from configwm_core.learn.paper.losses import patch_info_nce, sigreg


def test_orthogonal_rows_that_match_their_targets():
    rows = torch.eye(3)[:, None]
    assert patch_info_nce(5 * rows, rows, torch.arange(3)) == pytest.approx(
        math.log1p(2 * math.exp(-1 / 0.07)), abs=2e-7
    )


def test_identical_rows_score_chance():
    rows = torch.ones(4, 2, 3)
    assert patch_info_nce(rows, rows, torch.arange(4)) == pytest.approx(math.log(4))


@given(st.lists(st.integers(0, 2), min_size=2, max_size=5), st.integers(0, 100))
def test_info_nce_equals_its_definition(keys, seed):
    predicted, targets = torch.randn(2, len(keys), 2, 3, generator=torch.Generator().manual_seed(seed))

    def one_way(left, right):
        total = 0
        for i, key in enumerate(keys):
            odds = [math.exp(torch.cosine_similarity(left[i], row, 0) / 0.07) for row in right]
            positives = [j for j, other in enumerate(keys) if other == key]
            total -= sum(math.log(odds[j] / sum(odds)) for j in positives) / len(positives)
        return total / len(keys)

    both = [one_way(predicted[:, p], targets[:, p]) + one_way(targets[:, p], predicted[:, p]) for p in range(2)]
    assert patch_info_nce(predicted, targets, torch.tensor(keys)) == pytest.approx(sum(both) / 4, rel=1e-4, abs=1e-5)


def test_no_gradient_reaches_the_targets():
    predicted, targets = (torch.randn(3, 2, 4, requires_grad=True) for _ in range(2))
    patch_info_nce(predicted, targets, torch.arange(3)).backward()
    assert predicted.grad.any()
    assert targets.grad is None


@given(st.integers(1, 4), st.integers(0, 100))
def test_sigreg_equals_its_definition(count, seed):
    generator = torch.Generator().manual_seed(seed)
    states, directions = torch.randn(count, 2, 3, generator=generator), torch.randn(3, 2, generator=generator)
    total = 0
    for moment in states.unbind(1):
        for direction in directions.T:
            along = (moment @ direction / direction.norm()).tolist()
            for k in range(17):
                t = 3 * k / 16
                normal = math.exp(-t * t / 2)
                found = sum(complex(math.cos(t * h), math.sin(t * h)) for h in along) / count
                total += count * (3 if k in (0, 16) else 6) / 16 * normal * abs(found - normal) ** 2
    assert sigreg(states, directions) == pytest.approx(total / 4, rel=1e-4)


def test_sigreg_punishes_collapse():
    torch.manual_seed(0)
    directions = torch.randn(8, 64)
    assert sigreg(torch.randn(256, 1, 8), directions) < 2 < 50 < sigreg(torch.zeros(256, 1, 8), directions)
