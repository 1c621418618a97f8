"""The default algorithm: belief propagation from a spectral partition, and from Leiden's."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from sbmcheck.core.algorithms.belief_propagation import (
    BlockFit,
    count_expected_errors,
    fit_labels,
    propagate_beliefs,
)
from sbmcheck.core.algorithms.bethe_hessian import (
    MAX_GROUP_COUNT,
    cluster_by_outliers,
    compute_initial_labels,
    find_bisection,
)
from sbmcheck.core.algorithms.inputs import validate_k_block_input
from sbmcheck.core.algorithms.planted_partition import compute_description_length, merge_groups
from sbmcheck.core.algorithms.triangles import has_excess_triangles
from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.graph import Graph
lazy from sbmcheck.core.algorithms.classical import iter_leiden_partitions

# A component with this fraction of the vertices counts as a group, even without a spectral outlier.
MIN_COMPONENT_FRACTION = 0.2
# Belief propagation assumes a locally tree-like graph. Hubs violate that assumption when both the
# clustering coefficient and `BlockFit.dispersion` exceed these thresholds.
CLUSTERING_THRESHOLD = 0.1
DISPERSION_THRESHOLD = 0.1

# Half of a block has confidence 0.5. A full block at twice the detection threshold exceeds 0.8.
CONFIDENCE_THRESHOLD = 0.75
# A degree variance this many standard errors above the Poisson variance suggests a missed block.
OVERDISPERSION_Z_SCORE = 3
# The initial size of a reseeded group, as a fraction of the mean block size.
SEED_FRACTION = 1 / 3

# Leiden's local optima differ between runs, and so does the best merge of their communities.
LEIDEN_RUN_COUNT = 4


def auto(adjacency: Any, k: int | None = None, *, rng: np.random.Generator) -> Integers:
    """Cluster a graph without knowing its model parameters.

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        k: The maximum number of groups. If None, `estimate_k` determines it.
        rng: The random generator.

    Returns:
        The label of each vertex, from 0 to k − 1.

    Raises:
        InputError: `adjacency` is not symmetric, or `k` is not from 1 to the vertex count.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import auto
        >>> cliques = np.kron(np.eye(2), np.ones((3, 3)))
        >>> np.bincount(auto(cliques, rng=np.random.default_rng(0))).tolist()
        [3, 3]
    """
    if k is None:
        adjacency = Graph.from_matrix(adjacency)
        k = estimate_k(adjacency, rng=rng)
    graph = validate_k_block_input(adjacency, k)
    if k == 1 or graph.edge_count in (0, math.comb(graph.vertices, 2)):
        return rng.permutation(graph.vertices) % k
    matrix = graph.to_csr()
    if not graph.degrees.all():
        return _cluster_without_isolated(matrix, graph.degrees > 0, k, rng)
    beliefs, fit = _propagate_with_restarts(matrix, compute_initial_labels(graph, k, rng), k, rng)
    labels: Integers = beliefs.argmax(axis=0)
    if _has_short_cycles_through_hubs(graph, fit):
        _, likelihoods = fit_labels(matrix, labels, k)
        labels = likelihoods.argmax(axis=0)
    if has_excess_triangles(graph, matrix, labels):
        communities = _find_communities(graph, k, k, rng)
        refined = propagate_beliefs(matrix, communities, k)[0].argmax(axis=0)
        return _select_partition(graph, [labels, communities, refined])
    return labels


def estimate_k(adjacency: Any, *, rng: np.random.Generator) -> int:
    """Estimate the number of groups from the Bethe Hessian and the connected components.

    If the graph has more triangles than a block model with those groups predicts, small cliques
    inflate that estimate. Leiden's communities are then counted instead, after merging them to the
    shortest description length.

    Args:
        adjacency: A Graph, or a symmetric sparse or dense matrix. Weights and loops are ignored.
        rng: The random generator.

    Returns:
        A number from 1, if no group structure is detectable, to 64.

    Raises:
        InputError: `adjacency` is not square and symmetric.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import estimate_k
        >>> cliques = np.kron(np.eye(2), np.ones((3, 3)))
        >>> estimate_k(cliques, rng=np.random.default_rng(0))
        2
    """
    graph = Graph.from_matrix(adjacency)
    if graph.edge_count == 0:
        return 1
    matrix = graph.to_csr()
    # The strong components of a symmetric matrix are the same, and need no transpose.
    sizes = np.bincount(connected_components(matrix, connection="strong")[1])
    large_component_count = int(
        np.count_nonzero((sizes > 1) & (sizes >= MIN_COMPONENT_FRACTION * graph.vertices))
    )
    k, labels = cluster_by_outliers(graph, rng)
    if has_excess_triangles(graph, matrix, labels):
        subgraph = graph.select_subgraph(graph.degrees > 0)
        communities = _find_communities(subgraph, 1, MAX_GROUP_COUNT, rng)
        # Near the detection threshold one group is shortest, although the spectrum detects more.
        if communities.any():
            k = int(communities.max()) + 1
    return max(k, large_component_count, 1)


def _find_communities(
    graph: Graph, min_count: int, max_count: int, rng: np.random.Generator
) -> Integers:
    """Return the best of several Leiden runs, each merged to `min_count` to `max_count` groups."""
    runs = islice(iter_leiden_partitions(graph, min_count, rng), LEIDEN_RUN_COUNT)
    return _select_partition(
        graph, (merge_groups(graph, run, min_count, max_count) for run in runs)
    )


def _select_partition(graph: Graph, candidates: Iterable[Integers]) -> Integers:
    """Return the first of the `candidates` with the shortest description length."""
    return min(candidates, key=partial(compute_description_length, graph))


def _cluster_without_isolated(
    matrix: csr_array, has_edges: Mask, k: int, rng: np.random.Generator
) -> Integers:
    """Cluster without isolated vertices, which distort the fit. They copy random labels."""
    subgraph = matrix[has_edges][:, has_edges]
    subgraph_labels = auto(subgraph, min(k, subgraph.shape[0]), rng=rng)
    labels: Integers = rng.choice(subgraph_labels, len(has_edges))
    labels[has_edges] = subgraph_labels
    return labels


def _has_short_cycles_through_hubs(graph: Graph, fit: BlockFit) -> bool:
    """Return whether hubs create too many short cycles for belief propagation."""
    degree_sum = graph.entry_count
    # The clustering coefficient of a random graph with these degrees (Newman 2003).
    clustering = float(graph.degrees @ (graph.degrees - 1) / degree_sum) ** 2 / degree_sum
    return clustering > CLUSTERING_THRESHOLD and fit.dispersion > DISPERSION_THRESHOLD


def _propagate_with_restarts(
    adjacency: csr_array, initial_labels: Integers, k: int, rng: np.random.Generator
) -> tuple[Floats, BlockFit]:
    """Run belief propagation, then reseed low-confidence groups while the result improves.

    The eigenvalue of a very small block lies in the bulk, so the spectral initialisation misses
    that block. Its label then converges to a low-confidence group: empty, or half of another block.
    """
    beliefs, fit = propagate_beliefs(adjacency, initial_labels, k)
    for _ in range(k - 1):
        if (improved := _reseed_weakest_group(adjacency, beliefs, fit, rng)) is None:
            break
        beliefs, fit = improved
    return beliefs, fit


def _reseed_weakest_group(
    adjacency: csr_array, beliefs: Floats, fit: BlockFit, rng: np.random.Generator
) -> tuple[Floats, BlockFit] | None:
    """Reinitialise the least confident group. Return the new beliefs and fit if better."""
    confidence = _compute_confidence(beliefs)
    # Low confidence in all groups without overdispersion indicates only a weak signal.
    if confidence.min() > CONFIDENCE_THRESHOLD or (
        confidence.max() <= CONFIDENCE_THRESHOLD and not _is_overdispersed(fit)
    ):
        return None
    k, weakest = len(beliefs), int(confidence.argmin())
    labels = np.where(np.arange(k)[:, None] == weakest, -1, beliefs).argmax(axis=0)
    for seeds in _iter_seed_sets(adjacency, labels, k, rng):
        initial_labels = labels.copy()
        initial_labels[seeds] = weakest
        new_beliefs, new_fit = propagate_beliefs(adjacency, initial_labels, k)
        is_better = count_expected_errors(new_beliefs) < count_expected_errors(beliefs)
        if is_better and _compute_confidence(new_beliefs)[weakest] > CONFIDENCE_THRESHOLD:
            return new_beliefs, new_fit
    return None


def _iter_seed_sets(
    adjacency: csr_array, labels: Integers, k: int, rng: np.random.Generator
) -> Iterator[Integers]:
    """Yield candidates for a missed block: half of a group, then the least connected vertices."""
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    # A single group is the whole graph, which the initialisation has already split.
    if len(groups) > 1:
        splits = [
            find_bisection(Graph.from_matrix(adjacency[group][:, group]), rng) for group in groups
        ]
        strongest = np.argmax([strength for strength, _ in splits])
        strength, half = splits[strongest]
        if strength > 1:
            yield groups[strongest][half]
    yield _find_least_connected(adjacency, labels, k, rng)


def _compute_confidence(beliefs: Floats) -> Floats:
    """Return the belief-weighted mean of the beliefs in each group."""
    confidence: Floats = (beliefs**2).sum(axis=1) / beliefs.sum(axis=1)
    return confidence


def _is_overdispersed(fit: BlockFit) -> bool:
    """Return whether degrees within groups vary significantly more than Poisson counts."""
    excess = fit.dispersion * np.average(fit.mean_degrees, weights=fit.sizes)
    return bool(excess > OVERDISPERSION_Z_SCORE * math.sqrt(2 / fit.sizes.sum()))


def _find_least_connected(
    adjacency: csr_array, labels: Integers, k: int, rng: np.random.Generator
) -> Integers:
    """Return the vertices with the fewest neighbours in their group, relative to its mean."""
    one_hot = np.eye(k)[labels]
    internal_degrees = (adjacency @ one_hot * one_hot).sum(axis=1) + rng.random(len(labels))
    group_means = np.bincount(labels, internal_degrees)[labels] / np.bincount(labels)[labels]
    return np.argsort(internal_degrees / group_means)[: int(SEED_FRACTION * len(labels) / k)]
