"""The numbers that reports read from a row, and their text in a table cell."""

import math
from collections.abc import Sequence

from sbmcheck.formatting import (
    format_interval,
    format_lower_bound,
    format_number,
    format_upper_bound,
)
from sbmcheck.reporting.labels import has_no_finite_constant
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Statement

# The interval of a certified constant is often narrower than 1%.
CONSTANT_DIGITS = 4
DEGENERATE_INTERVALS = ((0.0, 0.0), (1.0, 1.0))
MEAN_ERROR_RATE = "mean error rate"


def get_finite_mean(row: Row) -> float | None:
    """Return the mean statistic of `row`, or None if it has no finite one."""
    mean = row.statistic.mean if row.statistic else None
    return mean if mean is not None and math.isfinite(mean) else None


def get_inequality_sides(row: Row) -> tuple[float | None, float | None]:
    """Return the statistic and the bound. A law with no statistic gives its mean error rate."""
    if row.counterexample:
        return row.counterexample.statistic, row.counterexample.bound
    return row.statistic.mean if row.statistic else row.expected, row.bound


def get_quantity_name(row: Row, statement: Statement) -> str:
    """Return the name of the left side that `get_inequality_sides` gives for `row`."""
    if statement.expectation:
        return f"mean of {statement.quantity_name}"
    return MEAN_ERROR_RATE if has_only_error_rate(row) else statement.quantity_name


def has_only_error_rate(row: Row) -> bool:
    return row.expected is not None and not (row.statistic or row.counterexample)


def get_decision_level(row: Row) -> float:
    """Return the probability that the row's interval was compared with to reach its verdict."""
    stated = row.stated_probability
    if stated is not None and (stated >= row.delta or row.verdict == "fails"):
        return stated
    return row.delta


def has_own_level(row: Row, delta: float) -> bool:
    """Return whether the row's decision level differs from the run's `delta`."""
    return row.interval not in (None, *DEGENERATE_INTERVALS) and get_decision_level(row) != delta


def get_constant_limit(row: Row) -> float | None:
    return row.constant.limit if row.constant else None


def format_mean_title(rows: Sequence[Row], statement: Statement) -> str:
    """Format the title of a column that has the first of each row's `get_inequality_sides`."""
    if any(map(has_only_error_rate, rows)):
        return "mean" if any(row.statistic for row in rows) else MEAN_ERROR_RATE
    is_mean = statement.expectation or any(row.trials or row.expected is not None for row in rows)
    return f"mean of {statement.quantity_name}" if is_mean else statement.quantity_name


def format_violation_count(row: Row) -> str:
    """Format the violation count for a table cell, or name the method if there are no trials."""
    if row.trials:
        return "" if row.mean_interval else f"{row.failures}/{row.judged}"
    return {"exact": "exact", "counterexample": "example"}.get(row.method or "", "")


def format_violation_probability(row: Row) -> str:
    """Format the interval for the violation probability, as one number if that is 0 or 1."""
    if row.interval in DEGENERATE_INTERVALS:
        return format_number(row.interval[0])
    return format_interval(*row.interval) if row.interval else ""


def format_mean_trial_count(row: Row) -> str:
    """Format the number of trials behind `format_mean_interval`."""
    return f"{row.judged:,}" if row.mean_interval and row.trials else ""


def format_mean_interval(row: Row) -> str:
    """Format the sampled interval for the mean, rounded outwards, or return an empty string."""
    if not (row.mean_interval and row.trials):
        return ""
    low, high = row.mean_interval
    if low is None:
        return "(−∞, ∞)" if high is None else f"(−∞, {format_upper_bound(high)}]"
    return format_interval(low, high)


def format_certified_constant(row: Row) -> str:
    """Format the interval of the row's certified constant for a table cell."""
    if has_no_finite_constant(row):
        return "none serves"
    constant = row.constant
    if constant is None or (constant.low is None and constant.high is None and not row.trials):
        return ""
    return format_interval(constant.low, constant.high, CONSTANT_DIGITS)


def format_constant_limit(limit: float | None) -> str:
    """Format a lower bound on a constant as n grows for a table cell."""
    return f"≥ {format_lower_bound(limit)}" if limit else ""
