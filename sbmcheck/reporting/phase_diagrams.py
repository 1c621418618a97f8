"""Map a claim's verdicts as regions, over (a, b), the signal s and n, or its own axes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sbmcheck.formatting import format_axis_value
from sbmcheck.reporting import charts
from sbmcheck.reporting.charts import Figure, Spec
from sbmcheck.reporting.labels import get_coordinates, get_status, sort_statuses
from sbmcheck.reporting.regions import SIGNAL_TITLE, compute_signal, describe_region
from sbmcheck.reporting.shading import INCONCLUSIVE_COLOR, UNSHADED_COLOR, Shading, build_shading
from sbmcheck.reporting.summaries import ClaimSummary
from sbmcheck.reporting.sweeps import (
    group_by_other_axes,
    has_own_axes,
    list_independent_axes,
    list_varying_axes,
    select_evenly,
)
from sbmcheck.reporting.tiling import (
    EXTENT,
    MAX_LABELED_VALUES,
    Axis,
    Rectangle,
    build_axis,
    compute_tiles,
    iter_boundaries,
    select_symbol_positions,
)
from sbmcheck.results.row import Row

MIN_POINT_COUNT = 4
MAX_MAP_COUNT = 3
MIN_PANEL_FRACTION = 1 / 3
# Maps over (a, b) are drawn if grids of such cells contain this fraction of a claim's rows.
MIN_GRID_FRACTION = 0.75
THRESHOLD_SEGMENT_COUNT = 24
# In pixels: the narrowest plot area on the page, the height of a strip, and a symbol's footprint.
MIN_PLOT_WIDTH, STRIP_HEIGHT, SYMBOL_SPACING = 270, 38, 11
# Above this many cells, symbols are spaced further apart, so that they do not hide the shading.
MAX_FULLY_MARKED_CELLS = 400


class Plane(NamedTuple):
    """The two coordinates of a map, and the coordinates of a cell that they replace."""

    x_title: str
    y_title: str
    get_point: Callable[[Row], tuple[float, float]]
    spanned_axes: tuple[str, ...]


RATE_PLANE = Plane("a", "b", lambda row: (row.a or 0, row.b or 0), ("a", "b"))
SIGNAL_PLANE = Plane(
    SIGNAL_TITLE,
    "n",
    lambda row: (compute_signal(row), row.n or 0),
    ("n", "a", "b"),
)


def iter_phase_diagrams(claim: ClaimSummary) -> Iterator[Figure]:
    """Yield up to MAX_MAP_COUNT maps, each for one choice of the coordinates outside its plane."""
    rows = [row for row in claim.rows if row.has_coordinates]
    if not (plane := _choose_own_plane(rows) if has_own_axes(rows) else _choose_plane(rows)):
        return
    panels = _drop_minor_panels(_group_panels(rows, plane))
    labels = select_evenly(
        list(panels),
        MAX_MAP_COUNT,
        key=lambda label: -min(get_status(row).rank for row in panels[label]),
    )
    shading = build_shading(
        [row for label in labels for row in panels[label]], claim.statement.constant
    )
    omitted_count = len(rows) - sum(len(panels[label]) for label in labels)
    for label in labels:
        panel = panels[label]
        plotted = _select_one_row_per_point(panel, plane)
        spec, has_every_symbol = _build_map(plotted, plane, shading)
        region = describe_region(replace(claim, rows=panel))
        sentences = [f"It {region}."]
        if not has_every_symbol:
            sentences.append("Each tile has one checked cell; overlapping symbols are omitted.")
        else:
            sentences.append("Symbols mark the checked cells.")
        if all((row.snr or 0) > 1 and not row.model for row in panel):
            sentences.append("All are above the Kesten-Stigum threshold.")
        if len(plotted) < len(panel):
            sentences.append("Where cells coincide, the most severe verdict is shown.")
        if omitted_count:
            sentences.append(
                f"{omitted_count:,} of the claim's {len(rows):,} cells are not mapped."
            )
        title = f"Verdicts at {label}" if label else "Verdicts"
        yield Figure(f"map {label}".rstrip(), title, " ".join(sentences), spec, plotted)


def compute_kesten_stigum_threshold(b: float, k: int) -> float:
    """Return the a > b at which the signal-to-noise ratio is 1."""
    scale = 1 if k == 2 else k  # For k = 2 there are 2n vertices; for larger k there are n.
    return b + (scale + math.sqrt(scale**2 + 4 * scale * k * b)) / 2


def _choose_plane(rows: Sequence[Row]) -> Plane:
    """Return the plane (a, b) if most of `rows` form grids in it, and otherwise (s, n)."""
    min_side = 3 if len({row.n for row in rows}) > 1 else 2
    grid_size = sum(
        len(panel)
        for panel in _group_panels(rows, RATE_PLANE).values()
        if min_side <= len({row.b for row in panel}) <= len(panel) / min_side
    )
    return RATE_PLANE if grid_size >= MIN_GRID_FRACTION * len(rows) else SIGNAL_PLANE


def _choose_own_plane(rows: Sequence[Row]) -> Plane | None:
    """Return the plane of the two independent axes with the most values, if there are two."""
    independent = list_independent_axes(rows)
    if len(names := sorted(list_varying_axes(rows)[:2], key=independent.index)) < 2:
        return None
    x, y = names

    def get_point(row: Row) -> tuple[float, float]:
        coordinates = get_coordinates(row)
        return coordinates[x], coordinates[y]

    return Plane(x, y, get_point, (x, y))


def _group_panels(rows: Sequence[Row], plane: Plane) -> dict[str, list[Row]]:
    """Group `rows` by the coordinates outside `plane`, and keep the groups that can fill a map."""
    return {
        label: group
        for label, group in group_by_other_axes(rows, plane.spanned_axes, rows).items()
        if len(points := set(map(plane.get_point, group))) >= MIN_POINT_COUNT
        and len({x for x, _ in points}) > 1
    }


def _drop_minor_panels(panels: dict[str, list[Row]]) -> dict[str, list[Row]]:
    """Drop the panels that are much smaller than the largest one, and add no status to it."""
    largest = max(panels.values(), key=len, default=[])
    statuses = set(map(get_status, largest))
    return {
        label: rows
        for label, rows in panels.items()
        if len(rows) >= MIN_PANEL_FRACTION * len(largest) or set(map(get_status, rows)) - statuses
    }


def _select_one_row_per_point(rows: Sequence[Row], plane: Plane) -> list[Row]:
    """Return the row with the most severe status at each point, sorted by y and then by x."""
    by_severity = sorted(rows, key=lambda row: -get_status(row).rank)
    row_by_point = {plane.get_point(row)[::-1]: row for row in by_severity}
    return [row_by_point[point] for point in sorted(row_by_point)]


def _build_map(rows: Sequence[Row], plane: Plane, shading: Shading) -> tuple[Spec, bool]:
    """Return the map of `rows`, and whether it has space for the symbol of each."""
    points = list(map(plane.get_point, rows))
    strips = defaultdict(list)
    for x, y in points:
        strips[y].append(x)
    is_ordinal = plane is SIGNAL_PLANE and len(strips) <= MAX_LABELED_VALUES
    x_axis = build_axis(strips.values(), prefer_log=plane is SIGNAL_PLANE)
    y_axis = build_axis([strips], is_ordinal)
    height = max(STRIP_HEIGHT * len(strips), 2 * STRIP_HEIGHT) if is_ordinal else charts.HEIGHT
    tiles, statuses = compute_tiles(points, x_axis, y_axis), list(map(get_status, rows))
    symbols = _position_symbols(rows, points, x_axis, y_axis, height)
    columns = _transpose_rectangles(tiles) | {
        "shade": list(map(shading.get_bin, rows)),
        "symbol_x": [symbol and symbol[0] for symbol in symbols],
        "symbol_y": [symbol and symbol[1] for symbol in symbols],
    }
    layers = _build_tile_layers(rows, shading)
    if boundaries := list(iter_boundaries(tiles, statuses)):
        mark = {"type": "rule", "color": charts.TEXT_COLOR, "strokeWidth": 1.5}
        layers.append(_build_inline_layer(boundaries, mark | {"strokeCap": "square"}))
    if not rows[0].model and plane in (RATE_PLANE, SIGNAL_PLANE):
        layers += _build_threshold_layers(rows, plane, x_axis, y_axis)
    symbol_layer = charts.build_status_layer(
        sort_statuses(statuses), 55, x={"field": "symbol_x"}, y={"field": "symbol_y"}
    )
    layers.append(symbol_layer | {"transform": [{"filter": "isValid(datum.symbol_x)"}]})
    encoding = {
        "x": _encode_axis("x", plane.x_title, x_axis, prefer_values=plane is not SIGNAL_PLANE),
        "y": _encode_axis("y", plane.y_title, y_axis, prefer_values=True),
    }
    spec = charts.build_chart(layers, height, encoding=encoding)
    return charts.attach_columns(spec, columns), all(symbols)


def _position_symbols(
    rows: Sequence[Row],
    points: Sequence[tuple[float, float]],
    x_axis: Axis,
    y_axis: Axis,
    plot_height: int,
) -> list[tuple[int, int] | None]:
    """Return the position of each row's symbol, or None. Every status keeps at least one."""
    spacing = EXTENT * SYMBOL_SPACING * (1 if len(rows) <= MAX_FULLY_MARKED_CELLS else 2)
    width, height = spacing // MIN_PLOT_WIDTH, spacing // plot_height
    # Within an ordinal strip, height has no meaning, so close symbols can be stacked.
    offsets = (0, height, -height) if y_axis.scale == "ordinal" else (0,)
    candidates = [
        [(x_axis.get_position(x), y_axis.get_position(y) + offset) for offset in offsets]
        for x, y in points
    ]
    positions = select_symbol_positions(candidates, width, height)
    marked = {get_status(row) for row, position in zip(rows, positions, strict=True) if position}
    for index, status in enumerate(map(get_status, rows)):
        if status not in marked:
            positions[index] = candidates[index][0]
            marked.add(status)
    return positions


