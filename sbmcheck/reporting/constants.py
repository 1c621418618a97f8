"""Summarize a claim's certified constant over all cells, and its trend along each axis."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sbmcheck.formatting import (
    AXIS_DIGITS,
    format_axis_value,
    format_count,
    format_interval,
    format_number,
    format_upper_bound,
)
from sbmcheck.reporting.labels import format_assignments, get_coordinates
from sbmcheck.reporting.row_values import CONSTANT_DIGITS, format_constant_limit, get_constant_limit
from sbmcheck.reporting.sentences import describe_constant_limit
from sbmcheck.reporting.summaries import ClaimSummary, format_all_cells
from sbmcheck.reporting.sweeps import group_by_other_axes, has_own_axes, list_independent_axes
from sbmcheck.results.row import CellRow, CertifiedConstant, Row

# How a and b scale with n in the sparse, dense and logarithmic regimes, by label suffix.
_REGIME_SCALES: frozendict[str, Callable[[int], float]] = frozendict(
    {"": lambda n: 1, "·n": float, "·log n": lambda n: math.log(n) or 1}
)


@dataclass(frozen=True)
class Trend:
    """Bounds on the ratio of the certified constants at the ends of a series along `axis`.

    All brackets of a run are simultaneously valid with probability 1 − α. The extreme ratios of
    their endpoints therefore bound the true ratio, with no fitted model and no further share of α.
    """

    series: str
    axis: str
    start: float
    stop: float
    low: float
    high: float | None

    @property
    def is_growing(self) -> bool:
        """Whether the whole interval for the ratio is above 1."""
        return self.low > 1

    @property
    def direction(self) -> str:
        """The direction that the interval proves, in words."""
        if self.is_growing:
            return "grows"
        return "shrinks" if self.high is not None and self.high < 1 else "no trend shown"

    def format_factor(self) -> str:
        """Format the interval for the ratio."""
        return "×" + format_interval(self.low, self.high, CONSTANT_DIGITS)

    def format_range(self) -> str:
        """Format the range of the axis."""
        return f"{self.axis}={format_axis_value(self.start)} to {format_axis_value(self.stop)}"

    def format_exponent(self) -> str:
        """Format the interval of β for which growth like axis^β gives this ratio."""
        if not self.low or not self.high or self.start <= 0:
            return ""
        log_axis_ratio = math.log(self.stop / self.start)
        low, high = (math.log(ratio) / log_axis_ratio for ratio in (self.low, self.high))
        return format_interval(low, high, 2)

    def __str__(self) -> str:
        return f"{self.direction}: {self.format_factor()} from {self.format_range()}"


@dataclass(frozen=True)
class ConstantSummary:
    """A claim's certified constant over all cells."""

    claim: ClaimSummary
    rows: list[Row]
    """The claim's rows that have a certified constant, and meet its requirements if any do."""

    @property
    def name(self) -> str:
        """The name of the constant in the statement."""
        return self.claim.statement.constant or "C"

    @property
    def brackets(self) -> list[CertifiedConstant]:
        """The certified constant of each row."""
        return [row.constant for row in self.rows if row.constant]

    @property
    def high(self) -> float | None:
        """The smallest value that is certified at every cell, or None if some cell has none."""
        highs = [bracket.high for bracket in self.brackets if bracket.high is not None]
        return max(highs) if len(highs) == len(self.rows) else None

    @property
    def limit(self) -> float | None:
        """The largest lower bound on the constant as n grows, over the cells that have one."""
        return max(filter(None, map(get_constant_limit, self.claim.rows)), default=None)

    @cached_property
    def trends(self) -> list[Trend]:
        """The trend of each series, in descending order of the lower bound on its growth."""
        if has_own_axes(grid_rows := self.claim.rows):
            axes = (axis for axis in list_independent_axes(grid_rows) if axis != self.name)
            series = {axis: group_by_other_axes(self.rows, [axis], grid_rows) for axis in axes}
        else:
            series = {"n": group_series_in_n(self.rows)}
        trends = (_compute_trend(axis, *item) for axis in series for item in series[axis].items())
        return sorted(filter(None, trends), key=lambda trend: -trend.low)

    @property
    def growing_axis(self) -> str | None:
        """The axis along which the constant is shown to grow most, if there is one."""
        return next((trend.axis for trend in self.trends if trend.is_growing), None)

    def format_certified_value(self) -> str:
        """Format `name` and `high`, as in "C = 2.001"."""
        if self.high is None:
            return "none certified"
        return f"{self.name} = {format_upper_bound(self.high, CONSTANT_DIGITS)}"

    def format_limit(self) -> str:
        """Format `limit`, as in "≥ 8.92"."""
        return format_constant_limit(self.limit)

    def describe_growth(self) -> str:
        """Say whether a constant that grows with n matters, or return an empty string."""
        if self.high is None:
            return ""
        claim = self.claim
        if claim.statement.erratum and claim.status.counts_against and not claim.variation_suffix:
            return "Other cells can need far more: see the erratum."
        if self.limit and self.limit > self.high:
            return (
                "A large n needs more than the sampled cells do. That does not count against "
                "the statement, which names no value."
            )
        if axis := self.growing_axis:
            return f"It grows with {axis}, and these cells cannot show whether it stays bounded."
        return ""

    def __str__(self) -> str:
        limit = describe_constant_limit(self.name, self.limit)
        return " ".join(filter(None, (self._describe_cells(), limit, self.describe_growth())))

    def _describe_cells(self) -> str:
        if self.high is None:
            cells = format_count(len(self.rows), "cell")
            uncertified_count = sum(bracket.high is None for bracket in self.brackets)
            return f"No finite {self.name} is certified at {uncertified_count} of {cells}."
        scope = format_all_cells(len(self.rows))
        caveat = f", {text}" if (text := self.claim.statement.caveat) else ""
        is_restricted = not self.rows[0].unmet_requirement and any(
            row.unmet_requirement for row in self.claim.rows
        )
        restriction = " from its requirement on" if is_restricted else ""
        return f"{self.format_certified_value()} suffices at {scope} sampled{restriction}{caveat}."


