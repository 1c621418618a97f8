"""Choosing the values of an axis to evaluate, so as to bracket each change of verdict.

Verdicts are not monotone along an axis, so the whole range is scanned before any bisection.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from sbmcheck.frontiers.results import AxisValues, Crossing
from sbmcheck.results.row import Verdict

UNDECIDED_VERDICTS = ("inconclusive", "error")
# A range with a larger ratio high / low is searched on a logarithmic scale.
MAX_LINEAR_RATIO = 30
# The fraction of a line's cells used by the scan. Of the default 40 cells, the remainder is enough
# to refine about four crossings.
SCAN_FRACTION = 0.4
# Bisection stops at gaps narrower than this fraction of their upper end.
RELATIVE_RESOLUTION = 0.01
# A value may move by this fraction of its gap, so that it has fewer significant digits.
ROUNDING_TOLERANCE = 0.15

type Gap = tuple[float, float]


@dataclass(frozen=True)
class AxisRange:
    """The closed interval that a frontier searches, on a linear or logarithmic scale."""

    low: float
    high: float
    step: float | None = None
    """If given, only the values `low + i * step` for integer i are evaluated."""

    def get_position(self, value: float) -> float:
        """Map `value` to its position on the scale: 0 at `low`, and 1 at `high`."""
        if self._is_logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def list_scan_values(self, value_count: int) -> list[float]:
        """Return at most `value_count` evenly spaced values, including both ends."""
        spacing = 1 / (value_count - 1)
        interior = {
            self._get_rounded_value(index * spacing, spacing) for index in range(1, value_count - 1)
        }
        return [self.low, *sorted(x for x in interior if self.low < x < self.high), self.high]

    def find_midpoint(self, gap: Gap) -> float | None:
        """Return a value near the middle of `gap`, or None if it is too narrow to split."""
        left, right = gap
        # A relative resolution is unreachable near zero, so the scale has a minimum.
        min_scale = 0 if self._is_logarithmic else RELATIVE_RESOLUTION * (self.high - self.low)
        if right - left <= RELATIVE_RESOLUTION * max(abs(right), min_scale):
            return None
        width = self.get_width(gap)
        midpoint = self._get_rounded_value(self.get_position(left) + width / 2, width)
        if self.step and not left < midpoint < right:
            midpoint = self._round_to_step((left + right) / 2)
        return midpoint if left < midpoint < right else None

    def get_width(self, gap: Gap) -> float:
        """Return the width of `gap` on the scale, as a fraction of the whole range."""
        return self.get_position(gap[1]) - self.get_position(gap[0])

    @property
    def _is_logarithmic(self) -> bool:
        return self.low > 0 and self.high > MAX_LINEAR_RATIO * self.low

    def _get_value(self, position: float) -> float:
        if self._is_logarithmic:
            return self.low * math.pow(self.high / self.low, position)
        return self.low + position * (self.high - self.low)

    def _get_rounded_value(self, position: float, spacing: float) -> float:
        """Return the value near `position` that has the fewest significant digits."""
        exact_value = self._get_value(position)
        lower_limit, upper_limit = (
            self._get_value(position + sign * ROUNDING_TOLERANCE * spacing) for sign in (-1, 1)
        )
        roundings = (float(f"{exact_value:.{digits}g}") for digits in range(1, 15))
        return self._round_to_step(
            next((x for x in roundings if lower_limit <= x <= upper_limit), exact_value)
        )

    def _round_to_step(self, value: float) -> float:
        if self.step == 1 and isinstance(self.low, int):
            return round(value)  # The float arithmetic below would be inexact for large n.
        if self.step:
            value = float(f"{self.low + round((value - self.low) / self.step) * self.step:.14g}")
        return int(value) if value == int(value) else value


@dataclass
class LineSearch:
    """The search along the range, at fixed values of the other axes."""

    axis_range: AxisRange
    at: AxisValues
    """The values of the other axes."""
    max_cell_count: int
    verdicts: dict[float, Verdict] = field(default_factory=dict)
    """The verdict at each evaluated value, which the caller fills in."""
    law_values: set[float] = field(default_factory=set)
    """The evaluated values whose verdict came from a law, with no trials."""

    def get_next_values(self) -> list[float]:
        """Return the values to evaluate next, or an empty list once the search is finished."""
        if not self.verdicts:
            scan_count = max(2, round(SCAN_FRACTION * self.max_cell_count))
            return self.axis_range.list_scan_values(scan_count)
        gaps = [*self._find_splittable_gaps(bracket) for bracket in self._iter_brackets()]
        widest_first = sorted(gaps, key=self.axis_range.get_width, reverse=True)
        remaining_count = self.max_cell_count - len(self.verdicts)
        midpoints = map(self.axis_range.find_midpoint, widest_first[:remaining_count])
        return [midpoint for midpoint in midpoints if midpoint is not None]

    def find_crossings(self) -> list[Crossing]:
        """Return the changes of verdict that the evaluated values bracket."""
        return [
            Crossing(
                low=bracket[0],
                high=bracket[-1],
                below=self.verdicts[bracket[0]],
                above=self.verdicts[bracket[-1]],
                at=self.at,
                undecided=len(bracket) - 2,
                refined=not self._find_splittable_gaps(bracket),
            )
            for bracket in self._iter_brackets()
        ]

    def _iter_brackets(self) -> Iterator[list[float]]:
        """Yield consecutive decided values whose verdicts differ, with undecided ones between.

        If a law leaves an end of the range undecided, also yield the gap where it starts to decide.
        """
        values = sorted(self.verdicts)
        decided_indices = [
            index
            for index, value in enumerate(values)
            if self.verdicts[value] not in UNDECIDED_VERDICTS
        ]
        if not decided_indices:
            return
        first, last = decided_indices[0], decided_indices[-1]
        if first > 0 and self._is_law_gap(bracket := values[first - 1 : first + 1]):
            yield bracket
        for left, right in pairwise(decided_indices):
            if self.verdicts[values[left]] != self.verdicts[values[right]]:
                yield values[left : right + 1]
        if last + 1 < len(values) and self._is_law_gap(bracket := values[last : last + 2]):
            yield bracket

    def _is_law_gap(self, ends: Iterable[float]) -> bool:
        return self.law_values.issuperset(ends)

    def _find_splittable_gaps(self, bracket: list[float]) -> list[Gap]:
        """Return the first and last gaps of `bracket`, if they are wide enough to split.

        Undecided cells cost the most trials. So their interval is never subdivided, and its ends
        are located only to within half its width, unless a law evaluates them.
        """
        undecided_width = (
            self.axis_range.get_width((bracket[1], bracket[-2])) if len(bracket) > 2 else 0
        )
        outer_gaps = dict.fromkeys([(bracket[0], bracket[1]), (bracket[-2], bracket[-1])])
        return [
            gap
            for gap in outer_gaps
            if (self.axis_range.get_width(gap) > undecided_width / 2 or self._is_law_gap(gap))
            and self.axis_range.find_midpoint(gap) is not None
        ]
