"""Estimating, from a row's trials, its violation probability at other constants or bounds.

A trial's critical value is the tightest threshold that it satisfies. Thresholds are negated where
necessary, so that a trial violates exactly those below its critical value.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sbmcheck.authoring.precision import RELATIVE_TOLERANCE
from sbmcheck.checking.case import Case
from sbmcheck.checking.records import (
    BOUND,
    MAX_REQUIRED_CONSTANT,
    MIN_REQUIRED_CONSTANT,
    STATISTIC,
    VIOLATED,
    estimate_required_constants,
    has_flag,
    select_judged,
)
from sbmcheck.checking.stopping import DecisionRule
from sbmcheck.engine.batch import Records
from sbmcheck.results.evidence import SampleEvidence
from sbmcheck.results.row import CurvePoint, Relation

type Values = NDArray[np.float64]

# From one violation to half of the trials, evenly spaced on a logarithmic probability axis.
TAIL_POINT_COUNT = 7


def compute_curve(
    case: Case, sample: SampleEvidence, records: Records, rule: DecisionRule
) -> list[CurvePoint] | None:
    """Return the curve of `sample`, or None if it has no judged trial or no finite threshold."""
    if not sample.judged:
        return None
    judged = select_judged(records)
    is_violated = has_flag(judged, VIOLATED)
    if case.claim.constant_name:
        sign, own_threshold = 1, case.working_constant
        lows, highs = judged[:, MIN_REQUIRED_CONSTANT], judged[:, MAX_REQUIRED_CONSTANT]
        estimates = estimate_required_constants(judged, own_threshold)
    elif sample.bound is not None:
        sign = -1 if sample.relation == "≥" else 1
        own_threshold = sign * sample.bound
        statistics, bounds = (sign * judged[:, column] for column in (STATISTIC, BOUND))
        lows = estimates = highs = _compute_critical_bounds(
            statistics, bounds, is_violated, own_threshold, sample.relation
        )
    else:
        return None
    # Solver error leaves a range for each critical value, and so a range for each count.
    thresholds = _select_thresholds(estimates, highs, is_violated, own_threshold)
    counts = (
        _count_violations(values, is_violated, own_threshold, thresholds)
        for values in (lows, estimates, highs)
    )
    points = [
        CurvePoint(
            threshold=sign * threshold + 0.0,  # Adding 0.0 turns -0.0 into 0.0.
            estimate=count / sample.judged,
            interval=(
                rule.compute_interval(min_count, sample.judged)[0],
                rule.compute_interval(max_count, sample.judged)[1],
            ),
        )
        for threshold, min_count, count, max_count in zip(thresholds, *counts, strict=True)
    ]
    return points[::sign]


def _compute_critical_bounds(
    statistics: Values,
    bounds: Values,
    is_violated: NDArray[np.bool],
    mean_bound: float,
    relation: Relation,
) -> Values:
    """Return `mean_bound` plus the amount by which each trial's own bound must be loosened."""
    if relation != "=" and (bounds == mean_bound).all():
        return statistics
    with np.errstate(over="ignore"):
        distances = np.abs(statistics - bounds)
        return mean_bound + np.where(is_violated, distances, 0 if relation == "=" else -distances)


def _select_thresholds(
    estimates: Values, highs: Values, is_violated: NDArray[np.bool], own_threshold: float
) -> list[float]:
    """Return `own_threshold` and some of the finite critical values, in ascending order."""
    # This omits a value that contradicts its trial's outcome, as it can by rounding error.
    is_usable = np.isfinite(highs) & ((estimates > own_threshold) == is_violated)
    descending = np.sort(estimates[is_usable])[::-1]
    # The loosest threshold is one that all these trials satisfy, whatever their solver error.
    descending[:1] = highs.max(where=is_usable, initial=-np.inf)
    return sorted({own_threshold, *descending[_select_ranks(len(descending))].tolist()})


@lru_cache(maxsize=4096)
def _select_ranks(value_count: int) -> list[int]:
    """Return indices into `value_count` descending values: both ends, and the upper tail."""
    tail = [round((value_count / 2) ** t) for t in np.linspace(0, 1, TAIL_POINT_COUNT)]
    return [rank for rank in (0, *tail, value_count - 1) if 0 <= rank < value_count]


def _count_violations(
    critical_values: Values,
    is_violated: NDArray[np.bool],
    own_threshold: float,
    thresholds: list[float],
) -> list[int]:
    """Return the number of trials that violate each of `thresholds`."""
    # As in a claim's own comparison, integers are exact and floats may differ by rounding error.
    is_integer = critical_values == np.rint(critical_values)
    tolerances = np.where(is_integer, 0, RELATIVE_TOLERANCE * np.abs(critical_values))
    values = critical_values - tolerances
    # The recorded outcome is authoritative, so the count at `own_threshold` is the row's.
    values = np.where(
        is_violated,
        np.maximum(values, np.nextafter(own_threshold, np.inf)),
        np.minimum(values, own_threshold),
    )
    values.sort()
    counts: list[int] = (len(values) - values.searchsorted(thresholds, side="right")).tolist()
    return counts
