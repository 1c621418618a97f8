"""Algorithm 8 (k-Partition), with Algorithm 6 (k-Correction) and Algorithm 7 (k-Merging)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbmcheck.core.algorithms.k_spectral_partition import PRINTED, Repairs, k_spectral_partition
from sbmcheck.core.algorithms.selection import choose_allowed, choose_largest
from sbmcheck.core.algorithms.spectral_partition import DELETION_FACTOR
from sbmcheck.core.arrays import Integers
from sbmcheck.core.graph import Graph, Pattern
from sbmcheck.core.metrics import UNLABELLED
from sbmcheck.core.sampling import colour
from sbmcheck.errors import InputError


def k_partition(
    adjacency: Any,
    k: int,
    *,
    rng: np.random.Generator,
    p: float | None = None,
    q: float | None = None,
    merge: str = "majority",
    keep_all_sets: bool = True,
    more_columns: bool = True,
    red_centre: bool = True,
    delete_at_20a: bool = True,
    factor: float = DELETION_FACTOR,
) -> Integers:
    """Find k blocks of equal size with Algorithm 8, by default with the five `Repairs`.

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        k: The number of blocks.
        rng: The random generator.
        p: The edge probability within a block.
        q: The edge probability between blocks. If `p` or `q` is None, both are the graph's density.
        merge: The merging rule: "majority", "printed" or "proof".
        keep_all_sets: If False, discard the sparser half of the candidate sets, as printed.
        more_columns: If False, draw 2·log n columns, as printed, instead of 2k·log n.
        red_centre: If False, centre columns on (a + b)/(2n), as printed, instead of (a + b)/(4n).
        delete_at_20a: If False, delete degrees above 20(a + (k − 1)b), as printed, instead of 20a.
        factor: The 20 of the deletion threshold.

    Returns:
        The label of each vertex, from 0 to k − 1 or UNLABELLED. If the spectral step finds no k
        sets, all vertices are UNLABELLED.

    Raises:
        InputError: `k` is not an integer ≥ 2, `merge` is unknown, or `adjacency` is not symmetric.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import k_partition
        >>> cliques = np.kron(np.eye(3), np.ones((100, 100)))
        >>> np.bincount(k_partition(cliques, 3, rng=np.random.default_rng(0))).tolist()
        [100, 100, 100]
    """
    if not isinstance(k, int | np.integer) or k < 2:
        raise InputError(f"k = {k}: expected an integer of at least 2.")
    graph = Graph.from_matrix(adjacency)
    a, b = _resolve_rates(graph, p, q)
    repairs = Repairs(merge, keep_all_sets, more_columns, red_centre, delete_at_20a)
    return k_partition_coloured(*colour(graph, rng), k, a, b, repairs, rng, factor)


def k_partition_coloured(
    red: Graph,
    blue: Graph,
    k: int,
    a: float,
    b: float,
    repairs: Repairs,
    rng: np.random.Generator,
    factor: float = DELETION_FACTOR,
) -> Integers:
    """Run steps 3 to 7 of Algorithm 8 on a given colouring, and return the labels."""
    threshold = repairs.compute_merging_threshold(a, b, k)
    Z = rng.random(red.vertices) < 0.5
    B, blue_in_Z = red.select_submatrix(Z, ~Z), blue.select_subgraph(Z)
    labels = np.full(red.vertices, UNLABELLED)
    labels[Z] = k_spectral_partition(B, blue_in_Z, k, a, b, rng=rng, repairs=repairs, factor=factor)
    if (labels == UNLABELLED).all():
        return labels
    # Y is still unlabelled, so these two steps count only neighbours in Z.
    corrected = np.where(Z, k_correction(red, labels, k, rng=rng), UNLABELLED)
    return np.where(Z, corrected, k_merging(blue, corrected, k, threshold, rng=rng))


def k_partition_printed(
    adjacency: Any,
    k: int,
    *,
    rng: np.random.Generator,
    p: float | None = None,
    q: float | None = None,
) -> Integers:
    """Run Algorithm 8 as the thesis prints it, which fails for k ≥ 3 at any signal strength."""
    return k_partition(adjacency, k, rng=rng, p=p, q=q, **PRINTED._asdict())


def _resolve_rates(graph: Graph, p: float | None, q: float | None) -> tuple[float, float]:
    """Return Chapter 4's a and b, where n is the vertex count. Both default to the mean degree."""
    if p is None or q is None:
        mean_degree = graph.entry_count / max(1, graph.vertices)
        return mean_degree, mean_degree
    # Remove the rounding error of a/n, which could move an integer threshold.
    return round(p * graph.vertices, 9), round(q * graph.vertices, 9)


def k_correction(red: Any, labels: ArrayLike, k: int, *, rng: np.random.Generator) -> Integers:
    """Assign each vertex to the set with most of its Red neighbours (Algorithm 6).

    Args:
        red: A 0/1 matrix with one row per vertex to label, and one column per item of `labels`.
        labels: The set of each column. UNLABELLED columns are ignored, so `red` may be the
            whole Red graph instead of its part within Z.
        k: The number of sets.
        rng: The random generator that breaks ties.

    Returns:
        The label of each row of `red`.

    Raises:
        InputError: `labels` has the wrong length, or a value outside −1 to k − 1.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import k_correction
        >>> red = [[1, 1, 1], [0, 0, 1]]
        >>> k_correction(red, [0, 0, 1], k=2, rng=np.random.default_rng(0)).tolist()
        [0, 1]
    """
    return choose_largest(Pattern.from_matrix(red).count_neighbours(labels, k), rng)


def k_merging(
    blue: Any, labels: ArrayLike, k: int, threshold: float | None, *, rng: np.random.Generator
) -> Integers:
    """Assign each vertex to a set with at least `threshold` of its Blue neighbours (Algorithm 7).

    Args:
        blue: A 0/1 matrix with one row per vertex to label, and one column per item of `labels`.
        labels: The set of each column. UNLABELLED columns are ignored, so `blue` may be the
            whole Blue graph instead of its part from Y to Z.
        k: The number of sets.
        threshold: The printed algorithm uses (a + b)/8, and its proof uses (a + b)/(8k). If None,
            each vertex is assigned to the set with most of its neighbours.
        rng: The random generator that chooses among several qualifying sets.

    Returns:
        The label of each row of `blue`, or UNLABELLED if no set reaches `threshold`.

    Raises:
        InputError: `labels` has the wrong length, or a value outside −1 to k − 1.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import k_merging
        >>> blue = [[1, 1, 1], [0, 0, 1]]
        >>> k_merging(blue, [0, 0, 1], k=2, threshold=2, rng=np.random.default_rng(0)).tolist()
        [0, -1]
    """
    counts = Pattern.from_matrix(blue).count_neighbours(labels, k)
    if threshold is None:
        return choose_largest(counts, rng)
    return choose_allowed(counts >= threshold, rng)
