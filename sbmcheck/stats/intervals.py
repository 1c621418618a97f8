"""Confidence intervals for a probability, a median, and the mean of a bounded variable.

A confidence sequence is valid at every trial count simultaneously, so it allows optional stopping.
Both sequences here use Ville's inequality: a non-negative supermartingale that starts at 1 ever
reaches 1/α with probability at most α.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainccinv, betaincinv, betaln, xlog1py, xlogy

from sbmcheck.stats.bisection import bisect_boundary

# The typical row has no failures, so the prior has a point mass at p = 0. That row then needs a
# quarter to two fifths fewer trials, and any other row needs twice the likelihood ratio.
PRIOR_MASS_AT_ZERO = 0.5
# The remaining mass has Jeffreys' distribution, Beta(½, ½).
PRIOR_SHAPE = 0.5
PROBABILITY_BISECTION_STEPS = 60
MEAN_BISECTION_STEPS = 50
# No run could reach this trial count, so larger estimates are not reported.
MAX_TRIAL_ESTIMATE = 10**12


class StakeMixture(NamedTuple):
    """The fractions of its wealth that a betting sequence stakes, and weights that sum to 1."""

    stakes: tuple[float, ...]
    weights: tuple[float, ...]


# Zero differences are the typical case. The largest stake decides them within 6% of the minimum
# trial count of any valid test. The smaller stakes dominate when the variance is large.
DIFFERENCE_MIXTURE = StakeMixture((0.99, 0.6, 0.3, 0.1), (0.85, 0.05, 0.05, 0.05))
# The best stake is the relative distance to the bound over the relative variance, which is tiny
# for a statistic with rare large values.
GENERAL_MIXTURE = StakeMixture(
    (0.99, 0.6, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4),
    (0.4, 0.15, 0.15, 0.1, 0.05, 0.05, 0.025, 0.025, 0.025, 0.025),
)


@lru_cache(maxsize=4096)
def compute_clopper_pearson(failures: float, trials: float, alpha: float) -> tuple[float, float]:
    """Return the two-sided interval at level 1 − `alpha`. `trials` must be fixed in advance."""
    successes = trials - failures
    low = betaincinv(failures, successes + 1, alpha / 2) if failures else 0
    high = betainccinv(failures + 1, successes, alpha / 2) if successes else 1
    return float(low), float(high)


def is_excluded(failures: Any, trials: Any, probability: float, alpha: float) -> Any:
    """Return whether the confidence sequence excludes `probability`. The counts may be arrays."""
    log_likelihood = xlogy(failures, probability) + xlog1py(trials - failures, -probability)
    return log_likelihood <= _compute_log_threshold(failures, trials, alpha)


@lru_cache(maxsize=4096)
def compute_confidence_sequence(
    failures: float, trials: float, alpha: float
) -> tuple[float, float]:
    """Return the binomial mixture interval after `trials`, at level 1 − `alpha`.

    For the true p, the likelihood ratio of any fixed mixture against p is a martingale of mean 1.
    The interval contains each p whose ratio is below 1/α. See Howard, Ramdas, McAuliffe and Sekhon,
    arXiv:1810.08240.
    """
    if trials == 0:
        return 0.0, 1.0
    log_threshold = float(_compute_log_threshold(failures, trials, alpha))

    def is_inside(p: float) -> bool:
        return failures * math.log(p) + (trials - failures) * math.log1p(-p) > log_threshold

    low, _ = bisect_boundary(is_inside, 0.0, failures / trials, PROBABILITY_BISECTION_STEPS)
    high, _ = bisect_boundary(is_inside, 1.0, failures / trials, PROBABILITY_BISECTION_STEPS)
    return low, high


def compute_median_upper_bound(values: NDArray[np.float64], alpha: float) -> float:
    """Return an upper confidence sequence for the median of `values`, or infinity if too few.

    It is the smallest value that so few others exceed that a probability of ½ is excluded.
    """
    counts = np.arange((len(values) + 1) // 2)
    excluded_count = np.count_nonzero(is_excluded(counts, len(values), 0.5, alpha))
    return float(np.sort(values)[-excluded_count]) if excluded_count else math.inf


def _compute_log_threshold(failures: Any, trials: Any, alpha: float) -> Any:
    """Return the log-likelihood at which the mixture's likelihood ratio equals 1/`alpha`."""
    log_evidence = betaln(PRIOR_SHAPE + failures, PRIOR_SHAPE + trials - failures)
    log_evidence += math.log1p(-PRIOR_MASS_AT_ZERO) - betaln(PRIOR_SHAPE, PRIOR_SHAPE)
    # At p = 0, the likelihood is 1 until the first failure and 0 afterwards.
    log_evidence_at_zero = np.where(failures == 0, math.log(PRIOR_MASS_AT_ZERO), -math.inf)
    return np.logaddexp(log_evidence, log_evidence_at_zero) + math.log(alpha)


