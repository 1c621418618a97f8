"""Conversion of a pattern to a format for fast products: a bitmap if dense, otherwise tiles."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy import uint64

from sbmcheck.core.arrays import Integers, make_read_only
from sbmcheck.core.compilation import jit
from sbmcheck.core.edge_list import sort_pairs
from sbmcheck.core.graph import Pattern
from sbmcheck.core.kernels.bitmap import Bitmap, build_bitmap
from sbmcheck.core.kernels.products import SLICE_HEIGHT, Tiling
from sbmcheck.core.kernels.recurrence import Layout
from sbmcheck.core.kernels.simd import HAS_AVX2

# The cost of a bitmap product is independent of density. Above this density, tiles are slower.
MIN_BITMAP_DENSITY = 0.075 if HAS_AVX2 else np.inf
# A smaller bitmap is no faster than tiles.
MIN_BITMAP_SIDE = 256
# A larger bitmap does not fit in the last-level cache, and its product takes twice as long.
MAX_CACHE_RESIDENT_BITS = 2**27
# A layout uses as much memory as its pattern, so layouts with more edges are not cached.
MAX_MEMOIZED_EDGES = 2**26

# Four lanes of 2^11 columns fit in the L1 cache, and wider segments in L2. A doubled 16-bit index
# addresses at most 2^15 columns.
TILE_BITS = range(11, 16)
# With fewer entries per row and tile, the per-row overhead outweighs the gain from narrow tiles.
MIN_TILE_ROW_ENTRIES = 14
# With fewer entries per row even in the widest tiles, the pairs themselves multiply as fast.
MIN_WIDE_TILE_ROW_ENTRIES = 3
# That needs consecutive pairs to read vector entries that are close enough to stay in the cache.
LOCALITY_SAMPLE_SIZE, MAX_LOCAL_STEP = 1000, 2**13

_EMPTY_BITMAP = Bitmap(np.empty((0, 0), np.uint8), 0, 0)
_EMPTY_TILING = Tiling(
    np.empty((0, 4), np.int64),
    np.empty(0, np.uint16),
    np.empty((0, 2), np.uint32),
    np.empty(0, np.uint32),
    make_read_only(np.empty((0, 2), np.uint32)),
    False,
)
_layout_cache: WeakKeyDictionary[Pattern, dict[bool, Layout]] = WeakKeyDictionary()


def is_dense(pattern: Pattern) -> bool:
    """Return whether a bitmap multiplies float32 vectors faster than tiles do."""
    bit_count = pattern.shape[0] * pattern.shape[1]
    min_density = MIN_BITMAP_DENSITY * (1 if bit_count <= MAX_CACHE_RESIDENT_BITS else 2)
    return min(pattern.shape) >= MIN_BITMAP_SIDE and pattern.entry_count >= min_density * bit_count


def has_narrow_tiles(pattern: Pattern) -> bool:
    """Return whether the tiles of `pattern` are narrow enough for four lanes in the L1 cache."""
    return _choose_tile_bits(pattern) == TILE_BITS[0]


def get_layout(pattern: Pattern, use_bitmap: bool) -> Layout:
    """Return `pattern` as a bitmap or as tiles, from the cache if possible."""
    layouts = (
        _layout_cache.setdefault(pattern, {}) if pattern.edge_count <= MAX_MEMOIZED_EDGES else {}
    )
    if use_bitmap not in layouts:
        layouts[use_bitmap] = (
            Layout(_EMPTY_TILING, build_bitmap(pattern.pairs, pattern.shape, pattern.is_symmetric))
            if use_bitmap
            else Layout(_build_tiling(pattern), _EMPTY_BITMAP)
        )
    return layouts[use_bitmap]


def _build_tiling(pattern: Pattern) -> Tiling:
    """Build the tiles of `pattern`. Rows are sorted by length to make branches predictable."""
    pairs, mirrored, entry_count = pattern.pairs, pattern.is_symmetric, pattern.entry_count
    height, width = pattern.shape
    bits = _choose_tile_bits(pattern)
    band_count = -(-width >> bits)
    if band_count > 1 and entry_count < MIN_WIDE_TILE_ROW_ENTRIES * height * band_count:
        if _has_locality(pairs):
            return _EMPTY_TILING._replace(overflow=pairs, is_mirrored=mirrored)
        # Scattered pairs are slower than tiles, unless most rows of a tile would be empty.
        if entry_count < height * band_count:
            return _EMPTY_TILING._replace(overflow=sort_pairs(pairs), is_mirrored=mirrored)
    tiles, rows, spans, columns, overflow = _pack_tiles(pairs, mirrored, height, band_count, bits)
    return Tiling(tiles, rows, spans, columns.view(np.uint32), make_read_only(overflow), False)


def _has_locality(pairs: Integers) -> bool:
    """Return whether most consecutive pairs would share a tile, as those of the sampler do."""
    steps = np.diff(pairs[len(pairs) // 2 :][:LOCALITY_SAMPLE_SIZE].astype(np.int64), axis=0)
    return bool(2 * np.count_nonzero(abs(steps).max(axis=1) > MAX_LOCAL_STEP) <= len(steps))


def _choose_tile_bits(pattern: Pattern) -> int:
    """Return the log₂ of the narrowest efficient tile width, or else of the widest."""
    height, width = pattern.shape
    for bits in TILE_BITS:
        band_count = -(-width >> bits)
        if band_count == 1 or pattern.entry_count >= MIN_TILE_ROW_ENTRIES * height * band_count:
            break
    return bits


@jit
def _pack_tiles(
    pairs: Integers, mirrored: bool, height: int, band_count: int, bits: int
) -> tuple[Integers, Integers, Integers, Integers, Integers]:
    """Return the arrays of a `Tiling` with square tiles of side 2^`bits`."""
    table = np.zeros((band_count, height), np.uint32)
    _count_tile_entries(pairs, mirrored, bits, table)
    tiles = np.empty((band_count * -(-height >> bits), 4), np.int64)
    entry_count, max_length = len(pairs) * (1 + mirrored), 0
    for length in table.reshape(-1):
        max_length = max(max_length, int(length))
    max_slice_count = min(entry_count, table.size) // SLICE_HEIGHT + 1
    rows = np.empty(max_slice_count * SLICE_HEIGHT, np.uint16)
    spans = np.empty((max_slice_count, 2), np.uint32)
    overflow = np.empty((min(entry_count, SLICE_HEIGHT * max_length * len(tiles)), 3), np.uint32)
    histogram, order = np.empty(max_length + 1, np.int64), np.empty(1 << bits, np.uint16)
    record_count, overflow_count = _assign_slices(
        table, bits, histogram, order, tiles, rows, spans, overflow
    )
    if record_count * SLICE_HEIGHT >= 2**32:
        raise MemoryError("pattern with 2³² or more entries, including padding: expected fewer.")
    columns = np.empty(record_count * SLICE_HEIGHT, np.uint16)
    _fill_columns(pairs, mirrored, bits, table, columns)
    overflow_pairs = np.empty((overflow_count, 2), np.uint32)
    for i in range(overflow_count):
        overflow_pairs[i, 0] = overflow[i, 0]
        overflow_pairs[i, 1] = overflow[i, 1] + columns[overflow[i, 2]] // 2
    return tiles, rows, spans, columns, overflow_pairs


@jit
def _count_tile_entries(pairs: Integers, mirrored: bool, bits: int, table: Integers) -> None:
    """Count in `table` the entries of each row in each band of 2^`bits` columns."""
    for i in range(len(pairs)):
        row, column = uint64(pairs[i, 0]), uint64(pairs[i, 1])
        table[column >> uint64(bits), row] += 1
        if mirrored:
            table[row >> uint64(bits), column] += 1


@jit
def _sort_by_descending_length(lengths: Integers, histogram: Integers, order: Integers) -> int:
    """Write the row indices to `order` by counting sort, and return the non-empty row count."""
    max_length = 0
    for length in lengths:
        max_length = max(max_length, length)
    for length in range(max_length + 1):
        histogram[length] = 0
    for length in lengths:
        histogram[length] += 1
    nonempty_count, position = len(lengths) - histogram[0], 0
    for length in range(max_length, -1, -1):
        position, histogram[length] = position + histogram[length], position
    for row in range(len(lengths)):
        order[uint64(histogram[lengths[row]])] = row
        histogram[lengths[row]] += 1
    return int(nonempty_count)


@jit
def _assign_slices(
    table: Integers,
    bits: int,
    histogram: Integers,
    order: Integers,
    tiles: Integers,
    rows: Integers,
    spans: Integers,
    overflow: Integers,
) -> tuple[int, int]:
    """Group rows into slices, and replace each length in `table` by the row's first position.

    A slice is allocated for its longest row, but multiplied only up to the length of its shortest.
    The other entries go to `overflow`, as (row, first column of the tile, position). Returns the
    numbers of records and of overflow entries.
    """
    tile_height = 1 << bits
    slice_index = record = overflow_count = 0
    for tile in range(len(tiles)):
        first_row, band = tile // len(table) * tile_height, tile % len(table)
        lengths = table[band][first_row : first_row + tile_height]
        nonempty_count = _sort_by_descending_length(lengths, histogram, order)
        tiles[tile, 0], tiles[tile, 1], tiles[tile, 2] = first_row, band << bits, slice_index
        for first in range(0, nonempty_count, SLICE_HEIGHT):
            is_full = first + SLICE_HEIGHT <= nonempty_count
            max_length = lengths[order[first]]
            min_length = lengths[order[first + SLICE_HEIGHT - 1]] if is_full else 0
            for lane in range(min(SLICE_HEIGHT, nonempty_count - first)):
                row = order[uint64(first + lane)]
                for entry in range(min_length, lengths[row]):
                    overflow[overflow_count, 0], overflow[overflow_count, 1] = (
                        first_row + row,
                        band << bits,
                    )
                    overflow[overflow_count, 2] = (record + entry) * SLICE_HEIGHT + lane
                    overflow_count += 1
                lengths[row] = record * SLICE_HEIGHT + lane
                rows[uint64(slice_index * SLICE_HEIGHT + lane)] = row
            spans[slice_index, 0], spans[slice_index, 1] = record, record + min_length
            slice_index += is_full
            record += max_length
        tiles[tile, 3] = slice_index
    return record, overflow_count


@jit
def _fill_columns(
    pairs: Integers,
    mirrored: bool,
    bits: int,
    positions: Integers,
    columns: Integers,
) -> None:
    """Write each entry's doubled column index, relative to its tile, to `columns`."""
    shift, index_mask = uint64(bits), uint64((2 << bits) - 1)
    for i in range(len(pairs)):
        row, column = uint64(pairs[i, 0]), uint64(pairs[i, 1])
        position = positions[column >> shift, row]
        columns[position], positions[column >> shift, row] = (
            (column + column) & index_mask,
            position + SLICE_HEIGHT,
        )
        if mirrored:
            position = positions[row >> shift, column]
            columns[position], positions[row >> shift, column] = (
                (row + row) & index_mask,
                position + SLICE_HEIGHT,
            )
