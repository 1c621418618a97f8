"""Algorithms 1 to 4 against dense transcriptions of the thesis, and the trial built on them."""

import math

import numpy as np
import pytest

from sbmcheck import Cell, Trial
from sbmcheck.authoring.precision import get_range, get_value
from sbmcheck.claims import two_blocks
from sbmcheck.core import (
    BlockMean,
    Model,
    correction,
    deletion,
    partition,
    sample,
    score,
    spectral,
    spectral_partition,
)
from sbmcheck.core.algorithms.inputs import resolve_degree_scale
from sbmcheck.core.algorithms.spectral import split_by_sign
from sbmcheck.core.algorithms.spectral_partition import split_in_half
from sbmcheck.errors import InputError

ALGORITHMS = [spectral, spectral_partition, partition]


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def compute_dense_w2(matrix):
    space = np.linalg.eigh(matrix)[1][:, -2:]
    first, second = space.sum(axis=0)
    return space @ [-second, first] / math.hypot(first, second)


def test_algorithms_1_and_2_follow_the_thesis(rng):
    model = Model(150, 12, 4)
    graph = sample(model, rng)
    matrix = graph.to_csr().toarray()
    signs = np.linalg.eigh(matrix)[1][:, -2] > 0
    assert score(signs, spectral(graph.to_csr(), 2, rng=rng)).misplaced <= 1
    kept = matrix.sum(axis=1) <= 1.5 * model.d
    trimmed = matrix * np.outer(kept, kept)
    assert 0 < (~kept).sum() < 15
    assert (deletion(matrix, model.d, 1.5).to_csr().toarray() == trimmed).all()
    w2 = compute_dense_w2(trimmed)
    labels = spectral_partition(graph, 2, rng=rng, p=model.p, q=model.q, factor=1.5)
    assert labels.sum() == 150
    assert score(w2[kept] > np.median(w2), labels[kept]).misplaced <= 1


def test_correction_moves_vertices_at_the_threshold_simultaneously(rng):
    matrix, labels = sample(Model(100, 8, 4), rng).to_csr().toarray(), rng.integers(2, size=200)
    cross_degrees = (matrix * (labels[:, None] != labels)).sum(axis=1)
    assert (cross_degrees == 6).any()
    assert (correction(matrix, labels, 24) == labels ^ (cross_degrees >= 6)).all()
    with pytest.raises(InputError, match="label -1"):
        correction(matrix, -labels, 24)


def test_integer_degree_scale_is_exact_despite_rounding_in_p_and_q(rng):
    for n in range(12, 200):
        assert resolve_degree_scale(sample(Model(n, 0, 0), rng), 10 / n, 2 / n) == 12


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_well_separated_blocks_are_recovered(algorithm, rng):
    model = Model(200, 120, 5)
    assert score(model.labels, algorithm(sample(model, rng), 2, rng=rng)).gamma == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rate", [0, 0.02, 200])
def test_the_vertex_order_does_not_leak_the_truth(algorithm, rate, rng):
    model = Model(200, rate, rate)
    for _ in range(5):
        assert score(model.labels, algorithm(sample(model, rng), 2, rng=rng)).error_rate > 0.38


@pytest.mark.parametrize("split", [split_by_sign, split_in_half])
def test_ties_break_at_random(split, rng):
    frequencies = np.mean([split(np.array([1.0, 0, 0, 0, 0, -1]), rng) for _ in range(800)], axis=0)
    assert frequencies == pytest.approx([0, 0.5, 0.5, 0.5, 0.5, 1], abs=0.08)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_other_k_and_single_vertex_are_rejected(algorithm, rng):
    with pytest.raises(InputError, match="k = 3"):
        algorithm(np.zeros((4, 4)), 3, rng=rng)
    with pytest.raises(InputError, match="at least 2"):
        algorithm(np.zeros((1, 1)), 2, rng=rng)


@pytest.mark.parametrize("axes", [{}, {"imbalance": 2}, {"degree_spread": 1}])
@pytest.mark.parametrize("precise", [False, True])
def test_trial_quantities_match_lapack(axes, precise):
    t, factor = Trial(Cell(120, 30, 6, axes=tuple(axes.items())), precise=precise), 1.3
    matrix, mean = t.adjacency.toarray(), BlockMean.from_model(t.model).toarray()
    kept = matrix.sum(axis=1) <= factor * 36
    entry_mask = np.outer(kept, kept)
    (values, vectors), planted = (
        np.linalg.eigh(matrix * entry_mask),
        np.linalg.eigh(mean)[1][:, -2:],
    )
    space = vectors[:, -2:]
    expected = {
        two_blocks.noise_norm: np.linalg.norm((matrix - mean) * entry_mask, 2),
        two_blocks.deletion_norm: np.linalg.norm(mean * ~entry_mask, 2),
        two_blocks.subspace_sine: np.linalg.norm(space @ space.T - planted @ planted.T, 2),
        two_blocks.vector_sine: math.sqrt(
            1 - (compute_dense_w2(matrix * entry_mask) @ planted[:, 0]) ** 2
        ),
        lambda t, factor: two_blocks.eigenvalues(t, factor)[1]: values[-2],
    }
    assert not kept.all()
    for quantity, value in expected.items():
        low, high = get_range(quantity(t, factor))
        assert low - 1e-9 <= value <= high + 1e-9


def test_factors_that_delete_the_same_vertices_share_a_cached_result():
    t = Trial(Cell(100, 30, 6), precise=False)
    assert two_blocks.eigenspace(t, 20) is two_blocks.eigenspace(t, math.inf)
    assert two_blocks.eigenspace(t, 20) is not two_blocks.eigenspace(t, 1)


@pytest.mark.parametrize(
    ("quantity", "mean", "error"),
    [
        (lambda t: two_blocks.noise_norm(t, 20), 7.16973, 0.00591),
        (lambda t: two_blocks.subspace_sine(t, 20), 0.459632, 0.000938),
        (lambda t: two_blocks.spectral_partition_score(t, 20).gamma, 0.01303, 0.000283),
        (lambda t: two_blocks.partition_score(t).gamma, 0.16531, 0.00156),
    ],
)
def test_means_agree_with_an_independent_implementation(quantity, mean, error):
    values = [get_value(quantity(Trial(Cell(1000, 10, 2), i, precise=False))) for i in range(80)]
    assert abs(np.mean(values) - mean) < 4 * math.hypot(error, np.std(values) / 80**0.5)
