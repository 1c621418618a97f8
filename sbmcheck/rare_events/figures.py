"""The figures of `estimate_tail`: tail curves, probability against n, and a violating graph."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, islice
from typing import NamedTuple

import numpy as np

from sbmcheck.rare_events.states import Snapshot
from sbmcheck.rare_events.summary import RowGroup
from sbmcheck.reporting import charts
from sbmcheck.reporting.charts import ReferenceLine, Spec
from sbmcheck.reporting.constants import group_series_in_n
lazy from sbmcheck.rare_events.results import Feature, TailRow, ViolatingGraph

HEIGHT = 280
# More marks would only darken the drawing, and enlarge the page.
MAX_DRAWN_EDGES, MAX_DRAWN_VERTICES = 700, 600
MAX_HIGHLIGHTED_EDGES = 300
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
HIGHLIGHT_COLOR = "#d55e00"


class Figure(NamedTuple):
    name: str
    title: str
    note: str
    spec: Spec


def iter_probability_figures(group: RowGroup) -> Iterator[Figure]:
    """Yield the tail curves, in as many charts as they need colours, and the trend in n."""
    rows_with_curve = (row for row in group.rows if row.curve)
    for rows in batched(rows_with_curve, charts.MAX_SERIES_COUNT, strict=False):
        yield _build_curve_figure(replace(group, rows=list(rows)))
    series = group_series_in_n([row for row in group.rows if row.reliable])
    if series := {name: rows for name, rows in series.items() if len(rows) > 1}:
        yield _build_size_figure(series)


def _build_record(series: str, x: float, estimate: float, interval: tuple[float, float]) -> Spec:
    low, high = interval
    return {"series": series, "threshold": x, "estimate": estimate, "low": low, "high": high}


def _build_curve_figure(group: RowGroup) -> Figure:
    rows = group.rows
    records = [
        _build_record(group.format_row_name(row), point.threshold, point.estimate, point.interval)
        for row in rows
        for point in row.curve
    ]
    lines = []
    targets = {_get_target(group, row) for row in rows}
    if len(targets) == 1 and (target := targets.pop()):
        lines.append(target)
    if len(stated := {row.stated_probability or 0 for row in rows}) == 1:
        lines.append(ReferenceLine("y", stated.pop(), "stated"))
    note = "Bands are approximate intervals."
    if is_importance := any(row.curve_axis == "importance" for row in rows):
        note += " Importance grows towards a violation."
    y_title = "probability of exceeding it" if is_importance else "violation probability"
    spec = charts.build_curve_chart(records, group.axis_title, lines, y_title)
    return Figure("curve", f"The tail against {group.axis_title}", note, spec | {"height": HEIGHT})


def _get_target(group: RowGroup, row: TailRow) -> ReferenceLine | None:
    """Return a line at the position on the curve's axis at which the claim is violated."""
    if row.curve_axis == "constant" and (name := group.statement.constant):
        return ReferenceLine("x", float(row.settings[name]), f"working {name}")
    if row.curve_axis == "bound" and row.bound is not None:
        return ReferenceLine("x", row.bound, "bound")
    return ReferenceLine("x", 0, "bound") if row.curve_axis == "excess" else None


def _build_size_figure(all_series: dict[str, list[TailRow]]) -> Figure:
    levels = {row.stated_probability for rows in all_series.values() for row in rows}
    # Stated probabilities that vary get a series of their own, which needs a colour too.
    max_count = charts.MAX_SERIES_COUNT // (2 if len(levels) > 1 else 1)
    series = dict(islice(all_series.items(), max_count))
    records = [
        _build_record(name, row.n, row.estimate, row.interval)
        for name, rows in series.items()
        for row in rows
        if row.n and row.estimate and row.interval
    ]
    stated = [
        (name, row.n, row.stated_probability)
        for name, rows in series.items()
        for row in rows
        if row.n and row.stated_probability and row.stated_probability <= 1
    ]
    lines = []
    if len(values := {probability for _, _, probability in stated}) == 1:
        lines.append(ReferenceLine("y", values.pop(), "stated"))
    else:
        records += [_build_record(f"stated, {name}", n, p, (p, p)) for name, n, p in stated]
    spec = charts.build_curve_chart(records, "n", lines) | {"height": HEIGHT}
    note = "Bands are approximate intervals."
    if len(series) < len(all_series):
        note += f" The first {len(series)} of {len(all_series):,} series are shown."
    return Figure("probability", "The probability against n", note, spec)


