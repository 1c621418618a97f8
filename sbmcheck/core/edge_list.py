"""Compiled loops over an array of (row, column) pairs.

If `mirrored` is True, each pair also represents (column, row). Filters are branchless, because
their conditions are unpredictable: they write every pair, and advance the output index only if the
pair is kept.
"""

import numpy as np
from numpy import uint64

from sbmcheck.core.arrays import Floats, Integers, Mask, make_read_only
from sbmcheck.core.compilation import jit

# Bits taken from each uniform float64, which has 53 random bits.
BITS_PER_DRAW = 48


def count_row_entries(pairs: Integers, height: int, mirrored: bool) -> Integers:
    """Return the number of entries in each of `height` rows."""
    counts = np.zeros(height, np.int64)
    _count_rows(pairs, mirrored, counts)
    return counts


def reindex_pairs(pairs: Integers, rows: Integers, columns: Integers, mirrored: bool) -> Integers:
    """Map `pairs` through `rows` and `columns`, dropping pairs with an index that maps to −1."""
    # Over-allocation is free: pages that are never written use no physical memory.
    output = np.empty((1 + mirrored) * len(pairs), np.int64)
    return _unpack_pairs(output[: _write_reindexed_pairs(pairs, rows, columns, mirrored, output)])


def transpose_pairs(pairs: Integers) -> Integers:
    """Return `pairs` with each row and column exchanged."""
    packed = pairs.view(uint64).ravel()
    return _unpack_pairs(packed << 32 | packed >> 32)


def sort_pairs(pairs: Integers) -> Integers:
    """Return a read-only copy of `pairs`, grouped by the cells of a 256 × 256 grid."""
    shift = max(0, int(pairs.max(initial=0)).bit_length() - 8)
    cells = (pairs >> shift).astype(np.uint8).view(np.uint16).ravel()
    return make_read_only(pairs.take(np.argsort(cells, kind="stable"), axis=0))


def split_edges_randomly(pairs: Integers, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Assign each pair independently to one of two arrays, with probability 1/2."""
    packed = pairs.view(np.uint64).ravel()
    first_part, second_part = np.empty_like(packed), np.empty_like(packed)
    count = _split_by_bits(
        packed, rng.random(len(packed) // BITS_PER_DRAW + 1), first_part, second_part
    )
    return _unpack_pairs(first_part[:count]), _unpack_pairs(second_part[: len(packed) - count])


def _unpack_pairs(packed: Integers) -> Integers:
    return packed.view(np.uint32).reshape(-1, 2)


@jit
def rank_selected(mask: Mask) -> tuple[Integers, int]:
    """Return each index's rank among those where `mask` is True (else −1), and their number."""
    ranks, count = np.empty(len(mask), np.int64), 0
    for i in range(len(mask)):
        ranks[i] = count | (mask[i] - 1)
        count += mask[i]
    return ranks, count


@jit
def _count_rows(pairs: Integers, mirrored: bool, counts: Integers) -> None:
    for i in range(len(pairs)):
        counts[pairs[i, 0]] += 1
        if mirrored:
            counts[pairs[i, 1]] += 1


@jit
def _write_reindexed_pairs(
    pairs: Integers, rows: Integers, columns: Integers, mirrored: bool, output: Integers
) -> int:
    """Write the reindexed pairs to `output`, one in each word, and return their count."""
    count = uint64(0)
    for i in range(len(pairs)):
        first, second = pairs[i, 0], pairs[i, 1]
        count = _append_if_valid(rows[first], columns[second], output, count)
        if mirrored:
            count = _append_if_valid(rows[second], columns[first], output, count)
    return int(np.int64(count))


@jit
def _append_if_valid(row: int, column: int, output: Integers, count: uint64) -> uint64:
    """Write a pair at index `count`, and return `count + 1` unless it has a negative index."""
    output[count] = packed = row | column << 32
    return count + uint64(packed >= 0)


@jit
def count_labels(pairs: Integers, labels: Integers, mirrored: bool, counts: Integers) -> None:
    """Increment `counts[row, labels[column]]` for each entry."""
    for i in range(len(pairs)):
        row, column = pairs[i, 0], pairs[i, 1]
        counts[row, np.uint32(labels[column])] += 1
        if mirrored:
            counts[column, np.uint32(labels[row])] += 1


@jit
def fill_rows(pairs: Integers, cursors: Integers, mirrored: bool, indices: Integers) -> None:
    """Write the columns of each row to `indices`, starting at `cursors[row]`."""
    for i in range(len(pairs)):
        row, column = pairs[i, 0], pairs[i, 1]
        indices[uint64(cursors[row])] = column
        cursors[row] += 1
        if mirrored:
            indices[uint64(cursors[column])] = row
            cursors[column] += 1


@jit
def extract_upper_triangle(
    starts: Integers, indices: Integers, cursors: Integers, pairs: Integers
) -> int:
    """Write the entries above the diagonal of a sorted CSR matrix to `pairs`.

    Returns their count, or −1 if the matrix is not symmetric. For symmetry, each (row, column) must
    match the next unvisited entry of row `column`, whose position is `cursors[column]`.
    """
    count = 0
    for row in range(len(cursors)):
        for i in range(uint64(cursors[row]), uint64(starts[row + 1])):
            column = np.uint32(indices[i])
            if column == row:
                continue
            mirror_position = uint64(cursors[column])
            if (
                column < row
                or cursors[column] == starts[column + 1]
                or indices[mirror_position] != row
            ):
                return -1
            cursors[column] += 1
            pairs[count, 0], pairs[count, 1] = row, column
            count += 1
    return count


@jit
def _split_by_bits(
    pairs: Integers, draws: Floats, first_part: Integers, second_part: Integers
) -> int:
    """Copy each pair to one part, chosen by a bit of `draws`. Return the first part's size."""
    count = uint64(0)
    for draw in range(len(draws)):
        bits = uint64(draws[draw] * 2.0**BITS_PER_DRAW)
        for i in range(
            uint64(draw * BITS_PER_DRAW), uint64(min(len(pairs), (draw + 1) * BITS_PER_DRAW))
        ):
            first_part[count] = second_part[i - count] = pairs[i]
            count += bits & uint64(1)
            bits >>= uint64(1)
    return int(np.int64(count))
