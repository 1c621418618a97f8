"""Inference from independent, non-negative and unbiased estimates of one probability."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from sbmcheck.stats.bisection import bisect_boundary

type Estimates = NDArray[np.float64]

STAKES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
BISECTION_STEPS = 60
# The lower bound is sought down to this many e-folds below the largest estimate.
MAX_LOG_RATIO = 200


def count_effective_replicates(estimates: Estimates) -> float:
    """Return (ΣZ)²/ΣZ²: the number of estimates if they are equal, and 1 if one dominates."""
    if not estimates.any():
        return 0.0
    scaled = estimates / estimates.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())


def estimate_ratio(
    numerators: Estimates, denominators: Estimates, alpha: float
) -> tuple[float, tuple[float, float]]:
    """Return the ratio of two positive means, and an approximate interval at level 1 − `alpha`.

    It is a t interval for the logarithm, by the delta method, since the estimates are skewed.
    """
    ratio = min(1.0, float(numerators.mean() / denominators.mean()))
    residuals = numerators / numerators.mean() - denominators / denominators.mean()
    count = len(residuals)
    log_margin = stdtrit(count - 1, 1 - alpha / 2) * residuals.std(ddof=1) / math.sqrt(count)
    return ratio, (ratio * math.exp(-log_margin), min(1.0, ratio * math.exp(min(log_margin, 700))))


def compute_lower_bound(estimates: Estimates, alpha: float) -> float:
    """Return a bound that exceeds the mean with probability at most `alpha`, for any distribution.

    If the mean is p, each product ∏(1 − λ + λZ/p) is a non-negative martingale, and so is their
    average over the stakes λ. It decreases in p, and the bound is the p at which it is 1/α. By
    Ville's inequality this remains valid if the number of estimates depends on their values.
    """
    if not estimates.any():
        return 0.0
    scale = estimates.max()

    def is_excluded(log_mean: float) -> bool:
        gains = estimates / scale * math.exp(-log_mean) - 1
        log_wealths = np.log1p(np.outer(STAKES, gains)).sum(axis=1)
        return bool(np.logaddexp.reduce(log_wealths) >= math.log(len(STAKES) / alpha))

    if not is_excluded(-MAX_LOG_RATIO):
        return 0.0
    _, log_bound = bisect_boundary(is_excluded, 0, -MAX_LOG_RATIO, BISECTION_STEPS)
    return min(1.0, float(scale * math.exp(log_bound)))
