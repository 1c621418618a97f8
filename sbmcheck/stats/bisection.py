"""Bisection on floats that keeps both ends, so that a caller can take the conservative one."""

from collections.abc import Callable


def bisect_boundary(
    predicate: Callable[[float], bool], false_end: float, true_end: float, max_steps: int
) -> tuple[float, float]:
    """Return `false_end` and `true_end`, moved towards where the monotone `predicate` changes.

    The ends may be in either order. `predicate` is evaluated only strictly between them.
    """
    for _ in range(max_steps):
        middle = (false_end + true_end) / 2
        if middle in (false_end, true_end):
            break
        if predicate(middle):
            true_end = middle
        else:
            false_end = middle
    return false_end, true_end
