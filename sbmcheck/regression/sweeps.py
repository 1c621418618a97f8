"""Figures of each algorithm's mean score against the signal, or against another axis."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sbmcheck.regression.metrics import METRICS, Metric
from sbmcheck.regression.results import Comparison, ComparisonParameters, ComparisonRow
from sbmcheck.regression.summary import shorten_name
from sbmcheck.reporting import charts
from sbmcheck.reporting.charts import Figure, Spec
from sbmcheck.reporting.labels import format_assignments
from sbmcheck.reporting.sweeps import select_shared_items
lazy from sbmcheck.stats.oracle import oracle_error

SIGNAL = "signal-to-noise ratio"
ORACLE_LABEL = "oracle, exact"
MAX_FIGURE_COUNT = 6
WIDTH, HEIGHT = 400, 300
COLORS = [*charts.THEME["range"]["category"], "#7b3294", "#8c5a3c", "#999933", "#9aa5b1"]
# A wider range of signals gets a logarithmic axis.
MAX_LINEAR_SIGNAL_RATIO = 8


class Point(NamedTuple):
    series: str
    x: float
    y: float


def iter_sweep_figures(comparison: Comparison) -> Iterator[Figure]:
    """Yield a figure for each line of cells, or one for all cells if no two are on a line."""
    study, metric = comparison.study, METRICS[comparison.study.metric]
    rows = [row for row in comparison.rows if row.interval]
    if not (axis := _choose_axis(rows)):
        return
    swept_axes = ("a", "b") if axis == SIGNAL else (axis,)
    lines = defaultdict(list)
    for row in rows:
        lines[*(item for item in row.coordinates.items() if item[0] not in swept_axes)].append(row)
    groups = [group for group in lines.values() if len({_get_x(row, axis) for row in group}) > 1]
    for group in (groups or [rows])[:MAX_FIGURE_COUNT]:
        label = format_assignments(select_shared_items([row.coordinates for row in group]))
        points = list(_iter_points(group, axis, study, metric))
        counts = sorted(row.trials for row in group)
        count_range = " to ".join(dict.fromkeys([f"{counts[0]:,}", f"{counts[-1]:,}"]))
        notes = [f"Each point is a mean over {count_range} graphs."]
        has_oracle = groups and axis == SIGNAL and study.metric == "error-rate"
        if oracle := list(_iter_oracle_points(group)) if has_oracle else []:
            notes.append("The oracle knows the label of every other vertex.")
        title = f"Mean {metric.label} against {'the signal' if axis == SIGNAL else axis}"
        yield Figure(
            name=f"{label if len(groups) > 1 else ''} {study.metric}",
            title=f"{title} at {label}" if label else title,
            note=" ".join(notes),
            spec=_build_chart(points, oracle, axis, metric),
            rows=[],
        )


def _choose_axis(rows: Sequence[ComparisonRow]) -> str | None:
    """Return SIGNAL if the block model's a or b varies, or else the axis with the most values."""
    values = defaultdict(set)
    for row in rows:
        for name, value in row.coordinates.items():
            values[name].add(value)
    varying = [name for name in values if len(values[name]) > 1]
    if {"a", "b"} & set(varying) and len({row.snr and round(row.snr, 9) for row in rows}) > 1:
        return SIGNAL
    return max(varying, key=lambda name: len(values[name]), default=None)


def _get_x(row: ComparisonRow, axis: str) -> float:
    return row.snr or 0 if axis == SIGNAL else row.coordinates.get(axis, math.nan)


def _iter_points(
    rows: Sequence[ComparisonRow], axis: str, study: ComparisonParameters, metric: Metric
) -> Iterator[Point]:
    # At each cell, the base's mean is that of the row with the most trials.
    by_cell = {frozendict(row.coordinates): row for row in sorted(rows, key=lambda row: row.trials)}
    base_name = f"{shorten_name(study.base.name, study)} (base)"
    for row in by_cell.values():
        yield Point(base_name, _get_x(row, axis), row.get_pair(metric)[0] or 0)
    for row in rows:
        name = shorten_name(study.get_candidate(row).name, study)
        yield Point(name, _get_x(row, axis), row.get_pair(metric)[1] or 0)


def _iter_oracle_points(rows: Sequence[ComparisonRow]) -> Iterator[Point]:
    """Yield the oracle's error rate at the cells of the thesis's model that have a ≥ b."""
    for row in {(row.a, row.b): row for row in rows}.values():
        if row.n and row.k and row.vertices and not row.axes and (row.a or 0) >= (row.b or 0):
            p, q = (row.a or 0) / row.n, (row.b or 0) / row.n
            yield Point(
                ORACLE_LABEL, row.snr or 0, oracle_error(row.vertices // row.k, p, q, row.k)
            )


def _build_chart(points: list[Point], oracle: list[Point], axis: str, metric: Metric) -> Spec:
    xs = [point.x for point in points]
    x = charts.build_quantitative_axis("x", axis, xs, zero=False)
    if axis == SIGNAL and 0 < MAX_LINEAR_SIGNAL_RATIO * min(xs) < max(xs):
        x = charts.build_logarithmic_axis("x", axis, min(xs), max(xs))
    y = _build_score_axis([point.y for point in points], metric)
    names = [charts.format_chart_text(name) for name in dict.fromkeys(p.series for p in points)]
    series = charts.build_series_field(names)
    tooltip = [{"field": "series", "title": "algorithm"}] + [
        charts.build_quantitative_axis(field, title) | {"format": ".3~g"}
        for field, title in (("x", axis), ("y", metric.label))
    ]
    color = series | {"scale": {"domain": names, "range": COLORS}}
    layers = [
        {
            "mark": {"type": "line", "strokeWidth": 1.6, "opacity": 0.8},
            "encoding": {"color": color},
        },
        {
            "mark": {"type": "point", "size": 45, "opacity": 1},
            "encoding": {"color": color, "shape": series, "tooltip": tooltip},
        },
    ]
    if oracle:
        dash = {"datum": ORACLE_LABEL, "scale": {"range": [[2, 3]]}}
        dash["legend"] = {"symbolStrokeColor": charts.GREY}
        layers.append(
            {
                "data": {"values": [point._asdict() for point in oracle]},
                "mark": {"type": "line", "color": charts.GREY, "clip": True},
                "encoding": {"strokeDash": dash},
            }
        )
    values = [p._replace(series=charts.format_chart_text(p.series))._asdict() for p in points]
    return {
        "data": {"values": values},
        "width": WIDTH,
        "height": HEIGHT,
        "encoding": {"x": x, "y": y},
        "layer": layers,
    }


def _build_score_axis(values: Sequence[float], metric: Metric) -> Spec:
    """Build a linear axis for an agreement, and for an error a logarithmic one that includes 0."""
    if metric.sign < 0 or not any(values):
        return charts.build_quantitative_axis("y", metric.label, values)
    exponents = range(math.floor(math.log10(min(filter(None, values)))), 1)
    labels = {0: "0"} | {10.0**exponent: f"{10.0**exponent:g}" for exponent in exponents}
    axis = charts.build_labeled_axis("y", metric.label, (0, 1), labels)
    axis["scale"] |= {"type": "symlog", "constant": 10.0**exponents.start / 2}
    return axis
