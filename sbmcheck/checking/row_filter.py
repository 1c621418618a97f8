"""The conditions of `Results.select_rows`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from math import isfinite
from numbers import Real
from typing import Any

from sbmcheck.engine.grid import ensure_iterable, round_axis_value
from sbmcheck.errors import MAX_LISTED_CHOICES, InputError, make_unknown_name_error
from sbmcheck.formatting import format_axis_value
from sbmcheck.reporting.labels import DisplayStatus, get_status
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Statement
lazy from sbmcheck.authoring.cell import CELL_AXES, MODEL_AXES
lazy from sbmcheck.authoring.claim import Claim
lazy from sbmcheck.checking.selection import normalize_name

type Condition = tuple[Callable[[Row], bool], Iterable[str]]
"""A predicate, and the text of each value that it accepts."""


def filter_rows(
    rows: Sequence[Row], statements: Sequence[Statement], criteria: Mapping[str, object]
) -> tuple[list[Row], list[str]]:
    """Return the rows that meet all `criteria` other than None, and a description of each."""
    selected, descriptions = list(rows), []
    for name, criterion in criteria.items():
        if criterion is None:
            continue
        if not (values := list(ensure_iterable(criterion))):
            raise InputError(f"{name} = {criterion!r}: expected a value, or a list of some.")
        if name == "claim":
            predicate, texts = _build_claim_condition(values, statements)
        elif name == "verdict":
            predicate, texts = _build_verdict_condition(values)
        else:
            predicate, texts = _build_axis_condition(name, values, rows)
        selected = list(filter(predicate, selected))
        descriptions.append(f"{name} = {' or '.join(dict.fromkeys(texts))}")
    return selected, descriptions


def _build_claim_condition(values: list[Any], statements: Sequence[Statement]) -> Condition:
    names = [value if isinstance(value, str) else _get_claim_id(value) for value in values]
    claim_ids = {claim_id for name in names for claim_id in _find_claim_ids(name, statements)}
    return (lambda row: row.claim in claim_ids), names


def _get_claim_id(value: object) -> str:
    if not isinstance(value, Claim | Statement):
        raise InputError(f"claim = {value!r}: expected a name, or a function under @claim.")
    return value.id


def _find_claim_ids(name: str, statements: Sequence[Statement]) -> list[str]:
    """Return the id `name`, or else the ids of a source's name, a group or a glob."""
    if any(statement.id == name for statement in statements):
        return [name]
    normalized = normalize_name(name)
    names_by_id = {
        each.id: [text for text in (each.id, each.belongs_to, each.source, each.group) if text]
        for each in statements
    }
    claim_ids = [
        claim_id
        for claim_id, names in names_by_id.items()
        if normalized in map(normalize_name, names)
        or fnmatchcase(normalize_name(claim_id), normalized)
    ]
    if not claim_ids:
        groups = sorted({each.group for each in statements if each.group})
        raise make_unknown_name_error("claim in these results:", name, [*names_by_id, *groups])
    return claim_ids


def _build_verdict_condition(values: list[Any]) -> Condition:
    # Each verdict is also the label of a status.
    labels = {normalize_name(status.label): status.label for status in DisplayStatus}
    names = [normalize_name(str(getattr(value, "label", value))) for value in values]
    for name, value in zip(names, values, strict=True):
        if name not in labels:
            raise make_unknown_name_error("verdict", str(value), labels.values())
    texts = [labels[name] for name in names]
    return (lambda row: row.verdict in names or get_status(row).label in texts), texts


def _build_axis_condition(name: str, values: list[Any], rows: Sequence[Row]) -> Condition:
    defaults = {row.claim: row.default_axes[name] for row in rows if name in row.default_axes}

    def get_value(row: Row) -> float | None:
        if name in CELL_AXES and name not in row.axes:
            return getattr(row, name)  # type: ignore[no-any-return]
        # Only the built-in model has an SNR.
        model_default = None if row.snr is None else MODEL_AXES.get(name)
        return row.axes.get(name, defaults.get(row.claim, model_default))

    available = sorted({value for row in rows if (value := get_value(row)) is not None})
    if not available and name not in CELL_AXES:
        axes = sorted({axis for row in rows for axis in row.axes})
        raise make_unknown_name_error("axis", name, ["claim", "verdict", *CELL_AXES, *axes])
    numbers = [_validate_axis_value(name, value, available) for value in values]
    return (lambda row: get_value(row) in numbers), map(format_axis_value, numbers)


def _validate_axis_value(name: str, value: Any, available: list[float]) -> float:
    """Return `value` as a grid rounds it. Raise InputError unless it is in `available`."""
    if isinstance(value, bool) or not (isinstance(value, Real) and isfinite(value)):
        raise InputError(f"{name} = {value!r}: expected a number, or a list of numbers.")
    number = round_axis_value(value)  # type: ignore[arg-type]
    if number not in available:
        nearest = sorted(available, key=lambda other: abs(other - number))[:MAX_LISTED_CHOICES]
        hint = f" The nearest values are {', '.join(map(str, sorted(nearest)))}." * bool(nearest)
        raise InputError(f"no row has {name} = {value}.{hint}")
    return number
