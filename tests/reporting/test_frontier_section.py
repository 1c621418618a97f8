from pathlib import Path

import pytest

import sbmcheck


@pytest.fixture
def frontier():
    return sbmcheck.load(Path(__file__).parents[1] / "fixtures/format-1/frontier")


def test_every_text_format_lists_the_crossing(frontier):
    [crossing] = frontier.crossings
    expected = f"{crossing.below} at {frontier.over}={crossing.low}, {crossing.above} at"
    for text in str(frontier), frontier._repr_html_(), sbmcheck.report(frontier, "md").text:
        assert expected in text


def test_page_draws_a_symbol_for_each_cell(frontier, open_page):
    page = open_page(frontier.render_html())
    chart = page.locator(".chart.drawn").first
    chart.wait_for()
    assert chart.locator(".role-mark.mark-symbol path").count() == len(frontier)
    assert page.locator("#answer td b").count() == len(frontier.crossings)
