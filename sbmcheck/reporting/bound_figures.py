"""Plot a claim's quantity against its bound: in one row's trials, and as each row's tightness."""

import math
from collections.abc import Sequence

from sbmcheck.formatting import format_axis_value
from sbmcheck.reporting import charts
from sbmcheck.reporting.chart_records import compute_tightness
from sbmcheck.reporting.charts import BLUE, HEIGHT, Figure, Spec, format_chart_text
from sbmcheck.reporting.labels import (
    DisplayStatus,
    format_assignments,
    get_cell_key,
    get_coordinates,
    get_status,
    sort_statuses,
)
from sbmcheck.reporting.summaries import ClaimSummary
from sbmcheck.reporting.sweeps import list_dependent_axes, list_varying_keys

# A larger figure is unreadable. The matrix and the tables still show every row.
MAX_TIGHTNESS_ROWS = 16


def build_tightness_figure(claim: ClaimSummary) -> Figure | None:
    measured = [
        (row, tightness)
        for row in claim.rows
        if row.has_coordinates and (tightness := compute_tightness(row)) is not None
    ]
    if len(measured) < 2 or not any(tightness for _, tightness in measured):
        return None
    measured.sort(key=lambda pair: -pair[1])
    plotted = measured[:: math.ceil(len(measured) / MAX_TIGHTNESS_ROWS)]
    rows = sorted((row for row, _ in plotted), key=get_cell_key)
    x_values = [1, *(tightness for _, tightness in plotted)]
    sides = [claim.statement.quantity_name, "bound"]
    x_title = " ÷ ".join(reversed(sides) if rows[0].relation == "≥" else sides)
    x = charts.build_quantitative_axis("tightness", x_title, x_values)
    sources = dict.fromkeys("worst trial" if row.trials else "exact mean" for row in rows)
    cells = list(map(get_coordinates, rows))
    dependent = list_dependent_axes(claim.rows)
    axes = [name for name in list_varying_keys(cells) if name not in dependent] or list(cells[0])
    axes_text = axes[0] if len(axes) == 1 else f"({', '.join(axes)})"
    note = f"The {' or '.join(sources)} at each {axes_text}"
    shared = get_coordinates(rows[0], [*axes, *dependent])
    note += f", with {format_assignments(shared)}." if shared else "."
    if len(plotted) < len(measured):
        note += f" {len(plotted)} of {len(measured):,} cells are shown, including the tightest."
    if any(row.verdict == "holds" and tightness > 1 for row, tightness in plotted):
        note += " A cell above 1 still holds if violations are rare."
    series = [
        format_chart_text(", ".join(format_axis_value(cell.get(axis)) for axis in axes))
        for cell in cells
    ]
    spec = _build_tightness_chart(sort_statuses(map(get_status, rows)), x, len(rows))
    return Figure("tightness", f"Tightness, {x_title}", note, spec, rows, series)


def _build_tightness_chart(statuses: Sequence[DisplayStatus], x: Spec, row_count: int) -> Spec:
    """Build a dot plot of each row's tightness, with a reference line at the bound."""
    axis = {"labelLimit": 175, "ticks": False, "domain": False, "grid": True, "labelPadding": 6}
    y = {"field": "series", "type": "nominal", "title": None, "sort": None, "axis": axis}
    layers = [
        *charts.build_reference_line("x", 1, "bound"),
        charts.build_status_layer(statuses, x=x, y=y),
    ]
    return charts.build_chart(layers, max(HEIGHT, 90 + 16 * row_count))


def build_histogram_figure(claim: ClaimSummary) -> Figure | None:
    rows = [row for row in claim.rows if row.histogram and not row.never_exercised]
    if not rows:
        return None
    row = max(rows, key=lambda row: (row is claim.worst_row, row.tightness or 0))
    note = f"{row.judged:,} trials" + (f" at {get_cell_key(row)}." if row.has_coordinates else ".")
    note += " Only their mean must meet the bound." * claim.statement.expectation
    title = f"Distribution of {claim.statement.quantity_name} against its bound"
    return Figure("distribution", title, note, build_histogram_chart(), [row])


def build_histogram_chart() -> Spec:
    """Build a histogram of one row's quantity, with a reference line at the bound."""
    bin_width = "(datum.histogram_high - datum.histogram_low) / datum.bins"
    quantity = {"expr": "data('rows')[0].quantity"}
    x = {
        "type": "quantitative",
        "title": "value",
        "scale": {"zero": False, "padding": 18, "nice": False},
        # One specification serves every claim, so the title comes from the record.
        "axis": {"tickCount": 5, "format": ".6~g", "grid": False, "title": quantity},
    }
    bars = {
        "transform": [
            {"calculate": "length(datum.counts)", "as": "bins"},
            {"flatten": ["counts"], "as": ["count"]},
            {"window": [{"op": "row_number", "as": "bin"}]},
            {"filter": "datum.count > 0"},
            {"calculate": f"datum.histogram_low + (datum.bin - 1) * {bin_width}", "as": "from"},
            {"calculate": f"datum.histogram_low + datum.bin * {bin_width}", "as": "to"},
        ],
        # The outline keeps a bar visible when the bound is far away.
        "mark": {"type": "rect", "color": BLUE, "stroke": BLUE, "strokeWidth": 1.5},
        "encoding": {
            "x": x | {"field": "from"},
            "x2": {"field": "to"},
            "y": charts.build_quantitative_axis("count", "trials")
            | {"axis": {"tickCount": 4, "labelExpr": "datum.value % 1 ? '' : datum.value"}},
            "y2": {"datum": 0},
            "tooltip": [
                {"field": "from", "type": "quantitative", "format": ".4~g"},
                {"field": "to", "type": "quantitative", "format": ".4~g"},
                {"field": "count", "type": "quantitative", "title": "trials"},
            ],
        },
    }
    bound_layers = [
        layer | {"data": {"name": "rows"}, "encoding": {"x": x | {"field": "bound"}}}
        for layer in charts.build_reference_line("x", 0, "bound")
    ]
    return charts.build_chart([bars, *bound_layers])
