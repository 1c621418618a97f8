"""Derived quantities and argument validation of the block models."""

import math

import numpy as np
import pytest

from sbmcheck.core import BlockMean, BlockModel, Model
from sbmcheck.errors import InputError


def test_n_is_block_size_for_two_blocks_and_vertex_count_otherwise():
    assert Model(1000, 30, 5).sizes == (1000, 1000)
    assert Model(1001, 30, 5, k=3).sizes == (334, 334, 333)
    assert Model(2, 1, 1).labels.tolist() == [0, 0, 1, 1]


def test_derived_quantities_match_thesis_definitions():
    two_blocks, four_blocks = Model(1000, 30, 5), Model(1000, 30, 6, k=4)
    assert (two_blocks.p, two_blocks.q, two_blocks.d, two_blocks.mean_degree) == (
        0.03,
        0.005,
        35,
        35,
    )
    assert two_blocks.s == two_blocks.snr == pytest.approx(625 / 35)
    assert two_blocks.expected_edges == pytest.approx(999 * 30 + 1000 * 5)
    assert (four_blocks.d, four_blocks.mean_degree, four_blocks.snr) == pytest.approx((48, 12, 3))
    assert Model(5, 0, 0).s == Model(5, 0, 0).snr == 0


def test_model_equality_ignores_numeric_types():
    assert len({Model(1e3, 30.0, 5), Model(np.int64(1000), 30, np.float64(5), k=2.0)}) == 1


def test_block_sizes_are_exact_for_huge_n():
    model = Model(10**18 - 1, 400, 4, k=7, imbalance=3, degree_spread=1)
    assert sum(model.sizes) == 10**18 - 1
    assert math.isfinite(model.expected_edges + model.snr + model.mean_degree)


@pytest.mark.parametrize("k", [2, 5])
def test_imbalance_is_the_ratio_of_sizes(k):
    model = Model(300, 30, 5, k=k, imbalance=3)
    assert sum(model.sizes) == Model(300, 30, 5, k=k).vertices
    assert max(model.sizes) / min(model.sizes) == pytest.approx(3, rel=0.03)
    mean = BlockMean.from_model(model).toarray() + model.p * np.eye(model.vertices)
    *_, second, first = np.linalg.eigvalsh(mean)
    assert model.snr == pytest.approx(second**2 / first)
    assert model.mean_degree == pytest.approx(mean.sum(axis=1).mean())
    assert not model.is_homogeneous


def test_a_spread_of_one_has_the_barabasi_albert_tail():
    weights = Model(20_000, 5, 1, degree_spread=1).blocks.weights
    assert np.mean(weights > 8) / np.mean(weights > 4) == pytest.approx(1 / 4, rel=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": 101}, "a = 101: expected a finite number from 0 to n = 100"),
        ({"b": -1}, "b = -1: expected"),
        ({"a": math.nan}, "a = nan"),
        ({"a": "3"}, "a = '3'"),
        ({"k": 1}, "k = 1: expected an integer from 2"),
        ({"k": 101}, "n = 100: expected at least k = 101"),
        ({"n": 10.5}, "n = 10.5: expected an integer"),
        ({"n": 2e18}, r"n = 2e\+18: expected an integer from 1 to 1e18"),
        ({"imbalance": 0.5}, "imbalance = 0.5"),
        ({"imbalance": 1e6}, "smallest block"),
        ({"degree_spread": math.inf}, "degree_spread = inf"),
    ],
)
def test_model_errors_name_the_invalid_argument(arguments, message):
    with pytest.raises(InputError, match=message):
        Model(**{"n": 100, "a": 3, "b": 5} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0], [[0.5]]), "sizes"),
        (([2, 2], [[0.5]]), "2 × 2"),
        (([2], [[1.5]]), "probability 1.5"),
        (([2, 2], [[0, 0.1], [0.2, 0]]), "symmetric"),
        (([2], [[0.5]], [1]), "one per vertex"),
        (([2], [[0.5]], [1, -1]), "weight -1"),
    ],
)
def test_block_model_errors_name_the_invalid_argument(arguments, message):
    with pytest.raises(InputError, match=message):
        BlockModel(*arguments)
