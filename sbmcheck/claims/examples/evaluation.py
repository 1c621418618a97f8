"""Validation of constructed examples, and the quantities that statements measure on them.

An example that violates a statement's hypotheses must not refute it. So each function checks its
input with `suppose`.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, wraps
from math import hypot
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError, validate_call

from sbmcheck import Bound, Cell, InputError, Model, Search, Trial, suppose
from sbmcheck.authoring.settings import bind_settings
from sbmcheck.claims.common import Premises
from sbmcheck.core.algorithms.spectral_partition import compute_second_direction, split_in_half
from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.graph import Graph
from sbmcheck.core.metrics import Score, score
from sbmcheck.core.spectra import subspace_sine
from sbmcheck.errors import describe_validation_error

type Edges = Sequence[tuple[int, int]]
type Displacements = Sequence[tuple[int, float, float]]
"""Triples of a vertex and the amounts added to two vectors at that vertex."""
type BlockSize = Annotated[int, Field(le=10**6)]
"""Limited because vectors of this length are allocated. The strategies stay far below it."""
type Vector = Annotated[list[float], Field(max_length=1000)]
"""Limited because a square matrix of this order is allocated."""

# The n of an example that specifies only a, b and k.
DEFAULT_N = 10**18


def make_typed_search(strategy: object, check: Callable[..., Bound]) -> Search:
    """Return a search that raises InputError if an example does not match `check`'s annotations."""
    get_validator = cache(lambda: validate_call(check))  # Deferred, to keep the import fast.

    @wraps(check)
    def validate_and_check(**example: Any) -> Bound:
        try:
            return get_validator()(**example)
        except ValidationError as error:
            reason = describe_validation_error(error)
            raise InputError(f"the example is malformed: {reason}") from None

    return Search(strategy, validate_and_check)


def build_valid_model(
    premises: Premises, n: int, a: float, b: float, k: int = 2, **settings: Any
) -> Model:
    """Return the model of an example, which must satisfy the claim's `premises` at `settings`."""
    model = Model(n, a, b, k)
    for description, predicate in premises.items():
        suppose(bind_settings(predicate, settings)(model), description)
    return model


def make_cell_search(
    strategy: object, premises: Premises, statement: Callable[[Model], Bound]
) -> Search:
    """Return a search of a `statement` that depends only on the model's parameters."""

    def check(a: float, b: float, k: int, n: int = DEFAULT_N) -> Bound:
        return statement(build_valid_model(premises, n, a, b, k))

    return Search(strategy, check)


def build_graph(vertices: int, edges: Edges) -> Graph:
    """Return the graph with these `edges`, ignoring their direction and any duplicates."""
    pairs = sorted({(min(u, v), max(u, v)) for u, v in edges})
    suppose(all(0 <= u < v < vertices for u, v in pairs), "edges join two distinct vertices")
    return Graph(np.array(pairs, int).reshape(-1, 2), vertices)


def build_trial(m: Model, edges: Edges) -> Trial:
    """Return a trial of the model `m` whose graph has these `edges`."""
    suppose(m.p < 1, "a < n, so that any graph may be drawn")
    t = Trial(Cell(m.n, m.a, m.b))
    t.input.graph = build_graph(m.vertices, edges)
    return t


def compute_unit_products(x: Sequence[float], y: Sequence[float]) -> Floats:
    """Return the matrix of the products xᵢyⱼ, after scaling `x` and `y` to unit length."""
    suppose(len(x) == len(y), "x and y of the same length")
    suppose(any(x) and any(y), "x ≠ 0 and y ≠ 0")
    return np.outer(np.divide(x, hypot(*x)), np.divide(y, hypot(*y)))


def make_true_labels(vertices: int) -> Integers:
    """Return the labels of two equal blocks, in block order."""
    suppose(vertices > 0 and vertices % 2 == 0, "two blocks of equal size")
    return np.repeat([0, 1], vertices // 2)


def measure_perturbed_plane(n: int, displacements: Displacements) -> tuple[float, float, Floats]:
    """Return sin∠(W̄, W), sin∠(v̄₂, w₂) and w₂.

    W is the span of the all-ones vector and the ±1 block vector, after adding `displacements`.
    """
    signs = 1 - 2 * make_true_labels(2 * n)
    suppose(all(0 <= vertex < 2 * n for vertex, _, _ in displacements), "each move is at a vertex")
    spanning = np.column_stack([np.ones(2 * n), signs])
    mean_space = spanning / (2 * n) ** 0.5
    for vertex, *displacement in displacements:
        spanning[vertex] += displacement
    suppose(np.linalg.matrix_rank(spanning) == 2, "W is a plane")
    space = np.linalg.qr(spanning).Q
    w2 = compute_second_direction(space)
    return subspace_sine(space, mean_space), subspace_sine(w2, mean_space[:, 1]), w2


def compute_squared_sine(w: Sequence[float | Fraction]) -> Fraction:
    """Return sin²∠(v̄₂, w) as an exact fraction."""
    suppose(any(w), "w ≠ 0")
    entries = np.array([Fraction(entry) for entry in w])
    projection = entries @ (1 - 2 * make_true_labels(len(w)))
    return 1 - Fraction(projection**2, len(w) * (entries @ entries))


def score_median_split(w: Sequence[float] | Floats) -> Score:
    """Score Algorithm 2's top-n rule on `w`. The lemmas hold for any tie-breaking."""
    return score(
        make_true_labels(len(w)), split_in_half(np.array(w, float), np.random.default_rng(0))
    )
