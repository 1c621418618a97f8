import numpy as np
import pytest
from scipy import integrate, stats

from sbmcheck.stats.intervals import (
    compute_clopper_pearson,
    compute_confidence_sequence,
    is_excluded,
)


@pytest.mark.parametrize(
    ("failures", "trials", "expected"),
    [
        (81, 263, (0.2527, 0.3676)),
        (15, 148, (0.0578, 0.1617)),
        (0, 20, (0, 0.1684)),
        (1, 29, (0.0009, 0.1776)),
    ],
)
def test_clopper_pearson_reproduces_newcombe_1998(failures, trials, expected):
    assert compute_clopper_pearson(failures, trials, 0.05) == pytest.approx(expected, abs=5e-5)


def test_clopper_pearson_without_trials_is_the_unit_interval():
    assert compute_clopper_pearson(0, 0, 0.05) == (0, 1)


def test_clopper_pearson_at_a_tiny_alpha():
    assert compute_clopper_pearson(0, 1000, 1e-7) == pytest.approx((0, 0.0166707), abs=5e-8)
    assert compute_clopper_pearson(1000, 1000, 1e-7) == pytest.approx((1 - 0.0166707, 1), abs=5e-8)


@pytest.mark.parametrize(
    ("failures", "trials"), [(3, 40), (50, 100), (1, 500), (0, 30), (0, 500), (9, 9)]
)
def test_likelihood_ratio_at_the_sequence_endpoints_is_one_over_alpha(failures, trials):
    def compute_joint_density(p):
        return stats.binom.pmf(failures, trials, p) * stats.beta.pdf(p, 0.5, 0.5)

    jeffreys = integrate.quad(compute_joint_density, 0, 1, points=[failures / trials])[0]
    mixture = (jeffreys + stats.binom.pmf(failures, trials, 0)) / 2
    endpoints = set(compute_confidence_sequence(failures, trials, 0.01)) - {0, 1}
    assert len(endpoints) == 1 + (0 < failures < trials)
    for endpoint in endpoints:
        assert mixture / stats.binom.pmf(failures, trials, endpoint) == pytest.approx(100, rel=1e-5)


def test_sequence_includes_0_or_1_only_if_all_outcomes_are_equal():
    assert compute_confidence_sequence(0, 0, 0.05) == (0, 1)
    assert compute_confidence_sequence(0, 50, 0.05)[0] == 0
    assert compute_confidence_sequence(50, 50, 0.05)[1] == 1
    assert compute_confidence_sequence(1, 10**8, 1e-8)[0] > 0


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-6])
@pytest.mark.parametrize("trials", [1, 2, 30, 167])
def test_sequence_is_monotone_in_failures_and_agrees_with_is_excluded(trials, alpha):
    counts = np.arange(trials + 1)
    intervals = np.array([compute_confidence_sequence(count, trials, alpha) for count in counts])
    assert (np.diff(intervals, axis=0) > 0).all()
    for p in (0.001, 0.05, 0.6):
        is_outside = (p <= intervals[:, 0]) | (p >= intervals[:, 1])
        assert (is_excluded(counts, trials, p, alpha) == is_outside).all()


def compute_miscoverage(p, is_miss, max_trials):
    """Return the exact probability that the interval excludes `p` at some trial count."""
    surviving = np.array([1.0])
    for trials in range(1, max_trials + 1):
        surviving = np.append(surviving * (1 - p), 0) + np.append(0, surviving * p)
        surviving[is_miss(np.arange(trials + 1), trials)] = 0
    return 1 - surviving.sum()


@pytest.mark.parametrize("p", [0.001, 0.05, 0.25, 0.5, 0.9])
def test_sequence_miscoverage_over_all_times_is_at_most_alpha(p):
    miscoverage = compute_miscoverage(p, lambda s, n: is_excluded(s, n, p, 0.05), 2000)
    assert 0.001 < miscoverage <= 0.05


def test_fixed_size_interval_miscoverage_over_all_times_exceeds_alpha():
    def is_miss(counts, trials):
        tails = stats.binom.cdf(counts, trials, 0.05), stats.binom.sf(counts - 1, trials, 0.05)
        return np.minimum(*tails) < 0.025

    assert compute_miscoverage(0.05, is_miss, 500) > 0.15