def build_graph_figure(example: ViolatingGraph) -> Figure:
    """Draw each block as a disc, and highlight the most unusual vertex or set."""
    state, is_red = Snapshot.from_text(example.snapshot)
    pairs, labels = state.pairs.astype(int), example.labels
    feature = next((each for each in example.features if each.is_unusual and each.vertices), None)
    members = feature.vertices if feature else []
    highlighted = _select_feature_edges(pairs, is_red, feature)[:MAX_HIGHLIGHTED_EDGES]
    # Any evenly spaced subset is representative, since positions are unrelated to the edges.
    background = pairs[:: math.ceil(len(pairs) / MAX_DRAWN_EDGES) or 1]
    vertices = np.arange(0, len(labels), math.ceil(len(labels) / MAX_DRAWN_VERTICES))
    x, y = _compute_positions(example.block_sizes)
    position = {
        channel: {"field": channel, "type": "quantitative", "axis": None, "scale": {"nice": False}}
        for channel in "xy"
    }

    def build_layer(mark: Spec, **columns: np.ndarray) -> Spec:
        ends = {name: {"field": name} for name in columns if name not in position}
        return {
            "data": {"values": [{name: column.tolist() for name, column in columns.items()}]},
            "transform": [{"flatten": list(columns)}],
            "mark": mark,
            "encoding": position | ends,
        }

    def build_edge_layer(edges: np.ndarray, **style: object) -> Spec:
        u, v = edges.T
        return build_layer({"type": "rule", **style}, x=x[u], y=y[u], x2=x[v], y2=y[v])

    def build_vertex_layer(indices: np.ndarray | list[int], **style: object) -> Spec:
        return build_layer({"type": "circle", "opacity": 1, **style}, x=x[indices], y=y[indices])

    layers = [
        build_edge_layer(background, color=charts.GREY, opacity=0.16),
        build_vertex_layer(vertices, color=charts.BLUE, size=max(8, min(30, 3000 / len(labels)))),
        build_edge_layer(highlighted, color=HIGHLIGHT_COLOR, strokeWidth=1.4, opacity=0.85),
        build_vertex_layer(members, color=HIGHLIGHT_COLOR, size=75),
    ]
    note = "Each disc is a block."
    if feature:
        edges = f"{feature.colour} edges" if feature.colour else "edges"
        subject = "the dense spot" if feature.kind == "dense-set" else "the unusual vertex"
        note += f" Orange marks {subject} and its {edges}."
    if len(background) < len(pairs):
        note += f" Grey shows {len(background):,} of {len(pairs):,} edges."
    height = HEIGHT if len(example.block_sizes) == 2 else 1.4 * HEIGHT
    spec = {"width": 480, "height": height, "layer": layers}
    return Figure("graph", "A violating graph", note, spec)


def _select_feature_edges(
    pairs: np.ndarray, is_red: np.ndarray | None, feature: Feature | None
) -> np.ndarray:
    """Return the edges of the feature's vertex, or those within its set, in its colour."""
    if feature is None:
        return pairs[:0]
    if feature.colour:
        pairs = pairs[is_red == (feature.colour == "Red")]
    member_counts = np.isin(pairs, feature.vertices).sum(axis=1)
    selected: np.ndarray = pairs[member_counts == min(2, len(feature.vertices))]
    return selected


def _compute_positions(block_sizes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return integer coordinates that fill one disc for each block, with the discs on a circle."""
    block_count = len(block_sizes)
    radius = 0.85 * math.sin(math.pi / block_count)
    discs = [
        -np.exp(2j * math.pi * block / block_count)
        + radius
        * np.sqrt((np.arange(size) + 0.5) / size)
        * np.exp(1j * GOLDEN_ANGLE * np.arange(size))
        for block, size in enumerate(block_sizes)
    ]
    points = 500 * np.concatenate(discs)
    return points.real.round().astype(int), points.imag.round().astype(int)
