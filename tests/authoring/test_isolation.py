"""A claim cannot modify the values that another claim receives."""

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from scipy.sparse.linalg import splu

import sbmcheck
from sbmcheck import Cell, Trial, at_most, claim, equal_to, per_trial

pytestmark = pytest.mark.usefixtures("no_workers")


class TrialWrapper:
    def __init__(self, t):
        self.trial, self.values = t, [1.0]


def overwrite_through_lapack(matrix):
    scipy.linalg.lu_factor(matrix.T, overwrite_a=True)


def divide_matrix(matrix):
    matrix /= 7


# How to create a value, how to change it, and a number that shows the change.
MUTATIONS = {
    "sparse": (lambda t: t.adjacency.copy(), divide_matrix, lambda x: x.sum()),
    "list": (lambda t: [1, 2], list.clear, len),
    "nested dict": (lambda t: {"a": np.ones(3)}, lambda x: x["a"].fill(9), lambda x: x["a"].sum()),
    "tuple": (lambda t: (1, [2]), lambda x: x[1].clear(), lambda x: len(x[1])),
    "set": (lambda t: {1}, set.clear, len),
    "DataFrame": (lambda t: pd.DataFrame({"a": [1]}), lambda x: x.pop("a"), lambda x: x.size),
    "object": (TrialWrapper, lambda x: x.values.clear(), lambda x: len(x.values)),
    "generator": (lambda t: t.rng(), lambda x: x.random(), lambda x: x.random()),
    "iterator": (lambda t: (x for x in (1, 2)), list, sum),
    "array": (lambda t: t.rng().random((4, 4)), overwrite_through_lapack, lambda x: x.sum()),
}


def check_in_order(*functions, **options):
    claims = [
        claim(f"claim-{index}", **options)(function) for index, function in enumerate(functions)
    ]
    return sbmcheck.check(claims, n=10, a=6, b=2, trials=3, delta=0.9, jobs=1)


@pytest.mark.parametrize("kind", MUTATIONS)
def test_mutating_a_shared_value_affects_no_other_claim(kind):
    create, mutate, observe = MUTATIONS[kind]
    get_value = per_trial(lambda t: create(t))
    derive = per_trial(lambda t: observe(get_value(t)))
    mutate_in_quantity = per_trial(lambda t: mutate(get_value(t)))
    shared = Trial(Cell(10, 6, 2))

    @claim("mutating")
    def check_mutating(t):
        mutate(get_value(t))
        mutate_in_quantity(t)
        return derive(t)

    expected = observe(create(shared))
    assert check_mutating(shared) == expected
    assert claim("observing")(lambda t: observe(get_value(t)))(shared) == expected


def test_rows_are_independent_of_other_claims():
    get_matrix = per_trial(lambda t: t.adjacency.copy())

    def check_normalized(t):
        divide_matrix(get_matrix(t))
        t.labels = None
        return at_most(get_matrix(t).max(), 0.5)

    def check_entries(t):
        return at_most(get_matrix(t).max() * t.labels.max(), 0.5)

    rows = check_in_order(check_normalized, check_entries)
    assert [(row.failures, row.statistic.max) for row in rows] == [(0, 1 / 7), (3, 1)]


def test_samplers_axes_cannot_be_changed():
    def sample_empty(cell, rng, *, size=2):
        return np.zeros((size, size)), [0, 1]

    rows = check_in_order(
        lambda t: equal_to(t.model.axes.pop("size"), 2),
        lambda t: equal_to(t.model.axes["size"], 2),
        model=sample_empty,
    )
    assert [(row.judged, row.failures) for row in rows] == [(3, 0)] * 2


def test_value_is_computed_once_unless_it_cannot_be_copied():
    calls = []

    @per_trial
    def compute_value(t, kind):
        calls.append(kind)
        return [1] if kind == "list" else splu(scipy.sparse.eye_array(2, format="csc"))

    shared = Trial(None)
    for view in shared.create_isolated_view(), shared.create_isolated_view():
        assert compute_value(view, "list") is compute_value(view, "list")
        assert compute_value(view, "factorisation").solve(np.ones(2)).sum() == 2
    assert calls.count("list") == 1
