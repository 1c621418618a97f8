"""Plot an interval for each row: of its mean, its constant or its violation probability."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sbmcheck.formatting import format_number
from sbmcheck.reporting import charts
from sbmcheck.reporting.chart_records import (
    build_coordinate_axis,
    get_mean_range,
    read_further_axis,
)
from sbmcheck.reporting.charts import Figure, Spec, format_chart_text
from sbmcheck.reporting.constants import group_series_in_n, summarize_constant
from sbmcheck.reporting.labels import format_assignments, get_coordinates
from sbmcheck.reporting.row_values import get_decision_level
from sbmcheck.reporting.sentences import describe_constant_limit
from sbmcheck.reporting.summaries import ClaimSummary
from sbmcheck.reporting.sweeps import (
    group_by_other_axes,
    has_own_axes,
    list_varying_axes,
    select_evenly,
)
from sbmcheck.results.row import Row

# A larger figure is unreadable. The matrix and the tables still show every row.
MAX_INTERVAL_SERIES = 6
# Up to this many values use an ordinal axis, which leaves space for series side by side.
MAX_ORDINAL_VALUES = 6
MIN_VISIBLE_PROBABILITY = 1e-4


class _Bars(NamedTuple):
    """How a figure draws the interval of a row.

    Attributes:
        y: The vertical axis, whose field is the lower end.
        y2_field: The field of the upper end.
        get_height: Ranks the rows. The series with the highest row is never omitted.
        reference_line: The layers of a line behind the bars.
        has_bounds: Whether a diamond marks each row's bound.
    """

    y: Spec
    y2_field: str
    get_height: Callable[[Row], float]
    reference_line: Sequence[Spec] = ()
    has_bounds: bool = False


def build_mean_figure(claim: ClaimSummary) -> Figure | None:
    rows = [
        row
        for row in claim.rows
        if row.has_coordinates and row.mean_interval and row.trials and row.bound is not None
    ]
    if not rows:
        return None
    values = [value or 0 for row in rows for value in (*get_mean_range(row), row.bound)]
    quantity = claim.statement.quantity_name
    y = charts.build_quantitative_axis("mean_low", f"mean of {quantity}", values)
    note = "Each bar is an interval for the mean, and each diamond is its bound."
    if any(None in (row.mean_interval or ()) for row in rows):
        note += " An interval that is unbounded is drawn only as far as the sample mean."
    title = f"Interval for the mean of {quantity}"
    bars = _Bars(y, "mean_high", lambda row: row.tightness or 0, has_bounds=True)
    return _build_figure(claim, "mean", title, note, rows, bars)


def build_constant_figure(claim: ClaimSummary) -> Figure | None:
    if not (constant := summarize_constant(claim)):
        return None
    pairs = zip(constant.rows, constant.brackets, strict=True)
    plotted = [(row, bracket) for row, bracket in pairs if row.has_coordinates and bracket.high]
    if not plotted:
        return None
    endpoints = [value or 0 for _, bracket in plotted for value in (bracket.low, bracket.high)]
    y = charts.build_quantitative_axis("constant_low", constant.name, endpoints, zero=False)
    note = "Values below a bar fail; values at or above its top hold."
    if constant.limit:
        note += f" {describe_constant_limit(constant.name, constant.limit)}"
    if len(plotted) < len(constant.rows):
        note += " Cells that need no constant, or certify none, are omitted."
    rows, title = [row for row, _ in plotted], f"Certified {constant.name}"
    bars = _Bars(y, "constant_high", lambda row: (row.constant and row.constant.high) or 0)
    return _build_figure(claim, "constant", title, note, rows, bars)


def build_probability_figure(claim: ClaimSummary, has_map: bool) -> Figure | None:
    rows = [row for row in claim.rows if row.has_coordinates and row.interval]
    if has_map and not any(map(_is_violation_uncertain, rows)):
        return None  # The map's shading shows the same.
    if not any(row.trials or _is_violation_uncertain(row) for row in rows):
        return None
    if all(row.curve and not row.failures for row in rows):
        return None  # The bars would show only the trial counts.
    levels = set(map(get_decision_level, rows))
    deltas = {row.delta for row in rows}
    level = levels.pop() if len(levels) == 1 else min(deltas)
    label = "stated" if level not in deltas else "δ" if len(deltas) == 1 else "smallest δ"
    reference_line = charts.build_reference_line("y", level, label)
    y = charts.build_quantitative_axis("low", "probability") | {
        "scale": {"type": "sqrt", "domain": [0, 1]},
        "axis": {"values": [0, 0.01, 0.05, 0.25, 0.5, 1], "format": ".6~g"},
    }
    title = "Probability of a violation"
    note = f"Each bar is an interval. The dashed line is at {format_number(level)}."
    bars = _Bars(y, "high", lambda row: row.interval[1] if row.interval else 0, reference_line)
    return _build_figure(claim, "probability", title, note, rows, bars)


def _is_violation_uncertain(row: Row) -> bool:
    """Return whether the violation probability of `row` is visibly neither 0 nor 1."""
    if row.trials:
        return 0 < row.failures < row.judged
    low, high = row.interval or (0, 0)
    return high > MIN_VISIBLE_PROBABILITY and low < 1 - MIN_VISIBLE_PROBABILITY


def _build_figure(
    claim: ClaimSummary, name: str, title: str, note: str, rows: list[Row], bars: _Bars
) -> Figure:
    x_name, groups = _group_series(rows, claim.rows)
    names = _select_series(groups, bars.get_height)
    if len(names) < len(groups):
        note += f" The chart shows {len(names)} of {len(groups):,} series, including the highest."
    labels, shared = _factor_out_shared_assignments(names)
    note = f"At {shared}. {note}" if shared else note
    rows = [row for each in names for row in groups[each]]
    series = [label for each, label in zip(names, labels, strict=True) for _ in groups[each]]
    x = build_coordinate_axis(rows, x_name, MAX_ORDINAL_VALUES)
    spec = read_further_axis(_build_chart(x, bars, series), x_name)
    return Figure(name, f"{title} against {x_name}", note, spec, rows, series)


def _group_series(rows: list[Row], claim_rows: list[Row]) -> tuple[str, dict[str, list[Row]]]:
    """Return the horizontal axis, and the series along it by name.

    It is an own axis if the claim has one, and otherwise the first axis to vary.
    """
    if has_own_axes(claim_rows):
        first_cell = get_coordinates(rows[0])
        candidates = *list_varying_axes(claim_rows), *first_cell
        x_name = next(name for name in candidates if name in first_cell)
        return x_name, group_by_other_axes(rows, [x_name], claim_rows)
    counts = {axis: len({getattr(row, axis) for row in rows}) for axis in "nab"}
    main_axes = [axis for axis, count in counts.items() if count > 1]
    x_name = next(iter(main_axes + list_varying_axes(rows)), "n")
    if x_name == "n":
        return x_name, group_series_in_n(rows)
    b_follows_a = x_name == "a" and counts["a"] == counts["b"] == len(rows)
    prefix, omitted_axes = ("b follows a, ", ["a", "b"]) if b_follows_a else ("", [x_name])
    groups = defaultdict(list)
    for row in rows:
        groups[prefix + format_assignments(get_coordinates(row, omitted_axes))].append(row)
    return x_name, groups


def _select_series(groups: dict[str, list[Row]], get_height: Callable[[Row], float]) -> list[str]:
    """Return the names of a few of `groups`, preferring those with several rows."""
    heights = {name: max(map(get_height, rows)) for name, rows in groups.items()}
    highest = max(groups, key=heights.__getitem__)
    names = [name for name, rows in groups.items() if len(rows) > 1 or name == highest]
    if len(names) < MAX_INTERVAL_SERIES:
        names = list(groups)
    return select_evenly(names, MAX_INTERVAL_SERIES, key=heights.__getitem__)


def _factor_out_shared_assignments(names: list[str]) -> tuple[list[str], str]:
    """Return a legend label for each of `names`, and the assignments that several all share."""
    parts = [name.split(", ") for name in names]
    shared = [part for part in parts[0] if all(part in each for each in parts) and "=" in part]
    if any(len(each) == len(shared) for each in parts) or len(names) == 1:
        shared = []  # No label may become empty.
    labels = [", ".join(part for part in each if part not in shared) or "all" for each in parts]
    return list(map(format_chart_text, labels)), ", ".join(shared)


def _build_chart(x: Spec, bars: _Bars, series_names: Sequence[str]) -> Spec:
    """Build a chart with a bar for each row, colored by series."""
    y, y2_field = bars.y, bars.y2_field
    series_field = {"field": "series", "type": "nominal", "sort": None}
    color = series_field | {"legend": charts.build_series_legend(series_names)}
    encoding: Spec = {"x": x, "tooltip": charts.TOOLTIP, "color": color}
    if x["type"] == "ordinal":
        encoding["xOffset"] = series_field
    y_high = y | {"field": y2_field}
    caps = {"type": "point", "shape": "M-1,0H1", "size": 70, "strokeWidth": 2, "opacity": 1}
    connector = {"type": "line", "strokeWidth": 1, "opacity": 0.4}
    layers = [
        {
            "mark": {"type": "rule", "strokeWidth": 3},
            "encoding": {"y": y, "y2": {"field": y2_field}},
        },
        {"mark": caps, "encoding": {"y": y}},
        {"mark": caps, "encoding": {"y": y_high}},
        {"mark": connector, "encoding": {"y": y_high, "tooltip": {"value": None}}},
    ]
    if bars.has_bounds:
        diamond = {"type": "point", "shape": "diamond", "size": 70, "opacity": 1}
        layers.append({"mark": diamond, "encoding": {"y": y | {"field": "bound"}}})
    return charts.build_chart([*bars.reference_line, {"encoding": encoding, "layer": layers}])
