"""Select the rows that show an erratum best, and plot them against both forms of the bound."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sbmcheck.formatting import format_lower_bound, format_number
from sbmcheck.reporting.exports import latex_plots
from sbmcheck.reporting.exports.latex import format_working_constant
from sbmcheck.reporting.exports.latex_plots import Lane, Point, Scale, Series, Style
from sbmcheck.reporting.labels import (
    ROLE_LABELS,
    CellKey,
    format_assignments,
    get_cell_key,
    get_coordinates,
    get_status,
)
from sbmcheck.reporting.regions import SIGNAL_TITLE, compute_signal
from sbmcheck.reporting.row_values import (
    MEAN_ERROR_RATE,
    get_decision_level,
    get_inequality_sides,
    get_quantity_name,
)
from sbmcheck.reporting.sentences import BOUND_NAMES
from sbmcheck.reporting.summaries import ClaimSummary
from sbmcheck.reporting.sweeps import select_shared_items
from sbmcheck.results.row import Row

MAX_SERIES_ROWS = 40
# A value that is closer to its bound, in points, seems to lie on it.
MIN_VISIBLE_GAP = 4

_VALUE = Style("black", r"\circle*{3.5}")
_FAILURE = Style("printed", r"\circle{8}")
_BOUND = Style("printed", r"\centred{\rule{2pt}{2pt}}", r"\solidline")
_REPAIRED_BOUND = Style("repaired", r"\centred{\rule{2pt}{2pt}}", r"\dashedline")
_REPAIRED_VALUE = Style("repaired", r"\centred{\scriptsize$\blacktriangle$}")


class Figure(NamedTuple):
    """One or two LaTeX pictures, and their caption as plain text."""

    picture: str
    caption: str


class _Axis(NamedTuple):
    """A horizontal axis, and what the cells of a series along it have in common."""

    title: str
    get_value: Callable[[CellKey], float]
    get_invariant: Callable[[CellKey], object]


# In order of preference. Along the last two, a and b may change with k or n.
_AXES = (
    _Axis(SIGNAL_TITLE, compute_signal, lambda cell: (cell.n, cell.k, cell.b)),
    _Axis(
        SIGNAL_TITLE,
        compute_signal,
        lambda cell: (cell.n, cell.k, cell.a and format_number(cell.b / cell.a)),
    ),
    _Axis("n", lambda cell: cell.n, lambda cell: (cell.a, cell.b, cell.k)),
    _Axis("k", lambda cell: cell.k, lambda cell: (cell.n, cell.a, cell.b)),
    _Axis("k", lambda cell: cell.k, lambda cell: cell.n),
    _Axis("n", lambda cell: cell.n, lambda cell: cell.k),
)


def build_figure(claim: ClaimSummary, repair: ClaimSummary | None) -> Figure | None:
    """Plot `claim` and its `repair`, or return None if its worst row has no numbers."""
    row = claim.worst_row
    sides = _get_finite_sides(row)
    if sides and (_is_violated(row, *sides) or not claim.status.counts_against):
        return _build_series_figure(claim, repair, sides) or _build_value_figure(
            claim, repair, sides
        )
    # A mean can satisfy a bound that is violated too often.
    return _build_probability_figure(claim) if claim.status.counts_against else None


def _build_series_figure(
    claim: ClaimSummary, repair: ClaimSummary | None, sides: Point
) -> Figure | None:
    if not (selected := max(_iter_series(claim), key=lambda each: len(each[1]), default=None)):
        return None
    axis, rows = selected
    series = _list_series(claim, repair, axis, rows)
    scale = Scale((y for each in series for _, y in each.points), latex_plots.PLOT_HEIGHT)
    fixed = select_shared_items(list(map(get_coordinates, rows)))
    quantity = _describe_quantity(claim)
    location = f", at {format_assignments(fixed)}" if fixed else ""
    noun = BOUND_NAMES[claim.worst_row.relation]
    caption = f"{claim.title}: {quantity} against its {noun}{location}.{_describe_constant(claim)}"
    if "b" not in fixed:
        caption += " Both a and b vary."
    picture = latex_plots.draw_series(series, axis.title, quantity)
    caption += " Markers are computed; the lines only join them."
    if not claim.status.counts_against or _is_gap_visible(sides, scale):
        return Figure(picture, caption)
    return Figure(
        f"{picture}\\par\\medskip\n{_build_value_figure(claim, repair, sides).picture}",
        f"{caption} Below is a detail {_describe_location(claim.worst_row)}, "
        "with the allowed values shaded.",
    )


def _iter_series(claim: ClaimSummary) -> Iterator[tuple[_Axis, list[Row]]]:
    """Yield each axis along which several rows, including the worst, have distinct positions."""
    worst_row, statement = claim.worst_row, claim.statement
    if worst_row.counterexample or not worst_row.n:
        return
    worst_cell, quantity = get_cell_key(worst_row), get_quantity_name(worst_row, statement)
    candidates = {
        cell: row
        for row in claim.rows
        if (cell := get_cell_key(row)).axes == worst_cell.axes
        and row.n
        and _get_finite_sides(row)
        and get_quantity_name(row, statement) == quantity
    }
    for axis in _AXES:
        invariant = axis.get_invariant(worst_cell)
        cells = [cell for cell in candidates if axis.get_invariant(cell) == invariant]
        if len(set(map(axis.get_value, cells))) == len(cells) > 1:
            cells.sort(key=axis.get_value)
            stride = math.ceil(len(cells) / MAX_SERIES_ROWS)
            start = cells.index(worst_cell) % stride
            yield axis, [candidates[cell] for cell in cells[start::stride]]


def _list_series(
    claim: ClaimSummary, repair: ClaimSummary | None, axis: _Axis, rows: list[Row]
) -> list[Series]:
    values, bounds = _list_points(rows, axis)
    failures, _ = _list_points([row for row in rows if get_status(row).counts_against], axis)
    repaired_values, repaired_bounds = _list_points(_list_repaired_rows(claim, repair, rows), axis)
    quantity = get_quantity_name(claim.worst_row, claim.statement)
    noun = BOUND_NAMES[claim.worst_row.relation]
    repaired_noun = BOUND_NAMES[repair.worst_row.relation] if repair else noun
    series = [
        Series(f"{noun}, {_get_form_name(claim)}", _BOUND, bounds),
        Series(f"{repaired_noun}, repaired", _REPAIRED_BOUND, repaired_bounds),
        Series(quantity, _VALUE, values),
        Series("its counterpart in the repaired form", _REPAIRED_VALUE, repaired_values),
        Series("the check fails here", _FAILURE, failures),
    ]
    # A repair changes the bound, the quantity, or both.
    if _is_subset(repaired_values, values):
        del series[3]
    if repaired_bounds and repaired_noun == noun and _is_subset(repaired_bounds, bounds):
        series[:2] = [Series(f"{noun} of both forms", _BOUND, bounds)]
    return [each for each in series if each.points]


def _build_value_figure(claim: ClaimSummary, repair: ClaimSummary | None, sides: Point) -> Figure:
    row, quantity = claim.worst_row, _describe_quantity(claim)
    lanes = [Lane(_get_form_name(claim), "printed", sides[0], row.relation, sides[1])]
    location = "in the counterexample" if row.counterexample else _describe_location(row)
    caption = f"{claim.title}: {quantity} (dot) {location}.{_describe_constant(claim)}"
    if row.relation != "=":
        caption += " The bound allows the shaded values."
    for repaired_row in _list_repaired_rows(claim, repair, [row]):
        value, bound = _get_finite_sides(repaired_row) or sides
        lanes.append(Lane("repaired", "repaired", value, repaired_row.relation, bound))
        if not row.n:
            caption += " The repaired form is shown in its own worst case."
        if repair and repair.statement.quantity not in (None, claim.statement.quantity):
            caption += f" The repaired form bounds {repair.statement.quantity}."
    return Figure(latex_plots.draw_lanes(lanes, quantity), caption)


def _build_probability_figure(claim: ClaimSummary) -> Figure | None:
    row = claim.worst_row
    if not row.interval:
        return None
    low = float(format_lower_bound(row.interval[0]))
    lane = Lane(_get_form_name(claim), "printed", low, "≤", get_decision_level(row))
    return Figure(
        latex_plots.draw_lanes([lane], "probability of a violation"),
        f"{claim.title}: a lower bound (dot) on the probability of a violation "
        f"{_describe_location(row)}. The shaded probabilities are allowed.",
    )


def _list_repaired_rows(
    claim: ClaimSummary, repair: ClaimSummary | None, rows: Sequence[Row]
) -> list[Row]:
    """List the rows of `repair` that have numbers at the cells of `rows`, in the same order."""
    if repair is None or claim.worst_row.counterexample:
        return []
    rows_by_cell = {get_cell_key(row): row for row in repair.rows if _get_finite_sides(row)}
    return [rows_by_cell[cell] for cell in map(get_cell_key, rows) if cell in rows_by_cell]


def _list_points(rows: Sequence[Row], axis: _Axis) -> tuple[list[Point], list[Point]]:
    """List the points of the quantity, and those of the bound."""
    values, bounds = [], []
    for row in rows:
        if sides := _get_finite_sides(row):
            x = axis.get_value(get_cell_key(row))
            values.append((x, sides[0]))
            bounds.append((x, sides[1]))
    return values, bounds


def _get_finite_sides(row: Row) -> Point | None:
    value, bound = get_inequality_sides(row)
    if value is None or bound is None or not (math.isfinite(value) and math.isfinite(bound)):
        return None
    return value, bound


def _is_violated(row: Row, value: float, bound: float) -> bool:
    return {"≤": value > bound, "≥": value < bound, "=": value != bound}[row.relation]


def _is_gap_visible(sides: Point, scale: Scale) -> bool:
    value, bound = map(scale.get_position, sides)
    return abs(value - bound) >= MIN_VISIBLE_GAP


def _is_subset(points: Sequence[Point], others: Sequence[Point]) -> bool:
    other_values = dict(others)
    return all(math.isclose(y, other_values[x], rel_tol=1e-3) for x, y in points)


def _get_form_name(claim: ClaimSummary) -> str:
    if claim.variation_suffix or not claim.statement.source:
        return "as checked"
    return ROLE_LABELS[claim.statement.role]


def _describe_quantity(claim: ClaimSummary) -> str:
    name = get_quantity_name(claim.worst_row, claim.statement)
    if name == MEAN_ERROR_RATE or claim.statement.expectation:
        return f"the {name}"
    return f"the mean of {name}" if claim.worst_row.trials else name


def _describe_location(row: Row) -> str:
    return f"at {get_cell_key(row)}" if row.has_coordinates else "in the worst case checked"


def _describe_constant(claim: ClaimSummary) -> str:
    assignment = format_working_constant(claim.worst_row, claim.statement)
    return assignment and f" The bound uses our working constant, {assignment}."
