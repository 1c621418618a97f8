"""The steps from (3.20) to (3.41), against dense sums, SciPy's tails and closed forms."""

from math import comb, exp, log, sqrt

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom

from sbmcheck import Cell, Model, Trial, falsify
from sbmcheck.claims.chapter3 import light_pairs, max_degree
from sbmcheck.claims.matrices.light_sums import compute_light_sum
from sbmcheck.core.mean import BlockMean


@pytest.mark.parametrize("threshold", [0.5, 1, 6, 100])
def test_light_sum_matches_the_dense_sum(threshold):
    t, rng = Trial(Cell(30, 12, 3)), np.random.default_rng(0)
    # Integer entries give zeros, and products that equal the threshold.
    x, y = rng.integers(-4, 5, (2, 60)).astype(float)
    kept = rng.random(60) < 0.8
    graph, mean = t.graph.apply_mask(kept), BlockMean.from_model(t.model).apply_mask(kept)
    products = np.outer(x, y)
    terms = (graph.to_csr().toarray() - mean.toarray()) * products
    expected = terms[np.abs(products) <= threshold].sum()
    assert compute_light_sum(graph, mean, x, y, threshold) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("cell", [Cell(200, 10, 2), Cell(200, 30, 5)])
def test_searched_light_sum_is_close_to_the_noise_norm(cell):
    t = Trial(cell)
    norm = np.linalg.norm(t.adjacency.toarray() - BlockMean.from_model(t.model).toarray(), 2)
    assert 0.85 * norm < light_pairs.eq_3_41(t).statistic < norm
    assert not light_pairs.eq_3_41(t).violated
    assert light_pairs.eq_3_41(t, multiple=1).violated


def test_light_sum_is_zero_if_every_vertex_is_deleted():
    assert light_pairs.eq_3_41(Trial(Cell(30, 25, 20)), factor=0).statistic == 0


def test_fixed_pair_tail_matches_the_binomial_distribution():
    n, p, multiple = 80, 0.1, 0.3
    size = 29  # The smallest with 1/size ≤ σ/√n.
    edge_counts = np.arange(comb(size, 2) + 1)
    light_sums = 2 * (edge_counts - comb(size, 2) * p) / size
    masses = binom.pmf(edge_counts, comb(size, 2), p)
    expected = masses[np.abs(light_sums) > multiple * sqrt(p * n)].sum()
    assert light_pairs.eq_3_24(Model(40, 4, 1), multiple).statistic == pytest.approx(expected)


@pytest.mark.parametrize("multiple", [5, 5.2, 10])
def test_fixed_pair_bound_holds_where_bennetts_exponent_exceeds_3(multiple):
    exponent = ((1 + multiple) * log(1 + multiple) - multiple) / 2
    exact = light_pairs.eq_3_24(Model(10**9, 30, 5), multiple)
    assert exact.interval == (exponent < 3, exponent < 3)


def test_union_bound_needs_the_middle_term_of_eq_3_23():
    printed, corrected = light_pairs.eq_3_23(), light_pairs.eq_3_23_corrected()
    assert "violated in 2 of 2" in printed.certificate.inequality
    assert (corrected.interval, corrected.bound) == ((0, 0), pytest.approx(3 * 50 / 32))
    assert light_pairs.eq_3_23_corrected(multiple=8).interval == (1, 1)


@pytest.mark.parametrize("name", ["eq_3_21", "eq_3_23", "eq_3_25", "eq_3_27"])
def test_snippet_reproduces_both_sides(name, capsys):
    exact = getattr(light_pairs, name)()
    exec(exact.certificate.snippet, {})
    sides = [float(side) for side in capsys.readouterr().out.split()]
    assert sides == pytest.approx([exact.statistic, exact.bound])


def test_coefficient_bound_of_2_is_attained_as_n_grows():
    example = {"x": [1] * 100, "y": [1] * 100, "sigma_squared": 1}
    assert falsify("eq-3.21", example=example).closest.statistic == pytest.approx(2 * 99 / 100)
    assert light_pairs.eq_3_21(bound=2).interval == (0, 0)
    assert light_pairs.eq_3_21(bound=1.7).interval == (1, 1)


@pytest.mark.parametrize("name", ["eq_3_25", "eq_3_27"])
def test_heavy_pair_cases_come_within_two_percent_of_the_bound(name):
    exact = getattr(light_pairs, name)()
    assert not exact.vacuous
    assert 0.98 * exact.bound < exact.statistic < exact.bound


def test_degree_tail_lies_between_the_printed_and_the_corrected_line():
    m, d = Model(2000, 4.5, 3), 9
    within, across = np.ogrid[:400, :400]
    log_masses = binom.logpmf(within, m.n - 1, m.p) + binom.logpmf(across, m.n, m.q)
    tail = exp(logsumexp(log_masses[within + across > 20 * d]))

    printed, corrected = max_degree.eq_3_30(m), max_degree.eq_3_30_corrected(m)
    assert printed.statistic == pytest.approx(tail, rel=1e-6, abs=0)
    assert printed.bound < tail < corrected.bound < max_degree.eq_3_30_conclusion(m).bound
    assert (printed.interval, corrected.interval) == ((1, 1), (0, 0))


@pytest.mark.parametrize("claim", [max_degree.eq_3_30, max_degree.eq_3_30_conclusion])
def test_chain_is_true_at_l_equal_to_4(claim):
    assert claim(Model(10**9, 1000, 999), factor=4).interval == (0, 0)
