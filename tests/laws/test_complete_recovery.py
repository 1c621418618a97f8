"""The bound on complete recovery, against enumeration, its own snippet and sampled trials."""

from itertools import combinations, product
from math import exp, log

import numpy as np
import pytest

from sbmcheck import check
from sbmcheck.claims.laws.complete_recovery import compute_log_success_bound


def compute_likelihoods(first_block, vertex_count, p, q):
    """Return the probability of every graph on `vertex_count` vertices, given the first block."""
    pairs = combinations(range(vertex_count), 2)
    rates = np.array([p if (u in first_block) == (v in first_block) else q for u, v in pairs])
    graphs = np.array(list(product([False, True], repeat=len(rates))))
    return np.where(graphs, rates, 1 - rates).prod(axis=1)


@pytest.mark.parametrize(("a", "b"), [(1.6, 1.4), (1.0, 0.5), (2.7, 2.4)])
def test_bound_matches_the_enumerated_divergence_and_exceeds_the_optimal_success(a, b):
    n, p, q = 3, a / 3, b / 3
    likelihoods = np.array([compute_likelihoods({0, 1, u}, 6, p, q) for u in range(2, 6)])
    second_moment = (likelihoods[0] ** 2 / compute_likelihoods({0, 1}, 6, p, q)).sum()
    optimal_success = likelihoods.max(axis=0).sum() / (n + 1)

    bound = exp(compute_log_success_bound(n, b, a - b))
    assert bound == pytest.approx((second_moment / (n + 1)) ** 0.5)
    assert optimal_success < bound < 1


@pytest.mark.parametrize("n", [10**4, 10**12, 10**18])
def test_snippet_reproduces_the_interval(law, n):
    exact, variables = law("complete-recovery", n, n**0.5 + 1, n**0.5), {}
    exec(exact.certificate.snippet, variables)
    assert 1 - exact.interval[0] == pytest.approx(variables["kept"], rel=1e-6)
    assert variables["kept"] == pytest.approx(n**-0.5, rel=0.02)


@pytest.mark.parametrize("cell", [(500, 75, 25), (1, 0.6, 0.5), (50, 50, 49)])
def test_law_does_not_decide_a_strong_signal_or_a_degenerate_cell(law, cell):
    exact = law("complete-recovery", *cell)
    assert (exact.interval, exact.refutes) == ((0, 1), False)


def test_a_refuting_cell_meets_the_printed_condition_with_a_large_constant():
    n, a, b = 1e12, 1e6 + 1, 1e6
    assert min(b / log(n), n / (a + b) / log(n)) > 10**4
    [row] = check("complete-recovery", n=n, a=a, b=b, jobs=1)
    assert (row.verdict, row.refutes) == ("fails", True)


def test_a_sampled_failure_does_not_refute():
    [row] = check("complete-recovery", n=100, a=40, b=25, jobs=1)
    assert (row.verdict, row.refutes) == ("fails", False)


def test_corrected_condition_gives_complete_recovery():
    [row] = check("complete-recovery-corrected", n=100, a=62, b=20, delta=0.2, jobs=1)
    assert (row.verdict, row.failures) == ("holds", 0)
