"""Rigorous bounds on a probability, each with a Python formula that reproduces it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# A direct sum takes up to 2e4 operations on positive numbers, so its relative rounding error is
# at most about 1e-11. The tolerance is 100 times that.
ROUNDING_TOLERANCE = 1e-9
# Below this a direct sum may have lost terms to underflow or truncation, both near 1e-304.
UNDERFLOW_THRESHOLD = 1e-280
# Bounds with at most this relative width determine the value to seven digits.
MAX_POINT_WIDTH = 1e-7


def safe_log(value: float) -> float:
    """Return log(value), or −inf if `value` is not positive."""
    return math.log(value) if value > 0 else -math.inf


class ProbabilityBounds(NamedTuple):
    """A lower and an upper bound, stored as logarithms so that they cannot underflow.

    Instances are ordered by `log_low` first, as tuples are.
    """

    log_low: float
    log_high: float
    formula: str
    """A Python expression for the value or the pair (low, high). It may call `stats.snippets`."""

    @classmethod
    def from_value(cls, value: float, formula: str) -> ProbabilityBounds:
        """Return bounds on a `value` whose only error is floating-point rounding."""
        log_value = safe_log(value)
        return cls(log_value - ROUNDING_TOLERANCE, log_value + ROUNDING_TOLERANCE, formula)

    @property
    def low(self) -> float:
        return math.exp(self.log_low)

    @property
    def high(self) -> float:
        """The upper bound. A positive bound is never rounded down to zero."""
        if self.log_high == -math.inf:
            return 0.0
        return max(math.exp(self.log_high), UNDERFLOW_THRESHOLD)

    @property
    def value(self) -> float | None:
        """The probability itself, or None if the bounds are too wide or it may have underflowed."""
        if self.log_high == -math.inf:
            return 0.0
        if self.log_high - self.log_low > MAX_POINT_WIDTH or self.low < UNDERFLOW_THRESHOLD:
            return None
        return math.exp((self.log_low + self.log_high) / 2)

    def complement(self) -> ProbabilityBounds:
        """Return bounds on 1 minus this probability."""
        low, high = (
            safe_log(-math.expm1(min(log_bound, 0))) for log_bound in (self.log_high, self.log_low)
        )
        return ProbabilityBounds(
            low - ROUNDING_TOLERANCE, high + ROUNDING_TOLERANCE, f"1 - np.flip({self.formula})"
        )

    def __str__(self) -> str:
        if self.value is not None:
            return f"{self.value:.4g}"
        return f"between {format_exp(self.log_low)} and {format_exp(min(self.log_high, 0))}"


IMPOSSIBLE = ProbabilityBounds(-math.inf, -math.inf, "0.0")
CERTAIN = ProbabilityBounds.from_value(1, "1.0")


def format_exp(logarithm: float) -> str:
    """Format exp(logarithm), symbolically if it is outside the range of a float."""
    if abs(logarithm) < -math.log(UNDERFLOW_THRESHOLD) or math.isinf(logarithm):
        return f"{math.exp(logarithm):.4g}"
    return f"exp({logarithm:.8g})"


def sum_weighted(terms: Iterable[tuple[float, ProbabilityBounds]]) -> ProbabilityBounds:
    """Return bounds on Σ weight × term over `terms`. The weights must be non-negative."""
    terms = [(weight, term) for weight, term in terms if weight]
    if not terms:
        return IMPOSSIBLE
    log_bounds = [
        (term.log_low + safe_log(weight), term.log_high + safe_log(weight))
        for weight, term in terms
    ]
    log_low, log_high = np.logaddexp.reduce(log_bounds).tolist()
    products = (_format_product(weight, term.formula) for weight, term in terms)
    return ProbabilityBounds(log_low, log_high, " + ".join(products))


def combine_bounds(lower: ProbabilityBounds, upper: ProbabilityBounds) -> ProbabilityBounds:
    """Return the lower bound of `lower` with the upper bound of `upper`."""
    formula = f"np.array([np.min({lower.formula}), np.max({upper.formula})])"
    return ProbabilityBounds(lower.log_low, upper.log_high, formula)


def _format_product(weight: float, formula: str) -> str:
    if weight == 1:
        return formula
    is_sum = " + " in formula or " - " in formula
    return f"{weight!r} * ({formula})" if is_sum else f"{weight!r} * {formula}"
