import shlex
from fractions import Fraction

import numpy as np
import pytest

from sbmcheck import formatting


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.04896, "0.049"), (4.9e-12, "4.9e-12"), (1234.5, "1234"), (2.5e9, "2.5e9")],
)
def test_format_number_uses_three_significant_digits(value, text):
    assert formatting.format_number(value) == text


def test_negative_zero_is_formatted_as_zero():
    # The caches treat both zeros as one key, so a sign would also appear on a later 0.0.
    formatting.format_number.cache_clear()
    formatting.format_interval.cache_clear()
    assert [formatting.format_number(zero) for zero in (-0.0, 0.0)] == ["0", "0"]
    assert formatting.format_interval(-0.0, 1.0) == "[0, 1]"


@pytest.mark.parametrize("integer", [4800, 1_000_001, 10**15, 10**18 - 1, 25 * 10**8])
def test_format_axis_value_is_exact_for_integers(integer):
    assert Fraction(formatting.format_axis_value(integer)) == integer


def test_bounds_are_rounded_outwards():
    for value in map(float, 10 ** np.random.default_rng(0).uniform(-20, 9, 500)):
        low, high = (
            float(formatting.format_lower_bound(value)),
            float(formatting.format_upper_bound(value)),
        )
        assert 0.99 * value <= low <= value <= high <= 1.01 * value


def test_distinct_numbers_are_formatted_differently():
    assert formatting.format_distinct_pair(1.00002, 1.0) == ("1.00002", "1")


@pytest.mark.parametrize(("value", "expected"), [(0.1, 0.1), (np.float64(0.10001), 0.101)])
def test_round_up_changes_only_values_with_more_digits(value, expected):
    assert formatting.round_up(value) == expected


def test_format_count_pluralizes_noun():
    assert formatting.format_count(1, "vertex", "vertices") == "1 vertex"
    assert formatting.format_count(0, "vertex", "vertices") == "0 vertices"
    assert formatting.format_count(1200, "cell") == "1,200 cells"


def test_format_command_quotes_arguments_and_keeps_zero_values():
    command = formatting.format_command(
        "check",
        "it's; $x.py",
        n=5,
        seed=0,
        out=None,
        strict=False,
        resume=True,
        max_trials=9,
        set={"C": 2, "name": "a b"},
    )
    assert shlex.split(command) == [
        *("sbmcheck", "check", "it's; $x.py", "-n", "5", "--seed", "0", "--resume"),
        *("--max-trials", "9", "--set", "C=2", "--set", "name=a b"),
    ]


@pytest.mark.parametrize("text", ["=1", " =1", "+1", "-1+1", "@A1", "\tx", "'x"])
def test_spreadsheet_formula_is_escaped(text):
    assert formatting.escape_spreadsheet_formula(text) == "'" + text


@pytest.mark.parametrize("text", ["", "-12", "a=b"])
def test_spreadsheet_literal_is_unchanged(text):
    assert formatting.escape_spreadsheet_formula(text) == text
