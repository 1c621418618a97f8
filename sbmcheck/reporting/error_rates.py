"""Plot a claim's error rate against the signal, with its printed and its repaired bound."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import correlation
from typing import NamedTuple

from sbmcheck.reporting import charts
from sbmcheck.reporting.charts import Figure, Spec
from sbmcheck.reporting.labels import (
    DisplayStatus,
    format_assignments,
    get_cell_key,
    get_status,
)
from sbmcheck.reporting.regions import SIGNAL_TITLE, compute_signal
from sbmcheck.reporting.row_values import get_finite_mean
from sbmcheck.reporting.summaries import ClaimSummary, RunSummary
from sbmcheck.reporting.sweeps import has_own_axes
from sbmcheck.results.row import Row

ERROR_RATE_NAMES = "γ", "the error rate"
# Fewer signals do not determine the shape of a bound's curve.
MIN_SIGNAL_COUNT = 3
MAX_FIGURE_COUNT = 2
MAX_TICK_COUNT = 7
# Two claims measure different algorithms if most of their means differ by more than this factor.
MAX_SAME_MEAN_RATIO = 2
PRINTED_COLOR, REPAIRED_COLOR = "#c2410c", DisplayStatus.HOLDS.color
_BOUND_LABELS = frozendict(
    printed="printed bound", reading="bound in our reading", repair="repaired bound"
)


class Series(NamedTuple):
    """Points (signal, value), and their legend entry."""

    label: str
    color: str
    style: str | list[int]
    """The shape of a mean's symbol, or the dash pattern of a bound."""
    points: list[tuple[float, float]]


def iter_error_rate_figures(claim: ClaimSummary, summary: RunSummary) -> Iterator[Figure]:
    """Yield a figure for each of the values of k at which `claim` has the most evidence."""
    if claim.statement.quantity not in ERROR_RATE_NAMES or claim.is_other_model:
        return
    if claim.statement.expectation or has_own_axes(claim.rows) or claim.rows[0].model:
        return  # The signal does not describe these rows, or they have a figure of their mean.
    groups = defaultdict(list)
    for row in claim.rows:
        if row.n and _get_mean(row) is not None:
            groups[row.k].append(row)
    ranked = sorted(groups, key=lambda k: (not _list_failures(groups[k]), -len(groups[k])))
    k_values = [k for k in ranked if len(set(map(compute_signal, groups[k]))) >= MIN_SIGNAL_COUNT]
    claims = _pair_with_counterpart(claim, summary)
    for k in k_values[:MAX_FIGURE_COUNT]:
        rows = [[row for row in each.rows if row.n and row.k == k] for each in claims]
        pairs = [pair for pair in zip(claims, rows, strict=True) if pair[1]]
        figure = _build_figure(claim, dict(pairs), f"k={k}")
        if omitted := sorted(filter(None, set(groups) - set(k_values[:MAX_FIGURE_COUNT]))):
            note = f"Cells at k = {', '.join(map(str, omitted))} are not plotted."
            figure = replace(figure, note=f"{figure.note} {note}")
        yield figure


def _get_mean(row: Row) -> float | None:
    """Return the exact mean error rate of `row`, or else its sample mean."""
    mean = get_finite_mean(row) if row.expected is None else row.expected
    return mean if mean is not None and 0 <= mean < math.inf else None


def _list_failures(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if get_status(row).counts_against]


def _pair_with_counterpart(claim: ClaimSummary, summary: RunSummary) -> list[ClaimSummary]:
    """Return `claim`, with its repair after it or the claim that it repairs before it."""
    statement = claim.statement
    original = summary.primary.get(statement.corrects or "")
    pair = [original, claim] if original else [claim, summary.find_correction(statement)]
    return [
        each
        for each in filter(None, pair)
        if each is claim
        or (
            each.statement.quantity in ERROR_RATE_NAMES
            and not (each.variation_suffix or claim.variation_suffix)
        )
    ]


