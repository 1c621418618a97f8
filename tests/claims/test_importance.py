"""The importance of a count is 0 where its bound is violated, and otherwise negative."""

import pytest

from sbmcheck import Cell, Constant, Trial
from sbmcheck.checking.selection import find_claim


@pytest.mark.parametrize(
    ("claim_id", "cell", "settings"),
    [
        ("lemma-1", Cell(50, 3, 1), {"factor": 2.2}),
        ("lemma-10", Cell(50, 20, 4), {"exponent": 0.3}),
        ("lemma-10-unbalanced", Cell(50, 20, 4), {"exponent": 0.3}),
        ("theorem-5", Cell(50, 8, 2), {"C": Constant(0.2)}),
        ("theorem-5-printed", Cell(50, 10, 2), {}),
    ],
)
def test_importance_is_zero_exactly_at_violations(claim_id, cell, settings):
    claim = find_claim(claim_id).get_object()
    outcomes = [claim(Trial(cell, index), **settings) for index in range(60)]
    assert {outcome.violated for outcome in outcomes} == {True, False}
    for outcome in outcomes:
        assert outcome.importance() == 0 if outcome.violated else outcome.importance() < 0