def _transpose_rectangles(rectangles: Sequence[Rectangle]) -> Spec:
    return dict(zip(Rectangle._fields, map(list, zip(*rectangles, strict=True)), strict=True))


def _encode_axis(field: str, title: str, axis: Axis, prefer_values: bool) -> Spec:
    ticks = axis.list_ticks(prefer_values)
    labels = {axis.get_position(value): format_axis_value(value) for value in ticks}
    return charts.build_labeled_axis(field, title, (0, EXTENT), labels, grid=False)


def _build_tile_layers(rows: Sequence[Row], shading: Shading) -> list[Spec]:
    # The offsets overlap the tiles, whose antialiased edges would otherwise show as seams.
    mark = {"type": "rect", "x2Offset": 0.6, "y2Offset": -0.6, "aria": False}
    encoding = {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "tooltip": charts.TOOLTIP}
    unshaded_color = {
        "condition": {"test": "datum.status == 'inconclusive'", "value": INCONCLUSIVE_COLOR},
        "value": UNSHADED_COLOR,
    }
    colors = {True: shading.build_encoding("shade"), False: unshaded_color}
    return [
        {
            "transform": [{"filter": f"{'' if is_shaded else '!'}isValid(datum.shade)"}],
            "mark": mark,
            "encoding": encoding | {"fill": colors[is_shaded]},
        }
        for is_shaded in sorted({shading.get_bin(row) is not None for row in rows})
    ]


