"""Algorithm 2 (Spectral Partition), and its deletion of high-degree vertices."""

import math
import sys
from typing import Any

import numpy as np

from sbmcheck.core.algorithms.inputs import resolve_degree_scale, validate_two_block_input
from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.graph import Graph, Pattern
from sbmcheck.core.spectra import top_eigenpairs

# The thesis deletes the vertices of degree above 20d.
DELETION_FACTOR = 20.0


def select_kept_vertices(pattern: Pattern, d: float, factor: float = DELETION_FACTOR) -> Mask:
    """Return a mask of the rows with degree at most factor·d."""
    height, width = pattern.shape
    max_degree = compute_max_kept_degree(d, factor)
    return np.ones(height, bool) if max_degree >= width else pattern.degrees <= max_degree


def compute_max_kept_degree(d: float, factor: float) -> float:
    """Return ⌊factor·d⌋ as a finite float, allowing for an integer product that rounded down."""
    return min(factor * d * (1 + 1e-12), sys.float_info.max) // 1


def deletion(adjacency: Any, d: float, factor: float = DELETION_FACTOR) -> Graph:
    """Remove all edges of high-degree vertices, as in (3.4).

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        d: The degree scale, a + b for two blocks.
        factor: Vertices of degree above factor·d are deleted.

    Returns:
        A graph on the same vertices, in which the deleted vertices are isolated.

    Raises:
        InputError: `adjacency` is not square and symmetric.

    Example:
        >>> from sbmcheck.core import deletion
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> deletion(path, d=1, factor=2).edge_count, deletion(path, d=1, factor=1).edge_count
        (2, 0)
    """
    graph = Graph.from_matrix(adjacency)
    return graph.apply_mask(select_kept_vertices(graph, d, factor))


def spectral_partition(
    adjacency: Any,
    k: int = 2,
    *,
    rng: np.random.Generator,
    p: float | None = None,
    q: float | None = None,
    factor: float = DELETION_FACTOR,
) -> Integers:
    """Delete high-degree vertices, then split the vertices in half along w₂ (Algorithm 2).

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        k: The number of blocks, which must be 2.
        rng: The random generator.
        p: The edge probability within a block.
        q: The edge probability between blocks. If `p` or `q` is None, d is the mean degree.
        factor: Vertices of degree above factor·d are deleted.

    Returns:
        The label of each vertex, 0 or 1.

    Raises:
        InputError: `k` is not 2, or `adjacency` is not a graph with at least two vertices.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Model, sample, score, spectral_partition
        >>> model, rng = Model(n=50, a=45, b=2), np.random.default_rng(0)
        >>> score(model.labels, spectral_partition(sample(model, rng), rng=rng)).misplaced
        0
    """
    graph = validate_two_block_input("spectral-partition", adjacency, k)
    return bisect_graph(graph, resolve_degree_scale(graph, p, q), rng, factor)


def bisect_graph(
    graph: Graph, d: float, rng: np.random.Generator, factor: float = DELETION_FACTOR
) -> Integers:
    """Run steps 2 to 7 of Algorithm 2 with d = a + b, and return the labels."""
    trimmed = deletion(graph, d, factor)
    _, space = top_eigenpairs(trimmed, 2, rng=rng, precise=False)
    return split_in_half(compute_second_direction(space), rng)


def compute_second_direction(space: Floats) -> Floats:
    """Return w₂, the unit vector of the plane W that is orthogonal to w₁.

    The two columns of `space` are an orthonormal basis of W, and w₁ is the projection of the
    all-ones vector onto W. If w₁ is zero, returns the second column.
    """
    first, second = np.add.reduce(space).tolist()
    angle = math.atan2(second, first)
    w2: Floats = space.dot((-math.sin(angle), math.cos(angle)))
    return w2


def split_in_half(values: Floats, rng: np.random.Generator) -> Integers:
    """Label the larger half of `values` 0 and the rest 1, breaking ties at random."""
    lower_count = len(values) // 2
    median = np.partition(values, lower_count)[lower_count]
    labels: Integers = (values < median).astype(np.int64)
    if missing_count := lower_count - np.count_nonzero(labels):
        labels[rng.choice(np.flatnonzero(values == median), missing_count, replace=False)] = 1
    return labels
