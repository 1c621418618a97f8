"""Plot the violation probability of a few of a claim's rows against their constant or bound."""

from collections.abc import Sequence

from sbmcheck.reporting.charts import Figure, ReferenceLine, build_curve_chart
from sbmcheck.reporting.constants import group_series_in_n
from sbmcheck.reporting.labels import format_assignments, get_cell_key, get_coordinates
from sbmcheck.reporting.summaries import ClaimSummary
from sbmcheck.reporting.sweeps import list_dependent_axes, select_evenly, select_shared_items
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Statement

# More bands than this overlap too much to be read.
MAX_CURVE_COUNT = 4
# A smaller stated probability would compress the curves into the top of the axis.
MIN_MARKED_PROBABILITY = 1e-6
# Dividing by a smaller bound could overflow.
MIN_BOUND_SCALE = 1e-100


def select_curve_rows(rows: Sequence[Row]) -> list[Row]:
    """Return a few rows whose curves are worth drawing: a series in n, if there is one."""
    candidates = [row for row in rows if _has_informative_curve(row)]
    candidates = [row for row in candidates if not row.unmet_requirement] or candidates
    series = [group for group in group_series_in_n(candidates).values() if len(group) > 1]
    if series:
        candidates = max(series, key=lambda group: max(map(_get_severity, group)))
    else:
        candidates.sort(key=get_cell_key)
    return select_evenly(candidates, MAX_CURVE_COUNT, key=_get_severity)


def _has_informative_curve(row: Row) -> bool:
    """Return whether the curve's estimate varies, which it does not if all trials are alike."""
    return len({point.estimate for point in row.curve or ()}) > 1


def _get_severity(row: Row) -> tuple[float, float]:
    return row.failures / row.judged, row.tightness or 0


def build_curve_figure(claim: ClaimSummary) -> Figure | None:
    """Plot the curves that `select_curve_rows` selects, or return None if there are none."""
    if not (rows := select_curve_rows(claim.rows)):
        return None
    dependent = {*list_dependent_axes(rows)} & {*"ab"}
    coordinates = [get_coordinates(row, dependent) for row in rows]
    # A single curve keeps its whole cell as its label.
    shared = select_shared_items(coordinates) if len(rows) > 1 else {}
    x_title, own_line, transforms = _choose_threshold_axis(rows, claim.statement)
    records = [
        {
            "series": format_assignments(get_coordinates(row, [*dependent, *shared])) or "estimate",
            "threshold": (point.threshold - offset) / scale,
            "estimate": point.estimate,
            "low": point.interval[0],
            "high": point.interval[1],
        }
        for row, (offset, scale) in zip(rows, transforms, strict=True)
        for point in row.curve or ()
    ]
    note = f"At {format_assignments(shared)}. " if shared else ""
    note += "Bands are pointwise intervals, and ▽ is the upper limit of a zero estimate."
    if len(rows) < (curve_count := sum(bool(row.curve) for row in claim.rows)):
        note += f" {len(rows)} of {curve_count:,} sampled cells are shown."
    title = f"Probability of a violation against {claim.statement.constant or 'the bound'}"
    spec = build_curve_chart(records, x_title, [own_line, *_list_level_lines(rows)])
    return Figure("curve", title, note, spec, rows=[])


def _choose_threshold_axis(
    rows: Sequence[Row], statement: Statement
) -> tuple[str, ReferenceLine, list[tuple[float, float]]]:
    """Return the axis title, the line at the rows' own threshold, and each row's offset and scale.

    Bounds that differ between rows are normalised, so that one line marks them all.
    """
    identities = [(0.0, 1.0)] * len(rows)
    if name := statement.constant:
        value = float(rows[0].settings[name])
        return name, ReferenceLine("x", value, f"working {name}"), identities
    bounds, threshold = [row.bound or 0 for row in rows], f"threshold on {statement.quantity_name}"
    if rows[0].relation == "=":
        return "allowed deviation", ReferenceLine("x", 0, "equality"), [(b, 1) for b in bounds]
    if len(set(bounds)) == 1:
        return threshold, ReferenceLine("x", bounds[0], "bound"), identities
    if min(bounds) > MIN_BOUND_SCALE:
        return f"{threshold} ÷ bound", ReferenceLine("x", 1, "bound"), [(0, b) for b in bounds]
    return f"{threshold} − bound", ReferenceLine("x", 0, "bound"), [(b, 1) for b in bounds]


def _list_level_lines(rows: Sequence[Row]) -> list[ReferenceLine]:
    """Return lines at δ and at the stated probability, or at the smallest of each."""
    deltas = {row.delta for row in rows if row.delta != row.stated_probability}
    stated = {row.stated_probability for row in rows if row.stated_probability}
    return [
        ReferenceLine("y", min(levels), label if len(levels) == 1 else f"smallest {label}")
        for label, levels in (("δ", deltas), ("stated", stated))
        if levels and (label == "δ" or min(levels) >= MIN_MARKED_PROBABILITY)
    ]
