from itertools import pairwise

import numpy as np
import pytest

from sbmcheck.frontiers.bisection import AxisRange, LineSearch


def run_search(axis_range, get_verdict, max_cell_count=40):
    search = LineSearch(axis_range, {}, max_cell_count)
    while values := search.get_next_values():
        assert not set(values) & set(search.verdicts)
        search.verdicts |= {value: get_verdict(value) for value in values}
    assert len(search.verdicts) <= max_cell_count
    assert all(axis_range.low <= value <= axis_range.high for value in search.verdicts)
    return search


@pytest.mark.parametrize(
    "axis_range",
    [AxisRange(10, 400), AxisRange(0, 1), AxisRange(-5, 5), AxisRange(1000, 10**18, 1)],
)
def test_threshold_is_bracketed_within_one_percent(axis_range):
    for fraction in np.random.default_rng(0).uniform(0, 1, 100) ** 4:
        threshold = axis_range.low + fraction * (axis_range.high - axis_range.low)
        [crossing] = run_search(
            axis_range, lambda x, threshold=threshold: "holds" if x > threshold else "fails"
        ).find_crossings()
        assert crossing.low <= threshold < crossing.high
        assert crossing.high - crossing.low <= max(0.01 * abs(crossing.high), 0.001)
        assert (crossing.below, crossing.above, crossing.refined) == ("fails", "holds", True)


def test_non_monotone_verdicts_give_every_crossing():
    def get_verdict(a):
        return "vacuous" if a < 12 else "holds" if 47 < a < 213 else "fails"

    crossings = run_search(AxisRange(10, 400), get_verdict).find_crossings()
    assert [crossing.above for crossing in crossings] == ["fails", "holds", "fails"]
    assert all(
        crossing.low <= threshold <= crossing.high
        for crossing, threshold in zip(crossings, (12, 47, 213), strict=True)
    )


def test_inconclusive_interval_is_bracketed_with_few_cells_inside():
    search = run_search(
        AxisRange(10, 400), lambda a: "fails" if a < 50 else "holds" if a > 60 else "inconclusive"
    )
    [crossing] = search.find_crossings()
    assert 44 < crossing.low < 50
    assert 60 < crossing.high < 68
    assert 1 <= crossing.undecided <= 4


def test_undecided_interval_between_equal_verdicts_is_not_a_crossing():
    assert (
        run_search(AxisRange(0, 10), lambda a: "error" if 4 < a < 6 else "holds").find_crossings()
        == []
    )


@pytest.mark.parametrize("threshold", range(2, 12))
def test_integer_axis_is_bracketed_by_adjacent_values(threshold):
    search = run_search(AxisRange(2, 12, 1), lambda k: "holds" if k <= threshold else "fails")
    assert [(crossing.low, crossing.high) for crossing in search.find_crossings()] == [
        (threshold, threshold + 1)
    ]


def test_only_multiples_of_the_step_are_evaluated():
    search = run_search(
        AxisRange(120, 1200, 120), lambda n: "holds" if n > 500 else "fails", max_cell_count=8
    )
    assert all(n % 120 == 0 for n in search.verdicts)
    assert [(crossing.low, crossing.high) for crossing in search.find_crossings()] == [(480, 600)]


def test_wide_range_is_scanned_logarithmically():
    values = AxisRange(1000, 10**18, 1).list_scan_values(16)
    assert [upper // lower for lower, upper in pairwise(values)] == [10] * 15


def test_crossing_is_unrefined_if_the_cell_limit_is_reached():
    [crossing] = run_search(
        AxisRange(10, 400), lambda a: "holds" if a > 77 else "fails", 4
    ).find_crossings()
    assert not crossing.refined
