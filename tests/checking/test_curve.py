"""A row's curve, against exact laws and against rows that are checked at its thresholds."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

import sbmcheck
from sbmcheck import Constant, at_least, at_most, claim, equal_to, suppose
from sbmcheck.authoring.precision import Estimate
from sbmcheck.checking.case import Case
from sbmcheck.checking.evidence import summarize_trials
from sbmcheck.checking.stopping import DecisionRule
from sbmcheck.engine.batch import Batch
from sbmcheck.stats.intervals import compute_clopper_pearson, compute_confidence_sequence
from sbmcheck.user_code import create_reference

TRIAL_COUNT = 120
FIXED_RULE = DecisionRule(alpha=0.01, trials=TRIAL_COUNT, sequential=False)


def run_trials(function, rule=FIXED_RULE, trial_count=TRIAL_COUNT, **settings):
    declaration = claim("curve", cell=False)(function)
    case = Case(create_reference(declaration), None, declaration.settings | settings)
    (outcomes,), _ = Batch([case], range(trial_count), 0)()
    return summarize_trials(case, outcomes, rule)


def get_point(row, threshold):
    (point,) = (point for point in row.curve if point.threshold == threshold)
    return point


def assert_point_matches_row(point, row):
    assert (point.estimate, point.interval) == (row.failures / row.judged, row.interval)


@pytest.mark.usefixtures("forked_workers")
def test_edge_count_curve_covers_the_binomial_tail():
    @claim("cross-edges")
    def check_cross_edges(t):
        is_first = t.labels == 0
        return at_most(t.adjacency.toarray()[is_first][:, ~is_first].sum(), 30)

    results = sbmcheck.check(check_cross_edges, n=10, a=5, b=2, trials=1000, alpha=0.001, jobs=1)
    (row,) = results
    assert_point_matches_row(get_point(row, 30), row)
    assert 7 <= len(row.curve) <= 10
    assert (row.curve[0].estimate > 0.99, row.curve[-1].estimate) == (True, 0)
    for point in row.curve:
        low, high = point.interval
        assert low <= stats.binom.sf(point.threshold, 100, 0.2) <= high
    assert "curve" not in "".join(results.to_dataframe().columns)


def check_count_at_most(t, limit=12.5):
    return at_most(int(t.rng().binomial(20, 0.5)), limit)


def check_count_at_least(t, limit=7.0):
    return at_least(int(t.rng().binomial(20, 0.5)), limit)


def check_rounded_sum(t, limit=0.3):
    tenths = t.rng().integers(1, 5, size=2) / 10
    return at_most(tenths[0] + tenths[1], limit)


def check_large_integer(t, limit=1e12):
    return at_most(10**12 + int(t.rng().integers(-9, 9)), int(limit))


def check_conditional(t, limit=0.9):
    suppose((value := t.rng().random()) > 0.5, "the value is above ½")
    return at_most(value, limit)


def check_infinite_statistic(t, limit=1.0):
    return at_most([math.inf, -math.inf, t.rng().normal()][t.index % 3], limit)


@pytest.mark.parametrize(
    "function",
    [
        check_count_at_most,
        check_count_at_least,
        check_rounded_sum,
        check_large_integer,
        check_conditional,
        check_infinite_statistic,
    ],
)
def test_each_point_is_the_row_with_that_bound(function):
    row = run_trials(function)
    thresholds = [point.threshold for point in row.curve]
    assert thresholds == sorted(set(thresholds))
    assert row.bound in thresholds
    assert len(thresholds) >= 4
    for point in row.curve:
        assert_point_matches_row(point, run_trials(function, limit=point.threshold))


def check_scaled_constant(t, C=Constant(2)):
    return at_most(int(t.rng().binomial(20, 0.5)), 1 + C * 4.9)


def check_inverse_constant(t, C=Constant(4)):
    return at_least(t.rng().random(), 1 / C)


def check_partly_unsatisfiable(t, C=Constant(2)):
    return at_most(t.rng().exponential(), C * (t.index % 4))


@pytest.mark.parametrize(
    "function", [check_scaled_constant, check_inverse_constant, check_partly_unsatisfiable]
)
def test_each_point_is_the_row_with_that_constant(function):
    row = run_trials(function)
    assert_point_matches_row(get_point(row, row.constant.assumed), row)
    assert len(row.curve) >= 6
    for point in row.curve:
        assert_point_matches_row(point, run_trials(function, C=Constant(point.threshold)))


@pytest.mark.parametrize("compare", [at_most, at_least])
def test_varying_bounds_are_shifted_by_a_common_amount(compare):
    def check_shifted(t, shift=0.0):
        statistic, bound = t.rng().normal(size=2)
        return compare(statistic, 1 + bound + shift)

    row = run_trials(check_shifted)
    assert_point_matches_row(get_point(row, row.bound), row)
    assert len(row.curve) == 10
    for point in row.curve:
        assert_point_matches_row(
            point, run_trials(check_shifted, shift=point.threshold - row.bound)
        )


def test_equality_is_loosened_on_both_sides():
    row = run_trials(lambda t: equal_to([5, 5, 5, 4, 6, 2][t.index % 6], 5))
    assert [(point.threshold, point.estimate) for point in row.curve] == [
        (5, 3 / 6),
        (6, 1 / 6),
        (8, 0),
    ]


@pytest.mark.parametrize("bound", [-2, 0, 2])
@pytest.mark.parametrize(("first", "other"), [*product([at_most, at_least, equal_to], repeat=2)])
def test_only_trials_with_one_relation_have_a_bound_and_a_curve(first, other, bound):
    row = run_trials(lambda t: [first, other][t.index % 2](bound + t.rng().normal(), bound))
    assert row.relation == first(0, 0).relation
    assert (row.bound, bool(row.curve)) == ((bound, True) if first is other else (None, False))


def test_trials_with_different_relations_keep_the_curve_of_their_constant():
    def check_two_sides(t, C=Constant(2)):
        value = t.rng().random()
        return at_most(value, C * 0.4) if t.index % 2 else at_least(value, 0.4 / C)

    row = run_trials(check_two_sides)
    assert (row.bound, len(row.curve) >= 6) == (None, True)
    for point in row.curve:
        assert_point_matches_row(point, run_trials(check_two_sides, C=Constant(point.threshold)))


def test_interval_allows_for_solver_error():
    def check_estimate(t, C=Constant(200)):
        return at_most(Estimate(float(t.index), t.index - 2.5, t.index + 2.5), C)

    row = run_trials(check_estimate)
    point = get_point(row, 59)  # Trials 57 to 61 could lie on either side.
    low, high = (compute_clopper_pearson(count, TRIAL_COUNT, 0.01) for count in (58, 63))
    assert (point.estimate, point.interval) == (0.5, (low[0], high[1]))
    assert get_point(row, 121.5).interval == row.interval


def test_vacuous_working_constant_keeps_the_rows_count():
    def check_vacuous(t, C=Constant(4)):
        return at_most([1, 0.25, 0.5][t.index % 3], C * 0.5, ceiling=1)

    row = run_trials(check_vacuous)
    points = [(point.threshold, point.estimate) for point in row.curve]
    assert points == [(0.5, 2 / 3), (1, 1 / 3), (4, 0)]


def test_interrupted_fixed_count_uses_the_confidence_sequence():
    row = run_trials(check_count_at_most, trial_count=50)
    assert row.interval == compute_confidence_sequence(row.failures, 50, 0.01)
    assert_point_matches_row(get_point(row, 12.5), row)


def test_trials_after_the_stopping_index_are_ignored():
    row = run_trials(lambda t: at_most(t.index, 500), DecisionRule(alpha=0.05))
    assert row.trials < TRIAL_COUNT
    assert [point.threshold for point in row.curve[-2:]] == [row.trials - 1, 500]


@pytest.mark.parametrize(
    "function",
    [
        lambda t: suppose(False, "false"),
        lambda t: at_most(1, math.inf),
        lambda t: at_most(np.nan if t.index == 5 else 0, 1),
    ],
)
def test_no_curve_without_an_interval_or_a_finite_bound(function):
    assert run_trials(function).curve is None
