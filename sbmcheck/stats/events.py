"""Probabilities of events on several counts: selection errors, and tails under weak dependence.

Selection: one of several independent counts is selected, with ties broken uniformly at random. The
error is the event that a given count is not selected. It is summed directly, because
1 − P(selected) cannot resolve probabilities below 1e-16.

Weak dependence: a family of events is read-k if they are functions of independent variables, each
of which affects at most k events. For example, an edge affects its two endpoints. Chernoff's bound
then holds with its exponent divided by k (Gavinsky, Lovett, Saks and Srinivasan, "A tail bound for
read-k families of functions", 2015).
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sbmcheck.stats.binomial import BinomialSum, Pmf, compute_pmf
from sbmcheck.stats.bounds import (
    IMPOSSIBLE,
    ROUNDING_TOLERANCE,
    UNDERFLOW_THRESHOLD,
    ProbabilityBounds,
    combine_bounds,
    safe_log,
    sum_weighted,
)

type Competitors = tuple[tuple[BinomialSum, int], ...]
"""Pairs of a distribution and the number of independent counts that have it."""

# The sum over ties needs one quadrature node per two competitors. Above this, use a union bound.
MAX_SUMMED_COMPETITORS = 128
# A divergence is the difference of two terms, each with a relative error of a few times 1e-16.
DIVERGENCE_ERROR = 1e-14


@lru_cache(maxsize=64)
def compute_argmax_error(own: BinomialSum, competitors: Competitors) -> ProbabilityBounds:
    """Return bounds on P(`own` is not selected), if the selection is among the largest counts."""
    if _is_summable(own, competitors):
        length = max(len(compute_pmf(count)) for count, _ in ((own, 1), *competitors))
        pmfs = [(_pad_pmf(count, length), copies) for count, copies in competitors]
        error = _integrate_error(_pad_pmf(own, length), pmfs)
        if error > UNDERFLOW_THRESHOLD:
            formula = f"outscored({_format_arguments(own, competitors, length)})"
            return ProbabilityBounds.from_value(error, formula)
    differences = [(copies, count.subtract(own)) for count, copies in competitors]
    lower = max(difference.compute_upper_tail(1) for _, difference in differences)
    upper = sum_weighted(
        (copies, difference.compute_upper_tail(0)) for copies, difference in differences
    )
    return combine_bounds(lower, upper)


@lru_cache(maxsize=64)
def compute_threshold_error(
    own: BinomialSum, competitors: Competitors, threshold: int
) -> ProbabilityBounds:
    """Return bounds on P(`own` is not selected), if the selection is among counts ≥ `threshold`."""
    if _is_summable(own, competitors):
        threshold = max(threshold, 0)
        lower_mass, upper_mass = _split_pmf(own, threshold)
        pmfs = [(_split_pmf(count, threshold), copies) for count, copies in competitors]
        error = float(lower_mass) + _integrate_error(np.array([0, upper_mass]), pmfs)
        if error > UNDERFLOW_THRESHOLD:
            formula = f"passed_over({threshold}, {_format_arguments(own, competitors)})"
            return ProbabilityBounds.from_value(error, formula)
    own_tail = own.compute_lower_tail(threshold)
    tails = [(copies, count.compute_upper_tail(threshold)) for count, copies in competitors]
    # A competitor that reaches the threshold is selected at least as often as `own`.
    lower = max(own_tail, *(sum_weighted([(1 / 2, tail)]) for _, tail in tails))
    return combine_bounds(lower, sum_weighted([(1, own_tail), *tails]))


def _integrate_error(own: Pmf, competitors: list[tuple[Pmf, int]]) -> float:
    """Return P(`own` is not selected), from mass functions of equal length.

    Each count draws a uniform tie-breaker, and the smallest is selected. The error is a polynomial
    in the tie-breaker of `own`, so Gauss-Legendre quadrature integrates it exactly.
    """
    nodes, weights = _compute_quadrature(sum(copies for _, copies in competitors) // 2 + 1)
    support = np.flatnonzero(own)
    log_selected = np.zeros((len(support), len(nodes)))
    for pmf, copies in competitors:
        survival = np.append(pmf[:0:-1].cumsum()[::-1], 0)
        outranked = np.minimum(survival[support, None] + np.outer(pmf[support], nodes), 1)
        with np.errstate(divide="ignore"):
            log_selected += copies * np.log1p(-outranked)
    return float(own[support] @ -np.expm1(log_selected) @ weights)


@lru_cache(maxsize=8)
def _compute_quadrature(node_count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    return (nodes + 1) / 2, weights / 2


def _is_summable(own: BinomialSum, competitors: Competitors) -> bool:
    return (
        sum(copies for _, copies in competitors) <= MAX_SUMMED_COMPETITORS
        and own.is_summable
        and all(count.is_summable for count, _ in competitors)
    )


def _pad_pmf(count: BinomialSum, length: int) -> Pmf:
    pmf = compute_pmf(count)
    return np.concatenate([pmf, np.zeros(length - len(pmf))])


def _split_pmf(count: BinomialSum, threshold: int) -> Pmf:
    """Return the mass function of the indicator of `count` ≥ `threshold`."""
    pmf = compute_pmf(count)
    return np.array([pmf[:threshold].sum(), pmf[threshold:].sum()])


def _format_arguments(own: BinomialSum, competitors: Competitors, length: int | None = None) -> str:
    pairs = (f"({count.format_pmf(length)}, {copies})" for count, copies in competitors)
    return ", ".join([own.format_pmf(length), *pairs])


def bound_upper_tail(
    size: int, probability: ProbabilityBounds, count: int, read_k: int
) -> ProbabilityBounds:
    """Return an upper bound on P(at least `count` of `size` read-k events occur).

    `probability` is the events' mean probability. The bound is the smaller of Markov's and the
    read-k Chernoff bound.
    """
    if count > size or (count > 0 and probability.high == 0):
        return IMPOSSIBLE
    mean, log_bound = size * probability.high, 0.0
    if count > mean:
        log_bound = min(safe_log(mean / count), -_compute_divergence(size, mean, count) / read_k)
    formula = f"too_many({size}, np.max({probability.formula}), {count}, {read_k})"
    return ProbabilityBounds(-math.inf, log_bound + ROUNDING_TOLERANCE, formula)


def bound_lower_tail(
    size: int, probability: ProbabilityBounds, count: int, read_k: int
) -> ProbabilityBounds:
    """Return an upper bound on P(at most `count` events occur). See `bound_upper_tail`."""
    mean, log_bound = size * probability.low, 0.0
    if count < mean and mean >= UNDERFLOW_THRESHOLD:
        log_markov = safe_log((size - mean) / (size - count))
        log_bound = min(log_markov, -_compute_divergence(size, mean, count) / read_k)
    formula = f"too_few({size}, np.min({probability.formula}), {count}, {read_k})"
    return ProbabilityBounds(-math.inf, log_bound + ROUNDING_TOLERANCE, formula)


def _compute_divergence(size: int, mean: float, count: int) -> float:
    """Return a lower bound on size × KL(count/size ‖ mean/size), allowing for rounding."""
    successes = _compute_divergence_term(count, mean, count - mean)
    failures = _compute_divergence_term(size - count, size - mean, mean - count)
    return successes + failures - DIVERGENCE_ERROR * (abs(successes) + abs(failures))


def _compute_divergence_term(count: int, mean: float, excess: float) -> float:
    """Return count × log(count/mean). Using `excess` = count − mean keeps precision near 1e18."""
    if count == 0:
        return 0.0
    return count * (math.log1p(excess / mean) if abs(excess) < mean / 2 else safe_log(count / mean))