def _build_figure(claim: ClaimSummary, rows: dict[ClaimSummary, list[Row]], label: str) -> Figure:
    own_rows = rows[claim]
    # A law gives the mean of the error rate, which is not that of γ.
    has_law = any(row.expected is not None for row in own_rows)
    quantity = "the error rate" if has_law else claim.statement.quantity_name
    notes = ["Each point is a cell's mean, whereas its verdict concerns single graphs."]
    # Cells beyond the last failure would compress the range in which the bound is violated.
    failure_signals = map(compute_signal, _list_failures(next(iter(rows.values()))))
    max_signal = max(failure_signals, default=math.inf)
    signals = list(map(compute_signal, own_rows))
    omitted_count = sum(signal > max_signal for signal in signals)
    if 0 < omitted_count <= len(signals) / 10:
        notes.append(
            f"The chart omits {omitted_count:,} of {len(signals):,} cells, beyond the last failure."
        )
        rows = {
            each: [row for row in group if compute_signal(row) <= max_signal]
            for each, group in rows.items()
        }
    bounds, means = _list_bound_series(rows), list(_iter_mean_series(claim, rows))
    if any(row.bound == 0 for group in rows.values() for row in group):
        notes.append("A bound that is 0 or underflows is not drawn.")
    zero_rows = [row for row in rows[claim] if _get_mean(row) == 0]
    if any(row.expected is None for row in zero_rows):
        notes.append("A sample mean of 0 shows only that no trial had an error.")
    if any(row.expected is not None for row in zero_rows):
        notes.append("An exact mean that underflows is drawn at 0.")
    title = f"Mean of {quantity} against the signal at {label}"
    return Figure(
        f"error rate {label}",
        title,
        " ".join(notes),
        _build_chart(bounds, means, quantity.removeprefix("the ")),
        [],
    )


def _list_bound_series(rows: dict[ClaimSummary, list[Row]]) -> list[Series]:
    """Return the bound of each claim, labeled with the settings in which the claims differ."""
    settings = [group[0].settings for group in rows.values() if group]
    bounds = [
        {get_cell_key(row): row.bound for row in group if row.bound and 0 < row.bound < math.inf}
        for group in rows.values()
    ]
    shared_cells = bounds[0].keys() & bounds[-1].keys()
    is_shared = len(rows) == 1 or (
        bool(shared_cells)
        and all(math.isclose(bounds[0][cell], bounds[-1][cell]) for cell in shared_cells)
    )
    series = []
    for (claim, group), bound_by_cell in zip(rows.items(), bounds, strict=True):
        if not bound_by_cell:
            continue
        distinctive = {
            name: value
            for name, value in group[0].settings.items()
            if isinstance(value, float)
            and (
                name == claim.statement.constant
                or any(value != each.get(name) for each in settings)
            )
        }
        label = "bound" if is_shared else _BOUND_LABELS[claim.statement.role]
        label += f" ({format_assignments(distinctive)})" if distinctive else ""
        points = [(compute_signal(row), bound_by_cell.get(get_cell_key(row), 0)) for row in group]
        is_repair = claim.statement.role == "repair" and not is_shared
        style = (REPAIRED_COLOR, [6, 3]) if is_repair else (PRINTED_COLOR, [1, 0])
        series.append(Series(label, *style, sorted(point for point in points if point[1])))
    return series[:1] if is_shared else series


def _iter_mean_series(claim: ClaimSummary, rows: dict[ClaimSummary, list[Row]]) -> Iterator[Series]:
    """Yield the means of `claim`, and those of its counterpart if that runs another algorithm."""
    means = [{get_cell_key(row): _get_mean(row) for row in group} for group in rows.values()]
    first, last = means[0], means[-1]
    pairs = [sorted((first[cell] or 0, last[cell] or 0)) for cell in first.keys() & last.keys()]
    is_different = 2 * sum(high > MAX_SAME_MEAN_RATIO * low for low, high in pairs) > len(pairs)
    for each in rows if is_different else [claim]:
        suffix, colors = "", (charts.TEXT_COLOR, charts.DARK_BLUE)
        if is_different:
            is_repair = each.statement.role == "repair"
            suffix = ", repaired" if is_repair else ", before the repair"
            colors = (REPAIRED_COLOR if is_repair else PRINTED_COLOR,) * 2
        for is_exact, method, shape in ((True, "exact", "circle"), (False, "sample", "diamond")):
            points = [
                (compute_signal(row), mean)
                for row in rows[each]
                if (row.expected is not None) == is_exact and (mean := _get_mean(row)) is not None
            ]
            if points:
                yield Series(f"{method} mean{suffix}", colors[not is_exact], shape, points)


