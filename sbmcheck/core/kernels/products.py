"""Matrix-vector products for sparse patterns (`Tiling`) and their means (`LowRank`).

Indices are unsigned where possible, which avoids Numba's check for negative indices.
"""

from typing import Any, NamedTuple

from numpy import uint64

from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.compilation import inner_kernel
from sbmcheck.core.kernels.simd import (
    Lanes,
    add,
    broadcast,
    load,
    load_doubled,
    reduce_add,
    scale,
    store,
    zeros,
)

# Rows per slice. Eight independent accumulators hide the latency of floating-point addition.
SLICE_HEIGHT = 8

# Runs of uniform weight are processed 16 floats at a time, regardless of the lane count.
_WIDE_LANES = (0,) * 16


class Tiling(NamedTuple):
    """A sparse pattern in cache-sized tiles, each stored in sliced ELLPACK format."""

    tiles: Integers
    """For each tile: first row, first column, and the start and stop of its slices."""
    rows: Integers
    """The rows of each slice, relative to the first row of its tile."""
    spans: Integers
    """For each slice, the start and stop of its records in `words`."""
    words: Integers
    """Records with one doubled column index per row of a slice, packed two per word."""
    overflow: Integers
    """The (row, column) entries that are in no record."""
    is_mirrored: bool
    """Whether each entry of `overflow` also represents its transpose."""


@inner_kernel
def add_tiled_product(tiling: Tiling, lanes: Lanes, x: Floats, y: Floats) -> None:
    """Compute y += pattern·x for a tiled pattern."""
    tiles, rows, spans, words, overflow, is_mirrored = tiling
    for tile in range(len(tiles)):
        source, target = x[tiles[tile, 1] * len(lanes) :], y[tiles[tile, 0] * len(lanes) :]
        for slice_index in range(uint64(tiles[tile, 2]), uint64(tiles[tile, 3])):
            offset = uint64(SLICE_HEIGHT) * slice_index
            a, b = load(target, rows[offset], lanes), load(target, rows[offset + uint64(1)], lanes)
            c = load(target, rows[offset + uint64(2)], lanes)
            d = load(target, rows[offset + uint64(3)], lanes)
            e = load(target, rows[offset + uint64(4)], lanes)
            f = load(target, rows[offset + uint64(5)], lanes)
            g = load(target, rows[offset + uint64(6)], lanes)
            h = load(target, rows[offset + uint64(7)], lanes)
            word, stop = uint64(4) * spans[slice_index, 0], uint64(4) * spans[slice_index, 1]
            while word < stop:
                a, b = _accumulate_pair(a, b, words[word], source, lanes)
                c, d = _accumulate_pair(c, d, words[word + uint64(1)], source, lanes)
                e, f = _accumulate_pair(e, f, words[word + uint64(2)], source, lanes)
                g, h = _accumulate_pair(g, h, words[word + uint64(3)], source, lanes)
                word += uint64(4)
            store(target, rows[offset], a)
            store(target, rows[offset + uint64(1)], b)
            store(target, rows[offset + uint64(2)], c)
            store(target, rows[offset + uint64(3)], d)
            store(target, rows[offset + uint64(4)], e)
            store(target, rows[offset + uint64(5)], f)
            store(target, rows[offset + uint64(6)], g)
            store(target, rows[offset + uint64(7)], h)
    for i in range(len(overflow)):
        row, column = overflow[i, 0], overflow[i, 1]
        store(y, row, add(load(y, row, lanes), load(x, column, lanes)))
        if is_mirrored:
            store(y, column, add(load(y, column, lanes), load(x, row, lanes)))


@inner_kernel
def _accumulate_pair(first: Any, second: Any, word: Any, x: Floats, lanes: Lanes) -> Any:
    """Add the entries of `x` at the two indices in `word` to `first` and `second`."""
    low, high = word & uint64(0xFFFF), word >> uint64(16)
    return add(first, load_doubled(x, low, lanes)), add(second, load_doubled(x, high, lanes))


class Runs(NamedTuple):
    """Ranges of consecutive rows or columns that belong to one block."""

    starts: Integers
    """The start of each run, followed by the stop of the last run."""
    blocks: Integers
    is_uniform: Mask
    """Whether all weights in each run are equal."""
    weights: Floats
    """One weight per row or column."""


