"""Algorithm 3 (Partition) and Algorithm 4 (Correction)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbmcheck.core.algorithms.inputs import resolve_degree_scale, validate_two_block_input
from sbmcheck.core.algorithms.spectral_partition import bisect_graph
from sbmcheck.core.arrays import Integers, Mask
from sbmcheck.core.compilation import jit
from sbmcheck.core.graph import Graph
from sbmcheck.core.sampling import colour
from sbmcheck.errors import InputError


def partition(
    adjacency: Any,
    k: int = 2,
    *,
    rng: np.random.Generator,
    p: float | None = None,
    q: float | None = None,
) -> Integers:
    """Run Spectral Partition on a random half of the edges, and Correction on the other half.

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        k: The number of blocks, which must be 2.
        rng: The random generator.
        p: The edge probability within a block.
        q: The edge probability between blocks. If `p` or `q` is None, d is the mean degree.

    Returns:
        The label of each vertex, 0 or 1.

    Raises:
        InputError: `k` is not 2, or `adjacency` is not a graph with at least two vertices.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Model, partition, sample, score
        >>> model, rng = Model(n=50, a=45, b=2), np.random.default_rng(0)
        >>> score(model.labels, partition(sample(model, rng), rng=rng)).misplaced
        0
    """
    graph = validate_two_block_input("partition", adjacency, k)
    red, blue = colour(graph, rng)
    return partition_coloured(red, blue, resolve_degree_scale(graph, p, q), rng)


def partition_coloured(red: Graph, blue: Graph, d: float, rng: np.random.Generator) -> Integers:
    """Run steps 3 to 5 of Algorithm 3 with d = a + b, and return the labels."""
    return correction(blue, bisect_graph(red, d, rng), d)


def correction(blue: Any, labels: ArrayLike, d: float) -> Integers:
    """Move all vertices with at least d/4 Blue neighbours in the other set, simultaneously.

    Args:
        blue: The Blue graph, as a Graph or a symmetric matrix.
        labels: The label of each vertex, 0 or 1.
        d: The degree scale a + b.

    Returns:
        The corrected labels.

    Raises:
        InputError: `blue` is not symmetric, or `labels` is not one 0 or 1 per vertex.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import correction
        >>> correction(np.ones((4, 4)), [0, 0, 0, 1], d=8).tolist()
        [0, 0, 0, 0]
    """
    label_array = np.asarray(labels)
    is_in_second = label_array.astype(bool)
    if np.count_nonzero(label_array != is_in_second):
        raise InputError(f"label {label_array[label_array != is_in_second][0]}: expected 0 or 1.")
    graph = Graph.from_matrix(blue)
    if label_array.shape != (graph.vertices,):
        raise InputError(f"labels of shape {label_array.shape}: expected {graph.vertices} labels.")
    return _move_vertices(graph.pairs, is_in_second, float(d) / 4)


@jit
def _move_vertices(pairs: Integers, is_in_second: Mask, threshold: float) -> Integers:
    """Return the labels after moving each vertex with `threshold` neighbours in the other set."""
    counts = np.zeros(len(is_in_second), np.int64)
    for i in range(len(pairs)):
        u, v = pairs[i, 0], pairs[i, 1]
        is_crossing = is_in_second[u] ^ is_in_second[v]
        counts[u] += is_crossing
        counts[v] += is_crossing
    for u in range(len(counts)):
        counts[u] = is_in_second[u] ^ (counts[u] >= threshold)
    return counts
