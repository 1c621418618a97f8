"""Plot the mean of a claim's quantity along a further axis, or along an axis of its own."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sbmcheck.reporting import charts
from sbmcheck.reporting.chart_records import build_coordinate_axis, read_further_axis
from sbmcheck.reporting.charts import Figure, Spec, format_chart_text
from sbmcheck.reporting.labels import format_assignments, get_coordinates
from sbmcheck.reporting.row_values import get_finite_mean
from sbmcheck.reporting.sweeps import list_dependent_axes, list_varying_axes, list_varying_keys
from sbmcheck.results.row import Row

MAX_SWEEP_COUNT = 3
# Up to this many values use an ordinal axis, which separates close values such as 240 and 250.
MAX_ORDINAL_VALUES = 9


def iter_sweep_figures(rows: list[Row], quantity: str) -> Iterator[Figure]:
    """Yield a figure of the mean of `quantity` along each of the axes with the most values."""
    dependent = list_dependent_axes(rows)
    for axis in list_varying_axes(rows)[:MAX_SWEEP_COUNT]:
        if groups := _group_series(rows, axis, dependent):
            yield _build_figure(groups, axis, dependent, quantity)


def _build_figure(
    all_groups: list[list[Row]], axis: str, dependent: Sequence[str], quantity: str
) -> Figure:
    groups = all_groups[: charts.MAX_SERIES_COUNT]
    names, shared_coordinates = _name_series(groups, [axis, *dependent])
    rows = [row for group in groups for row in group]
    series = [name for name, group in zip(names, groups, strict=True) for _ in group]
    bounds = {row.bound for row in rows if row.bound is not None and math.isfinite(row.bound)}
    y_values = [*bounds, *(get_finite_mean(row) or 0 for row in rows)]
    y = charts.build_quantitative_axis("mean", f"mean of {quantity}", y_values)
    x = build_coordinate_axis(rows, axis, MAX_ORDINAL_VALUES)
    spec = _build_chart(x, y, names, min(bounds) if len(bounds) == 1 else None)
    notes = [f"At {shared_coordinates}."] if shared_coordinates else []
    if bounds:
        notes.append(
            "Dashed lines are bounds." if len(bounds) > 1 else "The dashed line is the bound."
        )
    if len(groups) < len(all_groups):
        notes.append(f"{len(groups)} of {len(all_groups):,} series are shown.")
    title, spec = f"Mean of {quantity} against {axis}", read_further_axis(spec, axis)
    return Figure(f"mean by {axis}", title, " ".join(notes), spec, rows, series)


def _group_series(rows: Sequence[Row], axis: str, dependent: Sequence[str]) -> list[list[Row]]:
    """Return the groups of two or more measured rows along `axis`, longest first.

    The rows of a group differ only in that axis and in the `dependent` ones.
    """
    groups = defaultdict(list)
    for row in rows:
        if axis in get_coordinates(row) and get_finite_mean(row) is not None:
            groups[format_assignments(_get_parameters(row, [axis, *dependent]))].append(row)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)


def _name_series(series: Sequence[Sequence[Row]], omitted: Sequence[str]) -> tuple[list[str], str]:
    """Return a name for each series from the parameters that differ, and the shared coordinates."""
    parameters = [_get_parameters(rows[0], omitted) for rows in series]
    first_row = series[0][0]
    # A single series is named after its cell.
    varying = list_varying_keys(parameters) or list(get_coordinates(first_row))
    names = [
        format_assignments({name: each[name] for name in varying if name in each}) or "mean"
        for each in parameters
    ]
    shared = get_coordinates(first_row, [*omitted, *varying])
    return list(map(format_chart_text, names)), format_assignments(shared)


def _get_parameters(row: Row, omitted_axes: Sequence[str]) -> dict[str, float | str]:
    """Return the settings of `row` that are not axes, and its coordinates but `omitted_axes`."""
    coordinates = get_coordinates(row)
    settings = {
        f"setting {name}" if name in coordinates else name: (
            value if isinstance(value, float) and math.isfinite(value) else str(value)
        )
        for name, value in row.settings.items()
        if row.displayed_axes.get(name) != value
    }
    return settings | get_coordinates(row, omitted_axes)


def _build_chart(x: Spec, y: Spec, series_names: list[str], shared_bound: float | None) -> Spec:
    """Build a line for each series. The bounds are dashed: `shared_bound`, or else each row's."""
    series_field = charts.build_series_field(series_names)
    encoding = {"x": x, "color": series_field}
    # Open symbols of different shapes remain visible where series coincide.
    point_encoding = {"y": y, "tooltip": charts.TOOLTIP, "shape": series_field}
    layers = [
        {"mark": {"type": "line", "strokeWidth": 1.6, "opacity": 0.8}, "encoding": {"y": y}},
        {"mark": {"type": "point", "size": 60, "opacity": 1}, "encoding": point_encoding},
    ]
    if shared_bound is not None:
        reference_line = charts.build_reference_line(
            "y", shared_bound, "bound", is_label_outside=True
        )
    else:
        reference_line, mark = [], {"type": "line", "strokeWidth": 1, "strokeDash": [4, 3]}
        layers.append({"mark": mark, "encoding": {"y": y | {"field": "bound"}}})
    return charts.build_chart([*reference_line, {"encoding": encoding, "layer": layers}])
