"""An undefined comparison is an error, and rounding error is never a violation."""

import linecache
import math

import numpy as np
import pytest

import sbmcheck
from sbmcheck import Cell, Constant, at_least, at_most, claim, equal_to, suppose
from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.checking.case import Case
from sbmcheck.user_code import create_reference

UNDEFINED = [
    (math.inf, math.inf, "infinite"),
    (-math.inf, -math.inf, "infinite"),
    (math.nan, 1, "NaN"),
    (1, np.float32("nan"), "NaN"),
    (np.complex128(0.1 + 5j), 1, "complex"),
    (1, np.complex64(5j), "complex"),
]


@pytest.mark.parametrize(("left", "right", "cause"), UNDEFINED)
def test_undefined_comparison_is_an_error(left, right, cause):
    for relation in at_most, at_least, equal_to:
        with pytest.raises(ValueError, match=cause):
            relation(left, right)
    with pytest.raises(ValueError, match=cause):
        suppose(left <= right, "ordered")
    with pytest.raises(ValueError, match=cause):
        sbmcheck.suppose(text="ordered", condition=not left > right)


def test_undefined_value_raises_in_any_expression():
    values = np.array([0.5, math.nan])
    for evaluate in (
        lambda: suppose(math.nan, "NaN itself"),
        lambda: suppose(0 <= float(values.sum()) <= 1, "a call"),
        lambda: suppose(not abs(values[1]) > 1, "a true condition with a call"),
        lambda: suppose(np.linalg.eigvals([[0, -5], [5, 0]]).max() <= 1, "complex eigenvalues"),
        lambda: suppose((values < 1).all(), "an array"),
        lambda: suppose(all(value < 1 for value in values), "a generator"),
        lambda: at_most(1, Constant(1) * np.complex128(2j)),
        lambda: at_most(2, 1, scale=math.inf),
    ):
        with pytest.raises(ValueError, match=r"NaN|complex|finite"):
            evaluate()


def test_defined_comparison_does_not_raise():
    nan, overflow, INF = math.nan, math.inf, math.inf
    stack = [1, 2]
    suppose(stack.pop() > 0, "a side effect")
    assert stack == [1]
    assert at_most(overflow, 1).violated
    assert at_most(1, overflow).vacuous
    assert not at_most(np.complex128(0.5), 1).violated
    suppose(at_most(1, 2), "a bound that is met")
    for evaluate in (
        lambda: suppose(at_most(2, 1), "a violated bound"),
        lambda: suppose(math.isfinite(nan) and nan < 1, "a guard"),
        lambda: suppose(overflow < INF, "a test for infinity"),
        lambda: suppose(overflow < 1, "one infinity"),
        lambda: suppose({1} < {2}, "sets"),
    ):
        with pytest.raises(ConditionNotMet):
            evaluate()


def test_nan_condition_in_a_notebook_cell_is_an_error(monkeypatch):
    source = "def check_bound(t):\n    suppose(float('nan') < 1, 'small')\n"
    monkeypatch.setitem(linecache.cache, "<cell-1>", (0, None, source.splitlines(True), "<cell-1>"))
    namespace = {"__name__": "__main__", "suppose": suppose}
    exec(compile(source, "<cell-1>", "exec"), namespace)
    (row,) = sbmcheck.check(claim("custom")(namespace["check_bound"]), jobs=1)
    assert (row.verdict, "NaN" in row.reason) == ("error", True)


@pytest.mark.parametrize("convert", [np.float32, float])
def test_float32_rounding_is_not_a_violation(convert):
    rng = np.random.default_rng(0)
    for size in [100] * 200 + [100_000] * 5:
        values = rng.random(size, dtype=np.float32)
        total, reversed_total = convert(values.sum()), convert(values[::-1].cumsum()[-1])
        assert not equal_to(total, reversed_total).violated
        assert at_most(convert(total * 1.001), total).violated


def test_float32_is_recognised_after_promotion_to_float64():
    for values in np.random.default_rng(0).random((300, 100)):
        total = values.astype(np.float32).sum()
        assert not equal_to(float(total), values.sum()).violated
        assert not equal_to(total / np.sqrt(100), values.sum() / 10).violated
        assert at_most(1 / 20_000, 0).violated


def test_short_binary_fraction_is_not_treated_as_float32():
    assert at_most(0.5 + 1e-7, 0.5).violated
    assert at_most(600_101 / 2, 300_030).violated
    assert at_most(2**-14, 0).violated
    assert at_most(1_000_001.0, 1_000_000.0).violated


@pytest.mark.parametrize(
    "convert",
    [
        math.sqrt,
        np.sqrt,
        float,
        lambda x: np.array([x, 0]).max(),
        lambda x: (np.ones(2) * x)[0],
        lambda x: round(x, 6),
        lambda x: x.real,
    ],
)
def test_conversion_that_discards_an_estimates_error_recomputes(convert):
    @claim("norm")
    def check_norm(t):
        return at_most(convert(t.estimate(1.0 if t.precise else 0.9992, 1e-3)), 0.9999)

    case = Case(create_reference(check_norm), Cell(10, 2, 1), {})
    assert case.evaluate_trial(case.create_trial(0, 0)).violated
