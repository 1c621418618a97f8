"""Each law against an enumeration of all graphs on a few vertices, and of all tie-breaks."""

from fractions import Fraction
from itertools import combinations, permutations, product

import numpy as np
import pytest

from sbmcheck import Model
from sbmcheck.claims.laws.misplaced import MisplacementProblem
from sbmcheck.claims.laws.partitions import (
    CorrectionRule,
    InitialPartition,
    KCorrectionRule,
    KMergingRule,
    PartitionLayout,
    make_labels,
)
from sbmcheck.claims.laws.problem import Exponential
from sbmcheck.claims.laws.tails import BlueEdgeProblem

EDGE_PROBABILITIES = [(1.0, 0.02), (0.9, 0.5), (0.1, 0.05), (0.05, 1.0)]


def enumerate_graphs(blocks, pairs, p, q):
    """Return every adjacency matrix on `pairs`, and the probability of each."""
    u, v = np.transpose(pairs)
    present = np.arange(2 ** len(pairs))[:, None] >> np.arange(len(pairs)) & 1
    rates = np.where(blocks[u] == blocks[v], p, q)
    graphs = np.zeros((len(present), len(blocks), len(blocks)), np.int8)
    graphs[:, u, v] = graphs[:, v, u] = present
    return graphs, np.where(present, rates, 1 - rates).prod(axis=1)


def list_pairs(blocks):
    return list(combinations(range(len(blocks)), 2))


def make_block_labels(sizes):
    return np.repeat(range(len(sizes)), sizes)


def assert_law_matches_enumeration(layout, rule, blocks, eligible, probabilities):
    """`eligible[graph, vertex, set]` marks the sets to which the rule may assign a vertex."""
    k, vertices = eligible.shape[2], np.arange(len(blocks))
    eligible, inverse = np.unique(
        np.packbits(eligible, axis=2)[..., 0], axis=0, return_inverse=True
    )
    eligible, probabilities = (
        np.unpackbits(eligible[..., None], 2, k),
        np.bincount(inverse, probabilities),
    )
    choices = np.dstack([eligible, ~eligible.any(axis=2)])
    choices = choices / choices.sum(axis=2, keepdims=True)
    outputs = np.array(list(product(range(k + 1), repeat=len(blocks))))
    weights = probabilities @ choices[:, vertices, outputs].prod(axis=2)
    gammas = np.min(
        [
            np.max(
                [
                    (outputs[:, blocks == i] != label).mean(axis=1)
                    for i, label in enumerate(relabelling)
                ],
                0,
            )
            for relabelling in permutations(range(k))
        ],
        axis=0,
    )
    for bound in (0.01, 0.4, 0.7):
        exact = MisplacementProblem(layout, rule, Exponential(bound, 0)).compute_law()
        assert exact.expected == pytest.approx(weights @ (outputs != blocks).mean(axis=1))
        low, high = exact.interval
        assert low - 1e-12 <= weights @ (gammas > bound) <= high + 1e-12


@pytest.mark.parametrize(("p", "q"), EDGE_PROBABILITIES)
@pytest.mark.parametrize(("moved", "threshold"), [((1, 1), 1), ((0, 1), 1.5), ((0, 0), 0)])
def test_correction_law_matches_enumeration(p, q, moved, threshold):
    partition = InitialPartition((3, 2), moved, (1, 0))
    blocks, sides = make_block_labels(partition.sizes), make_labels(partition)
    graphs, probabilities = enumerate_graphs(blocks, list_pairs(blocks), p / 2, q / 2)
    is_reassigned = (graphs * (sides[:, None] != sides)).sum(axis=2) >= threshold
    eligible = np.eye(2, dtype=bool)[sides ^ is_reassigned]
    layout = PartitionLayout(Model(100, 100 * p, 100 * q), partition)
    assert_law_matches_enumeration(
        layout, CorrectionRule(threshold), blocks, eligible, probabilities
    )


