"""Products with a dense pattern of one bit per entry, by the method of the Four Russians.

Four adjacent columns have 16 subsets, so one byte shuffle looks up their subset sums for 32 rows
(Arlazarov, Dinic, Kronrod and Faradzev). For this, the vector is rounded to 26-bit fixed point, and
each sum is split into four digits. The product is then as accurate as one in float32.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint8, uint16, uint32, uint64

from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.compilation import inner_kernel, kernel
from sbmcheck.core.kernels.simd import (
    add,
    allocate_stack_bytes,
    convert,
    extract_bits,
    fill,
    load,
    look_up_bytes,
    scale,
    select_by_bit,
    store,
    view,
)

CHUNK_HEIGHT = 32
# Two digits sum to less than a byte.
DIGIT_BITS, DIGIT_COUNT = 7, 4
# The offset makes each sum of four entries positive.
SUM_OFFSET = 2 ** (DIGIT_BITS * DIGIT_COUNT - 1)
MAX_ENTRY = SUM_OFFSET // 4 - 1
# Bytes of a row per band. Their lookups sum to under 2¹⁶, and their tables fit in the L1 cache.
BAND_SIZE = 192
TABLE_BYTES = BAND_SIZE * 2 * DIGIT_COUNT * 16

_HALF_CHUNK, _CHUNK = (0,) * (CHUNK_HEIGHT // 2), (0,) * CHUNK_HEIGHT


class Bitmap(NamedTuple):
    """A dense pattern, with at least CHUNK_HEIGHT rows unless it is empty."""

    chunks: Integers
    """For each chunk of rows, CHUNK_HEIGHT bytes for each eight columns. The rows of its two halves
    alternate. The last chunk ends at the last row, and is zero where it overlaps the previous."""
    height: int
    width: int


def build_bitmap(pairs: Integers, shape: tuple[int, int], mirrored: bool) -> Bitmap:
    """Build the bitmap of `pairs`, and of their transposes if `mirrored`."""
    chunks = np.zeros((-(-shape[0] // CHUNK_HEIGHT), -(-shape[1] // 8) * CHUNK_HEIGHT), uint8)
    _set_bits(pairs, mirrored, _locate_rows(shape[0], chunks.shape[1]), chunks.ravel())
    return Bitmap(chunks, *shape)


@lru_cache(maxsize=4)
def _locate_rows(height: int, chunk_size: int) -> Integers:
    """Return the offset of each row's first byte."""
    rows = np.arange(height)
    rows[height - height % CHUNK_HEIGHT :] += -height % CHUNK_HEIGHT
    chunks, rows = np.divmod(rows, CHUNK_HEIGHT)
    halves, rows = np.divmod(rows, CHUNK_HEIGHT // 2)
    offsets: Integers = (chunks * chunk_size + 2 * rows + halves).astype(uint64)
    return offsets


@kernel
def _set_bits(pairs: Integers, mirrored: bool, offsets: Integers, data: Integers) -> None:
    for i in range(len(pairs)):
        _set_bit(data, offsets[pairs[i, 0]], uint64(pairs[i, 1]))
    for i in range(len(pairs) * mirrored):
        _set_bit(data, offsets[pairs[i, 1]], uint64(pairs[i, 0]))


@inner_kernel
def _set_bit(data: Integers, offset: uint64, column: uint64) -> None:
    data[offset + column // uint64(8) * uint64(CHUNK_HEIGHT)] |= uint64(1) << column % uint64(8)


@inner_kernel
def add_bitmap_product(bitmap: Bitmap, x: Floats, y: Floats) -> None:
    """Compute y += pattern·x for a bitmap pattern."""
    chunks, height, width = bitmap
    # The bits of positive floats order as the floats do, and an integer maximum vectorises.
    max_bits = uint32(0)
    for i in range(uint64(width)):
        max_bits = max(max_bits, float32(abs(x[i])).view(uint32))
    if not max_bits:
        return
    unit = float(uint32(max_bits).view(float32)) / MAX_ENTRY
    tables, row_size = allocate_stack_bytes(TABLE_BYTES), -(-width // 8)
    for start in range(0, row_size, BAND_SIZE):
        size = min(BAND_SIZE, row_size - start)
        for group in range(2 * size):
            _write_tables(x[8 * start : width], group, 1 / unit, tables)
        for chunk in range(len(chunks)):
            band = chunks[chunk][start * CHUNK_HEIGHT : (start + size) * CHUNK_HEIGHT]
            target = y[min(chunk * CHUNK_HEIGHT, height - CHUNK_HEIGHT) :]
            _add_band_product(band, tables, unit, target)


@inner_kernel
def _write_tables(x: Floats, group: int, factor: float, tables: Integers) -> None:
    """Write the digits of a column group's subset sums. No sum beyond the end of `x` is read."""
    sums = fill(uint32(SUM_OFFSET), _HALF_CHUNK)
    for bit in range(4):
        entry = round(factor * x[uint64(min(4 * group + bit, len(x) - 1))])
        sums = add(sums, select_by_bit(uint32(entry), bit, _HALF_CHUNK))
    for digit in range(DIGIT_COUNT):
        digits = extract_bits(sums, DIGIT_BITS * digit, 2**DIGIT_BITS - 1)
        store(tables, DIGIT_COUNT * group + digit, convert(digits, uint8))


@inner_kernel
def _add_band_product(band: Integers, tables: Integers, unit: float, y: Floats) -> None:
    """Add the product of one chunk's band to the start of `y`."""
    zero = fill(uint16(0), _HALF_CHUNK)
    a = b = c = d = zero, zero
    size = len(band) // CHUNK_HEIGHT
    for i in range(size):
        bits, index = load(band, i, _CHUNK), 2 * DIGIT_COUNT * i
        subsets = extract_bits(bits, 0, 15), extract_bits(bits, 4, 15)
        a = _accumulate_digit(a, tables, index, subsets)
        b = _accumulate_digit(b, tables, index + 1, subsets)
        c = _accumulate_digit(c, tables, index + 2, subsets)
        d = _accumulate_digit(d, tables, index + 3, subsets)
    # Four digits' totals would overflow 32 bits.
    base = 2 ** (2 * DIGIT_BITS)
    offset = fill(uint32(-2 * size * SUM_OFFSET // base), _HALF_CHUNK)
    for half in range(2):
        low = convert(_join_digits(a, b, half), y.dtype)
        high = convert(add(_join_digits(c, d, half), offset), y.dtype)
        store(y, half, add(load(y, half, _HALF_CHUNK), scale(unit, add(low, scale(base, high)))))


@inner_kernel
def _join_digits(low: Any, high: Any, half: int) -> Any:
    """Return low + 2^DIGIT_BITS·high for the rows of one half of a chunk."""
    low_sums = low[1] if half else add(low[0], scale(-256, low[1]))
    high_sums = high[1] if half else add(high[0], scale(-256, high[1]))
    return add(convert(low_sums, uint32), scale(2**DIGIT_BITS, convert(high_sums, uint32)))


@inner_kernel
def _accumulate_digit(totals: Any, tables: Integers, index: int, subsets: Any) -> Any:
    """Add the lookups of one digit to the totals of the 16-bit words and of their odd bytes."""
    first = look_up_bytes(load(tables, index, _HALF_CHUNK), subsets[0])
    second = look_up_bytes(load(tables, index + DIGIT_COUNT, _HALF_CHUNK), subsets[1])
    words = view(add(first, second), uint16)
    return add(totals[0], words), add(totals[1], extract_bits(words, 8, 255))
