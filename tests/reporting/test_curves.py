import pytest

from sbmcheck.reporting.charts import ReferenceLine, build_curve_chart, build_probability_axis
from sbmcheck.reporting.curves import select_curve_rows
from sbmcheck.reporting.exports.images import collect_svg_renderers
from sbmcheck.reporting.html import render_html_report
from sbmcheck.results.row import CurvePoint
from sbmcheck.results.statement import Statement

POINTS = [(10, 0.9, (0.8, 1)), (12, 0.01, (1e-9, 0.1)), (13, 0, (0, 0.049))]


@pytest.fixture
def make_curve_row(make_row):
    def build_curve_row(bound=14, **fields):
        curve = [
            CurvePoint(threshold=threshold, estimate=estimate, interval=interval)
            for threshold, estimate, interval in [*POINTS, (bound, 0, (0, 0.049))]
        ]
        return make_row(bound=bound, curve=curve, **fields)

    return build_curve_row


@pytest.mark.parametrize("smallest", [1, 0.05, 1e-3, 3e-12, 1e-25])
def test_probability_axis_ends_just_below_the_smallest_positive_value(smallest):
    axis = build_probability_axis("p", [0, smallest, 1])
    bottom, top = axis["scale"]["domain"]
    assert smallest / 13 < bottom < smallest <= top == 1
    assert 2 <= len(axis["axis"]["values"]) <= 7


def test_curve_chart_rounds_intervals_outwards_and_omits_a_line_at_zero():
    record = {"series": "", "threshold": 1, "estimate": 0.5, "low": 0.1239, "high": 0.7891}
    spec = build_curve_chart([record], "C", [ReferenceLine("y", 0, "stated")])
    (series,) = spec["data"]["values"]
    assert (series["low"], series["high"], len(spec["layer"])) == ([0.123], [0.79], 1)


def test_selection_is_the_worst_series_with_its_worst_row(make_curve_row):
    rows = [
        make_curve_row(n=n, a=a, failures=int((n, a) == (200, 40)))
        for a in (30, 40)
        for n in range(100, 1100, 100)
    ]
    selected = select_curve_rows(rows)
    assert {row.a for row in selected} == {40}
    assert len(selected) == 4
    assert {200, 1000} <= {row.n for row in selected}


def test_probability_figure_is_omitted_only_if_it_repeats_the_curves(
    make_curve_row, make_row, make_run
):
    def list_figures(*rows):
        names = collect_svg_renderers(make_run(list(rows)).iter_svg_renderers())
        return [name for name in names if name.endswith(("curve", "probability"))]

    assert list_figures(make_curve_row()) == ["lemma-curve"]
    assert list_figures(make_row()) == ["lemma-probability"]
    assert len(list_figures(make_curve_row(failures=1))) == 2
    assert len(list_figures(make_curve_row(), make_row(n=50, method="exact", trials=0))) == 2


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([{}], [">bound<", ">δ<", ">0.001<", ">n = 1000, a = 30, b = 5, k = 2<"]),
        ([{"bound": 90}], [">bound at 90 →<"]),
        ([{"n": 50}, {"bound": 15}], [">threshold on the left side ÷ bound<", ">n = 50<"]),
        ([{"n": 50}, {"bound": 0}], [">threshold on the left side − bound<"]),
        ([{"relation": "="}], [">allowed deviation<"]),
        ([{"stated_probability": 1e-5}], [">stated<", ">δ<", ">10⁻⁶<"]),
    ],
)
def test_exported_curve_has_its_labels(make_curve_row, make_run, fields, expected):
    run = make_run([make_curve_row(**each) for each in fields])
    svg = collect_svg_renderers(run.iter_svg_renderers())["lemma-curve"]()
    assert [text for text in expected if text not in svg] == []
    assert "NaN" not in svg


def test_page_draws_the_curve_with_tooltips(make_curve_row, make_run, open_page):
    statement = Statement(id="lemma", statement="", constant="C", settings={"C": 14})
    run = make_run([make_curve_row(settings={"C": 14})], [statement])
    page = open_page(render_html_report(run))
    figure = page.locator("figure", has_text="Probability of a violation against C")
    figure.scroll_into_view_if_needed()
    figure.locator(".role-mark.mark-symbol path").first.hover()
    assert page.inner_text("#vg-tooltip-element.visible").endswith("\nAt 10: 0.9, in [0.8, 1]")
    assert "working C" in figure.text_content()
