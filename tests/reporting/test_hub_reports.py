"""The sentences on planted hubs, and the figures along a further axis."""

import re

import pytest

from sbmcheck.core.hubs import MAX_ADJACENT_HUB_COUNT
from sbmcheck.reporting.exports.images import iter_run_renderers
from sbmcheck.reporting.figures import build_figures
from sbmcheck.reporting.hubs import describe_hub_event
from sbmcheck.reporting.summaries import RunSummary
from sbmcheck.results.hubs import HubEvent
from sbmcheck.results.row import Statistic
from sbmcheck.results.statement import Statement
from tests.reporting.conftest import build_row, build_run

EVENT = HubEvent(log10_probability=-435.001, log10_occurrence_bound=-427.995, log10_onset_n=22.3)


def test_sentences_format_values_outside_the_range_of_a_float():
    text = describe_hub_event(EVENT, 240, k=2)
    assert "degree 240, an event of probability 1e-435." in text
    assert "at most 1.1e-428;" in text
    assert text.endswith("from about n = 2e22.")


def test_sentences_state_when_hubs_are_not_adjacent():
    assert "adjacent" not in describe_hub_event(EVENT, 240, MAX_ADJACENT_HUB_COUNT)
    assert "adjacent" in describe_hub_event(EVENT, 240, MAX_ADJACENT_HUB_COUNT + 1)


@pytest.fixture
def sweep_run():
    rows = [
        build_row(
            axes={"hub_degree": degree},
            model=f"hub_degree = {degree}",
            settings={"factor": factor},
            statistic=Statistic(mean=degree / factor, se=0, max=None, min=None),
        )
        for factor in (20, 1000)
        for degree in (60, 240)
    ]
    return build_run(rows, [Statement(id="lemma", statement="On hubs.", settings={"factor": 20})])


def test_figures_use_the_further_axis_and_omit_maps_of_one_point(sweep_run):
    summary = RunSummary(sweep_run)
    primary, variation = (
        [figure.title for figure in build_figures(claim, summary)]
        for claim in summary.claim_summaries
    )
    assert primary == ["Mean of the left side against hub_degree", *variation]
    assert "Probability of a violation against hub_degree" in variation
    assert not any(title.startswith("Verdicts") for title in variation)


def test_one_chart_has_a_series_for_each_setting(sweep_run):
    svg = dict(iter_run_renderers(sweep_run))["lemma † other model mean by hub_degree"]()
    points = re.findall(
        r'hub_degree: (\d+); mean of the left side: ([\d.]+);[^"]*series: ([^;"]+)', svg
    )
    assert set(points) == {
        ("60", "3", "factor = 20"),
        ("240", "12", "factor = 20"),
        ("60", "0.06", "factor = 1000"),
        ("240", "0.24", "factor = 1000"),
    }
    assert [svg.count(f">{text}<") for text in ("factor = 20", "factor = 1000", "bound")] == [
        1,
        1,
        1,
    ]