@dataclass(frozen=True)
class BoundedSample:
    """Observations as value counts, with a betting confidence sequence for their mean.

    If X ≤ `ceiling` has a mean of at least m, each factor 1 + c(m − X)/(`ceiling` − m) with a stake
    c in [0, 1] is non-negative and has mean at most 1. The wealth, a weighted average over stakes
    of the product of these factors, is then a supermartingale for any distribution of X. See
    Waudby-Smith and Ramdas, arXiv:2010.09686. A lower bound is the upper bound of the negation.
    """

    values: NDArray[np.float64]
    counts: NDArray[np.float64]
    floor: float = -1.0
    ceiling: float = 1.0
    mixture: StakeMixture = DIFFERENCE_MIXTURE

    @classmethod
    def from_observations(cls, observations: ArrayLike, **fields: Any) -> BoundedSample:
        values, counts = np.unique(np.asarray(observations, float), return_counts=True)
        return cls(values, counts.astype(float), **fields)

    @property
    def size(self) -> int:
        return round(self.counts.sum())

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.counts))

    def __neg__(self) -> BoundedSample:
        return replace(self, values=-self.values, floor=-self.ceiling, ceiling=-self.floor)

    def has_mean_below(self, limit: float, alpha: float) -> bool:
        """Return whether the sequence at level `alpha` excludes every mean ≥ `limit`."""
        return self._reaches_threshold(self._compute_log_wealths(limit), alpha)

    def estimate_size_needed(self, limit: float, alpha: float) -> float:
        """Return the size at which a sample with these proportions has `has_mean_below`, or inf."""
        growth_rates = self._compute_log_wealths(limit) / self.size
        if growth_rates.max() <= 0:
            return math.inf
        return find_min_count(
            lambda size: self._reaches_threshold(size * growth_rates, alpha), self.size
        )

    def compute_upper_bound(self, alpha: float) -> float:
        """Return the smallest excluded mean, by bisection: the wealth increases with the mean."""
        is_above_mean, minimum = partial(self.has_mean_below, alpha=alpha), float(self.values.min())
        return bisect_boundary(is_above_mean, minimum, self.ceiling, MEAN_BISECTION_STEPS)[1]

    def _compute_log_wealths(self, limit: float) -> NDArray[np.float64]:
        """Return the logarithm of each stake's wealth from betting that the mean is < `limit`."""
        stakes = self.mixture.stakes
        if limit >= self.ceiling:  # One value below `limit` then decides it.
            return np.full(len(stakes), math.inf if self.values.min() < limit else 0.0)
        gains = (limit - self.values) / (self.ceiling - limit)
        return np.array([np.log1p(stake * gains) @ self.counts for stake in stakes])

    def _reaches_threshold(self, log_wealths: NDArray[np.float64], alpha: float) -> bool:
        log_wealth = np.logaddexp.reduce(log_wealths + np.log(self.mixture.weights))
        return bool(log_wealth >= -math.log(alpha))


def find_min_count(predicate: Callable[[int], bool], start: int) -> float:
    """Return the first count from `start` that meets a monotone `predicate`, by doubling search.

    Return infinity if no run could reach that count.
    """
    stop = start
    while not predicate(stop):
        if stop >= MAX_TRIAL_ESTIMATE:
            return math.inf
        start, stop = stop + 1, 2 * stop
    return start + bisect_left(range(start, stop), True, key=predicate)
