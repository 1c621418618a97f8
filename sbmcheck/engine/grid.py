"""Parsing axes, and expanding them into a grid of cells."""

import ast
import math
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice
from numbers import Integral, Real
from typing import Any

import simpleeval

from sbmcheck.authoring.cell import CELL_AXES, MODEL_AXES, Cell, normalize_number
from sbmcheck.engine.options import MAX_ROW_COUNT, Axis
from sbmcheck.errors import InputError, make_unknown_name_error

Point = dict[str, float]

MAX_EXPRESSION_LENGTH = 200
OPERATORS = frozendict(
    {
        ast.Add: operator.add,
        ast.Sub: operator.sub,
        ast.Mult: operator.mul,
        ast.Div: operator.truediv,
        ast.Pow: math.pow,  # Floats overflow at once; 9**9**9 in integers would take hours.
        ast.USub: operator.neg,
        ast.UAdd: operator.pos,
    }
)
FUNCTIONS = frozendict(
    {name: getattr(math, name) for name in ("log", "log2", "sqrt", "exp", "floor", "ceil")},
    ln=math.log,
)
AXIS_FORMS = (
    "a number, a list (10,20), a range (20:80:20) or arithmetic in other axes (a/5, 4*log(n))"
)


def expand_points(
    axes: Mapping[str, Axis], constants: Mapping[str, float] = frozendict(), rows_per_point: int = 1
) -> list[Point]:
    """Return each combination of the values of `axes`, whose expressions may also use `constants`.

    In a point, each axis follows those on which it depends.

    Raises:
        InputError: An axis is invalid, or the points times `rows_per_point` exceed MAX_ROW_COUNT.
    """
    terms = _sort_by_dependency({name: split_axis(name, axis) for name, axis in axes.items()})
    validate_row_count(_estimate_point_count(terms, dict(constants)) * rows_per_point)
    points = list(islice(_iter_points(list(terms.items()), dict(constants)), MAX_ROW_COUNT + 1))
    validate_row_count(len(points) * rows_per_point)
    return [{name: point[name] for name in terms} for point in points] if constants else points


def complete_cell_axes(axes: Mapping[str, Axis | None]) -> dict[str, Axis]:
    """Return the axes n, a, b, k (default: 2) and any others, or raise InputError."""
    explicit_axes = {name: axis for name, axis in axes.items() if axis is not None}
    if missing := [name for name in "nab" if name not in explicit_axes]:
        options = " and ".join(f"-{name}" for name in missing)
        raise InputError(f"a grid needs n, a and b: give {options} as well.")
    return {name: explicit_axes.get(name, 2) for name in CELL_AXES} | explicit_axes


def expand_grid(**axes: Axis | None) -> list[Cell]:
    """Return the distinct cells of the axes n, a, b, k (default: 2) and any others."""
    return list(dict.fromkeys(map(create_cell, expand_points(complete_cell_axes(axes)))))


def normalize_cell(
    cell: Cell, default_axes: tuple[tuple[str, float], ...], has_built_in_model: bool
) -> Cell:
    """Return `cell` without the axes that are at their default, or are not in `default_axes`."""
    defaults = dict(default_axes)
    axes = tuple((name, value) for name, value in cell.axes if value != defaults.get(name, value))
    normalized = cell if axes == cell.axes else replace(cell, axes=axes)
    if has_built_in_model:
        _ = normalized.model  # Raises InputError for invalid parameters, such as a > n.
    return normalized


def get_varying_defaults(
    cells: Iterable[Cell], defaults: Mapping[str, object] = MODEL_AXES
) -> dict[str, float]:
    """Return the numeric `defaults` of the axes that some cell sets, for tables to display."""
    names = {name for cell in cells for name, _ in cell.axes}
    return {
        name: normalize_number(float(value))
        for name, value in defaults.items()
        if name in names and isinstance(value, Real)
    }


def ensure_iterable(value: object) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def find_identifiers(axis: Axis) -> set[str]:
    """Return the names of the variables and functions in the expressions of `axis`."""
    text = " ".join(
        term for term in islice(ensure_iterable(axis), MAX_ROW_COUNT) if isinstance(term, str)
    )
    return set(re.findall(r"\b[^\W\d]\w*", text))


def create_cell(point: Point) -> Cell:
    for name in "nk":
        if point[name] != int(point[name]) or point[name] < 1:
            raise InputError(f"{name} = {point[name]}: expected a positive integer.")
    further_axes = tuple(sorted(item for item in point.items() if item[0] not in CELL_AXES))
    return Cell(int(point["n"]), point["a"], point["b"], int(point["k"]), further_axes)


