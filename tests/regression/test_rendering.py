import pytest

from sbmcheck.regression.results import (
    AlgorithmInfo,
    Comparison,
    ComparisonParameters,
    ComparisonRow,
)
from sbmcheck.regression.terminal import MAX_LISTED_CELLS
from sbmcheck.reporting.console import render_to_string


def make_comparison(verdicts, candidate_name="candidate"):
    """Build a comparison whose row at index i has n = 100 + i and the verdict `verdicts[i]`."""
    rows = [
        ComparisonRow(n=n, a=9, b=1, k=2, vertices=2 * n, mean_degree=10, snr=6.4, verdict=verdict)
        for n, verdict in enumerate(verdicts, start=100)
    ]
    parameters = ComparisonParameters(
        base=AlgorithmInfo(name="base", source="base"),
        candidate=AlgorithmInfo(name=candidate_name, source=candidate_name),
        seed=0,
        alpha=0.05,
        margin=0.002,
    )
    return Comparison(study=parameters, environment={}, rows=rows, time_ratios=[None] * len(rows))


@pytest.fixture
def large_comparison():
    return make_comparison(["same"] * MAX_LISTED_CELLS + ["worse", "error"])


def test_truncated_summary_keeps_the_most_severe_rows_in_grid_order(large_comparison):
    summary = str(large_comparison)
    assert summary.count("vertices") == MAX_LISTED_CELLS
    assert summary.index("same  n=100") < summary.index("worse  n=") < summary.index("error  n=")
    assert "2 more cells" in summary


def test_detailed_summary_lists_every_row(large_comparison):
    summary = render_to_string(large_comparison.render_summary(details=True))
    assert summary.count("vertices") == len(large_comparison)


def test_algorithm_name_is_escaped_in_notebook_and_terminal_output():
    comparison = make_comparison(["worse"], candidate_name="<img src=x>[bold]\x1b[31m")
    assert "&lt;img src=x&gt;" in comparison._repr_html_()
    assert "<img" not in comparison._repr_html_()
    assert "<img src=x>[bold]\\x1b[31m" in str(comparison)
