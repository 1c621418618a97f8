import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sbmcheck import Cell, InputError
from sbmcheck.engine.grid import expand_grid


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        ("30", [30]),
        (" 10, 20,10.0, ", [10, 20]),
        ("20:80:20", [20, 40, 60, 80]),
        ("20:79:20,5", [20, 40, 60, 5]),
        ("3:1:-1", [3, 2, 1]),
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("0.3*n", [300]),
        ("4*log(n)", [pytest.approx(4 * math.log(1000))]),
        ("n**0.5/k:n/50:2", pytest.approx([15.811388, 17.811388, 19.811388])),
        (np.array([1.5, 2.0]), [1.5, 2]),
        (range(3, 5), [3, 4]),
        ([1, "2:3:1"], [1, 2, 3]),
    ],
)
def test_each_axis_syntax_gives_its_values(axis, expected):
    assert [cell.a for cell in expand_grid(n=1000, a=axis, b=1)] == expected


def test_axes_reference_each_other_and_integers_stay_exact():
    assert expand_grid(n="1e15", a="5*b", b="2,4") == [Cell(10**15, 10, 2), Cell(10**15, 20, 4)]
    assert expand_grid(n=str(10**18 - 1), a=1, b=1)[0].n == 10**18 - 1


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        ("9**9**9", "too large"),
        ("1:1e12:1", r"1e\+12 values; the limit is 1,000,000"),
        ("n^2", r"Write \*\*"),
        ("m/5", "unknown name"),
        ("lg(n)", "unknown name"),
        ("1/0", "no value"),
        ("log(0)", "no value"),
        ("1e999", "too large"),
        ("10:5:1", "START:STOP:STEP"),
        ("1:5", "START:STOP:STEP"),
        ("1,000", "not 1,000"),
        ("a+1", "themselves"),
        ("", "no values"),
        ("'x'*9", "expected a number"),
        ("n.real", "expected a number"),
        ("__import__('os')", "expected a number"),
        (math.nan, "expected a number"),
        (True, "expected a number"),
    ],
)
def test_invalid_axis_error_names_the_cause(axis, cause):
    with pytest.raises(InputError, match=cause):
        expand_grid(n=1000, a=axis, b=1)


def test_oversized_grid_is_rejected_before_expansion():
    with pytest.raises(InputError, match=r"1,000,000,000 rows, and the limit is 1,000,000"):
        expand_grid(n="1001:2000:1", a="1:1000:1", b="1:1000:1")


def expand_axis(axis):
    return [cell.a for cell in expand_grid(n=1000, a=axis, b=1)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.decimals(0, 1000, places=4), min_size=1), st.sampled_from([",", ", ", " , "]))
def test_a_list_gives_its_distinct_values_in_order(values, separator):
    expected = [float(value) for value in dict.fromkeys(values)]
    assert expand_axis(separator.join(map(str, values))) == expected


@settings(derandomize=True, deadline=None)
@given(
    start=st.decimals(0, 100, places=2),
    step=st.decimals("0.01", 10, places=2),
    step_count=st.integers(0, 30),
    overshoot=st.sampled_from(["0", "0.5", "0.99"]),
)
def test_a_range_agrees_with_decimal_arithmetic(start, step, step_count, overshoot):
    stop = start + step * (step_count + Decimal(overshoot))
    expected = [float(start + step * index) for index in range(step_count + 1)]
    assert expand_axis(f"{start}:{stop}:{step}") == expected


AXIS_TOKENS = [*"0139.,:+-*/()nak e_%", "**", "log(", "sqrt(", "1e308", "\0"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(AXIS_TOKENS), max_size=8).map("".join) | st.text(max_size=8))
def test_any_text_gives_finite_values_or_an_input_error(text):
    try:
        values = expand_axis(text)
    except InputError:
        return
    assert values
    assert all(map(math.isfinite, values))
