"""Scores of a partition against the true blocks: γ (Definition 6), the error rate, NMI and ARI."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import linear_sum_assignment

from sbmcheck.core.arrays import Integers, make_read_only
from sbmcheck.core.compilation import jit
from sbmcheck.errors import InputError

UNLABELLED = -1
# Small labels index a contingency table of this size directly. Others are reindexed by sorting.
DIRECT_TABLE_SIZE = 16


class Score(NamedTuple):
    """The errors of a partition, each minimised separately over one-to-one relabellings.

    Attributes:
        gamma: The largest fraction of misplaced vertices in any block.
        error_rate: The fraction of all vertices that are misplaced.
        misplaced: The number of misplaced vertices.
        gave_up: Whether every vertex is UNLABELLED.

    Example:
        >>> from sbmcheck.core import UNLABELLED, score
        >>> score([0, 1], [UNLABELLED, UNLABELLED])
        Score(gamma=1.0, error_rate=1.0, misplaced=2, gave_up=True)
    """

    gamma: float
    error_rate: float
    misplaced: int
    gave_up: bool


def score(truth: ArrayLike, labels: ArrayLike) -> Score:
    """Compare a partition with the true blocks.

    A vertex is misplaced if it is UNLABELLED, or if its group is not matched to its block.

    Args:
        truth: The true block of each vertex, as integers.
        labels: The group of each vertex, as integers. Any number of groups is allowed.

    Returns:
        γ, the error rate and the number of misplaced vertices.

    Raises:
        InputError: `truth` and `labels` are not non-empty integer vectors of equal length.

    Example:
        >>> from sbmcheck.core import score
        >>> score([0, 0, 1, 1], [1, 1, 0, 1])
        Score(gamma=0.5, error_rate=0.25, misplaced=1, gave_up=False)
    """
    blocks, groups = _validate_partitions(truth, labels)
    table = [row for row in _build_contingency_table(blocks, groups).tolist() if any(row)]
    sizes, overlaps = [sum(row) for row in table], [row[1:] for row in table]
    if not overlaps[0]:
        return Score(1.0, 1.0, len(blocks), gave_up=True)
    gamma_matches = error_matches = [max(row) for row in overlaps]
    best_groups = set(map(list.index, overlaps, error_matches, strict=True))
    if len(best_groups) < len(sizes):
        gamma_matches, error_matches = _solve_assignments(np.array(overlaps), np.array(sizes))
    gamma = max(
        (size - match_count) / size for size, match_count in zip(sizes, gamma_matches, strict=True)
    )
    misplaced = len(blocks) - sum(error_matches)
    return Score(gamma, misplaced / len(blocks), misplaced, gave_up=False)


def compute_agreement(truth: ArrayLike, labels: ArrayLike) -> tuple[float, float]:
    """Return the normalised mutual information and the adjusted Rand index of two partitions.

    The mutual information is divided by the arithmetic mean of the two entropies. The UNLABELLED
    vertices form one group.

    >>> from sbmcheck.core.metrics import compute_agreement
    >>> compute_agreement([0, 0, 1, 1], [0, 1, 0, 1])
    (0.0, -0.5)
    """
    table = _build_contingency_table(*_validate_partitions(truth, labels))
    joint_entropy, joint_pairs = _summarize_sizes(table)
    block_entropy, block_pairs = _summarize_sizes(table.sum(axis=1))
    group_entropy, group_pairs = _summarize_sizes(table.sum(axis=0))
    if block_pairs == joint_pairs == group_pairs:  # Equal partitions, for which both can be 0/0.
        return 1.0, 1.0
    nmi = max(2 - 2 * joint_entropy / (block_entropy + group_entropy), 0.0)
    all_pairs, product = math.comb(np.size(truth), 2), block_pairs * group_pairs
    excess = all_pairs * joint_pairs - product
    return nmi, 2 * excess / (all_pairs * (block_pairs + group_pairs) - 2 * product)


def _summarize_sizes(counts: Integers) -> tuple[float, int]:
    """Return the entropy of groups of `counts` vertices, and the number of pairs in one group."""
    sizes = counts[counts > 0].tolist()
    total = sum(sizes)
    # An exact sum does not depend on the order of the groups, so relabelled partitions tie.
    entropy = math.fsum(size * math.log(total / size) for size in sizes) / total
    return entropy, sum(math.comb(size, 2) for size in sizes)


def _validate_partitions(truth: ArrayLike, labels: ArrayLike) -> tuple[Integers, Integers]:
    blocks, groups = _validate_labels("truth", truth), _validate_labels("labels", labels)
    if len(groups) != len(blocks):
        raise InputError(f"{len(groups)} labels: expected {len(blocks)}, one per vertex.")
    return blocks, groups


def _validate_labels(name: str, values: ArrayLike) -> Integers:
    """Return `values` as a read-only int64 vector, or raise an InputError that uses `name`."""
    array = np.asarray(values)
    if array.ndim != 1 or array.size == 0:
        raise InputError(f"{name} of shape {array.shape}: expected one integer per vertex.")
    is_integral = array.dtype.kind in "biu" or (
        array.dtype.kind == "f" and np.isfinite(array).all() and (array % 1 == 0).all()
    )
    if not is_integral:
        raise InputError(f"{name} of type {array.dtype}: expected integers.")
    # Use one dtype, layout and writeable flag, so that Numba compiles only one specialisation.
    return make_read_only(np.ascontiguousarray(array, np.int64).view())


def _build_contingency_table(blocks: Integers, groups: Integers) -> Integers:
    """Count the vertices by block (rows) and group (columns). Column 0 counts UNLABELLED."""
    table = np.zeros((DIRECT_TABLE_SIZE, DIRECT_TABLE_SIZE), np.int64)
    height, width = _count_label_pairs(blocks, groups, table)
    if not height:
        block_names, blocks = np.unique(blocks, return_inverse=True)
        group_names, group_indices = np.unique(groups, return_inverse=True)
        table = np.zeros((len(block_names), len(group_names) + 1), np.int64)
        group_indices[groups == UNLABELLED] = UNLABELLED
        height, width = _count_label_pairs(
            make_read_only(blocks), make_read_only(group_indices), table
        )
    return table[:height, :width]


@jit
def _count_label_pairs(blocks: Integers, groups: Integers, table: Integers) -> tuple[int, int]:
    """Fill `table` and return the shape used, or (0, 0) if a label is out of range."""
    height = width = 0
    for i in range(len(blocks)):
        row, column = blocks[i], groups[i] - UNLABELLED
        if not (0 <= row < table.shape[0] and 0 <= column < table.shape[1]):
            return 0, 0
        table[row, column] += 1
        height, width = max(height, row + 1), max(width, column + 1)
    return height, width


def _solve_assignments(overlaps: Integers, sizes: Integers) -> tuple[list[int], list[int]]:
    """Return each block's matched vertex count, optimised for γ and for the error rate."""
    # Pad with empty groups, so that a block can remain unmatched.
    overlaps = np.pad(overlaps, ((0, 0), (0, max(0, len(sizes) - overlaps.shape[1]))))
    errors = 1 - overlaps / sizes[:, None]

    def is_attainable(gamma: float) -> bool:
        return not (errors > gamma)[linear_sum_assignment(errors > gamma)].any()

    candidates = np.unique(errors).tolist()
    gamma = candidates[bisect_left(candidates, True, key=is_attainable)]
    gamma_assignment = linear_sum_assignment(errors > gamma)
    error_assignment = linear_sum_assignment(overlaps, maximize=True)
    return overlaps[gamma_assignment].tolist(), overlaps[error_assignment].tolist()
