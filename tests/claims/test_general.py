"""The claims `recovery` and `minimax-rate`, which apply to any algorithm."""

import math

import pytest

from sbmcheck import Algorithm, Cell, Constant, Trial
from sbmcheck.claims.general import minimax_rate, recovery


def label_randomly(adjacency, k, *, rng):
    return rng.integers(k, size=adjacency.shape[0])


def leave_unlabelled(adjacency, k, *, rng):
    return [None] * adjacency.shape[0]


def test_recovery_is_violated_by_a_weak_signal_or_random_labels():
    strong_trial = Trial(Cell(500, 30, 5))
    assert not recovery(strong_trial).violated
    assert recovery(strong_trial, Algorithm(label_randomly)).violated
    assert recovery(Trial(Cell(500, 10, 9))).violated
    assert recovery(strong_trial, gamma=1).vacuous


@pytest.mark.parametrize(
    ("cell", "block_size"), [(Cell(1000, 8, 2), 1000), (Cell(3000, 30, 4, 3), 1000)]
)
def test_required_constant_is_the_ratio_of_the_exponents(cell, block_size):
    t = Trial(cell)
    p, q = t.model.p, t.model.q
    exponent = -2 * block_size * math.log(math.sqrt(p * q) + math.sqrt((1 - p) * (1 - q)))
    outcome = minimax_rate(t)
    assert outcome.bound == pytest.approx(math.exp(-exponent / 2))
    assert outcome.required_constant_range[1] == pytest.approx(
        exponent / -math.log(outcome.statistic)
    )
    assert 0.4 < outcome.required_constant_range[1] < 1.2
    assert not outcome.violated
    assert minimax_rate(t, C=Constant(0.99 * outcome.required_constant_range[1])).violated
    assert minimax_rate(t, Algorithm(label_randomly)).violated


@pytest.mark.parametrize("cell", [Cell(200, 60, 5), Cell(50, 50, 0), Cell(600, 599, 1)])
def test_exact_recovery_satisfies_every_constant_even_if_the_bound_underflows(cell):
    outcome = minimax_rate(Trial(cell))
    assert (outcome.statistic, outcome.violated, outcome.required_constant_range) == (
        0,
        False,
        (0, 0),
    )


def test_unlabelled_output_requires_an_infinite_constant():
    outcome = minimax_rate(Trial(Cell(100, 30, 5)), Algorithm(leave_unlabelled))
    assert (outcome.violated, outcome.gave_up, outcome.required_constant_range[1]) == (
        True,
        True,
        math.inf,
    )
