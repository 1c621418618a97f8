import numpy as np
import pytest
from scipy.stats import binom

from sbmcheck.stats.replicates import (
    compute_lower_bound,
    count_effective_replicates,
    estimate_ratio,
)


@pytest.mark.parametrize("probability", [0.02, 0.3, 0.9])
def test_the_lower_bound_is_valid_for_every_two_point_distribution(probability):
    """The error probability is exact: 20 estimates of mean 1 are each 0 or 1/`probability`."""

    counts = np.arange(21)
    bounds = [compute_lower_bound((counts[:20] < k) * 1e-12 / probability, 0.05) for k in counts]
    assert binom.pmf(counts, 20, probability)[np.array(bounds) > 1e-12].sum() <= 0.05


def test_the_lower_bound_of_equal_estimates_solves_its_equation():
    bound = compute_lower_bound(np.full(20, 1e-200), 0.05)
    stakes = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
    assert np.mean((1 - stakes + stakes * 1e-200 / bound) ** 20) == pytest.approx(20)
    assert compute_lower_bound(np.zeros(20), 0.05) == compute_lower_bound(np.empty(0), 0.05) == 0


def test_the_interval_of_skewed_estimates_has_about_its_nominal_coverage():
    rng = np.random.default_rng(0)
    samples = 1e-9 * rng.gamma(2, 0.5, (1000, 20))
    intervals = [estimate_ratio(sample, np.full(20, 0.5), 0.05)[1] for sample in samples]
    assert 0.92 < np.mean([low < 2e-9 < high for low, high in intervals]) < 0.97


def test_effective_replicates_count_the_estimates_that_dominate():
    assert count_effective_replicates(np.array([1e-200] * 5 + [0] * 15)) == pytest.approx(5)
    assert count_effective_replicates(np.zeros(20)) == 0
