"""The exact tails, against 80-digit arithmetic and against enumeration."""

import math
from itertools import product

import mpmath as mp
import numpy as np
import pytest
from scipy.stats import binom

from sbmcheck.stats import binomial
from sbmcheck.stats.binomial import BinomialSum
from sbmcheck.stats.bounds import ProbabilityBounds
from sbmcheck.stats.events import (
    bound_lower_tail,
    bound_upper_tail,
    compute_argmax_error,
    compute_threshold_error,
)


@pytest.fixture(autouse=True)
def high_precision():
    with mp.workdps(80):
        yield


def clear_caches():
    compute_argmax_error.cache_clear()
    compute_threshold_error.cache_clear()


@pytest.fixture
def summation_disabled(monkeypatch):
    """Force every tail through the Chernoff and Berry-Esseen bounds."""
    monkeypatch.setattr(binomial, "MAX_SUMMED_MEAN", -1)
    clear_caches()
    yield
    clear_caches()


def compute_reference_pmf(n, p, length):
    p = mp.mpf(p)
    pmf = [(1 - p) ** n]
    for j in range(length - 1):
        pmf.append(pmf[-1] * (n - j) / (j + 1) * p / (1 - p))
    return pmf


def compute_reference_sum_pmf(terms, length):
    first, second = (compute_reference_pmf(*term, length) for term in terms)
    return [mp.fdot(first[: x + 1], second[x::-1]) for x in range(length)]


def compute_reference_tails(first, second, threshold):
    """Return P(X < threshold) and P(X ≥ threshold), each as a sum of positive terms."""
    length = 2 * threshold + 600
    first_pmf, second_pmf = (
        compute_reference_pmf(*first, length),
        compute_reference_pmf(*second, length),
    )
    lower, upper = np.cumsum(second_pmf), np.cumsum(second_pmf[::-1])[::-1]
    below = mp.fdot(first_pmf[:threshold], lower[threshold - 1 :: -1])
    return below, mp.fdot(first_pmf, [upper[max(threshold - j, 0)] for j in range(length)])


def contains_value(bounds, expected):
    return bounds.log_low <= mp.log(expected) <= bounds.log_high


