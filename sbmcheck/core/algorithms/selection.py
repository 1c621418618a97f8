"""Selection of labels and vertex sets for Algorithms 5 to 7.

Choices that the thesis leaves arbitrary are random, because vertex indices could leak the true
blocks. A family of sets is a mask with one row per set and one column per vertex.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import uint64

from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.compilation import jit
from sbmcheck.core.graph import Pattern
from sbmcheck.core.metrics import UNLABELLED
from sbmcheck.errors import InputError

# Entries of projected vectors per batch. One megabyte of float32 fits in the CPU cache.
BATCH_SIZE = 2**18

# Step 7 of Algorithm 5 is the NP-hard independent set problem, so backtracking is limited. This
# was observed to lose solutions only for k ≥ 12, at signals too weak to recover the blocks.
MAX_BACKTRACK_COUNT = 1000
WORD_BITS, MAX_BYTE_VALUE, LOW_BIT_OF_EACH_BYTE = 64, 255, 0x0101010101010101

# Maps an item's index to the bitset of the items that conflict with it, including itself.
type ConflictLookup = Callable[[int], int]


def choose_largest(counts: Integers | Mask, rng: np.random.Generator) -> Integers:
    """Return the column of each row's maximum, breaking ties at random."""
    return _find_row_maxima(counts, rng.random(counts.shape))


def choose_allowed(allowed: Mask, rng: np.random.Generator) -> Integers:
    """Return a random allowed column for each row, or UNLABELLED if the row has none."""
    return np.where(allowed.any(axis=1), choose_largest(allowed, rng), UNLABELLED)


def select_top_coordinates(
    space: Floats, vectors: Floats, size: int, rng: np.random.Generator
) -> Mask:
    """Return a mask of the `size` largest coordinates of each row of `vectors @ space.T`."""
    basis = np.ascontiguousarray(space.T, np.float32)
    batches = np.array_split(
        vectors.astype(np.float32), 1 + len(vectors) * len(space) // BATCH_SIZE
    )
    return np.concatenate([_select_top_entries(batch @ basis, size, rng) for batch in batches])


def _select_top_entries(values: Floats, size: int, rng: np.random.Generator) -> Mask:
    """Return a mask of the `size` largest entries of each row, breaking ties at random."""
    thresholds = np.partition(values, -size)[:, -size]
    sets: Mask = values >= thresholds[:, None]
    if np.count_nonzero(sets) > size * len(sets):
        for members, row, threshold in zip(sets, values, thresholds, strict=True):
            if excess_count := np.count_nonzero(members) - size:
                tied = np.flatnonzero(row == threshold)
                members[rng.choice(tied, excess_count, replace=False)] = False
    return sets


def sort_by_edge_count(sets: Mask, graph: Pattern, rng: np.random.Generator) -> Mask:
    """Sort `sets` by descending number of internal edges in `graph`, breaking ties at random."""
    if graph.shape != (sets.shape[1],) * 2:
        raise InputError(f"graph of shape {graph.shape}: expected {sets.shape[1]} vertices.")
    edge_counts = np.zeros(len(sets), np.int64)
    for start in range(0, len(sets), WORD_BITS):
        batch = slice(start, start + WORD_BITS)
        _count_internal_edges(graph.pairs, sets[batch], edge_counts[batch])
    return sets[np.argsort(edge_counts + rng.random(len(sets)))[::-1]]


def find_nearly_disjoint_sets(sets: Mask, k: int, overlap: float) -> list[int] | None:
    """Return the indices of k sets whose pairwise intersections are smaller than `overlap`.

    The solution is the lexicographically first. Returns None if the search finds none.
    """
    packed = np.zeros((len(sets), -(-sets.shape[1] // WORD_BITS)), np.uint64)
    packed.view(np.uint8)[:, : -(-sets.shape[1] // 8)] = np.packbits(sets, axis=1)

    @cache
    def get_conflicts(index: int) -> int:
        overlaps = np.bitwise_count(packed & packed[index]).sum(axis=1)
        flags = np.packbits(overlaps >= overlap, bitorder="little")
        return int.from_bytes(flags.tobytes(), "little") | 1 << index

    return _find_independent_set(get_conflicts, len(sets), k)


def _find_independent_set(get_conflicts: ConflictLookup, count: int, k: int) -> list[int] | None:
    """Find k of `count` items without conflicts, by branch and bound. Return None on failure."""
    # Each entry holds the chosen items, and the bitset of later items compatible with them.
    stack: list[tuple[list[int], int]] = [([], (1 << count) - 1)]
    for backtrack_count in range(MAX_BACKTRACK_COUNT):
        if not stack:
            break
        chosen, candidates = stack.pop()
        # The first descent almost always succeeds, so it skips the expensive bound.
        while candidates and not (
            backtrack_count and _count_covering_cliques(get_conflicts, candidates) < k - len(chosen)
        ):
            first = _find_lowest_bit(candidates)
            stack.append((chosen, candidates ^ 1 << first))
            chosen, candidates = [*chosen, first], candidates & ~get_conflicts(first)
            if len(chosen) == k:
                return chosen
    return None


def _count_covering_cliques(get_conflicts: ConflictLookup, candidates: int) -> int:
    """Return the size of a greedy clique cover, which bounds the size of an independent set."""
    clique_count = 0
    while candidates:
        clique_count, common_neighbours = clique_count + 1, candidates
        while common_neighbours:
            first = _find_lowest_bit(common_neighbours)
            candidates ^= 1 << first
            common_neighbours &= candidates & get_conflicts(first)
    return clique_count


def _find_lowest_bit(bits: int) -> int:
    """Return the index of the lowest set bit."""
    return (bits & -bits).bit_length() - 1


@jit
def _find_row_maxima(counts: Integers | Mask, noise: Floats) -> Integers:
    """Return the column of the maximum of each row of `counts + noise`."""
    columns = np.zeros(len(counts), np.int64)
    for row in range(len(counts)):
        maximum, best_column = -np.inf, 0
        for column in range(counts.shape[1]):
            value = counts[row, column] + noise[row, column]
            best_column += (value > maximum) * (column - best_column)
            maximum = max(maximum, value)
        columns[row] = best_column
    return columns


@jit
def _count_internal_edges(pairs: Integers, sets: Mask, counts: Integers) -> None:
    """Count the edges within each of up to WORD_BITS sets.

    Each bit of a word represents one set, and each byte of a total counts one of them. A batch of
    edges is small enough that no byte overflows.
    """
    memberships = np.zeros(sets.shape[1], np.uint64)
    for index in range(len(sets)):
        for vertex in range(len(memberships)):
            memberships[vertex] |= uint64(sets[index, vertex]) << uint64(index)
    shared = np.empty(MAX_BYTE_VALUE, np.uint64)
    for start in range(0, len(pairs), MAX_BYTE_VALUE):
        batch = pairs[start : start + MAX_BYTE_VALUE]
        for i in range(len(batch)):
            shared[i] = memberships[batch[i, 0]] & memberships[batch[i, 1]]
        for bit in range(8):
            total = uint64(0)
            for i in range(len(batch)):
                total += shared[i] >> uint64(bit) & uint64(LOW_BIT_OF_EACH_BYTE)
            for index in range(bit, len(sets), 8):
                counts[index] += np.int64(total >> uint64(index - bit) & uint64(MAX_BYTE_VALUE))