def _build_inline_layer(rectangles: Sequence[Rectangle], mark: Spec, **encoding: Spec) -> Spec:
    return {
        "data": {"values": [_transpose_rectangles(rectangles)]},
        "transform": [{"flatten": list(Rectangle._fields)}],
        "mark": mark | {"aria": False},
        "encoding": {"x2": {"field": "x2"}, "y2": {"field": "y2"}, **encoding},
    }


def _build_threshold_layers(
    rows: Sequence[Row], plane: Plane, x_axis: Axis, y_axis: Axis
) -> list[Spec]:
    """Build the Kesten-Stigum line, if it crosses the map."""
    k, label = rows[0].k or 2, "Kesten-Stigum threshold"
    if plane is RATE_PLANE and len(y_axis.values) == 1:
        x = x_axis.get_position(compute_kesten_stigum_threshold(y_axis.values[0], k))
        lines = [[(x, 0), (x, EXTENT)]]
    elif plane is RATE_PLANE:
        steps = range(THRESHOLD_SEGMENT_COUNT + 1)
        b_values = [y_axis.get_value(EXTENT * step / steps[-1]) for step in steps]
        lines = [
            [
                (x_axis.get_position(compute_kesten_stigum_threshold(b, k)), y_axis.get_position(b))
                for b in sorted({max(b, 0) for b in b_values})
            ]
        ]
    else:
        # With more than two blocks, the signal at the threshold depends on b/a.
        rates = [(row.a or 0, row.b or 0) for row in rows]
        signals = [1 if k == 2 else k * (a + (k - 1) * b) / (a + b) for a, b in rates if a + b]
        positions = {x_axis.get_position(min(signals)), x_axis.get_position(max(signals))}
        lines = [[(x, 0), (x, EXTENT)] for x in sorted(positions)]
        label += ", at the extremes of b/a" if len(lines) > 1 else ""
    lines = [line for line in lines if line[0][0] < EXTENT and line[-1][0] > 0]
    if not lines:
        return []
    values = [
        {"line": index, "x": [x for x, _ in line], "y": [y for _, y in line]}
        for index, line in enumerate(lines)
    ]
    legend = {"symbolStrokeColor": charts.TEXT_COLOR, "symbolSize": 300}
    return [
        {
            "data": {"values": values},
            "transform": [{"flatten": ["x", "y"]}],
            "mark": {"type": "line", "color": charts.TEXT_COLOR, "strokeWidth": 1.2, "clip": True},
            "encoding": {
                "detail": {"field": "line"},
                "strokeDash": {"datum": label, "scale": {"range": [[4, 3]]}, "legend": legend},
            },
        }
    ]
