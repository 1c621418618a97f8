"""Inequalities, their constants and the propagation of numerical error."""

import math
from fractions import Fraction

import numpy as np
import pytest

from sbmcheck import Cell, Constant, at_least, at_most, claim, equal_to, suppose
from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.authoring.precision import Estimate, InsufficientPrecision
from sbmcheck.checking.case import Case
from sbmcheck.user_code import create_reference


def test_rounding_is_not_a_violation():
    assert not at_most(0.1 + 0.2, 0.3).violated
    assert not at_least(0.3, 0.1 + 0.2).violated
    assert not at_most(1e-13, 0.0, scale=1).violated
    assert at_most(1e-13, 1e-20).violated
    assert at_most(2e-200, 1e-200).violated


def test_integers_and_fractions_are_compared_exactly():
    assert at_most(10**18 + 1, 10**18).violated
    assert at_most(np.int64(10**12 + 1), 10**12).violated
    assert at_least(Fraction(1, 3), Fraction(1, 3) + Fraction(1, 10**30)).violated


def test_equality_fails_on_either_side():
    assert [equal_to(x, 2).violated for x in (1, 2, 3)] == [True, False, True]


@pytest.mark.parametrize(
    ("bound", "required"),
    [
        (lambda C: C * 4, 0.125),
        (lambda C: np.float64(4) * C / 2 + 0.25, 0.125),
        (lambda C: C.map(lambda C: math.exp(-3 / C)), 3 / math.log(2)),
        (lambda C: 2 * (C * 3).map(math.sqrt), 1 / 48),
    ],
)
def test_bound_is_solved_for_its_constant(bound, required):
    assert at_most(0.5, bound(Constant(7))).required_constant_range == pytest.approx(
        (required, required)
    )


@pytest.mark.parametrize(
    ("bound", "required"),
    [
        (lambda C: 30 - C * 4, 2.5),
        (lambda C: 30 / C, 1.5),
        (lambda C: C.map(lambda C: 40 * math.exp(-C)), math.log(2)),
        (lambda C: 10 - C, 0),
        (lambda C: 30 - C * 0, math.inf),
    ],
)
def test_lower_bound_is_solved_for_its_constant(bound, required):
    assert at_least(20, bound(Constant(7))).required_constant_range == pytest.approx(
        (required, required)
    )
    assert at_least(20, bound(Constant(1))).violated == (required > 1)


def test_estimate_widens_the_constant_range_of_a_lower_bound():
    assert at_least(
        Estimate(20, 19, 21), 30 - Constant(2)
    ).required_constant_range == pytest.approx((9, 11))


def test_required_constant_is_clamped_to_zero():
    assert at_most(40, 100 + Constant(2) * 3).required_constant_range == (0, 0)


def test_bound_that_a_larger_constant_tightens_raises():
    C = Constant(2)
    for relation, bound in (at_most, C * -1), (at_most, 1 / C), (at_least, C * 30):
        with pytest.raises(ValueError, match="must loosen"):
            relation(1, bound)
    with pytest.raises(TypeError, match="may appear once"):
        C * 3 + C * 4


def test_estimate_error_propagates_to_the_constant_range():
    value = np.float64(3) * Estimate(4, 3.99, 4.01) ** 0.5 - 1
    assert (value.low, value.value, value.high) == pytest.approx((4.9925, 5, 5.0075), rel=1e-5)
    assert at_most(
        Estimate(4, 3.99, 4.01), Constant(9) * 2
    ).required_constant_range == pytest.approx((1.995, 2.005))
    with pytest.raises(InsufficientPrecision):
        at_most(value, 5.005)


def test_constant_range_covers_an_estimated_bound_far_from_the_working_constant():
    scale = Estimate(2, 2, 2.5)
    assert at_most(20, Constant(1) * scale).required_constant_range == pytest.approx((8, 10))
    assert at_least(1, scale / Constant(50)).required_constant_range == pytest.approx((2, 2.5))


def test_estimate_near_a_ceiling_or_floor_is_not_judged_vacuous_or_otherwise():
    near_one = Estimate(1, 0.9, 1.1)
    for state_inequality in (
        lambda: at_most(0, near_one, ceiling=1),
        lambda: at_least(2, near_one, floor=1),
        lambda: at_most(near_one, Constant(0.5), ceiling=1),
    ):
        with pytest.raises(InsufficientPrecision):
            state_inequality()


def test_estimate_range_includes_the_extremes_at_zero():
    near_zero = Estimate(1, -1, 3)
    assert (abs(near_zero).low, (near_zero**2).low, (-near_zero).high) == (0, 0, 1)
    for operation in (lambda x: 1 / x, lambda x: x**0.5):
        with pytest.raises(InsufficientPrecision):
            operation(near_zero)


@pytest.mark.parametrize(("limit", "violated"), [(0.9995, True), (1.0001, False), (0.5, True)])
def test_estimate_near_its_bound_is_recomputed(limit, violated):
    @claim("norm")
    def norm(t):
        return at_most(t.estimate(1.0 if t.precise else 0.9992, 1e-3), limit)

    case = Case(create_reference(norm), Cell(10, 2, 1), {})
    outcome = case.evaluate_trial(case.create_trial(0, 0))
    assert outcome.violated == violated
    assert outcome.statistic == (0.9992 if limit == 0.5 else 1.0)


def test_estimate_near_a_condition_is_recomputed():
    @claim("conditional")
    def conditional(t):
        suppose(t.estimate(0.2504 if t.precise else 0.2498, 1e-3) <= 1 / 4, "sin ≤ 1/4")
        return at_most(1, 0)

    case = Case(create_reference(conditional), Cell(10, 2, 1), {})
    with pytest.raises(ConditionNotMet):
        case.evaluate_trial(case.create_trial(0, 0))


def test_required_constant_is_infinite_at_the_ceiling():
    assert at_most(1, Constant(3) / 10, ceiling=1).required_constant_range == (math.inf, math.inf)


def test_rounding_does_not_violate_a_bound_of_zero():
    assert not at_least(-7e-15, 0).violated
    assert not equal_to(7e-15, 0).violated
    assert at_least(-1e-6, 0).violated
    assert at_most(Fraction(1, 10**30), 0).violated
    assert at_most(1e-6, 0.0).violated
    with pytest.raises(ValueError, match="by rounding alone"):
        at_least(-7e-15, 0.0)


def test_estimated_violation_of_a_deterministic_claim_is_recomputed():
    @claim("theorem", deterministic=True)
    def theorem(t):
        return at_least(t.estimate(0.5 if t.precise else -1, 1e-3), 0)

    case = Case(create_reference(theorem), Cell(10, 2, 1), {})
    assert not case.evaluate_trial(case.create_trial(0, 0)).violated


def test_estimate_error_propagates_through_an_exponent():
    assert (2 ** Estimate(3, 2.99, 3.01)).high == pytest.approx(2**3.01)


@pytest.mark.parametrize(
    "combine",
    [lambda x, y: x and y, lambda x, y: x or y, lambda x, y: all([x, y]), max, min],
)
def test_inequalities_cannot_be_combined(combine):
    with pytest.raises(TypeError, match="cannot be combined"):
        combine(at_most(2, 1), at_most(3, 4))


def test_a_constant_cannot_be_compared():
    with pytest.raises(TypeError, match=r"C\.map"):
        max(Constant(3) * 2, 5)
