"""Hypothesis strategies for `falsify`, named in the plural as Hypothesis's own are.

None contains a hard-coded counterexample.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any

lazy from hypothesis import strategies as st

type DrawInteger = Callable[[int, int], int]
"""Draws an integer from an inclusive range. The value shrinks towards zero."""
type Example = dict[str, Any]

# Small enough to give readable examples, and large enough for entries to differ tenfold.
MAX_ENTRY = 12
# a, b and d are multiples of 1/10.
RATE_DENOMINATOR = 10
# The known violations of limit statements occur at rates from a few hundred to a few thousand.
MAX_RATE = 8000
MAX_K = 6


def make_strategy(
    draw_example: Callable[[DrawInteger], Example],
) -> Callable[[], st.SearchStrategy[Example]]:
    """Convert `draw_example` into a strategy factory, which imports Hypothesis when called.

    Examples are built from integers, which Hypothesis targets and shrinks better than floats.
    """

    def build_strategy() -> st.SearchStrategy[Example]:
        def compose_example(draw: st.DrawFn) -> Example:
            return draw_example(lambda low, high: draw(st.integers(low, high)))

        return st.composite(compose_example)()

    return build_strategy


@make_strategy
def perturbed_matrices(draw: DrawInteger) -> Example:
    """Draw symmetric S and T = S + E, where E ranges from small to the size of S."""
    size, noise = draw(2, 4), draw(1, MAX_ENTRY)
    S, E = _draw_symmetric(draw, size, MAX_ENTRY), _draw_symmetric(draw, size, noise)
    T = [[s + e for s, e in zip(*rows, strict=True)] for rows in zip(S, E, strict=True)]
    return {"S": S, "T": T, "i": draw(1, size)}


@make_strategy
def block_vectors(draw: DrawInteger) -> Example:
    """Draw a vector that is positive on one block and negative on the other, with outliers.

    No entry is zero, so that no counterexample depends on the treatment of zeros.
    """
    n, magnitude, noise = draw(1, 8), draw(1, MAX_ENTRY), draw(0, 3)
    w = [sign * (magnitude + draw(0, noise)) for sign in [1] * n + [-1] * n]
    for _ in range(draw(1, 3)):
        w[draw(0, 2 * n - 1)] = draw(-MAX_ENTRY, MAX_ENTRY) or 1
    return {"w": w}


@make_strategy
def perturbed_planes(draw: DrawInteger) -> Example:
    """Draw the plane W̄ of two blocks of size n, displaced at up to four vertices.

    n goes up to 2,048, because below n = 257 no plane within a sine of 1/16 misplaces a vertex.
    """
    n = 2 ** draw(1, 11)
    moves = [
        [draw(0, 2 * n - 1), draw(-MAX_ENTRY, MAX_ENTRY) / 4, draw(-MAX_ENTRY, MAX_ENTRY) / 4]
        for _ in range(draw(1, 4))
    ]
    return {"n": n, "moves": moves}


@make_strategy
def block_graphs(draw: DrawInteger) -> Example:
    """Draw a graph on two small blocks, and a cell that can generate it. Shrinks to two cliques."""
    n, flip_odds = draw(2, 4), draw(1, 9)
    cell = _draw_cell(draw, n)
    pairs = combinations(range(2 * n), 2)
    edges = [[u, v] for u, v in pairs if (u // n == v // n) != (draw(0, flip_odds) == flip_odds)]
    return cell | {"edges": edges}


@make_strategy
def vertex_sets(draw: DrawInteger) -> Example:
    """Draw a cell, and the number of vertices in each block of a set X with |X| ≥ 2."""
    n = draw(3, 200)
    size = draw(2, n - 1)
    first = draw(0, size)
    return _draw_cell(draw, n) | {"first": first, "second": size - first}


@make_strategy
def graphs_with_vectors(draw: DrawInteger) -> Example:
    """Draw a small graph, two vectors on its vertices, and a degree scale."""
    size = draw(2, 7)
    edges = [[u, v] for u, v in combinations(range(size), 2) if draw(0, 1)]
    x, y = ([draw(-MAX_ENTRY, MAX_ENTRY) for _ in range(size)] for _ in "xy")
    return {
        "edges": edges,
        "x": x,
        "y": y,
        "d": draw(1, RATE_DENOMINATOR * size) / RATE_DENOMINATOR,
    }


@make_strategy
def vector_pairs(draw: DrawInteger) -> Example:
    """Draw two vectors of equal length, and a bound σ² on the edge probabilities."""
    size = draw(2, 8)
    x, y = ([draw(-MAX_ENTRY, MAX_ENTRY) for _ in range(size)] for _ in "xy")
    return {"x": x, "y": y, "sigma_squared": 1 - draw(0, 99) / 100}


@make_strategy
def perturbed_columns(draw: DrawInteger) -> Example:
    """Draw a vector on k equal blocks that is positive only on the first, with outliers."""
    k, block_size, magnitude = draw(3, MAX_K), draw(1, 10), draw(1, MAX_ENTRY)
    column = [magnitude] * block_size + [-magnitude] * ((k - 1) * block_size)
    for _ in range(draw(1, 2)):
        for index in draw(0, block_size - 1), draw(block_size, len(column) - 1):
            column[index] = draw(-MAX_ENTRY, MAX_ENTRY)
    return {"column": column, "k": k, "magnitude": magnitude}


@make_strategy
def two_block_rates(draw: DrawInteger) -> Example:
    return _draw_rates(draw)


@make_strategy
def k_block_rates(draw: DrawInteger) -> Example:
    return _draw_rates(draw) | {"k": draw(3, MAX_K)}


@make_strategy
def divisible_cells(draw: DrawInteger) -> Example:
    """Draw a cell with n > a > b > 0, in which 4k divides n."""
    k = draw(3, 12)
    n = 4 * k * draw(1, 1000)
    a = draw(2, n - 1)
    return {"n": n, "a": a, "b": draw(1, a - 1), "k": k}


def _draw_rates(draw: DrawInteger) -> Example:
    """Draw integer rates a > b > 0."""
    b = draw(1, MAX_RATE)
    return {"a": b + draw(1, MAX_RATE), "b": b}


def _draw_cell(draw: DrawInteger, n: int) -> Example:
    """Draw rates with n > a > b > 0, which shrink towards a = n and b = 0."""
    a = RATE_DENOMINATOR * n - draw(1, RATE_DENOMINATOR * n - 2)
    return {"n": n, "a": a / RATE_DENOMINATOR, "b": draw(1, a - 1) / RATE_DENOMINATOR}


def _draw_symmetric(draw: DrawInteger, size: int, max_entry: int) -> list[list[int]]:
    lower = [[draw(-max_entry, max_entry) for _ in range(i + 1)] for i in range(size)]
    return [[lower[max(i, j)][min(i, j)] for j in range(size)] for i in range(size)]
