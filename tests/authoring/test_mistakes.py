"""Natural mistakes in a claim give an error or the right result, and never a wrong verdict."""

import math

import numpy as np
import pytest
from hypothesis import strategies as st

import sbmcheck
from sbmcheck import Constant, InputError, Search, at_least, at_most, claim, suppose
from sbmcheck.authoring.algorithm import encode_labels

CELL = {"n": 5, "a": 3, "b": 1}

pytestmark = pytest.mark.usefixtures("no_workers")


def get_error(function, **keywords):
    (row,) = sbmcheck.check(claim("x", deterministic=True, **keywords)(function), **CELL)
    assert (row.verdict, row.refutes) == ("error", False)
    return row.reason


@pytest.mark.parametrize("exact", [False, True])
def test_constant_that_is_not_a_parameter_refutes_nothing(exact):
    assert "must be a parameter" in get_error(lambda t: at_most(2, Constant(1) * 1), exact=exact)


def test_random_exact_claim_refutes_nothing():
    error = get_error(lambda m: at_most(1 + np.random.default_rng().random(), 0), exact=True)
    assert "two different results" in error


@pytest.mark.parametrize(
    "arguments",
    [
        ((False, True), "text"),
        ([np.False_], "text"),
        ([at_most(2, 1)], "text"),
        (iter([False]), "text"),
        ("text", False),
        (at_most(0, Constant(1)), "text"),
    ],
)
def test_condition_that_is_not_one_fixed_truth_value_is_refused(arguments):
    with pytest.raises(TypeError, match="condition"):
        suppose(*arguments)


def test_premise_that_expects_an_axis_is_refused():
    with pytest.raises(InputError, match=r"lambda m: m\.k"):
        claim("x", premises={"k ≠ 2": lambda k: k != 2})(lambda t: at_most(0, 1))


def test_discarded_inequality_is_refused():
    def check_both_sides(t):
        at_least(t.graph.edge_count, 1000)
        return at_most(t.graph.edge_count, 2000)

    with pytest.raises(InputError, match=r"discards the result of at_least\(t"):
        claim("x")(check_both_sides)


@pytest.mark.parametrize(
    ("statistic", "bound", "expected"),
    [
        (3, lambda C: math.floor(2 * C), 1.5),
        (3, lambda C: math.ceil(2 * C), 1),
        (5, lambda C: max(5, C), 0),
        (5, lambda C: min(5, 2 * C), 2.5),
        (1, lambda C: 1 - math.exp(-C), math.inf),
        (1, lambda C: math.exp(-8 / C), math.inf),
        (0, lambda C: -math.exp(-C), math.inf),
    ],
)
def test_required_constant_is_the_first_that_reaches_the_statistic(statistic, bound, expected):
    outcome = at_most(statistic, Constant(1).map(bound))
    assert outcome.required_constant_range == pytest.approx((expected, expected))


def test_list_of_labels_is_numbered_like_an_array():
    labels = [1, 1, -1]
    for form in labels, np.array(labels):
        assert encode_labels(form, 3, "the sampler").tolist() == [1, 1, 0]


def declare_search(**keywords):
    rates = {"a": st.integers(0, 3), "b": st.integers(0, 3)}
    search = Search(rates, lambda a, b: at_least(a - b, 0))
    return claim("x", search=search, **keywords)(lambda t: at_most(0, 1))


def test_search_skips_examples_that_miss_a_premise():
    premises = {"k = 2": lambda m: m.k == 2, "a > b": lambda m: m.a > m.b}
    restricted, example = declare_search(premises=premises), {"a": 0, "b": 1}
    assert sbmcheck.falsify(declare_search()).refutes
    assert not sbmcheck.falsify(restricted).found
    assert sbmcheck.check(restricted, example=example)[0].verdict == "not-applicable"


@pytest.mark.parametrize("keywords", [{"expectation": True}, {"failure_probability": 0.6}])
def test_one_example_refutes_no_mean_or_probability(keywords):
    declared = declare_search(**keywords)
    result = sbmcheck.falsify(declared)
    assert (result.found, result.refutes) == (True, False)
    assert not sbmcheck.check(declared, example=result.counterexample.example)[0].refutes
