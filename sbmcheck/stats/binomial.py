"""Tail probabilities of sums of independent binomials, for any trial count and threshold.

A tail is summed directly if that is cheap and does not underflow. Otherwise it is bounded by
Chernoff's inequality (far from the mean) or by the Berry-Esseen theorem (near it). No binomial
coefficient is computed, because their logarithms lose all precision by 1e15 trials.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbmcheck.stats.bisection import bisect_boundary
from sbmcheck.stats.bounds import (
    CERTAIN,
    IMPOSSIBLE,
    ROUNDING_TOLERANCE,
    UNDERFLOW_THRESHOLD,
    ProbabilityBounds,
    safe_log,
)

type Pmf = NDArray[np.float64]
"""A probability mass function, as the array P(X = 0), P(X = 1), ..."""

# Up to this mean, convolving the mass functions takes a few milliseconds.
MAX_SUMMED_MEAN = 10_000
# A mass function is truncated where Bernstein's inequality bounds its tail by exp(−700) ≈ 1e-304.
TRUNCATION_EXPONENT = 700
# Any tilt gives a valid upper bound, so it can be capped to keep exp(tilt) from overflowing.
MAX_TILT = 300.0
# This resolves a tilt to about 1e-28, beyond the float precision of the tilted mean.
TILT_BISECTION_STEPS = 100
# Chernoff's exponent is a difference of terms up to tilt × mean, each with a relative error of a
# few times 1e-16.
CANCELLATION_ERROR = 1e-13
# For independent terms that need not be identically distributed (Shevtsova, 2010).
BERRY_ESSEEN_CONSTANT = 0.56


class Binomial(NamedTuple):
    """The random variable sign × Bin(trials, p)."""

    trials: int
    p: float
    sign: int = 1

    def compute_tilted_probability(self, tilt: float) -> float:
        """Return the success probability after each outcome x is weighted by exp(tilt·x)."""
        weight = self.p * math.exp(self.sign * tilt)
        return weight / (1 - self.p + weight)

    def compute_log_mgf(self, tilt: float) -> float:
        """Return log E exp(tilt·X), the logarithm of the moment-generating function."""
        excess = self.p * math.expm1(self.sign * tilt)
        if excess > -1 / 2:
            return self.trials * math.log1p(excess)
        # Near −1, forming 1 + excess would cancel.
        return self.trials * math.log(1 - self.p + self.p * math.exp(self.sign * tilt))


class BinomialSum(NamedTuple):
    """A sum of independent binomials, some of which may be subtracted."""

    terms: tuple[Binomial, ...]

    @classmethod
    def from_terms(cls, *terms: tuple[int, float]) -> BinomialSum:
        """Return the sum of Bin(trials, p) over the pairs (trials, p), omitting zero terms."""
        return cls(tuple(Binomial(trials, p) for trials, p in terms if trials > 0 and p > 0))

    @property
    def mean(self) -> float:
        return sum(term.sign * term.trials * term.p for term in self.terms)

    @property
    def is_summable(self) -> bool:
        """Whether `compute_pmf` supports this variable."""
        return self.mean <= MAX_SUMMED_MEAN and all(term.sign > 0 for term in self.terms)

    def __neg__(self) -> BinomialSum:
        return BinomialSum(tuple(term._replace(sign=-term.sign) for term in self.terms))

    def subtract(self, other: BinomialSum) -> BinomialSum:
        """Return the difference from `other`, which must be independent of this variable."""
        return BinomialSum(self.terms + (-other).terms)

    def compute_upper_tail(self, threshold: int) -> ProbabilityBounds:
        """Return bounds on P(X ≥ threshold)."""
        return self._sum_pmf(threshold, None) or self._bound_upper_tail(threshold)

    def compute_lower_tail(self, threshold: int) -> ProbabilityBounds:
        """Return bounds on P(X < threshold), without computing a small tail as a complement."""
        return self._sum_pmf(None, threshold) or (-self)._bound_upper_tail(1 - threshold)

    def _sum_pmf(self, start: int | None, stop: int | None) -> ProbabilityBounds | None:
        """Return P(start ≤ X < stop), or None if X is not summable or the sum underflows."""
        if not self.is_summable:
            return None
        indices = [None if index is None else max(index, 0) for index in (start, stop)]
        value = float(compute_pmf(self)[slice(*indices)].sum())
        if value <= UNDERFLOW_THRESHOLD:
            return None
        slice_text = ":".join("" if index is None else str(index) for index in indices)
        return ProbabilityBounds.from_value(value, f"{self.format_pmf()}[{slice_text}].sum()")

    def _bound_upper_tail(self, threshold: int) -> ProbabilityBounds:
        """Return the narrower of the Chernoff and Berry-Esseen bounds on P(X ≥ threshold)."""
        negated = -self
        if threshold > self._get_max_value():
            return IMPOSSIBLE
        if threshold <= -negated._get_max_value():
            return CERTAIN
        if threshold >= self.mean:
            chernoff = _bound_by_chernoff(self.terms, threshold)
        else:
            chernoff = _bound_by_chernoff(negated.terms, 1 - threshold).complement()
        berry_esseen = _bound_by_berry_esseen(self.terms, threshold)
        return min(chernoff, berry_esseen, key=lambda bounds: bounds.log_high - bounds.log_low)

    def _get_max_value(self) -> int:
        return sum(term.sign * term.trials for term in self.terms if term.sign > 0 or term.p == 1)

    def format_pmf(self, length: int | None = None) -> str:
        """Return a Python expression for the first `length` masses (by default, all of them)."""
        terms = "".join(f", ({term.trials}, {term.p!r})" for term in self.terms)
        return f"masses({length or len(compute_pmf(self))}{terms})"

    def __str__(self) -> str:
        parts = (f"{'+' if sign > 0 else '−'} Bin({n}, {p:.6g})" for n, p, sign in self.terms)
        return " ".join(parts).removeprefix("+ ") or "0"


@lru_cache(maxsize=64)
def compute_pmf(variable: BinomialSum) -> Pmf:
    """Return the read-only mass function of a summable `variable`, without its negligible tail."""
    windows = [_compute_truncated_pmf(term.trials, term.p) for term in variable.terms]
    convolution = reduce(np.convolve, (window for _, window in windows), np.ones(1))
    pmf = np.concatenate([np.zeros(sum(offset for offset, _ in windows)), convolution])
    pmf = pmf[: int(variable.mean + _compute_truncation_radius(variable.mean)) + 1]
    pmf.flags.writeable = False
    return pmf


def _compute_truncated_pmf(trials: int, p: float) -> tuple[int, Pmf]:
    """Return the offset and the non-negligible masses of Bin(trials, p).

    The masses are running products of successive ratios, starting from the mode.
    """
    if p == 1:
        return trials, np.ones(1)
    mean, odds, n = trials * p, p / (1 - p), float(trials)
    radius = _compute_truncation_radius(mean * (1 - p))
    first, last = max(0, math.floor(mean - radius)), min(trials, math.ceil(mean + radius))
    mode = min(trials, math.floor(mean + p))
    ascending, descending = np.arange(mode, last), np.arange(mode, first, -1)
    above_mode = np.cumprod((n - ascending) * odds / (ascending + 1))
    below_mode = np.cumprod(descending / ((n - descending + 1) * odds))
    window = np.concatenate([below_mode[::-1], [1], above_mode])
    return first, window / window.sum()


def _compute_truncation_radius(variance: float) -> float:
    """Return the distance from the mean beyond which a tail is below exp(−TRUNCATION_EXPONENT)."""
    return math.sqrt(2 * TRUNCATION_EXPONENT * variance) + 2 * TRUNCATION_EXPONENT / 3


def _bound_by_chernoff(terms: Sequence[Binomial], threshold: int) -> ProbabilityBounds:
    """Return bounds on P(Σ terms ≥ threshold), for a `threshold` at or above the mean.

    The upper bound is Chernoff's, at the tilt that moves the mean to `threshold`. A sum of
    indicators with an integer mean has its mode there (Darroch, 1964), and by Chebyshev's
    inequality the mode has mass at least 3/(16σ + 4). So P(X = threshold) is at least that
    fraction of the upper bound.
    """
    tilt = _solve_tilt(terms, threshold)
    exponent = sum(term.compute_log_mgf(tilt) for term in terms) - tilt * threshold
    tilted = [(term, term.compute_tilted_probability(tilt)) for term in terms]
    sigma = math.sqrt(sum(term.trials * p * (1 - p) for term, p in tilted))
    magnitude = sum(term.trials * max(term.p, p) for term, p in tilted)
    error = ROUNDING_TOLERANCE + CANCELLATION_ERROR * magnitude * (tilt + 1 / (1 + sigma))
    is_centred = (
        tilt < MAX_TILT or threshold - _compute_tilted_mean(terms, tilt) < ROUNDING_TOLERANCE
    )
    # The lower bound needs the tilted mean to reach the threshold, which MAX_TILT may prevent.
    log_low = exponent + math.log(3 / (16 * sigma + 4)) - error if is_centred else -math.inf
    formula = f"np.exp(chernoff({threshold}, {tilt!r}, {_format_terms(terms)}))"
    return ProbabilityBounds(log_low, min(exponent + error, 0), formula)


def _bound_by_berry_esseen(terms: Sequence[Binomial], threshold: int) -> ProbabilityBounds:
    """Return bounds on P(Σ terms ≥ threshold): the normal approximation ± 0.56/σ."""
    sigma = math.sqrt(sum(term.trials * term.p * (1 - term.p) for term in terms))
    magnitude = sum(term.trials * term.p for term in terms)
    z_score = (threshold - 1 / 2 - _compute_tilted_mean(terms, 0)) / sigma
    normal = math.erfc(z_score / math.sqrt(2)) / 2
    error = ROUNDING_TOLERANCE + (BERRY_ESSEEN_CONSTANT + CANCELLATION_ERROR * magnitude) / sigma
    formula = f"berry_esseen({threshold}, {_format_terms(terms)})"
    return ProbabilityBounds(safe_log(normal - error), safe_log(min(normal + error, 1)), formula)


def _format_terms(terms: Sequence[Binomial]) -> str:
    return ", ".join(repr(tuple(term)) for term in terms)


def _solve_tilt(terms: Sequence[Binomial], target: int) -> float:
    """Return the smallest tilt, up to MAX_TILT, whose tilted mean is at least `target`."""
    return bisect_boundary(
        lambda tilt: _compute_tilted_mean(terms, tilt) >= target, 0, MAX_TILT, TILT_BISECTION_STEPS
    )[1]


def _compute_tilted_mean(terms: Sequence[Binomial], tilt: float) -> float:
    return sum(term.sign * term.trials * term.compute_tilted_probability(tilt) for term in terms)
