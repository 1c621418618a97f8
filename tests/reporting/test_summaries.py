import math
from itertools import combinations

import pytest

import sbmcheck
from sbmcheck.core.model import Model
from sbmcheck.reporting.constants import group_series_in_n, summarize_constants
from sbmcheck.reporting.labels import DisplayStatus, get_status
from sbmcheck.reporting.phase_diagrams import compute_kesten_stigum_threshold
from sbmcheck.reporting.proof import build_diagrams
from sbmcheck.reporting.sentences import describe_evidence
from sbmcheck.reporting.summaries import RunSummary
from sbmcheck.results.statement import Statement


@pytest.mark.parametrize("k", [2, 3, 7])
@pytest.mark.parametrize("b", [0, 0.5, 40])
def test_threshold_line_is_where_the_snr_is_one(b, k):
    assert Model(4200, compute_kesten_stigum_threshold(b, k), b, k).snr == pytest.approx(1)


def test_fails_verdict_maps_to_three_statuses(make_row, make_constant_row):
    assert get_status(make_row(verdict="fails")) is DisplayStatus.FAILS
    assert get_status(make_row(verdict="fails", refutes=True)) is DisplayStatus.REFUTED
    assert (
        get_status(make_constant_row(1000, 4, 5, verdict="fails"))
        is DisplayStatus.CONSTANT_TOO_SMALL
    )


def test_row_without_finite_constant_has_fails_status(make_constant_row):
    row = make_constant_row(1000, None, None, verdict="fails")
    assert get_status(row) is DisplayStatus.FAILS
    assert "No finite C serves" in describe_evidence(
        row, Statement(id="norm", statement="", constant="C")
    )


def test_failure_under_changed_settings_does_not_count_against_the_statement(make_row, make_run):
    claim = Statement(id="lemma", statement="", settings={"factor": 20})
    rows = [make_row(settings={"factor": 20}), make_row(verdict="fails", settings={"factor": 1})]
    summary = RunSummary(make_run(rows, [claim]))
    assert summary.format_headline() == "lemma holds at the one cell."
    assert [(claim.label, claim.status) for claim in summary.variations] == [
        ("lemma (factor=1)", DisplayStatus.FAILS)
    ]


def test_summary_constant_is_largest_upper_bound(make_constant_row, make_run):
    [constant] = summarize_constants(
        RunSummary(
            make_run([make_constant_row(10, 1, 2.00001), make_constant_row(20, 1.5, 1.6)])
        ).claim_summaries
    )
    assert constant.format_certified_value() == "C = 2.001"


def test_summary_constant_is_none_if_any_cell_is_uncertified(make_constant_row, make_run):
    [constant] = summarize_constants(
        RunSummary(
            make_run([make_constant_row(10, 1, 2), make_constant_row(20, 1, None)])
        ).claim_summaries
    )
    assert constant.high is None


@pytest.mark.parametrize(
    ("last_bracket", "direction", "factor"),
    [
        ((4.5, 5), "grows", "×[1.125, 2.5]"),
        ((3, 5), "no trend shown", "×[0.75, 2.5]"),
        ((3, None), "no trend shown", "×[0.75, ∞)"),
        ((1, 1.5), "shrinks", "×[0.25, 0.75]"),
    ],
)
def test_trend_needs_brackets_that_do_not_overlap(
    make_constant_row, make_run, last_bracket, direction, factor
):
    run = make_run([make_constant_row(1000, 2, 4), make_constant_row(4000, *last_bracket)])
    [trend] = summarize_constants(RunSummary(run).claim_summaries)[0].trends
    assert (trend.direction, trend.format_factor()) == (direction, factor)


def test_series_follow_the_sparse_dense_and_logarithmic_regimes(make_row):
    cells = [
        (n, *rates) for n in (100, 400) for rates in ((30, 5), (n / 2, n / 4), (4 * math.log(n), 0))
    ]
    series = group_series_in_n([make_row(n=n, a=a, b=b) for n, a, b in [*cells, (100, 9, 1)]])
    assert {name: len(rows) for name, rows in series.items()} == {
        "a=30, b=5, k=2": 2,
        "a=0.5·n, b=0.25·n, k=2": 2,
        "a=4·log n, b=0·log n, k=2": 2,
        "a=9, b=1, k=2": 1,
    }


def test_diagram_orders_premises_first_and_flags_refuted_ones(mixed_run):
    run = mixed_run
    run = run.model_copy(
        update={"claims": [claim.model_copy(update={"group": None}) for claim in run.claims]}
    )
    [diagram] = build_diagrams(RunSummary(run))
    boxes = {box.statement.id: box for box in diagram.boxes}
    assert boxes["norm"].x < boxes["sine"].x < boxes["theorem"].x
    assert boxes["tail"].statement.is_repaired
    assert sorted(arrow.has_faulty_source for arrow in diagram.arrows) == [False, False, True]


def test_circular_proof_can_be_drawn(make_row, make_run):
    claims = [
        Statement(id=id, statement="", rests_on=[premise, id]) for id, premise in ("ab", "bc", "ca")
    ]
    [diagram] = build_diagrams(RunSummary(make_run([make_row(id) for id in "abc"], claims)))
    assert len(diagram.arrows) == 3


def test_unrelated_cells_give_no_trend(make_constant_row, make_run):
    run = make_run([make_constant_row(250, 1, 1.1, a=12, b=10), make_constant_row(500, 2, 2.1)])
    assert summarize_constants(RunSummary(run).claim_summaries)[0].trends == []


def test_diagram_routes_edges_of_separate_components(make_row, make_run):
    premises_by_id = {"a": [], "b": ["a"], "c": ["b"], "x": [], "y": ["x"], "z": ["y", "x"]}
    claims = [
        Statement(id=id, statement="", rests_on=premise) for id, premise in premises_by_id.items()
    ]
    rows = [make_row(id, "fails", refutes=True) for id in premises_by_id]
    [diagram] = build_diagrams(RunSummary(make_run(rows, claims)))
    assert len({(box.x, box.y) for box in diagram.boxes}) == 6
    assert sorted(arrow.path.count("C") for arrow in diagram.arrows) == [1, 1, 1, 1, 2]


def test_boxes_of_the_thesis_do_not_overlap(make_row, make_run):
    claims = sbmcheck.list_claims()
    run = make_run([make_row(claim.id) for claim in claims], claims)
    for diagram in build_diagrams(RunSummary(run)):
        for first, second in combinations(diagram.boxes, 2):
            assert first.x != second.x or abs(first.y - second.y) >= first.height