def _build_chart(bounds: Sequence[Series], means: Sequence[Series], quantity: str) -> Spec:
    """Build the chart. Its y field is log₁₀ of a value, so 0 gets a position below all others."""
    points = [point for series in (*bounds, *means) for point in series.points]
    exponents = [math.log10(value) for _, value in points if value] or [0]
    # A bound far above 1 is clipped, since it says nothing about an error rate.
    top = math.ceil(math.log10(max([1, *(mean for each in means for _, mean in each.points)])))
    step = math.ceil((top - min(*exponents, top - 1)) / (MAX_TICK_COUNT - 1))
    bottom = min(math.floor(min(exponents)), top - 1)
    labels: dict[float, str] = {
        exponent: f"1e{exponent}" if exponent else "1" for exponent in range(top, bottom - 1, -step)
    }
    margin = (top - bottom) / 20
    zero_position = round(bottom - 2.5 * margin, 2)
    has_zero = not all(value for _, value in points)
    labels |= {zero_position: "0"} if has_zero else {}
    domain = (zero_position if has_zero else bottom) - margin, top + margin
    y = charts.build_labeled_axis("y", quantity, domain, labels)
    x_title, signals = SIGNAL_TITLE, [signal for signal, _ in points]
    x = charts.build_quantitative_axis("s", x_title, [0, *signals])
    if bounds and min(signals) > 0 and _is_power_law(bounds[0].points):
        x = charts.build_logarithmic_axis("s", x_title, min(signals), max(signals))

    def build_layer(series: Sequence[Series], mark: Spec, color: str, style: str) -> Spec:
        names = [charts.format_chart_text(each.label) for each in series]
        values = []
        for name, each in zip(names, series, strict=True):
            rounded = dict.fromkeys(
                (float(f"{s:.4g}"), round(math.log10(value), 3) if value else zero_position)
                for s, value in each.points
            )
            values.append(
                {"series": name, "s": [s for s, _ in rounded], "y": [y for _, y in rounded]}
            )
        legend = charts.build_series_legend(names, symbolSize=300 if color == "stroke" else 60)
        field = {"field": "series", "type": "nominal", "legend": legend}
        return {
            "data": {"values": values},
            "transform": [{"flatten": ["s", "y"]}],
            "mark": mark,
            "encoding": {
                "x": x,
                "y": y,
                color: field
                | {"scale": {"domain": names, "range": [each.color for each in series]}},
                style: field
                | {"scale": {"domain": names, "range": [each.style for each in series]}},
            },
        }

    point_mark = {"type": "point", "filled": True, "size": 38, "opacity": 0.85}
    layers = [build_layer(means, point_mark, "fill", "shape")]
    if bounds:
        # A bound that depends on more than the signal has no curve, so each cell gets a dash.
        line_mark = {"type": "line", "strokeWidth": 1.7, "clip": True}
        layer = build_layer(bounds, line_mark, "stroke", "strokeDash")
        if not all(_is_monotonic(each.points) for each in bounds):
            layer["mark"] = {"type": "tick", "orient": "horizontal", "size": 10, "clip": True}
        layers.insert(0, layer)
    if has_zero:
        axis_break = {"type": "rule", "color": charts.GREY, "strokeDash": [1, 3]}
        data = {"values": [{"y": bottom - margin}]}
        layers.insert(0, {"data": data, "mark": axis_break, "encoding": {"y": y}})
    return {"width": charts.WIDTH, "height": 260, "layer": layers}


def _is_monotonic(points: Sequence[tuple[float, float]]) -> bool:
    """Return whether the value is a decreasing function of the signal, up to rounding."""
    return all(
        right <= 1.001 * left and (x < x2 or math.isclose(left, right, rel_tol=1e-3))
        for (x, left), (x2, right) in pairwise(points)
    )


def _is_power_law(points: Sequence[tuple[float, float]]) -> bool:
    """Return whether a logarithmic signal axis makes the bound straighter than a linear one."""
    signals, exponents = [s for s, _ in points], [math.log(value) for _, value in points]
    if min(len(set(signals)), len(set(exponents))) < 3:
        return False
    logarithms = list(map(math.log, signals))
    return abs(correlation(logarithms, exponents)) > abs(correlation(signals, exponents))