class LowRank(NamedTuple):
    """A mean matrix: row weight × rate × column weight, minus `diagonal` and `excess`."""

    rates: Floats
    rows: Runs
    columns: Runs
    diagonal: Floats
    """One entry per row, or empty if there is no diagonal to subtract."""
    capped: Integers
    """The (row, column) entries at which the product exceeds 1, by `excess`."""
    excess: Floats


@inner_kernel
def subtract_mean_product(
    mean: LowRank, lanes: Lanes, x: Floats, weight: float, other: Floats, y: Floats, totals: Floats
) -> None:
    """Compute y = weight·other − mean·x. `totals` is scratch for the column and row blocks."""
    rates, rows, columns, diagonal, capped, excess = mean
    height, width = rates.shape
    if height == 0:
        factor = y.dtype.type(weight)
        for i in range(len(y)):
            y[i] = factor * other[i] if weight else y.dtype.type(0)
        return
    for block in range(width):
        store(totals, block, zeros(x, lanes))
    for run, block in enumerate(columns.blocks):
        start, wide_stop, stop = _split_run(columns, run, lanes)
        wide = _sum_wide(x[start * len(lanes) : wide_stop * len(lanes)])
        total = scale(columns.weights[start], reduce_add(wide, lanes))
        for i in range(uint64(wide_stop), uint64(stop)):
            total = add(total, scale(columns.weights[i], load(x, i, lanes)))
        store(totals, block, add(total, load(totals, block, lanes)))
    for block in range(height):
        total = zeros(x, lanes)
        for column in range(width):
            total = add(total, scale(-rates[block, column], load(totals, column, lanes)))
        store(totals, width + block, total)
    for run, block in enumerate(rows.blocks):
        start, wide_stop, stop = _split_run(rows, run, lanes)
        total, offset = load(totals, width + block, lanes), start * len(lanes)
        wide = broadcast(scale(rows.weights[start], total), _WIDE_LANES)
        u, v, target = other[offset:], x[offset:], y[offset:]
        diagonal_entry = diagonal[start] if len(diagonal) else 0.0
        for i in range(uint64((wide_stop - start) * len(lanes) // len(_WIDE_LANES))):
            store(target, i, _add_scaled_terms(wide, weight, u, diagonal_entry, v, i, _WIDE_LANES))
        for i in range(uint64(wide_stop), uint64(stop)):
            diagonal_entry = diagonal[i] if len(diagonal) else 0.0
            store(
                y,
                i,
                _add_scaled_terms(
                    scale(rows.weights[i], total), weight, other, diagonal_entry, x, i, lanes
                ),
            )
    for i in range(len(excess)):
        adjustment = scale(excess[i], load(x, capped[i, 1], lanes))
        store(y, capped[i, 0], add(load(y, capped[i, 0], lanes), adjustment))


@inner_kernel
def _split_run(runs: Runs, run: int, lanes: Lanes) -> tuple[int, int, int]:
    """Return the start of a run, the stop of its wide part (empty if non-uniform) and its stop."""
    start, stop = runs.starts[run], runs.starts[run + 1]
    wide_stop = (
        stop - (stop - start) % (len(_WIDE_LANES) // len(lanes)) if runs.is_uniform[run] else start
    )
    return start, wide_stop, stop


@inner_kernel
def _sum_wide(x: Floats) -> Any:
    """Return the lane-wise sum of `x`, read as wide vectors."""
    total = zeros(x, _WIDE_LANES)
    for i in range(uint64(len(x) // len(_WIDE_LANES))):
        total = add(total, load(x, i, _WIDE_LANES))
    return total


@inner_kernel
def _add_scaled_terms(
    total: Any, a: float, u: Floats, b: float, v: Floats, i: int, lanes: Lanes
) -> Any:
    """Return total + a·uᵢ + b·vᵢ. An array whose coefficient is zero is not read."""
    entry = add(total, scale(a, load(u, i, lanes))) if a else total
    return add(entry, scale(b, load(v, i, lanes))) if b else entry
