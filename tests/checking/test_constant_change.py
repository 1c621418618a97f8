"""A resume with another working constant gives the rows of a new run, from the stored trials."""

import numpy as np
import pytest

import sbmcheck
from sbmcheck.checking.case import Case

pytestmark = pytest.mark.usefixtures("no_workers")

TEMPLATE = """
from math import exp
from sbmcheck import *

@claim("mine", cell=False, {keywords})
def bound_uniform(t, C=Constant(1)):
    x, y = t.rng().random(2)
    {body}
"""


@pytest.fixture
def evaluated_indices(monkeypatch):
    indices, measure_trial = [], Case.measure_trial

    def record_index(case, trial, metadata):
        indices.append(trial.index)
        return measure_trial(case, trial, metadata)

    monkeypatch.setattr(Case, "measure_trial", record_index)
    return indices


def assert_same_rows(first, second, claim_id, tolerance=1e-9):
    assert [(row.verdict, row.failures) for row in first] == [
        (row.verdict, row.failures) for row in second
    ]
    for left, right in [
        (first.to_dataframe(), second.to_dataframe()),
        (first.get_trials(claim_id), second.get_trials(claim_id)),
    ]:
        numbers = [
            frame.select_dtypes(["float", "bool"]).to_numpy(float) for frame in (left, right)
        ]
        np.testing.assert_allclose(*numbers, rtol=tolerance)


@pytest.mark.parametrize(
    ("keywords", "body", "is_derived"),
    [
        ("", "return at_most(x, C * 0.9)", True),
        ("", "return at_least(x, 0.4 / C)", True),
        ("", "return at_most(x, C.map(lambda C: exp(-0.3 / C)), ceiling=1)", True),
        ("", "return at_most(x, C * 0.6, ceiling=1)", True),
        ("", "suppose(y > 0.3, 'y > 0.3'); return at_most(x, C / 4)", True),
        ("", "return at_most(x, C * (1 + y) / 3)", True),
        ("expectation=True", "return at_most(x, C * 0.3, floor=0, ceiling=1)", True),
        # The stored values do not determine these.
        ("", "return at_most(x, C * 0.9) if y < 0.5 else at_least(x, 0.1 / C)", False),
        ("", "return at_most(x, C.map(lambda C: C**2 * (1 + y) / 4))", False),
        ("", "return at_most(x * C.value, C * 0.9)", False),
        ("", "suppose(y < 0.9 * C.value, 'small y'); return at_most(x, C * 0.9)", False),
    ],
)
def test_a_new_constant_gives_the_rows_of_a_new_run(
    write_file, evaluated_indices, keywords, body, is_derived
):
    file = write_file("mine.py", TEMPLATE.format(keywords=keywords, body=body))
    options = {"trials": 600, "sequential": True}
    sbmcheck.check(file, out="run", **options)
    evaluated_indices.clear()
    changed = sbmcheck.check(out="run", resume=True, settings={"C": 2}, **options)
    # Every resume recomputes some trials, to detect a change in the code.
    assert (len(evaluated_indices) < 200) == is_derived
    assert_same_rows(changed, sbmcheck.check(file, settings={"C": 2}, **options), "mine")


def test_every_cell_of_the_run_changes_and_only_near_ties_are_computed(tmp_path, evaluated_indices):
    cells, options = {"a": 20, "b": 4}, {"trials": 150, "sequential": True}
    sbmcheck.check("corollary-3", n=30, out=tmp_path, **cells, **options)
    first = sbmcheck.check(n=40, out=tmp_path, resume=True, **options)
    settings = {"C": round(first[0].constant.low * 0.99, 3)}
    evaluated_indices.clear()
    changed = sbmcheck.check(out=tmp_path, resume=True, settings=settings, **options)
    assert len(evaluated_indices) < 30
    assert changed[0].verdict == "fails"
    expected = sbmcheck.check("corollary-3", n=[30, 40], settings=settings, **cells, **options)
    assert_same_rows(changed, expected, "corollary-3")
    assert sbmcheck.replay(changed, "corollary-3", n=30).matches
    restored = sbmcheck.check(out=tmp_path, resume=True, settings={"C": 3}, **options)
    assert_same_rows(restored, first, "corollary-3", tolerance=2e-3)


def test_a_constant_as_an_axis_adds_rows(tmp_path, evaluated_indices):
    sbmcheck.check("corollary-3", n=30, a=20, b=4, out=tmp_path, trials=100)
    evaluated_indices.clear()
    results = sbmcheck.check(out=tmp_path, resume=True, axes={"C": [0.5, 4]}, trials=100)
    assert [(row.axes["C"], row.verdict) for row in results] == [
        (3, "holds"),
        (0.5, "fails"),
        (4, "holds"),
    ]
    assert len(evaluated_indices) < 12


def test_the_latest_explicit_constant_applies_in_either_spelling(write_file):
    file = write_file("mine.py", TEMPLATE.format(keywords="", body="return at_most(x, C / 2)"))
    for settings, expected in [
        ({"mine.C": 1}, 1),
        ({"C": 3}, 3),
        ({"mine.C": 1.5}, 1.5),
        ({}, 1.5),
    ]:
        claims = [file] * (expected == 1 or not settings)
        (row,) = sbmcheck.check(*claims, out="run", resume=True, settings=settings)
        assert row.settings == {"C": expected}


def test_a_constant_that_raises_an_exception_loses_no_trial(write_file, evaluated_indices):
    file = write_file("mine.py", TEMPLATE.format(keywords="", body="return at_most(x, C.map(exp))"))
    options = {"out": "run", "resume": True, "trials": 600, "sequential": True}
    first = sbmcheck.check(file, **options)
    assert sbmcheck.check(settings={"C": 500}, **options)[0].verdict == "error"
    evaluated_indices.clear()
    assert sbmcheck.check(settings={"C": 1}, **options).rows == first.rows
    assert len(evaluated_indices) < 100
