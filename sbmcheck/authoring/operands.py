"""Detection of undefined comparisons: those with NaN, a complex number or two equal infinities."""

import ast
import linecache
import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

ORDERINGS = ast.Lt, ast.LtE, ast.Gt, ast.GtE
# Functions and methods that are safe to call twice.
PURE_FUNCTIONS = {
    *dir(math),
    *("abs", "all", "any", "array", "float", "int", "item", "len", "max", "mean", "min", "sum"),
    *("det", "eigvals", "eigvalsh", "norm", "std", "trace", "var"),
}
INFINITY_NAME = re.compile(r"(?<![a-z])inf(inity)?(?![a-z])", re.IGNORECASE)


class UndefinedComparisonError(ValueError):
    """The operands have no order."""


class InfiniteComparisonError(UndefinedComparisonError):
    """Both operands are the same infinity, as after two overflows."""


def convert_to_real(value: Any) -> float:
    """Return `value` as a float. Unlike `float`, raise if a NumPy scalar has an imaginary part."""
    if isinstance(value, (float, int)) or not np.iscomplexobj(value):
        return float(value)
    _validate_real(value)
    return float(value.real)


def validate_operands(left: Any, right: Any) -> None:
    """Raise UndefinedComparisonError unless the numbers, or arrays of numbers, can be ordered."""
    for operand in left, right:
        _validate_real(operand)
        if np.any(operand != operand):
            raise UndefinedComparisonError(f"a side of the inequality is NaN: {left} and {right}")
    if np.any((left == right) & (abs(left) == math.inf)):
        raise InfiniteComparisonError(
            f"both sides of the inequality are infinite: {left} and {right}. Compare logarithms"
        )


def _validate_real(value: Any) -> None:
    if np.iscomplexobj(value) and np.any(value.imag):
        raise UndefinedComparisonError(
            f"a side of the inequality is complex: {value}. Take its abs() or its real part"
        )


def validate_condition(caller: FrameType, is_met: bool) -> None:
    """Validate the comparisons in the first argument of the call that `caller` is making.

    `suppose(x <= 1, ...)` receives a plain False when x is NaN, so the argument is evaluated again
    with operands that validate themselves. An argument that may have side effects is evaluated
    again only if it is False: the trial then ends, so they cannot change its outcome.
    """
    code = caller.f_code
    condition, is_pure = _compile_condition(code.co_filename, code, caller.f_lasti)
    if condition is None or (is_met and not is_pure):
        return
    try:
        eval(condition, {**caller.f_globals, **caller.f_locals, "__operand__": _Operand})
    except UndefinedComparisonError:
        raise
    except Exception:  # The first evaluation succeeded, but may have consumed an iterator.
        return


def _make_validating_comparison(
    compare: Callable[[Any, Any], Any],
) -> Callable[[_Operand, _Operand], Any]:
    def apply_operator(left: _Operand, right: _Operand) -> Any:
        operands = left.value, right.value
        if all(isinstance(x, int | float | complex | np.number | np.ndarray) for x in operands):
            validate_operands(*operands)
        return compare(*operands)

    return apply_operator


class _Operand:
    """A wrapper whose ordering operators validate both operands."""

    def __init__(self, value: Any) -> None:
        self.value = value

    __lt__ = _make_validating_comparison(operator.lt)
    __le__ = _make_validating_comparison(operator.le)
    __gt__ = _make_validating_comparison(operator.gt)
    __ge__ = _make_validating_comparison(operator.ge)


@lru_cache(maxsize=1024)
def _compile_condition(file: str, code: CodeType, offset: int) -> tuple[CodeType | None, bool]:
    """Compile the first argument of the call at the bytecode `offset`, with wrapped operands.

    Returns:
        The code, and whether it is free of side effects. The code is None if the source is
        unavailable or the argument contains no comparison to validate.
    """
    _, end_line, _, end_column = list(code.co_positions())[offset // 2]
    end = end_line, end_column
    with suppress(SyntaxError):
        for call in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(call, ast.Call) and (call.end_lineno, call.end_col_offset) == end:
                keywords = [
                    keyword.value for keyword in call.keywords if keyword.arg == "condition"
                ]
                return _wrap_operands([*call.args, *keywords, ast.Constant(None)][0], file)
    return None, False


def _wrap_operands(condition: ast.expr, file: str) -> tuple[CodeType | None, bool]:
    """Compile `condition` with each operand in an `_Operand`, and return whether it is pure."""
    nodes = list(ast.walk(condition))
    comparisons = [node for node in nodes if isinstance(node, ast.Compare) and _is_ordering(node)]
    if not comparisons:
        return None, False
    for node in comparisons:
        operands = node.left, *node.comparators
        wrapper = ast.Name("__operand__")
        wrapped: list[ast.expr] = [ast.Call(wrapper, [operand]) for operand in operands]
        node.left, *node.comparators = wrapped
    expression = ast.fix_missing_locations(ast.Expression(condition))
    callees = {
        ast.unparse(node.func).split(".")[-1] for node in nodes if isinstance(node, ast.Call)
    }
    return compile(expression, file, "eval"), callees <= PURE_FUNCTIONS


def _is_ordering(node: ast.Compare) -> bool:
    """Return whether to validate `node`. `x == x` and `x < inf` are deliberate finiteness tests."""
    operands = (ast.unparse(operand) for operand in (node.left, *node.comparators))
    has_infinity = any(map(INFINITY_NAME.search, operands))
    return not has_infinity and all(isinstance(op, ORDERINGS) for op in node.ops)