@pytest.mark.parametrize(("p", "q"), EDGE_PROBABILITIES)
@pytest.mark.parametrize(("moved", "targets"), [((1, 1, 0), (1, 2, 0)), ((0, 1, 0), (1, 0, 0))])
def test_k_correction_law_matches_enumeration(p, q, moved, targets):
    partition = InitialPartition((2, 2, 1), moved, targets)
    blocks = make_block_labels(partition.sizes)
    graphs, probabilities = enumerate_graphs(blocks, list_pairs(blocks), p / 2, q / 2)
    counts = graphs @ np.eye(3)[make_labels(partition)]
    eligible = counts == counts.max(axis=2, keepdims=True)
    layout = PartitionLayout(Model(100, 100 * p, 100 * q, 3), partition)
    assert_law_matches_enumeration(layout, KCorrectionRule(), blocks, eligible, probabilities)


@pytest.mark.parametrize(("p", "q"), EDGE_PROBABILITIES)
@pytest.mark.parametrize("threshold", [0.5, 2])
def test_k_merging_law_matches_enumeration(p, q, threshold):
    partition, new_sizes = InitialPartition((2, 1, 1), (1, 0, 0), (1, 2, 0)), (1, 1, 1)
    blocks = np.concatenate([make_block_labels(partition.sizes), make_block_labels(new_sizes)])
    graphs, probabilities = enumerate_graphs(
        blocks, list(product(range(4), range(4, 7))), p / 2, q / 2
    )
    eligible = graphs[:, 4:, :4] @ np.eye(3)[make_labels(partition)] >= threshold
    layout = PartitionLayout(Model(100, 100 * p, 100 * q, 3), partition, new_sizes)
    assert_law_matches_enumeration(
        layout, KMergingRule(threshold), blocks[4:], eligible, probabilities
    )


def test_swapping_whole_blocks_is_not_a_violation():
    """With b > a every vertex changes sides, which a relabelling undoes."""
    layout = PartitionLayout(Model(10**6, 4, 400), InitialPartition((10**6, 10**6), (0, 0), (1, 0)))
    exact = MisplacementProblem(layout, CorrectionRule(101), Exponential(0.01, 0)).compute_law()
    assert exact.expected > 0.999
    assert exact.interval[0] < 1e-6


@pytest.mark.parametrize(("a", "b", "factor"), [(1.2, 0.6, 1), (3, 2.5, 0.7), (1.0, 0.1, 2.5)])
def test_high_degree_law_matches_enumeration(law, a, b, factor):
    blocks = make_block_labels((3, 3))
    graphs, probabilities = enumerate_graphs(blocks, list_pairs(blocks), a / 3, b / 3)
    high_counts = (graphs.sum(axis=2) >= factor * (a + b)).sum(axis=1)
    exact = law("lemma-1", 3, a, b, factor=factor)
    assert exact.statistic == pytest.approx(probabilities @ high_counts)
    assert exact.interval[0] <= probabilities @ (high_counts > 3 / a**3) <= exact.interval[1]
    assert exact.interval != (0, 1)


@pytest.mark.parametrize("bound", [Fraction(3), Fraction(7, 2)])
@pytest.mark.parametrize("is_lower_bound", [False, True])
def test_blue_edge_law_matches_enumeration(bound, is_lower_bound):
    blocks = make_block_labels((3, 1, 1))
    graphs, probabilities = enumerate_graphs(blocks, list_pairs(blocks), 0.45, 0.2)
    edges = graphs.sum(axis=(1, 2)) / 2
    expected = probabilities @ (edges < float(bound) if is_lower_bound else edges > float(bound))
    exact = BlueEdgeProblem(Model(100, 90, 40, 3), (3, 1, 1), bound, is_lower_bound).compute_law()
    assert exact.interval == pytest.approx((expected, expected))
    assert exact.statistic == pytest.approx(probabilities @ edges)