def split_axis(name: str, axis: Axis) -> list[float | str]:
    """Split `axis` into its terms: numbers, and strings that hold a range or an expression."""
    terms: list[float | str] = []
    for part in islice(ensure_iterable(axis), MAX_ROW_COUNT + 1):
        if isinstance(part, str):
            terms += [term.strip() for term in part.split(",") if term.strip()]
        elif isinstance(part, Real) and not isinstance(part, bool) and math.isfinite(part):
            terms.append(int(part) if isinstance(part, Integral) else float(part))
        else:
            raise InputError(f"{name} = {part!r}: expected {AXIS_FORMS}.")
    if not terms:
        raise InputError(f"{name} has no values: expected {AXIS_FORMS}.")
    if any(isinstance(term, str) and re.match(r"0\d", term) for term in terms):
        raise InputError(f"{name} = {axis!r}: commas separate values, so write 1000, not 1,000.")
    return terms


def _sort_by_dependency(terms: Mapping[str, list[float | str]]) -> dict[str, list[float | str]]:
    dependencies = {name: find_identifiers(axis) & set(terms) for name, axis in terms.items()}
    ordered: dict[str, list[float | str]] = {}
    while pending := [name for name in terms if name not in ordered]:
        ready = next((name for name in pending if dependencies[name] <= set(ordered)), None)
        if ready is None:
            raise InputError(f"the axes {', '.join(pending)} are defined in terms of themselves.")
        ordered[ready] = terms[ready]
    return ordered


def _estimate_point_count(terms: Mapping[str, list[float | str]], point: Point) -> int:
    """Estimate the point count without expanding the grid, from the axes at its last point."""
    size = 1
    for name, axis_terms in terms.items():
        ranges = [_evaluate_term(name, term, point) for term in axis_terms]
        size *= sum(count for _, _, count in ranges)
        start, step, count = ranges[-1]
        point[name] = start + step * (count - 1)
    return size


def validate_row_count(row_count: int) -> None:
    if row_count > MAX_ROW_COUNT:
        raise InputError(
            f"the grid has about {row_count:,} rows, and the limit is {MAX_ROW_COUNT:,}."
        )


def _iter_points(axes: list[tuple[str, list[float | str]]], point: Point) -> Iterator[Point]:
    if not axes:
        yield point
        return
    name, terms = axes[0]
    for term in terms:
        start, step, count = _evaluate_term(name, term, point)
        for index in range(count):
            yield from _iter_points(
                axes[1:], point | {name: round_axis_value(start + step * index)}
            )


def _evaluate_term(name: str, term: float | str, point: Point) -> tuple[float, float, int]:
    """Return a term's first value, its step and its number of values."""
    if not isinstance(term, str):
        return term, 0, 1
    parts = [evaluate_expression(name, part, point) for part in term.split(":")]
    if len(parts) == 1:
        return parts[0], 0, 1
    if len(parts) != 3 or parts[2] == 0 or (parts[1] - parts[0]) / parts[2] < 0:
        raise InputError(
            f"{name} = {term!r}: expected START:STOP:STEP, where STEP leads from START to STOP."
        )
    start, stop, step = parts
    steps = (stop - start) / step + 1e-9  # 0.1:0.3:0.1 includes 0.3, despite rounding.
    if steps >= MAX_ROW_COUNT:
        raise InputError(
            f"{name} = {term!r} has {steps:.3g} values; the limit is {MAX_ROW_COUNT:,}."
        )
    return start, step, int(steps) + 1


def round_axis_value(value: float) -> float:
    """Round a non-integer `value` to 14 significant digits, so that 0.1 * 3 equals 0.3."""
    return value if value == int(value) else float(f"{value:.14g}")


def evaluate_expression(name: str, text: str, point: Mapping[str, float]) -> float:
    """Evaluate the expression `text` of the axis `name`, with the variables in `point`."""
    evaluator = _get_evaluator()
    evaluator.names = point
    try:
        value = evaluator.eval(text, _parse_expression(text.strip()))
        if not math.isfinite(value):
            raise OverflowError
    except (simpleeval.NameNotDefined, simpleeval.FunctionNotDefined) as error:
        unknown_name = getattr(error, "name", None) or error.func_name
        raise make_unknown_name_error(
            f"name in {name} = {text!r}:", unknown_name, [*point, *FUNCTIONS]
        ) from None
    except OverflowError:
        raise InputError(f"{name} = {text!r} is too large: the limit is about 1e308.") from None
    except (ZeroDivisionError, ValueError) as error:
        raise InputError(f"{name} = {text!r} has no value: {error}.") from None
    except SyntaxError, TypeError, simpleeval.InvalidExpression:
        hint = " Write ** for a power." if "^" in text else ""
        raise InputError(f"{name} = {text[:60]!r}: expected {AXIS_FORMS}.{hint}") from None
    return value if isinstance(value, int) else float(value)


@cache
def _get_evaluator() -> simpleeval.SimpleEval:
    return simpleeval.SimpleEval(dict(OPERATORS), dict(FUNCTIONS))


@lru_cache(maxsize=256)
def _parse_expression(text: str) -> ast.expr:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise SyntaxError
    tree = ast.parse(text, mode="eval").body
    for node in ast.walk(tree):
        is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
        is_arithmetic = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Name)
        if isinstance(node, ast.expr) and not (is_number or is_arithmetic):
            raise SyntaxError
    return tree