def summarize_constant(claim: ClaimSummary) -> ConstantSummary | None:
    """Summarize the constant of `claim`. Return None if no sampled row certifies one."""
    verdicts = ("holds", "fails", "inconclusive", "vacuous")
    rows = [row for row in claim.rows if row.constant and row.trials and row.verdict in verdicts]
    # Below its requirement a claim promises nothing, so no constant need serve there.
    rows = [row for row in rows if not row.unmet_requirement] or rows
    if (name := claim.statement.constant) and rows and name in rows[0].own_axes:
        # Rows that differ only in the working constant bracket the same value.
        groups = group_by_other_axes(rows, [name], claim.rows).values()
        rows = [min(group, key=_get_certified_value) for group in groups]
    return ConstantSummary(claim, rows) if rows else None


def _get_certified_value(row: Row) -> float:
    return math.inf if row.constant is None or row.constant.high is None else row.constant.high


def summarize_constants(claims: Iterable[ClaimSummary]) -> list[ConstantSummary]:
    """Summarize the constant of each of `claims` that has one."""
    return list(filter(None, map(summarize_constant, claims)))


def group_series_in_n[R: CellRow](rows: list[R]) -> dict[str, list[R]]:
    """Partition the rows that have a cell into named series, each sorted by n."""
    remaining = sorted((row for row in rows if row.n), key=_get_n)
    if has_own_axes(remaining):
        return group_by_other_axes(remaining, ["n"], remaining)
    series: dict[str, list[R]] = {}
    for regime in _REGIME_SCALES:
        groups = _group_by_scaled_rates(remaining, regime)
        series |= {name: group for name, group in groups.items() if group[0].n != group[-1].n}
        remaining = [row for name, group in groups.items() if name not in series for row in group]
    if not series and _is_increasing_path(path := sorted(remaining, key=_get_n)):
        return {f"a and b follow n, {_format_other_axes(path[0])}": path}
    return series | _group_by_scaled_rates(remaining, "")


def _get_n(row: CellRow) -> int:
    return row.n or 0


def _is_increasing_path(rows: Sequence[CellRow]) -> bool:
    """Return whether n and a increase together, as with a = √n, while the other axes are fixed."""
    # Two cells alone may be unrelated, and their ratio would be misleading.
    return len(rows) > 2 and all(
        _format_other_axes(previous) == _format_other_axes(current)
        and _get_n(previous) < _get_n(current)
        and (previous.a or 0) < (current.a or 0)
        for previous, current in pairwise(rows)
    )


def _group_by_scaled_rates[R: CellRow](rows: list[R], regime: str) -> dict[str, list[R]]:
    groups = defaultdict(list)
    for row in rows:
        scale = _REGIME_SCALES[regime](_get_n(row))
        a, b = (format_number((rate or 0) / scale, AXIS_DIGITS) for rate in (row.a, row.b))
        groups[f"a={a}{regime}, b={b}{regime}, {_format_other_axes(row)}"].append(row)
    return groups


def _format_other_axes(row: CellRow) -> str:
    return format_assignments({"k": row.k or 0, **row.displayed_axes})


def _compute_trend(axis: str, series: str, rows: Sequence[Row]) -> Trend | None:
    constants = {get_coordinates(row)[axis]: row.constant for row in rows}
    start, stop = min(constants), max(constants)
    first, last = constants[start], constants[stop]
    if not (first and last) or start == stop:
        return None
    if first.high is None or first.high <= 0:
        return None  # A ratio to an unbounded or zero constant is undefined.
    # Both endpoints of a bracket must refer to the same quantile, and `high` refers to δ.
    first_low, last_low = (
        max((bracket.low if bracket.low_at_delta is None else bracket.low_at_delta) or 0, 0)
        for bracket in (first, last)
    )
    high = last.high / first_low if last.high is not None and first_low else None
    return Trend(series or "every cell", axis, start, stop, last_low / first.high, high)
