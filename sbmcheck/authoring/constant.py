"""The constant of "there is a constant C", and the inversion of a bound that is built from it."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

from sbmcheck.authoring.precision import convert_operand, get_range
from sbmcheck.stats.bisection import bisect_boundary

# A required constant above 2^100 times the working value is treated as infinite.
MAX_DOUBLING_COUNT = 100
# This determines the required constant to 12 significant digits.
BISECTION_COUNT = 40
# A function that is constant over a smaller relative width counts as strictly increasing.
FLAT_WIDTH = 1e-9


def _clamp_to_zero(constant: Any) -> tuple[float, float]:
    low, high = get_range(constant)
    return max(0.0, low), max(0.0, high)


class Constant:
    """The C of "there is a constant C", as the default of a claim's parameter.

    Rows are judged at the working value, and also certify the smallest constant that suffices. A
    failure at the working value does not refute the statement.

    Use the constant once in the bound, with `+ - * /` or `map`. A larger constant must loosen the
    bound: `C * sqrt(d)` for `at_most`, and `d - C * sqrt(d)` or `d / C` for `at_least`.

    Args:
        value: The working value, a positive number.
        solve: Internal: set by the arithmetic operators.
        is_increasing: Internal: set by the arithmetic operators.

    Raises:
        TypeError: The constant is combined with another constant, raised to a power or converted to
            a float. Use `map` instead.

    Example:
        >>> from sbmcheck import Constant, at_most
        >>> C = Constant(3)
        >>> outcome = at_most(18, 10 + C * 4)
        >>> outcome.bound, outcome.required_constant_range
        (22.0, (2.0, 2.0))
    """

    __slots__ = ("is_increasing", "solve", "value")
    __array_ufunc__ = None  # NumPy scalars then defer to the reflected operators.

    def __init__(
        self,
        value: float,
        solve: Callable[[Any], tuple[float, float]] = _clamp_to_zero,
        is_increasing: bool | None = True,
    ) -> None:
        self.value = value
        self.solve = solve
        """Returns bounds on the smallest constant at which this expression reaches a number."""
        self.is_increasing = is_increasing
        """Whether the expression increases with the constant. None if it is independent of it."""

    def __mul__(self, factor: float) -> Constant:
        if (scale := convert_operand(factor)) == 0:
            return Constant(0.0, is_increasing=None)
        is_increasing = (
            self.is_increasing
            if scale > 0 or self.is_increasing is None
            else not self.is_increasing
        )
        return Constant(
            self.value * factor, lambda target: self.solve(target / scale), is_increasing
        )

    def __add__(self, term: float) -> Constant:
        shift = convert_operand(term)
        return Constant(
            self.value + term, lambda target: self.solve(target - shift), self.is_increasing
        )

    __rmul__ = __mul__
    __radd__ = __add__

    def __neg__(self) -> Constant:
        return self * -1

    def __sub__(self, term: float) -> Constant:
        return self + -term

    def __rsub__(self, term: float) -> Constant:
        return -self + term

    def __truediv__(self, divisor: float) -> Constant:
        return self.__mul__(1 / convert_operand(divisor))

    def __rtruediv__(self, dividend: float) -> Constant:
        return self.map(lambda C: 1 / C) * dividend

    def map(self, bound: Callable[[float], float]) -> Constant:
        """Apply a monotone function to the constant.

        Args:
            bound: A monotone function of a positive number.

        Returns:
            The expression `bound(self)`, for further arithmetic or as the bound of an inequality.

        Raises:
            TypeError: This expression is not positive, or does not increase with the constant.

        Example:
            >>> from math import exp
            >>> from sbmcheck import Constant, at_most
            >>> outcome = at_most(exp(-4), Constant(3).map(lambda C: exp(-8 / C)))
            >>> round(outcome.required_constant_range[1], 6)
            2.0
        """
        start = float(self.value)
        if not (self.is_increasing and start > 0):
            self._raise_unsupported()
        if bound(2 * start) < bound(start):
            return -self.map(lambda C: -bound(C))

        def solve(target: Any) -> tuple[float, float]:
            roots = [_invert_increasing(bound, each, start) for each in {*get_range(target)}]
            return self.solve(min(roots))[0], self.solve(max(roots))[1]

        return Constant(bound(start), solve)

    def _raise_unsupported(self, *_: object) -> NoReturn:
        raise TypeError(
            "a Constant may appear once, on the right side, scaled and shifted, as in 1 + C * x. "
            "For any other bound write C.map(lambda C: ...)"
        )

    __float__ = __pow__ = __rpow__ = __lt__ = __le__ = __gt__ = __ge__ = _raise_unsupported

    def __fingerprint__(self) -> object:
        """Return the content to hash. Only the result of arithmetic has its own `solve`."""
        return (
            self.value
            if self.solve is _clamp_to_zero
            else (self.value, self.is_increasing, self.solve)
        )

    def __repr__(self) -> str:
        return f"Constant({self.value})"


def _invert_increasing(function: Callable[[float], float], target: float, start: float) -> float:
    """Return the smallest argument at which the increasing `function` reaches `target`."""
    # An exponential rounds to its limits, 0 and 1, which no positive finite constant reaches.
    if target <= 0 <= function(start / 2**MAX_DOUBLING_COUNT):
        return 0.0
    _, root = bracket_crossing(function, target, start)
    if root == 0 or (root < math.inf and function(root * (1 - FLAT_WIDTH)) < target):
        return root
    # The function may equal `target` on an interval, as a floor or a minimum does.
    _, first = bracket_crossing(function, math.nextafter(target, -math.inf), start)
    if root == math.inf and 0 < first < math.inf:
        gap, scale = target - function(0.9 * first), max(abs(target), abs(function(start)))
        return math.inf if gap <= FLAT_WIDTH * scale else first  # Rounding reaches an asymptote.
    return first


def bracket_crossing(
    function: Callable[[float], float], target: float, start: float
) -> tuple[float, float]:
    """Return close arguments at which the increasing `function` is at most and above `target`.

    Both are 0 if `function` always exceeds `target`, and infinity if it never does.
    """
    high = start
    while function(high) <= target:
        high *= 2
        if high > start * 2**MAX_DOUBLING_COUNT:
            return math.inf, math.inf
    while function(high / 2) > target:
        high /= 2
        if high < start / 2**MAX_DOUBLING_COUNT:
            return 0.0, 0.0
    return bisect_boundary(lambda x: function(x) > target, high / 2, high, BISECTION_COUNT)
