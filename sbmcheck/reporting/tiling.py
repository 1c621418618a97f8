"""The geometry of a phase diagram: its axes, a tile for each cell, and the regions' boundaries.

Positions are integers from 0 to EXTENT on both axes, which keeps a specification small.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, product
from statistics import median_high
from typing import NamedTuple

EXTENT = 1000
# Neighbouring tiles meet unless their cells are further apart than either of these.
MAX_GAP_IN_TYPICAL_GAPS = 4
MAX_GAP_RATIO = 5
MIN_TILE_FRACTION = 0.04
# An axis with more distinct values has round ticks, and not one at each value.
MAX_LABELED_VALUES = 8
MIN_TICK_DISTANCE = 80
TICK_COUNT = 5

type Span = tuple[float, float]


class Rectangle(NamedTuple):
    """A tile, or a boundary segment if its width or its height is 0."""

    x: int
    x2: int
    y: int
    y2: int


@dataclass(frozen=True)
class Axis:
    """A map from the values of a coordinate to positions.

    Attributes:
        values: The distinct values of the cells, in ascending order.
        scale: "linear", "log", or "ordinal" for equally spaced `values`.
        max_gap: The largest distance, after `transform`, across which two tiles meet.
        margin: The distance by which a tile extends towards a side that has no neighbour.
    """

    values: Sequence[float]
    scale: str
    max_gap: float
    margin: float

    def transform(self, value: float) -> float:
        """Return the coordinate in which this axis is linear."""
        if self.scale == "ordinal":
            return bisect_right(self.values, value)
        return math.log(value) if self.scale == "log" else value

    def get_position(self, value: float) -> int:
        """Return the position of `value`, which may be outside 0 to EXTENT."""
        return self._normalize_coordinate(self.transform(value))

    def get_value(self, position: float) -> float:
        """Invert `get_position`, on an axis that is not ordinal."""
        low, high = self._get_range()
        coordinate = low + (high - low) * position / EXTENT
        return math.exp(coordinate) if self.scale == "log" else coordinate

    def compute_spans(self, values: Iterable[float]) -> dict[float, tuple[int, int]]:
        """Return the positions at which the tile of each of `values` starts and ends."""
        values = sorted(set(values))
        centers = list(map(self.transform, values))
        edges = [centers[0] - self.margin]
        for left, right in pairwise(centers):
            if right - left <= self.max_gap:
                edges += [(left + right) / 2] * 2
            else:
                edges += left + self.margin, right - self.margin
        positions = [
            max(self._normalize_coordinate(edge), 0) for edge in (*edges, centers[-1] + self.margin)
        ]
        return dict(zip(values, zip(positions[::2], positions[1::2], strict=True), strict=True))

    def list_ticks(self, prefer_values: bool) -> list[float]:
        """List the values to label: those of the cells if `prefer_values` and they fit."""
        gaps = [right - left for left, right in pairwise(map(self.get_position, self.values))]
        is_sparse = len(gaps) < MAX_LABELED_VALUES and min(gaps, default=EXTENT) > MIN_TICK_DISTANCE
        if self.scale == "ordinal" or (prefer_values and is_sparse):
            return list(self.values)
        low, high = max(self.get_value(0), 0), self.get_value(EXTENT)
        return list_round_values(low, high, is_logarithmic=self.scale == "log")

    def _get_range(self) -> Span:
        low, high = self.transform(self.values[0]), self.transform(self.values[-1])
        # No coordinate is negative, so only the tile of a cell at 0 needs to extend below 0.
        is_clamped = self.scale == "linear" and 0 < low < self.margin
        return 0 if is_clamped else low - self.margin, high + self.margin

    def _normalize_coordinate(self, coordinate: float) -> int:
        low, high = self._get_range()
        return round((coordinate - low) / (high - low) * EXTENT)


def build_axis(
    lines: Iterable[Iterable[float]], is_ordinal: bool = False, prefer_log: bool = False
) -> Axis:
    """Build an axis for `lines` of cells, on the scale that spaces their values more evenly.

    With `prefer_log`, positive values that span more than MAX_GAP_RATIO get a logarithmic scale.
    """
    value_sets = list(map(set, lines))
    values = sorted(set().union(*value_sets))
    if is_ordinal or len(values) == 1:
        return Axis(values, "ordinal", max_gap=1, margin=0.5)
    gap_count = max(*map(len, value_sets), 2) - 1
    mean_gap = (values[-1] - values[0]) / gap_count
    if values[0] > 0 and values[-1] > 2 * values[0]:
        logarithms = list(map(math.log, values))
        is_wide = prefer_log and values[-1] > MAX_GAP_RATIO * values[0]
        if is_wide or _compute_unevenness(logarithms) <= _compute_unevenness(values):
            mean_gap = (logarithms[-1] - logarithms[0]) / gap_count
            max_gap = min(MAX_GAP_IN_TYPICAL_GAPS * mean_gap, math.log(MAX_GAP_RATIO))
            return Axis(values, "log", max_gap, min(mean_gap, max_gap / 2) / 2)
    # A few distant values must not widen every tile, but each tile must remain visible.
    gaps = [right - left for line in value_sets for left, right in pairwise(sorted(line))]
    min_gap = MIN_TILE_FRACTION * (values[-1] - values[0])
    gap = min(mean_gap, max(median_high(gaps or [mean_gap]), min_gap))
    return Axis(values, "linear", MAX_GAP_IN_TYPICAL_GAPS * gap, gap / 2)


def _compute_unevenness(values: Sequence[float]) -> float:
    """Return the negated log-product of the relative gaps, which is least if they are equal."""
    gaps = (max(right - left, math.ulp(right)) for left, right in pairwise(values))
    return -sum(math.log(gap / (values[-1] - values[0])) for gap in gaps)


def list_round_values(low: float, high: float, is_logarithmic: bool = False) -> list[float]:
    """List about TICK_COUNT evenly spaced round numbers from `low` to `high`."""
    if is_logarithmic and high > 10 * low:
        first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
        exponents = range(first, last + 1, math.ceil((last - first + 1) / (TICK_COUNT + 1)))
        decade_count = math.log10(high) - math.log10(low)
        mantissas = (1, 2, 5) if decade_count < 2.2 else (1, 3) if decade_count < 3.2 else (1,)
        values = [float(f"{each}e{exponent}") for exponent in exponents for each in mantissas]
    else:
        min_step = (high - low) / (TICK_COUNT + 1)
        unit = 10.0 ** math.floor(math.log10(min_step))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= min_step)
        indices = range(math.floor(low / step), math.ceil(high / step) + 1)
        values = [float(f"{index * step:.12g}") for index in indices]
    return [value for value in values if low <= value <= high]


def compute_tiles(points: Sequence[Span], x_axis: Axis, y_axis: Axis) -> list[Rectangle]:
    """Return a tile for each point. The points that share a y value share a horizontal strip."""
    strips = defaultdict(list)
    for x, y in points:
        strips[y].append(x)
    y_spans = y_axis.compute_spans(strips)
    x_spans = {y: x_axis.compute_spans(x_values) for y, x_values in strips.items()}
    return [Rectangle(*x_spans[y][x], *y_spans[y]) for x, y in points]


def iter_boundaries(tiles: Sequence[Rectangle], labels: Sequence[Hashable]) -> Iterator[Rectangle]:
    """Yield the segments along which tiles with different labels meet."""
    ordered = sorted(zip(tiles, labels, strict=True), key=lambda pair: (pair[0][2:], pair[0][:2]))
    strips = [list(strip) for _, strip in groupby(ordered, key=lambda pair: pair[0][2:])]
    for strip in strips:
        for (left, left_label), (right, right_label) in pairwise(strip):
            if left.x2 == right.x and left_label != right_label:
                yield Rectangle(right.x, right.x, right.y, right.y2)
    for lower, upper in pairwise(strips):
        if (y := lower[0][0].y2) != upper[0][0].y:
            continue
        upper_ends = [tile.x2 for tile, _ in upper]
        for tile, label in lower:
            for index in range(bisect_right(upper_ends, tile.x), len(upper)):
                other, other_label = upper[index]
                if other.x >= tile.x2:
                    break
                if label != other_label:
                    yield Rectangle(max(tile.x, other.x), min(tile.x2, other.x2), y, y)


def select_symbol_positions(
    candidates: Sequence[Sequence[tuple[int, int]]], width: int, height: int
) -> list[tuple[int, int] | None]:
    """Give each symbol the first of its candidate positions that overlaps no earlier symbol.

    A symbol measures `width` by `height`. It gets None if all of its candidates are occupied.
    """
    buckets: dict[tuple[int, int], tuple[int, int]] = {}

    def is_free(position: tuple[int, int]) -> bool:
        x, y = position
        keys = product(
            range(x // width - 1, x // width + 2), range(y // height - 1, y // height + 2)
        )
        neighbours = filter(None, map(buckets.get, keys))
        return all(
            abs(x - other[0]) >= width or abs(y - other[1]) >= height for other in neighbours
        )

    positions = []
    for options in candidates:
        if position := next(filter(is_free, options), None):
            buckets[position[0] // width, position[1] // height] = position
        positions.append(position)
    return positions
