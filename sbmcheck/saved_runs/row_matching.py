"""Pair the rows of two runs, whatever their order, and even if a setting has changed."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from sbmcheck.checking.results import Results
from sbmcheck.reporting.row_values import get_inequality_sides
from sbmcheck.results.row import Row, get_example
from sbmcheck.results.statement import Setting, Statement

# The last digits of an exact law or an example depend on the versions of the libraries.
RELATIVE_TOLERANCE = 1e-9


class Match(NamedTuple):
    """A row in both runs. `old` is None for an added row, and `new` for a removed one."""

    old: Row | None
    new: Row | None
    is_replaced: bool = False
    """Whether an added row that does not hold may be the counterpart of this removed row."""


def match_rows(old: Results, new: Results) -> Iterator[Match]:
    """Yield each row of `old` and of `new` in exactly one match."""
    completed_rows = [_add_new_settings(row, new.statements.get(row.claim)) for row in old.rows]
    all_rows = (
        _add_omitted_examples(old, completed_rows, new.rows),
        _add_omitted_examples(new, new.rows, completed_rows),
    )
    for old_rows, new_rows in _group_rows(*all_rows, _get_cell_identity):
        # If two sweeps of a setting overlap, it is a coordinate like n: each value has its own row.
        axes = _find_swept_settings(old_rows) & _find_swept_settings(new_rows)
        groups = _group_rows(old_rows, new_rows, partial(_get_settings, axes))
        for group in groups if any(map(all, groups)) else [(old_rows, new_rows)]:
            yield from _match_by_settings(*group)


def format_example(row: Row) -> str:
    """Format the example that `row` evaluates as canonical JSON, or return an empty string."""
    example = get_example(row)
    return "" if example is None else json.dumps(example, sort_keys=True)


def _add_new_settings(row: Row, statement: Statement | None) -> Row:
    """Return `row` with the default of each setting that its claim has gained in `statement`."""
    if statement and statement.settings.keys() - row.settings.keys():
        return row.model_copy(update={"settings": statement.settings | row.settings})
    return row


def _add_omitted_examples(run: Results, rows: list[Row], other_rows: list[Row]) -> list[Row]:
    """Return the `rows` of `run`, with the example of any of `other_rows` that has their outcome.

    A file without `user_code` also omits each example that violates nothing.
    """
    if run.study.user_code is not None:
        return rows
    known = {(row.claim, format_example(row)) for row in rows}
    unmatched = [
        row
        for row in other_rows
        if row.example is not None and (row.claim, format_example(row)) not in known
    ]

    def add_example(row: Row) -> Row:
        if not row.has_coordinates and get_example(row) is None:
            for index, other in enumerate(unmatched):
                if _match_outcomes(row, other):
                    return row.model_copy(update={"example": unmatched.pop(index).example})
        return row

    return list(map(add_example, rows))


def _match_outcomes(first: Row, second: Row) -> bool:
    if any(
        getattr(first, name) != getattr(second, name) for name in ("claim", "settings", "verdict")
    ):
        return False
    sides = [[side or 0 for side in get_inequality_sides(row)] for row in (first, second)]
    return math.dist(*sides) <= RELATIVE_TOLERANCE * math.hypot(*sides[0])


def _match_by_settings(old_rows: list[Row], new_rows: list[Row]) -> Iterator[Match]:
    """Match rows of one claim and cell by the settings that distinguish them within a run.

    Fewer settings distinguish the remaining rows, so these are matched again. For example,
    the algorithms {x, y} and {x, z} give the pair (x, x), and then (y, z).
    """
    previous_names = None
    while old_rows and new_rows:
        names = _find_varying_settings(old_rows) | _find_varying_settings(new_rows)
        if names == previous_names:
            break
        groups = _group_rows(old_rows, new_rows, partial(_get_settings, names))
        previous_names, old_rows, new_rows = names, [], []
        for old_group, new_group in groups:
            # Format 1 omits examples that violate nothing, so rows can have equal identities.
            for group in (old_group, new_group):
                if len(group) > 1:
                    group.sort(key=Row.to_json)
            yield from map(Match, old_group, new_group, strict=False)
            old_rows += old_group[len(new_group) :]
            new_rows += new_group[len(old_group) :]
    is_replaced = any(row.verdict != "holds" for row in new_rows)
    yield from (Match(row, None, is_replaced) for row in old_rows)
    yield from (Match(None, row) for row in new_rows)


def _group_rows(
    old_rows: list[Row], new_rows: list[Row], get_key: Callable[[Row], Hashable]
) -> Collection[tuple[list[Row], list[Row]]]:
    """Return the old rows and the new rows of each key."""
    groups: dict[Hashable, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for index, rows in enumerate((old_rows, new_rows)):
        for row in rows:
            groups[get_key(row)][index].append(row)
    return groups.values()


def _get_cell_identity(row: Row) -> Hashable:
    # A row whose example is unknown must not match the claim's own row, which also has no cell.
    example = format_example(row) or row.method == "counterexample"
    # Free variables are omitted, since they affect a row only through its cell and settings.
    return row.claim, row.n, row.a, row.b, row.k, frozendict(row.cell_axes), example


def _get_settings(names: set[str], row: Row) -> tuple[Setting | None, ...]:
    return tuple(map(row.settings.get, names))


def _find_varying_settings(rows: Sequence[Row]) -> set[str]:
    return {name for row in rows[1:] for name, _ in row.settings.items() ^ rows[0].settings.items()}


def _find_swept_settings(rows: Sequence[Row]) -> set[str]:
    return _find_varying_settings(rows) & {*row.own_axes for row in rows}
