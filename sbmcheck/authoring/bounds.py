"""The inequalities that a claim returns, and its conditions."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from numbers import Rational
from typing import NamedTuple, NoReturn, SupportsFloat

import numpy as np

from sbmcheck.authoring.constant import Constant
from sbmcheck.authoring.operands import validate_condition, validate_operands
from sbmcheck.authoring.precision import (
    Estimate,
    convert_operand,
    exceeds_rounding,
    get_range,
    get_value,
    require_separation,
)
from sbmcheck.results.row import Relation

NO_CONSTANT = math.nan, math.nan

type Importance = SupportsFloat | Callable[[], SupportsFloat] | None
type _Comparison = tuple[float, float, bool, float, Relation, bool, bool]
"""The first fields of a `Bound`."""


class Bound(NamedTuple):
    """One trial's inequality, as returned by `at_most`, `at_least` and `equal_to`.

    It has no truth value and no order, so `and`, `or` and `max` raise TypeError.

    Attributes:
        statistic: The left side.
        bound: The right side, at the working value of any `Constant`.
        violated: Whether the inequality is false by more than rounding error.
        tightness: 1 where the sides are equal, and above 1 where the inequality is false. For a
            positive upper bound it is `statistic / bound`.
        relation: `"≤"`, `"≥"` or `"="`.
        vacuous: Whether every possible statistic satisfies the bound.
        gave_up: Whether the algorithm under test returned no partition.
        required_constant_range: Lower and upper bounds on the smallest `Constant` for which the
            inequality holds. Both are NaN if the bound has no constant.
        importance: The score by which `estimate_tail` approaches a violation, if one was given.
        floor: The smallest possible statistic.
        ceiling: The largest possible statistic.
        expression: The right side, if it is built from a `Constant`.

    Example:
        >>> from sbmcheck import at_most
        >>> outcome = at_most(3, 4)
        >>> outcome.violated, outcome.tightness, outcome.relation
        (False, 0.75, '≤')
    """

    statistic: float
    bound: float
    violated: bool
    tightness: float
    relation: Relation
    vacuous: bool = False
    gave_up: bool = False
    required_constant_range: tuple[float, float] = NO_CONSTANT
    importance: Importance = None
    floor: float = -math.inf
    ceiling: float = math.inf
    expression: Constant | None = None

    def _raise_on_combination(self, *_: object) -> NoReturn:
        # As a tuple, it would always be true, and would be ordered by its statistic alone.
        raise TypeError(
            "inequalities cannot be combined with and, or, not, if, all or max. Write one, such as "
            "at_most(abs(x - centre), radius), or use a claim or a suppose() for each. "
            "For its truth value, read .violated"
        )

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _raise_on_combination  # type: ignore[misc]


class ConditionNotMet(BaseException):
    """Raised by `suppose` when a trial does not meet the statement's condition.

    It is not an `Exception`, so that `except Exception` in a claim cannot catch it.
    """


def suppose(condition: object, text: str) -> None:
    """State the condition of a conditional claim, and end the trial if it is false.

    Such a trial is counted, but not judged. A comparison written inside the call may be evaluated a
    second time, to validate its operands.

    Args:
        condition: A truth value, or a `Bound`, which is true unless it is violated.
        text: The condition as results show it.

    Raises:
        ValueError: `condition` compares NaN, a complex number or two equal infinities.

    Example:
        >>> from sbmcheck import Cell, Trial, at_least, claim, suppose
        >>> @claim("min-degree")
        ... def min_degree(t):
        ...     degrees = t.adjacency.sum(axis=1)
        ...     suppose(degrees.mean() >= 10, "mean degree ≥ 10")
        ...     return at_least(degrees.min(), 1)
        >>> min_degree(Trial(Cell(50, 20, 4))).violated
        False
    """
    if not isinstance(text, str):
        raise TypeError(f"suppose takes a condition and then its text, got the text {text!r}")
    is_met = convert_to_bool(condition)
    validate_condition(sys._getframe(1), is_met)
    if not is_met:
        raise ConditionNotMet(text)


def convert_to_bool(condition: object) -> bool:
    """Return the truth of a condition or premise. `bool` would accept NaN and [False]."""
    if isinstance(condition, Bound):
        if condition.expression is not None:  # Other constants would then judge other trials.
            raise TypeError("a condition cannot use the Constant, which belongs in the bound alone")
        return not condition.violated
    items = condition if isinstance(condition, list | tuple | set) else ()
    if isinstance(condition, Iterator) or any(isinstance(x, bool | np.bool | Bound) for x in items):
        raise TypeError("a condition has several truth values. Combine them with all() or any()")
    if isinstance(condition, float | complex | np.inexact):
        validate_operands(condition, 0)
    return bool(condition)


def at_most(
    statistic: SupportsFloat,
    bound: SupportsFloat | Constant,
    *,
    floor: float = -math.inf,
    ceiling: float = math.inf,
    scale: float = 0.0,
    gave_up: bool = False,
    importance: Importance = None,
) -> Bound:
    """State that `statistic ≤ bound`.

    Integers and fractions are compared exactly. Floats may exceed the bound by rounding error.

    Args:
        statistic: The measured scalar.
        bound: A number, or an expression in a `Constant` that increases with it.
        floor: The smallest possible statistic. A bound on a mean needs it in order to fail.
        ceiling: The largest possible statistic. A bound at or above it is vacuous. A bound on a
            mean needs it in order to hold.
        scale: The magnitude of the numbers from which both sides were computed, if it exceeds that
            of the sides. The rounding tolerance is relative to it.
        gave_up: Whether the algorithm under test returned no partition. Rows count these trials.
        importance: For `estimate_tail`: a number that grows as the trial nears a violation, if the
            statistic is a count that seldom changes. If it is a function without parameters, other
            commands do not compute it.

    Returns:
        The outcome, for the claim to return or to pass to `suppose`.

    Raises:
        TypeError: A side is an array.
        ValueError: A side is NaN or complex, both are the same infinity, a larger `Constant` would
            tighten the bound, or the bound is 0.0 and the excess may be rounding error.

    Example:
        >>> from sbmcheck import at_most
        >>> at_most(5, 4).violated, at_most(0.1 + 0.2, 0.3).violated
        (True, False)
        >>> at_most(0.2, 1.5, ceiling=1).vacuous
        True
    """
    bound_value = bound.value if isinstance(bound, Constant) else bound
    left, right, violated, tightness = _compare_sides(statistic, bound_value, scale)
    _validate_zero_bound(statistic, bound_value, violated, scale)
    require_separation(bound_value, ceiling)
    comparison: _Comparison = left, right, violated, tightness, "≤", right >= ceiling, gave_up
    if not isinstance(bound, Constant):
        return Bound(*comparison, NO_CONSTANT, importance, floor, ceiling)
    if bound.is_increasing is False:
        raise ValueError(
            "a larger constant must loosen the bound: write C * x, not x / C, in at_most; "
            "and x / C, not C * x, in at_least"
        )
    if left >= ceiling:  # Only a vacuous bound would hold.
        require_separation(statistic, ceiling)
        low = high = math.inf
    elif bound.is_increasing is None:
        low = high = math.inf if violated else 0.0
    else:
        low, high = bound.solve(convert_operand(statistic))
    return Bound(*comparison, (low, high), importance, floor, ceiling, bound)


def at_least(
    statistic: SupportsFloat,
    bound: SupportsFloat | Constant,
    *,
    floor: float = -math.inf,
    ceiling: float = math.inf,
    scale: float = 0.0,
    importance: Importance = None,
) -> Bound:
    """State that `statistic ≥ bound`.

    Args:
        statistic: The measured scalar.
        bound: A number, or an expression in a `Constant` that decreases with it, such as `d / C`.
        floor: The smallest possible statistic. A bound at or below it is vacuous. A bound on a
            mean needs it in order to hold.
        ceiling: The largest possible statistic. A bound on a mean needs it in order to fail.
        scale: The magnitude of the numbers from which both sides were computed, if it exceeds that
            of the sides. The rounding tolerance is relative to it.
        importance: As for `at_most`. It grows as the trial nears a violation.

    Returns:
        The outcome, for the claim to return or to pass to `suppose`.

    Raises:
        TypeError: A side is an array.
        ValueError: As for `at_most`.

    Example:
        >>> from sbmcheck import Constant, at_least
        >>> at_least(3, 4).violated, at_least(3, 8 / Constant(4)).violated
        (True, False)
    """
    bound_value = bound.value if isinstance(bound, Constant) else bound
    right, left, violated, tightness = _compare_sides(bound_value, statistic, scale)
    _validate_zero_bound(statistic, bound_value, violated, scale)
    require_separation(bound_value, floor)
    comparison: _Comparison = left, right, violated, tightness, "≥", right <= floor, False
    if not isinstance(bound, Constant):
        return Bound(*comparison, NO_CONSTANT, importance, floor, ceiling)
    negated = at_most(-Estimate(left, *get_range(statistic)), -bound, ceiling=-floor, scale=scale)
    return Bound(*comparison, negated.required_constant_range, importance, floor, ceiling, bound)


def equal_to(
    statistic: SupportsFloat,
    value: SupportsFloat,
    *,
    floor: float = -math.inf,
    ceiling: float = math.inf,
    scale: float = 0.0,
) -> Bound:
    """State that `statistic = value`, up to rounding error.

    Args:
        statistic: The measured scalar.
        value: The number that it should equal.
        floor: The smallest possible statistic, with which a mean can be shown to exceed `value`.
        ceiling: The largest possible statistic, with which a mean can be shown to be below it.
        scale: The magnitude of the numbers from which both sides were computed, if it exceeds that
            of the sides. The rounding tolerance is relative to it.

    Returns:
        The outcome, for the claim to return or to pass to `suppose`.

    Raises:
        TypeError: A side is an array.
        ValueError: As for `at_most`.

    Example:
        >>> from sbmcheck import equal_to
        >>> equal_to(0.1 + 0.2, 0.3).violated, equal_to(1, 2).violated
        (False, True)
    """
    sides = at_most(statistic, value, scale=scale), at_least(statistic, value, scale=scale)
    worse_side = max(sides, key=lambda side: (side.violated, side.tightness))
    return worse_side._replace(relation="=", floor=floor, ceiling=ceiling)


def tends_to(statistic: float, limit: float, *, within: SupportsFloat | Constant) -> Bound:
    """State that `statistic` converges to `limit` in probability.

    That means: for every ε > 0, |statistic − limit| ≤ ε with probability 1 − o(1). A row checks one
    ε at one size, and its statistic is that distance.

    Args:
        statistic: The measured scalar.
        limit: The number to which it converges.
        within: The tolerance ε. Make it a setting, and name it in the claim's `for_all`.

    Returns:
        The outcome, for the claim to return or to pass to `suppose`.

    Raises:
        TypeError: A side is an array.
        ValueError: As for `at_most`.

    Example:
        >>> from sbmcheck import tends_to
        >>> tends_to(0.47, 0.5, within=0.05).violated, tends_to(0.4, 0.5, within=0.05).violated
        (False, True)
    """
    return at_most(abs(statistic - limit), within)


def validate_constant_source(outcome: Bound, settings: Mapping[str, object]) -> None:
    """Raise TypeError if `outcome` has a Constant that would be judged as an asserted number."""
    if outcome.expression is not None and not any(
        isinstance(x, Constant) for x in settings.values()
    ):
        raise TypeError(
            "a Constant must be a parameter of the claim, as in def f(t, C=Constant(3))"
        )


def normalize_mean_term(outcome: Bound) -> Bound:
    """Return `outcome` without rounding error that puts its statistic past its range or its bound.

    Raises:
        ValueError: The statistic is infinite, or outside the range that bounds its mean.
    """
    statistic, bound = outcome.statistic, outcome.bound
    if not math.isfinite(statistic):
        raise ValueError(f"the statistic is {statistic}, so it has no mean")
    if not outcome.floor <= statistic <= outcome.ceiling:
        scale = abs(bound) if math.isfinite(bound) else 0
        if at_least(statistic, outcome.floor, scale=scale).violated:
            raise ValueError(f"the statistic is {statistic:g}, below floor={outcome.floor}")
        if at_most(statistic, outcome.ceiling, scale=scale).violated:
            raise ValueError(f"the statistic is {statistic:g}, above ceiling={outcome.ceiling}")
    if not outcome.violated:
        candidates = {"≤": min(statistic, bound), "≥": max(statistic, bound), "=": bound}
        statistic = candidates[outcome.relation]
    return outcome._replace(statistic=min(max(statistic, outcome.floor), outcome.ceiling))


def _validate_zero_bound(
    statistic: SupportsFloat, bound: SupportsFloat, violated: bool, scale: float
) -> None:
    """Raise ValueError if the bound 0.0 is violated by no more than rounding error.

    The verdict would depend on whether 0.0 is exact or a small bound that has underflowed.
    """
    is_zero = violated and not scale and isinstance(bound, float) and bound == 0
    if is_zero and not exceeds_rounding(abs(value := get_value(statistic)), statistic, 0, 0):
        raise ValueError(
            f"{value:.3g} may differ from the bound 0.0 by rounding alone. Write 0 for "
            "an exact zero, pass scale=, or compare logarithms"
        )


def _compare_sides(
    smaller: SupportsFloat, larger: SupportsFloat, scale: float
) -> tuple[float, float, bool, float]:
    """Return both sides as floats, whether `smaller ≤ larger` is violated, and its tightness."""
    if not math.isfinite(scale := get_value(scale)):
        raise ValueError(f"scale must be finite, got {scale}")
    if ndim := getattr(smaller, "ndim", 0) or getattr(larger, "ndim", 0):
        raise TypeError(
            f"a side of the inequality is a {ndim}-D array. Reduce it to a scalar, as with max()"
        )
    left, right = get_value(smaller), get_value(larger)
    excess = left - right
    if not math.isfinite(excess):
        validate_operands(left, right)
        return left, right, left > right, math.inf if left > right else 0.0
    require_separation(smaller, larger)
    if (
        not isinstance(smaller, float)
        and isinstance(smaller, Rational)
        and isinstance(larger, Rational)
    ):
        violated = bool(larger < smaller)
    else:
        violated = excess > 0 and exceeds_rounding(excess, smaller, larger, scale)
    return left, right, violated, compute_tightness(left, right)


def compute_tightness(smaller: float, larger: float) -> float:
    """Return `Bound.tightness` for finite sides of the inequality `smaller ≤ larger`."""
    return smaller / larger if larger > 0 else 1 + (smaller - larger) / (-larger or 1)
