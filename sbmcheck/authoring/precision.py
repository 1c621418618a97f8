"""Solver error and floating-point rounding, neither of which may decide a verdict."""

import operator
import traceback
from collections.abc import Callable
from numbers import Real
from typing import Any, NoReturn, SupportsFloat

import numpy as np

from sbmcheck.authoring.operands import convert_to_real, validate_operands

# A float64 violation must exceed this fraction of the problem's scale: Weyl's inequality with
# E = cI is an equality, and rounding alone would "violate" it in most cases.
RELATIVE_TOLERANCE = 1e-9
# The same power of the machine epsilon, for the narrower types.
TOLERANCES_BY_DTYPE = frozendict(float32=1e-4, complex64=1e-4, float16=2e-2)
# A count divided by a small power of two has fewer significant or fraction bits than these.
MIN_SIGNIFICANT_BITS = 12
MIN_FRACTION_BITS = 6


class InsufficientPrecision(BaseException):
    """An estimate cannot decide a comparison, so the trial must be measured again in float64.

    It is not an `Exception`, so that `except Exception` in a claim cannot catch it.
    """


def get_range(number: Any) -> tuple[float, float]:
    """Return the least and the greatest value that `number` may have."""
    if isinstance(number, Estimate):
        return number.low, number.high
    return (value := convert_to_real(number)), value


def require_separation(first: Any, second: Any) -> None:
    """Raise InsufficientPrecision if the errors of two numbers could change their order."""
    if isinstance(first, Estimate) or isinstance(second, Estimate):
        (x_low, x_high), (y_low, y_high) = get_range(first), get_range(second)
        if x_low <= y_high and y_low <= x_high and (x_low < x_high or y_low < y_high):
            raise InsufficientPrecision


def get_value(number: Any) -> float:
    """Return `number` as a float, without its error if it is an Estimate."""
    return number.value if isinstance(number, Estimate) else convert_to_real(number)


def convert_operand(number: Any) -> Any:
    """Return an Estimate unchanged, and any other `number` as a float."""
    return number if isinstance(number, Estimate) else convert_to_real(number)


def _list_extremes(number: Any) -> tuple[float, ...]:
    """Return the values of `number` at which an arithmetic operation can be extreme."""
    low, high = get_range(number)
    return (low,) if low == high else (low, 0.0, high) if low < 0 < high else (low, high)


def _make_arithmetic(operation: Callable[[float, float], float]) -> Any:
    """Return an operator method that propagates the errors of both operands."""

    def apply_operator(self: Estimate, other: Any) -> Any:
        if not isinstance(other, Real):
            return NotImplemented
        try:
            value = operation(self.value, get_value(other))
            extremes = [
                operation(x, y) for x in _list_extremes(self) for y in _list_extremes(other)
            ]
            return Estimate(value, min(extremes), max(extremes))
        except ZeroDivisionError, TypeError:  # A negative number's root is complex.
            raise InsufficientPrecision from None

    return apply_operator


def _make_comparison(operation: Callable[[float, float], bool]) -> Any:
    """Return a comparison method that raises if the errors could change its result."""

    def apply_operator(self: Estimate, other: Any) -> Any:
        if not isinstance(other, Real):
            return NotImplemented
        require_separation(self, other)
        x, y = self.value, get_value(other)
        if x != x:
            validate_operands(x, y)
        return operation(x, y)

    return apply_operator


@Real.register
class Estimate:
    """An approximate `value` of a number that lies between `low` and `high`.

    The error propagates through `+ - * / **` and `abs`. A comparison that the error could reverse
    raises InsufficientPrecision. So does a conversion that would discard the error, as in
    `math.sqrt`, which is why this is not a subclass of float.
    """

    __slots__ = ("high", "low", "value")
    __array_priority__ = 1.0  # NumPy scalars then defer to the reflected operators.

    def __init__(self, value: float, low: float, high: float) -> None:
        self.value, self.low, self.high = value, low, high

    __add__ = __radd__ = _make_arithmetic(operator.add)
    __mul__ = __rmul__ = _make_arithmetic(operator.mul)
    __sub__ = _make_arithmetic(operator.sub)
    __rsub__ = _make_arithmetic(lambda x, y: y - x)
    __truediv__ = _make_arithmetic(operator.truediv)
    __rtruediv__ = _make_arithmetic(lambda x, y: y / x)
    __pow__ = _make_arithmetic(operator.pow)
    __rpow__ = _make_arithmetic(lambda x, y: y**x)
    __lt__ = _make_comparison(operator.lt)
    __le__ = _make_comparison(operator.le)
    __gt__ = _make_comparison(operator.gt)
    __ge__ = _make_comparison(operator.ge)
    __eq__ = _make_comparison(operator.eq)

    def __neg__(self) -> Estimate:
        return Estimate(-self.value, -self.high, -self.low)

    def __abs__(self) -> Estimate:
        extremes = list(map(abs, _list_extremes(self)))
        return Estimate(abs(self.value), min(extremes), max(extremes))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __hash__(self) -> int:
        return hash(self.value)

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)

    def __repr__(self) -> str:
        return repr(self.value)

    def __float__(self) -> float:
        if self.low != self.high:
            raise InsufficientPrecision
        return self.value

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise InsufficientPrecision


def exceeds_rounding(
    excess: float, smaller: SupportsFloat, larger: SupportsFloat, scale: float
) -> bool:
    """Return whether `excess` of `smaller` over `larger` exceeds the rounding of their dtype."""
    sides = smaller, larger
    values = [get_value(side) for side in sides]
    # A literal 0 provides no scale, so the tolerance is absolute.
    is_absolute = not scale and any(type(side) is int and side == 0 for side in sides)
    relative_excess = excess / max(*map(abs, values), scale, is_absolute)
    if relative_excess <= max(map(_get_tolerance, sides)):
        return False
    if relative_excess > TOLERANCES_BY_DTYPE["float32"]:
        return True
    if any(map(_has_float32_mantissa, values)):
        return False
    # A small float64 error rate violates the bound 0, even if the claim uses float32 elsewhere.
    may_be_float32 = not is_absolute or all(float(np.float32(value)) == value for value in values)
    return not (may_be_float32 and _caller_uses_float32())


def _get_tolerance(value: object) -> float:
    if isinstance(value, np.ndarray | np.generic):
        return TOLERANCES_BY_DTYPE.get(value.dtype.name, RELATIVE_TOLERANCE)
    return RELATIVE_TOLERANCE


def _has_float32_mantissa(value: float) -> bool:
    """Return whether `value` was probably a float32, whose conversion leaves 29 zero bits."""
    numerator, denominator = value.as_integer_ratio()
    is_long = numerator.bit_length() >= MIN_SIGNIFICANT_BITS and denominator >= 2**MIN_FRACTION_BITS
    return is_long and numerator.bit_length() <= 24


def _caller_uses_float32() -> bool:
    """Return whether the first caller outside this package has or names a float32.

    The operands alone do not show this once arithmetic has promoted them to float64.
    """
    frames = (frame for frame, _ in traceback.walk_stack(None))
    caller = next(frame for frame in frames if frame.f_globals.get("__package__") != __package__)
    has_variable = any(
        _get_tolerance(value) > RELATIVE_TOLERANCE for value in caller.f_locals.values()
    )
    return has_variable or "float32" in (*caller.f_code.co_names, *caller.f_code.co_consts)