@pytest.mark.parametrize("n", [10**4, 10**15, 10**18])
@pytest.mark.parametrize("threshold", [1, 101, 200, 700])
def test_summed_tails_have_ten_digits(n, threshold):
    terms = (n - n // 10, 200 / n), (n // 10, 2 / n)
    count = BinomialSum.from_terms(*terms)
    actual = count.compute_lower_tail(threshold), count.compute_upper_tail(threshold)
    for bounds, expected in zip(actual, compute_reference_tails(*terms, threshold), strict=True):
        assert contains_value(bounds, expected)
        assert bounds.value == pytest.approx(float(expected), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("terms", "threshold"),
    [
        (((10**18, 9e-15), (10**17, 1e-16)), 3000),
        (((10**18, 1e-17), (10**17, 1e-16)), 1000),
        (((10**18, 1e-15), (10**18, 1e-16)), 1),
        (((3000, 0.5), (3000, 0.01)), 100),
    ],
)
def test_bounds_contain_tails_that_underflow(terms, threshold):
    count = BinomialSum.from_terms(*terms)
    bounds = (
        count.compute_lower_tail(threshold)
        if threshold < count.mean
        else count.compute_upper_tail(threshold)
    )
    expected = compute_reference_tails(*terms, threshold)[threshold > count.mean]
    assert expected < mp.mpf("1e-308")
    assert contains_value(bounds, expected)
    assert bounds.log_high - bounds.log_low < 8
    assert bounds.high > 0


@pytest.mark.parametrize("deviations", [-30, -3, -0.2, 0, 1, 5, 20])
@pytest.mark.parametrize(("n", "p"), [(10**6, 0.15), (10**18, 1e-12), (10**6, 0.999)])
def test_bounds_contain_tails_of_unsummable_counts(n, p, deviations):
    threshold = round(n * p + deviations * math.sqrt(n * p * (1 - p)))
    count = BinomialSum.from_terms((n, p))
    assert contains_value(count.compute_upper_tail(threshold), binom.sf(threshold - 1, n, p))
    assert contains_value(count.compute_lower_tail(threshold), binom.cdf(threshold - 1, n, p))
    assert count.compute_lower_tail(threshold).high - count.compute_lower_tail(threshold).low < 0.04


def test_bounds_at_the_maximum_n_contain_the_leading_term():
    n, p, threshold = 10**18, 0.15, 2 * 10**17
    first = mp.log(mp.binomial(n, threshold)) + threshold * mp.log(p)
    first += (n - threshold) * mp.log(1 - mp.mpf(p))
    bounds = BinomialSum.from_terms((n, p)).compute_upper_tail(threshold)
    # The ratio of successive terms is at most 0.71, so the tail is below 4 × its first term.
    assert bounds.log_low <= first <= first + math.log(4) <= bounds.log_high
    assert bounds.log_low == pytest.approx(bounds.log_high, rel=1e-11)


def test_certain_and_impossible_events():
    count = BinomialSum.from_terms((5, 1.0), (3, 0.5), (0, 0.2), (9, 0.0))
    assert (
        count.compute_upper_tail(9).high
        == count.compute_lower_tail(5).high
        == count.compute_lower_tail(-3).high
        == 0
    )
    assert (
        count.compute_upper_tail(5).value == count.compute_upper_tail(-3).value == pytest.approx(1)
    )
    assert count.compute_upper_tail(8).value == pytest.approx(1 / 8)
    assert BinomialSum.from_terms().compute_upper_tail(1).high == 0


SMALL_TERMS = [((3, 0.6), (1, 0.2)), ((2, 0.3), (2, 0.1)), ((1, 1.0), (2, 0.5))]
OWN, LOW_MEAN, POSITIVE = (BinomialSum.from_terms(*terms) for terms in SMALL_TERMS)
COMPETITORS = ((LOW_MEAN, 2), (POSITIVE, 1))


def enumerate_selection_error(threshold):
    """Return P(OWN is not selected), summed over every outcome of the four counts."""
    pmfs = [
        np.convolve(*(binom.pmf(range(n + 1), n, p) for n, p in terms)) for terms in SMALL_TERMS
    ]
    error = 0
    for outcome in product(*(enumerate(pmfs[i]) for i in (0, 1, 1, 2))):
        counts, probabilities = np.transpose(outcome)
        eligible = counts >= (counts.max() if threshold is None else threshold)
        error += probabilities.prod() * (1 - eligible[0] / max(eligible.sum(), 1))
    return error


def compute_selection_error(threshold):
    return (
        compute_argmax_error(OWN, COMPETITORS)
        if threshold is None
        else compute_threshold_error(OWN, COMPETITORS, threshold)
    )


@pytest.mark.parametrize("threshold", [None, 0, 1, 2, 4, 5])
def test_selection_error_matches_enumeration(threshold):
    assert compute_selection_error(threshold).value == pytest.approx(
        enumerate_selection_error(threshold), rel=1e-12
    )


@pytest.mark.parametrize("threshold", [None, 0, 1, 2, 4, 5])
def test_union_bounds_contain_the_enumerated_selection_error(summation_disabled, threshold):
    assert "masses" not in compute_selection_error(threshold).formula
    assert contains_value(compute_selection_error(threshold), enumerate_selection_error(threshold))


def test_argmax_error_is_precise_below_machine_epsilon():
    own, competitor = [((10**17, rate / 10**17), (10**16, 1e-16)) for rate in (200, 20)]
    own_pmf, competitor_pmf = (
        compute_reference_sum_pmf(own, 250),
        compute_reference_sum_pmf(competitor, 250),
    )
    expected, lower = 0, 0
    for mass, tie in zip(own_pmf, competitor_pmf, strict=True):
        expected += mass * (1 - lower**2 - lower * tie - tie**2 / 3)
        lower += tie
    assert expected < 1e-40
    actual = compute_argmax_error(
        BinomialSum.from_terms(*own), ((BinomialSum.from_terms(*competitor), 2),)
    )
    assert actual.value == pytest.approx(float(expected), rel=1e-10, abs=0)


@pytest.mark.parametrize("size", [10, 1000, 10**12, 10**18])
@pytest.mark.parametrize("ratio", [0, 0.5, 0.9, 1.1, 2])
@pytest.mark.parametrize("read_k", [1, 2])
def test_read_k_bounds_hold_for_maximally_dependent_events(size, ratio, read_k):
    """The bound is tight for `read_k` identical copies of each of some independent events."""
    mean = min(size * 0.4, 4000)
    probability, count = ProbabilityBounds.from_value(mean / size, ""), int(mean * ratio) // read_k
    distribution = binom(size // read_k, mean / size)
    if ratio > 1:
        bound, expected = (
            bound_upper_tail(size, probability, count * read_k, read_k),
            distribution.sf(count - 1),
        )
    else:
        bound, expected = (
            bound_lower_tail(size, probability, count * read_k, read_k),
            distribution.cdf(count),
        )
    assert expected <= bound.high <= max(300 * expected, 1e-280)
