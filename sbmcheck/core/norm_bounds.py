"""Certified bounds on the norm of a pattern minus its mean, from a random Lanczos start."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.compilation import call_specialised
from sbmcheck.core.graph import Pattern
from sbmcheck.core.implicit_matrix import ImplicitMatrix, Precision
from sbmcheck.core.kernels.recurrence import find_norm
from sbmcheck.core.layout import has_narrow_tiles

# The worst-case probability that a norm's error exceeds its tolerance. It is much smaller for
# float64, whose result can refute a theorem.
FAILURE_PROBABILITIES = frozendict({np.float32: 1e-3, np.float64: 1e-12})
# Under LARGE_TOLERANCE, fewer lanes than these would miss the norm by 1e-3 on over 3% of graphs. A
# larger matrix needs fewer, since more of its eigenvalues are that close to the norm.
MAX_FOUR_LANE_ORDER, MAX_TWO_LANE_ORDER = 2**15, 2**17
# The default tolerances, up to MAX_SMALL_ORDER and above it.
SMALL_TOLERANCE, LARGE_TOLERANCE, MAX_SMALL_ORDER = 0.0048, 0.029, 2**13
# With this relative growth in the last tenth of a run, about 99% of estimates are within 1e-3.
MAX_GROWTH = 2e-4
# A vertex's weight in the start vector grows by exp(DEGREE_EXPONENT) per standard deviation.
DEGREE_EXPONENT = 2
# A norm below this fraction of the mean's magnitude is dominated by rounding error.
NORM_FLOORS = frozendict({np.float32: 1e-2, np.float64: 1e-12})


class NormBounds(NamedTuple):
    """An estimate of a norm, between a lower and an upper bound."""

    low: float
    value: float
    high: float


def bound_norm(
    matrix: ImplicitMatrix, dtype: Precision, tolerance: float | None, rng: np.random.Generator
) -> NormBounds | None:
    """Bound the spectral norm of pattern − mean, so that high ≤ (1 + `tolerance`)·low.

    The norm exceeds `high` with probability at most `FAILURE_PROBABILITIES[dtype]`. If `tolerance`
    is None, it depends on the matrix, and the run continues until the estimate has settled. Returns
    None if rounding error dominates the norm, which in float64 means that the norm is zero.
    """
    is_single_lane = dtype is np.float64 or matrix.uses_bitmap(dtype)
    lane_count = 1 if is_single_lane else _choose_lane_count(matrix.pattern)
    is_large = max(matrix.pattern.shape) > MAX_SMALL_ORDER and not is_single_lane
    ring_buffer = np.empty((2, matrix.pattern.shape[0] * lane_count), dtype)
    rng.random(dtype=dtype, out=ring_buffer[0])
    ring_buffer[0] -= 0.5
    if is_large:
        ring_buffer[0] *= _compute_start_scale(matrix.pattern.degrees).repeat(lane_count)
    power, max_growth = 2 if matrix.is_gram else 1, 1.0
    if tolerance is None:
        tolerance = LARGE_TOLERANCE if is_large else SMALL_TOLERANCE
        max_growth = power * MAX_GROWTH
    floor = (NORM_FLOORS[dtype] * (matrix.mean.magnitude if matrix.mean else 0.0)) ** power
    min_projection = _bound_start_projection(lane_count, FAILURE_PROBABILITIES[dtype])
    buffers = ring_buffer, matrix.allocate_scratch(dtype, lane_count), matrix.allocate_history()
    limits = (1.0 + tolerance) ** power - 1, max_growth, floor, min_projection
    arguments = matrix.build_operator(dtype), (0,) * lane_count, *buffers, *limits
    bounds = call_specialised(find_norm, (dtype, lane_count), *arguments)
    return NormBounds(*[x ** (1 / power) for x in bounds]) if bounds[0] >= floor else None


def _choose_lane_count(pattern: Pattern) -> int:
    """Return the number of start vectors. More make an unlucky start rarer, but fill the cache."""
    order = max(pattern.shape)
    if order > MAX_TWO_LANE_ORDER:
        return 1
    return 4 if MAX_SMALL_ORDER < order <= MAX_FOUR_LANE_ORDER or has_narrow_tiles(pattern) else 2


def _compute_start_scale(degrees: Integers) -> Floats:
    """Return factors that double a start vector's squared norm, at the vertices of high degree.

    A large sparse graph's top eigenvector is concentrated there. No factor is below 1, so a small
    projection on any other eigenvector becomes no likelier.
    """
    excess = (degrees - degrees.max()).astype(np.float32)
    weights = np.exp(excess * (DEGREE_EXPONENT / max(1.0, float(excess.std()))))
    scale: Floats = np.sqrt(1 + weights / weights.mean())
    return scale


@cache
def _bound_start_projection(lane_count: int, failure_probability: float) -> float:
    """Return a lower bound on the start vector's squared projection on an eigenvector.

    The bound fails with `failure_probability`. With m lanes of variance 1/12, the squared
    projection is approximately χ²/12, and P(χ² ≤ x) ≤ (x/2)^(m/2) / Γ(m/2 + 1). More lanes make a
    small projection much less likely, which saves steps.
    """
    return float((failure_probability * math.gamma(lane_count / 2 + 1)) ** (2 / lane_count) / 6)
