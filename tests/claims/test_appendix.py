"""The appendix's claims, against SciPy, enumeration and their own certificates."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import milp
from scipy.stats import binom

from sbmcheck import Claim
from sbmcheck.claims.appendix import cases, concentration, elementary, geometry, nets

MODULES = [concentration, elementary, nets]
CLAIMS = [item for module in MODULES for item in vars(module).values() if isinstance(item, Claim)]


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.id)
def test_only_errata_fail_and_the_snippet_prints_both_sides(claim, capsys):
    row = claim()
    assert row.interval == ((1, 1) if claim.erratum else (0, 0))
    assert not row.vacuous
    assert "sbmcheck" not in row.certificate.snippet
    exec(row.certificate.snippet, {})
    printed = [float(number) for number in capsys.readouterr().out.split()]
    assert pytest.approx(row.statistic, rel=1e-9) in printed
    assert pytest.approx(row.bound, rel=1e-9) in printed


def test_bernoulli_sum_matches_enumeration():
    probabilities = [Fraction(1, 10)] * 2 + [Fraction(3, 4)] * 3
    expected = [Fraction(0)] * 6
    for outcomes in product([0, 1], repeat=5):
        factors = [
            p if success else 1 - p for p, success in zip(probabilities, outcomes, strict=True)
        ]
        expected[sum(outcomes)] += np.prod(factors)
    distribution = cases.make_bernoulli_sum([[2, 0.1], [3, 0.75]])
    assert [distribution.compute_probability(total.__eq__) for total in range(6)] == expected
    assert distribution.compute_variance() == sum(p * (1 - p) for p in probabilities)


def test_tails_include_their_end_points():
    groups = [[100, 0.5]]
    printed = concentration.check_printed_lower_tail(groups, 0.2)
    assert (printed.statistic, printed.bound) == pytest.approx((binom.sf(39, 100, 0.5), np.exp(-1)))
    tail = binom.cdf(40, 100, 0.5)
    assert concentration.check_corrected_lower_tail(groups, 0.2).statistic == pytest.approx(tail)
    assert concentration.check_upper_tail(groups, 60).statistic == pytest.approx(tail)
    assert concentration.check_each_tail(groups, 10).statistic == pytest.approx(tail)
    assert concentration.check_bernstein(groups, 10).statistic == pytest.approx(2 * tail)


def test_chernoff_2_fails_with_too_large_a_constant():
    assert concentration.chernoff_2(c=1).interval == (1, 1)


@pytest.mark.parametrize("epsilon", [Fraction(1, 2), Fraction(1), Fraction(3, 2), Fraction(3)])
@pytest.mark.parametrize(
    "K", [[[0, 2]], [[0, 0], [1, 1], [2, 2]], [[0, 1], [2, 2], [4, 5]]], ids=str
)
def test_the_line_agrees_with_integer_programs_on_a_fine_grid(K, epsilon):
    x = np.concatenate([np.arange(8 * low, 8 * high + 1) / 8 for low, high in K])
    differences, ones, radius = x - x[:, None], np.ones(len(x)), float(epsilon)
    covering = milp(ones, constraints=(abs(differences) <= radius, 1, np.inf), integrality=1).fun
    packing = -milp(
        -ones, constraints=((differences >= 0) & (differences <= radius), 0, 1), integrality=1
    ).fun
    midpoints = np.arange(-80, 160) / 16 + 1 / 32
    inflated = (abs(midpoints - x[:, None]).min(axis=0) < radius / 2).sum() / 16
    numbers = geometry.measure_intervals(K, epsilon)
    assert numbers[1:] == pytest.approx((covering, packing, inflated / radius))


@pytest.mark.parametrize("epsilon", [0.1, 0.45, 1, 1.5, 1.9, 2, 3])
def test_the_circle_agrees_with_regular_polygons(epsilon):
    def compute_side_length(vertex_count):
        return round(abs(np.exp(2j * np.pi / vertex_count) - 1), 12)

    covering = next(count for count in range(1, 99) if compute_side_length(2 * count) <= epsilon)
    packing = max(
        count for count in range(1, 99) if count == 1 or compute_side_length(count) > epsilon
    )
    assert geometry.measure_circle(Fraction(str(epsilon)))[1:3] == (covering, packing)


@pytest.mark.parametrize(("dimension", "epsilon"), [(2, 0.3), (2, 0.75), (3, 0.75), (3, 3)])
def test_the_grid_has_a_cube_for_every_point_of_the_ball(dimension, epsilon):
    points = np.random.default_rng(0).uniform(-1, 1, (40_000, dimension))
    points /= np.maximum(1, np.linalg.norm(points, axis=1, keepdims=True))
    cubes = np.unique(np.rint(points * dimension**0.5 / (2 * epsilon)).astype(int), axis=0)
    assert geometry.count_grid_net(dimension, Fraction(str(epsilon))) == len(cubes)


@pytest.mark.parametrize("term", ["covering", "packing"])
@pytest.mark.parametrize("offset", [-1, 1])
def test_proposition_2_fails_if_a_count_is_off_by_one(monkeypatch, term, offset):
    def miscount(*args, original=geometry.measure_set):
        numbers = original(*args)
        return numbers._replace(**{term: getattr(numbers, term) + offset})

    monkeypatch.setattr(geometry, "measure_set", miscount)
    assert nets.proposition_2().interval == (1, 1)


@pytest.mark.parametrize("factor", [Fraction(9, 10), 3])
def test_corollary_7_fails_if_net_sizes_are_scaled(monkeypatch, factor):
    original = geometry.compute_net_size
    monkeypatch.setattr(geometry, "compute_net_size", lambda *args: factor * original(*args))
    assert nets.corollary_7().interval == (1, 1)
