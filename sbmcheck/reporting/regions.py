"""Describe in one clause the cells at which a claim holds, as in "holds from s = 24 up".

A range in a clause contains every checked cell that has the clause's verdict, and no other.
"""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import median_low

from sbmcheck.formatting import (
    AXIS_DIGITS,
    format_axis_value,
    format_lower_bound,
    format_number,
    format_single_line,
    format_upper_bound,
)
from sbmcheck.reporting.labels import (
    CellKey,
    DisplayStatus,
    get_coordinates,
    get_status,
)
from sbmcheck.reporting.summaries import ClaimSummary, format_all_cells
from sbmcheck.reporting.sweeps import has_own_axes, list_independent_axes
from sbmcheck.results.row import CellRow, Row, Verdict

SIGNAL_DEFINITION = "s = (a − b)²/(a + b)"
SIGNAL_TITLE = f"signal {SIGNAL_DEFINITION}"
MAX_CLAUSE_LENGTH = 70
MIN_SIGNAL_DIGITS = 2
# Signals that differ only by floating-point error are equal to this many digits.
MAX_SIGNAL_DIGITS = 12
# In the order in which a clause lists them.
_PREDICATES: frozendict[Verdict, str] = frozendict(
    {
        "holds": "holds",
        "fails": "fails",
        "error": "gives no verdict",
        "inconclusive": "inconclusive",
        "vacuous": "vacuous",
        "not-applicable": "does not apply",
    }
)
_QUALIFYING_STATUSES = DisplayStatus.CONSTANT_TOO_SMALL, DisplayStatus.BELOW_REQUIREMENT

type Point = dict[str, float]


def compute_signal(cell: CellRow | CellKey) -> float:
    """Return the signal (a − b)²/(a + b) of `cell`, or 0 if a + b is 0."""
    a, b = cell.a or 0, cell.b or 0
    return float(f"{(a - b) * ((a - b) / (a + b)):.{MAX_SIGNAL_DIGITS}g}") if a + b else 0


def describe_region(claim: ClaimSummary) -> str:
    """Describe where `claim` holds and fails. Return "" if it has no cells.

    Detail is dropped to fit `MAX_CLAUSE_LENGTH`, but a failure is always mentioned.
    """
    rows = [row for row in claim.rows if row.has_coordinates]
    if not rows:
        return ""
    has_counterexample = any(
        row.verdict == "fails" and not row.has_coordinates for row in claim.rows
    )
    suffix = "; fails on an example" if has_counterexample else ""
    for description in _iter_descriptions(rows):
        # The first clause follows a subject, so it needs a verb.
        description = re.sub("^(?=vacuous|inconclusive)", "is ", description)
        if len(description + suffix) <= MAX_CLAUSE_LENGTH:
            break
    return description + suffix


def _iter_descriptions(rows: Sequence[Row]) -> Iterator[str]:
    """Yield true descriptions of `rows`, from the most informative to the shortest."""
    own_axes = list_independent_axes(rows) if has_own_axes(rows) else None
    points = {
        verdict: group
        for verdict in _PREDICATES
        if (group := [_get_point(row, own_axes) for row in rows if row.verdict == verdict])
    }
    scopes = {verdict: _list_scopes(points, verdict) for verdict in points}
    qualifier = _format_failure_qualifier(rows)

    def format_clause(verdict: Verdict, scope: str) -> str:
        return f"{_PREDICATES[verdict]} {scope}{qualifier if verdict == 'fails' else ''}"

    first, *others = points
    # The second verdict is "fails" if there is a failure, so the rest can be dropped.
    for first_scope in scopes[first]:
        clause = format_clause(first, first_scope)
        if not others:
            yield clause
            continue
        second, *rest = others
        second_scopes = scopes[second]
        if not rest and (second != "fails" or len(second_scopes) == 1):
            second_scopes = ["elsewhere"]
        for second_scope in second_scopes:
            if first_scope == scopes[first][-1] and second_scope == scopes[second][-1]:
                second_scope = f"at {len(points[second]):,}"
                if (
                    second == "fails"
                    and own_axes is None
                    and (minima := _format_failure_minima(points))
                ):
                    yield f"{clause}; {format_clause(second, second_scope)}, all with {minima}"
            clauses = f"{clause}; {format_clause(second, second_scope)}"
            if len(rest) == 1:
                yield f"{clauses}; {format_clause(rest[0], 'elsewhere')}"
            yield clauses
        if not rest:
            yield f"{clause}; {format_clause(second, 'elsewhere')}"
        if second != "fails":
            yield clause
    essential: Verdict = "fails" if "fails" in points else first
    yield format_clause(essential, scopes[essential][-1])


