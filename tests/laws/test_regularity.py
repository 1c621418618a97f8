"""The law of Proposition 1, against enumeration, SciPy, its own snippet and sampled trials."""

from itertools import combinations, product
from math import log, sqrt

import numpy as np
import pytest
from scipy.stats import binom, poisson

from sbmcheck import check

CLAIM_ID = "proposition-1-printed"


@pytest.mark.parametrize(("a", "share"), [(3, 0.5), (4, 0.5), (2.5, 0.9), (5.5, 0.5), (3, 0)])
def test_lower_bound_is_below_the_enumerated_probability(law, a, share):
    n, p = 6, a / 6
    incidence = np.array([np.isin(range(n), pair) for pair in combinations(range(n), 2)], int)
    graphs = np.array(list(product([0, 1], repeat=len(incidence))))
    probabilities = np.where(graphs, p, 1 - p).prod(axis=1)
    d = (n - 1) * p
    deviates = abs(graphs @ incidence - d) > share * sqrt(d * log(n))

    low, high = law(CLAIM_ID, n, a, 1, share=share).interval
    assert low == pytest.approx(1 - (1 - probabilities @ deviates[:, 0]) ** (n / 2), abs=1e-7)
    assert 0 < low <= probabilities @ deviates.any(axis=1) + 1e-12
    assert high == 1


@pytest.mark.parametrize("C", [1.5, 10, 1000, 10**6])
def test_statement_is_refuted_for_small_and_large_constants(law, C):
    n = 10**12
    exact = law(CLAIM_ID, n, C * log(n), 1)
    assert exact.bound == pytest.approx(0.5 / sqrt(C))
    assert exact.interval[0] > 0.999
    assert exact.refutes
    d = (n - 1) * C * log(n) / n
    assert n * binom.sf((1 + exact.bound) * d, n - 1, C * log(n) / n) > 10**6


@pytest.mark.parametrize("C", [1, 10, 1000])
def test_expected_number_of_high_degrees_grows_as_the_limit_states(law, C):
    assert "n^(0.875 − o(1))" in law(CLAIM_ID, 10**6, C * log(10**6) + 1, 1).certificate.limit
    log_n = 4000
    d = C * log_n
    exponent = 1 + poisson.logsf((1 + 0.5 / sqrt(C)) * d, d) / log_n
    assert exponent == pytest.approx(0.885, abs=0.012)


def test_law_refutes_nothing_where_the_deviation_is_large_enough(law):
    exact = law(CLAIM_ID, 10**12, 3000, 1, share=1.6)
    assert exact.interval[0] < 1e-3
    assert (exact.refutes, exact.certificate.limit) == (False, None)


@pytest.mark.parametrize("cell", [(12, 5, 1), (10**15, 400, 4), (10**18, 3e17, 1), (50, 50, 1)])
def test_snippet_reproduces_the_interval(law, cell):
    exact, variables = law(CLAIM_ID, *cell), {}
    exec(exact.certificate.snippet, variables)
    assert (variables["low"], variables["high"]) == pytest.approx(exact.interval, abs=1e-6)


@pytest.mark.parametrize("method", ["exact", "sample"])
def test_law_and_trials_give_the_same_refutation(method):
    [row] = check(CLAIM_ID, n=500, a=25, b=2, method=method, jobs=1)
    assert (row.verdict, row.refutes) == ("fails", True)
    assert row.bound == pytest.approx(0.5 * sqrt(log(500) / 24.95))
