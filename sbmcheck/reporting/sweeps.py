"""Find the axes along which a claim's rows vary, and group the rows into series along them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sbmcheck.reporting.labels import format_assignments, get_coordinates
from sbmcheck.results.row import CellRow, Row


def has_own_axes(rows: Sequence[CellRow]) -> bool:
    """Return whether the claim's own axes describe `rows`, rather than n, a and b alone."""
    return any(not row.n for row in rows if row.own_axes) or bool(
        list_varying_keys([{name: row.axes[name] for name in row.own_axes} for row in rows])
    )


def list_independent_axes(rows: Sequence[CellRow]) -> list[str]:
    """Return the coordinates that vary in `rows`, except those that earlier ones determine.

    They are tried in the order n, own axes, others, a and b: in a = α·log n, α and n were chosen.
    The result has the own axes first.
    """
    cells = list(map(get_coordinates, rows))
    own_names = {name: None for row in rows for name in row.own_axes}
    others = sorted(list_varying_keys(cells), key=lambda name: name in ("a", "b"))
    names = dict.fromkeys([*["n"] * any(row.n for row in rows), *own_names, *others])
    independent: list[str] = []
    point_count = 1
    for name in names:
        points = {tuple(map(cell.get, [*independent, name])) for cell in cells}
        if len(points) > point_count:
            independent.append(name)
            point_count = len(points)
    return sorted(independent, key=lambda name: name not in own_names)


def list_varying_axes(rows: Sequence[Row]) -> list[str]:
    """Return the axes to plot against, those with the most values in `rows` first.

    They are the independent axes if the claim has its own, and otherwise the further axes.
    """
    own_names = list_independent_axes(rows) if has_own_axes(rows) else None
    values = defaultdict(set)
    for row in rows:
        axes = row.displayed_axes if own_names is None else get_coordinates(row)
        for name, value in axes.items():
            values[name].add(value)
    names = (name for name in own_names or values if len(values[name]) > 1)
    return sorted(names, key=lambda name: -len(values[name]))


def list_dependent_axes(rows: Sequence[CellRow]) -> list[str]:
    """Return the coordinates that vary only as a function of the claim's own axes and n."""
    if not has_own_axes(rows):
        return []
    independent = list_independent_axes(rows)
    varying = list_varying_keys(list(map(get_coordinates, rows)))
    return [name for name in varying if name not in independent]


def group_by_other_axes[R: CellRow](
    rows: Sequence[R], axes: Sequence[str], grid_rows: Sequence[R]
) -> dict[str, list[R]]:
    """Group the rows that have `axes` by their other coordinates, except the dependent ones.

    Dependence is decided in `grid_rows`, since two axes can coincide in a part of the grid.
    """
    omitted, groups = {*axes, *list_dependent_axes(grid_rows)}, defaultdict(list)
    for row in rows:
        if get_coordinates(row).keys() >= {*axes}:
            groups[format_assignments(get_coordinates(row, omitted))].append(row)
    return groups


def list_varying_keys(mappings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the keys whose value is not the same in all of `mappings`."""
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if any(each.get(key) != mappings[0].get(key) for each in mappings)]


def select_shared_items[T](mappings: Sequence[Mapping[str, T]]) -> dict[str, T]:
    """Return the items that all of `mappings` have."""
    varying = list_varying_keys(mappings)
    return {key: value for key, value in mappings[0].items() if key not in varying}


def select_evenly[T](items: Sequence[T], count: int, key: Callable[[T], Any]) -> list[T]:
    """Return at most `count` evenly spaced `items`, in order, with the one of largest `key`."""
    if len(items) <= count:
        return list(items)
    step = (len(items) - 1) / (count - 1)
    indices = [round(position * step) for position in range(count)]
    worst_index = max(range(len(items)), key=lambda index: key(items[index]))
    nearest_index = min(indices, key=lambda index: abs(index - worst_index))
    return [items[worst_index if index == nearest_index else index] for index in indices]