def _get_point(row: Row, names: Sequence[str] | None) -> Point:
    """Return the coordinates `names`, or else the signal and all, in the order to try them."""
    coordinates = get_coordinates(row)
    if names is not None:
        coordinates = {name: coordinates[name] for name in names if name in coordinates}
    if "s" in coordinates:  # A further axis must not be mistaken for the signal.
        coordinates["the axis s"] = coordinates.pop("s")
    return {"s": compute_signal(row), **coordinates} if names is None else coordinates


def _format_failure_qualifier(rows: Sequence[Row]) -> str:
    """Format the reason why the failures in `rows`, or some of them, leave the claim standing."""
    statuses = [get_status(row) for row in rows if row.verdict == "fails"]
    if set(statuses) <= set(_QUALIFYING_STATUSES):
        return f" ({' or '.join(each.label for each in _QUALIFYING_STATUSES if each in statuses)})"
    count = statuses.count(DisplayStatus.BELOW_REQUIREMENT)
    return f" ({count:,} {DisplayStatus.BELOW_REQUIREMENT.label})" if count else ""


def _format_failure_minima(points: dict[Verdict, list[Point]]) -> str:
    """Format lower limits on s and n at the failures, if they exclude most cells that hold."""
    conditions = []
    for name, digits in (("s", MIN_SIGNAL_DIGITS), ("n", AXIS_DIGITS)):
        minimum = format_lower_bound(min(point[name] for point in points["fails"]), digits)
        if median_low(point[name] for point in points["holds"]) < float(minimum):
            conditions.append(f"{name} ≥ {minimum}")
    return " and ".join(conditions)


def _list_scopes(points: dict[Verdict, list[Point]], verdict: Verdict) -> list[str]:
    """List the phrases that locate `verdict`: a range if there is one, and then a count."""
    members = points[verdict]
    others = [point for each, group in points.items() if each != verdict for point in group]
    if not others:
        return [f"at {format_all_cells(len(members))}"]
    count = f"at {len(members):,} of {len(members) + len(others):,} cells"
    return list(filter(None, (next(_iter_ranges(members, others), None), count)))


def _iter_ranges(members: list[Point], others: list[Point]) -> Iterator[str]:
    """Yield the ranges that contain all of `members` and none of `others`, simplest first."""
    points = members + others
    names = [name for name in points[0] if all(name in point for point in points)]
    if len({point.get("k") for point in points}) == len(points):
        names.sort(key=lambda name: name != "k")  # With one cell for each k, the rates follow k.
    two_sided_ranges = []
    for name in names:
        if not (limits := _find_limits(name, members, others)):
            continue
        (low, high), label = limits, format_single_line(name)
        values = {point[name] for point in members}
        if name != "s" and values == {float(low or high)}:
            phrase = f"at {label} = {low or high}"
        elif low and high:
            phrase = f"for {low} ≤ {label} ≤ {high}"
        else:
            phrase = f"from {label} = {low} up" if low else f"up to {label} = {high}"
        if low and high:
            two_sided_ranges.append(phrase)
        else:
            yield phrase
    yield from two_sided_ranges
    if "s" in names and (thresholds := _format_thresholds_by_k(members, others)):
        yield f"from s = {thresholds} up"


def _find_limits(name: str, members: list[Point], others: list[Point]) -> tuple[str, str] | None:
    """Format the limits on coordinate `name` that separate `members` from `others`, if any do.

    A limit is "" if no other point is beyond it.
    """
    values = [point[name] for point in members]
    low, high = min(values), max(values)
    other_values = [point[name] for point in others]
    if any(low <= value <= high for value in other_values):
        return None
    below = max((value for value in other_values if value < low), default=-math.inf)
    above = min((value for value in other_values if value > high), default=math.inf)
    if name == "s":
        candidates = [
            (format_lower_bound(low, digits), format_upper_bound(high, digits))
            for digits in range(MIN_SIGNAL_DIGITS, AXIS_DIGITS + 1)
        ]
    else:
        candidates = [
            (format_axis_value(low), format_axis_value(high)),
            (format_lower_bound(low, AXIS_DIGITS), format_upper_bound(high, AXIS_DIGITS)),
        ]
    low_text = next((text for text, _ in candidates if below < float(text) <= low), None)
    high_text = next((text for _, text in candidates if high <= float(text) < above), None)
    if low_text is None or high_text is None:
        return None
    return low_text if below > -math.inf else "", high_text if above < math.inf else ""


def _format_thresholds_by_k(members: list[Point], others: list[Point]) -> str | None:
    """Format a lower limit on the signal for each k, as in "68 (k = 3), 350 (k = 4)"."""
    thresholds = []
    for k in sorted({point["k"] for point in members + others}):
        members_at_k, others_at_k = (
            [point for point in group if point["k"] == k] for group in (members, others)
        )
        limits = _find_limits("s", members_at_k, others_at_k) if members_at_k else None
        if not limits or not limits[0] or limits[1]:
            return None
        thresholds.append(f"{limits[0]} (k = {format_number(k)})")
    return ", ".join(thresholds)
