"""Algorithm 1, the Spectral Algorithm of Chapter 2."""

from typing import Any

import numpy as np

from sbmcheck.core.algorithms.inputs import validate_two_block_input
from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.spectra import top_eigenpairs


def spectral(adjacency: Any, k: int = 2, *, rng: np.random.Generator) -> Integers:
    """Split the vertices by their signs in the second eigenvector (Algorithm 1).

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        k: The number of blocks, which must be 2.
        rng: The random generator.

    Returns:
        The label of each vertex, 0 or 1.

    Raises:
        InputError: `k` is not 2, or `adjacency` is not a graph with at least two vertices.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Model, sample, score, spectral
        >>> model, rng = Model(n=50, a=45, b=2), np.random.default_rng(0)
        >>> score(model.labels, spectral(sample(model, rng), rng=rng)).misplaced
        0
    """
    graph = validate_two_block_input("spectral", adjacency, k)
    _, vectors = top_eigenpairs(graph, 2, rng=rng, precise=False, separate=True)
    return split_by_sign(vectors[:, 1], rng)


def split_by_sign(values: Floats, rng: np.random.Generator) -> Integers:
    """Label positive entries 0, negative entries 1, and zero entries at random."""
    labels = (values < 0).astype(np.int64)
    zeros = np.flatnonzero(values == 0)
    labels[zeros] = rng.integers(2, size=len(zeros))
    return labels
