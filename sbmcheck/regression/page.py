"""A comparison as HTML: the verdicts, the paired plots and the worst trials."""

from sbmcheck.regression import summary
from sbmcheck.regression.results import Comparison
from sbmcheck.regression.summary import RowView, select_row_views
from sbmcheck.regression.sweeps import iter_sweep_figures
from sbmcheck.reporting import charts
from sbmcheck.reporting.charts import Spec, build_chart, build_quantitative_axis
from sbmcheck.reporting.page import render_page

# Each plotted cell adds about 10 kB to the page.
MAX_PLOTTED_CELLS = 30
CELL_CHART_HEIGHT = 280
DIFFERENCE_AXIS_TITLE = "{metric.label}, candidate − base"


def render_comparison_page(comparison: Comparison) -> str:
    plotted_views = select_row_views(comparison, MAX_PLOTTED_CELLS)
    return render_page(
        "comparison.html",
        **_build_table_context(comparison),
        is_standalone_table=False,
        comparison=comparison,
        summary=summary,
        plotted_views=plotted_views,
        sweep_figures=list(iter_sweep_figures(comparison)),
        interval_chart=build_interval_chart(plotted_views),
        build_scatter_plot=_build_scatter_plot,
        build_histogram=_build_histogram,
    )


def render_notebook_table(comparison: Comparison) -> str:
    """Render a table without scripts or style sheets, which notebooks may strip."""
    context = _build_table_context(comparison)
    return render_page("comparison_table.html", **context, is_standalone_table=True)


def _build_table_context(comparison: Comparison) -> dict[str, object]:
    views = select_row_views(comparison)
    return {
        "title": summary.format_title(comparison.study),
        "conclusion": summary.format_conclusion(comparison),
        "views": views,
        "columns": summary.build_row_table(views),
        "ranking": summary.build_ranking_table(comparison),
        "ranking_note": summary.RANKING_NOTE,
        "table_note": summary.describe_row_table(views),
        "text_columns": summary.TEXT_COLUMNS,
    }


def build_interval_chart(views: list[RowView]) -> Spec | None:
    """Plot each row's interval over the band ±margin. Return None if no row has an interval."""
    margin, metric = views[0].study.margin, views[0].metric
    values = [
        {
            "cell": charts.format_chart_text(view.title),
            "low": view.row.interval[0],
            "high": view.row.interval[1],
            "mean": view.row.difference,
            "verdict": view.row.verdict,
            "tooltip": f"{view.row.verdict}: {view.interval_text}",
        }
        for view in views
        if view.row.interval
    ]
    if not values:
        return None
    x_style = {"axis": {"tickCount": 8, "format": "~g"}, "scale": {"padding": 20, "nice": False}}
    x = build_quantitative_axis("low", DIFFERENCE_AXIS_TITLE.format(metric=metric)) | x_style
    y_axis = {"labelLimit": 480, "ticks": False, "domain": False, "labelPadding": 8}
    verdicts = (view.row.verdict for view in views if view.row.interval)
    colors = {verdict: summary.STATUS_BY_VERDICT[verdict].color for verdict in verdicts}
    row_encoding = {
        "y": {"field": "cell", "type": "nominal", "title": None, "sort": None, "axis": y_axis},
        "color": {
            "field": "verdict",
            "type": "nominal",
            "scale": {"domain": list(colors), "range": list(colors.values())},
            "legend": charts.build_series_legend(colors),
        },
        "tooltip": {"field": "tooltip"},
    }
    margin_layer = {
        "data": {"values": [{"low": -margin, "high": margin}]},
        "mark": {"type": "rect", "stroke": "#c5cbd3"},
        "encoding": {
            "x": x,
            "x2": {"field": "high"},
            "fill": {"datum": f"margin, ±{margin:g}", "scale": {"range": ["#e3e8ee"]}},
        },
    }
    interval_layer = {
        "mark": {"type": "rule", "strokeWidth": 3},
        "encoding": row_encoding | {"x": x, "x2": {"field": "high"}},
    }
    mean_layer = {
        "mark": {"type": "point", "size": 60, "opacity": 1, "fill": "white", "strokeWidth": 2.5},
        "encoding": row_encoding | {"x": x | {"field": "mean"}},
    }
    height = 60 + 26 * len(values)
    return build_chart([margin_layer, interval_layer, mean_layer], height, data={"values": values})


def _build_scatter_plot(view: RowView) -> Spec:
    """Plot the candidate's score against the base's."""
    row, label, fields = view.row, view.metric.label, ("base", "candidate", "graphs")
    scores = [score for pair in row.pairs for score in pair[:2]]
    # The axes include the best score.
    low, high = (0, max(scores)) if view.metric.sign > 0 else (min(scores), 1)
    padding = 0.05 * (high - low) or view.study.margin or 1
    domain = [low and low - padding, high + padding]
    axis_style = {
        "axis": {"tickCount": 5, "format": "~g"},
        "scale": {"domain": domain, "nice": False},
    }
    position = {
        "x": build_quantitative_axis("base", f"base's {label}") | axis_style,
        "y": build_quantitative_axis("candidate", f"candidate's {label}") | axis_style,
    }
    diagonal_layer = {
        "data": {"values": [{"base": end, "candidate": end} for end in domain]},
        "mark": {"type": "line", "color": charts.GREY, "strokeWidth": 1},
        "encoding": position
        | {
            "strokeDash": {
                "datum": "equal scores",
                "scale": {"range": [[4, 3]]},
                "legend": {"symbolStrokeColor": charts.GREY},
            }
        },
    }
    max_count = max(pair[2] for pair in row.pairs)
    size = build_quantitative_axis("graphs", None) | {
        "scale": {"domain": [1, max(max_count, 2)], "range": [14, 160]},
        "legend": {
            "title": "graphs",
            "values": sorted({1, max_count}),
            "format": "d",
            "columns": 2,
        },
    }
    point_layer = {
        "mark": {"type": "circle", "color": "#0072b2", "opacity": 0.6},
        "encoding": position | {"size": size, "tooltip": _build_tooltip(fields)},
    }
    values = [dict(zip(fields, pair, strict=True)) for pair in row.pairs]
    return build_chart([diagonal_layer, point_layer], CELL_CHART_HEIGHT, data={"values": values})


def _build_histogram(view: RowView) -> Spec:
    """Plot the distribution of the differences in the metric."""
    title = DIFFERENCE_AXIS_TITLE.format(metric=view.metric)
    fields = "from", "to", "graphs"
    x_style = {"axis": {"tickCount": 5, "format": "~g", "grid": False}, "scale": {"padding": 20}}
    # On a linear scale, one large loss among a thousand ties would be invisible.
    y_style = {"axis": {"tickCount": 4, "tickMinStep": 1}, "scale": {"type": "sqrt"}}
    bar_layer = {
        "mark": {"type": "rect", "color": charts.BLUE, "stroke": "white", "strokeWidth": 0.5},
        "encoding": {
            "x": build_quantitative_axis("from", title) | x_style,
            "x2": {"field": "to"},
            "y": build_quantitative_axis("graphs", "graphs (square-root scale)") | y_style,
            "y2": {"datum": 0},
            "tooltip": _build_tooltip(fields),
        },
    }
    layers = [bar_layer, *charts.build_reference_line("x", 0, "tie")]
    values = [dict(zip(fields, bar, strict=True)) for bar in view.row.differences]
    return build_chart(layers, CELL_CHART_HEIGHT, data={"values": values})


def _build_tooltip(fields: tuple[str, ...]) -> list[Spec]:
    return [build_quantitative_axis(field, field) | {"format": ".4~g"} for field in fields]
