"""Covering and packing numbers that can be computed exactly, with the standard library alone."""

from fractions import Fraction
from itertools import pairwise, product
from math import asin, ceil, isqrt, pi
from typing import NamedTuple


class CoveringTerms(NamedTuple):
    """The four terms of Proposition 2, in its order."""

    by_volume: Fraction
    covering: int
    packing: int
    by_inflated_volume: Fraction


def measure_intervals(intervals: list[list[int]], epsilon: Fraction) -> CoveringTerms:
    """Return the terms for sorted, disjoint closed `intervals`, by optimal greedy sweeps."""
    covering = packing = 0
    covered = excluded = Fraction(intervals[0][0] - 1)
    for low, high in intervals:
        while covered < high:
            max_centre = max(Fraction(low), covered) + epsilon
            centre = max(
                min(Fraction(end), max_centre) for start, end in intervals if start <= max_centre
            )
            covering, covered = covering + 1, centre + epsilon
        # Points must be more than ε apart, so the next one is just above `excluded`.
        while excluded < high:
            packing, excluded = packing + 1, max(Fraction(low), excluded) + epsilon
    length = sum(high - low for low, high in intervals)
    gaps = sum(min(epsilon, Fraction(low - high)) for (_, high), (low, _) in pairwise(intervals))
    return CoveringTerms(
        length / (2 * epsilon), covering, packing, (length + gaps + epsilon) / epsilon
    )


def measure_circle(epsilon: Fraction) -> CoveringTerms:
    """Return the terms for the unit circle, where a chord of length ε spans 2·asin(ε/2)."""
    # The count is an integer only at ε = 1 and 2, where rounding error must not raise `ceil`.
    chord_count = round(pi / asin(min(1, float(epsilon / 2))), 9)
    annulus = (1 + epsilon / 2) ** 2 - max(Fraction(0), 1 - epsilon / 2) ** 2
    return CoveringTerms(
        Fraction(0), ceil(chord_count / 2), ceil(chord_count) - 1, annulus / (epsilon / 2) ** 2
    )


def count_grid_net(dimension: int, epsilon: Fraction) -> int:
    """Return the size of one ε-net of the unit ball: the cubes of diagonal 2ε that meet it.

    The net is their centres, each moved to the nearest point of the ball.
    """
    limit = ceil(dimension / epsilon**2)
    max_step = isqrt(limit) // 2 + 1
    # Squared distances from the origin along one axis, in half sides.
    offsets = [max(0, 2 * abs(step) - 1) ** 2 for step in range(-max_step, max_step + 1)]
    return sum(sum(cube) < limit for cube in product(offsets, repeat=dimension))


def measure_set(K: list[list[int]] | str, epsilon: Fraction) -> CoveringTerms:
    return measure_circle(epsilon) if isinstance(K, str) else measure_intervals(K, epsilon)


def compute_net_size(body: str, n: int, epsilon: Fraction) -> int:
    """Return the ε-covering number of the unit `body`, or an upper bound for a ball with n > 1."""
    if body == "ball":
        return (
            count_grid_net(n, epsilon) if n > 1 else measure_intervals([[-1, 1]], epsilon).covering
        )
    return measure_set("circle" if n == 2 else [[-1, -1], [1, 1]], epsilon).covering
