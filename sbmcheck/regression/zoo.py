"""Variants of the built-in algorithms with one bug each, which show what `compare` detects.

Name one as `sbmcheck.regression.zoo:wrong_eigenvector`, and compare it with its entry in `BASES`.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from sbmcheck.core.algorithms.inputs import resolve_degree_scale
from sbmcheck.core.algorithms.partition import correction, partition
from sbmcheck.core.algorithms.spectral import split_by_sign
from sbmcheck.core.algorithms.spectral_partition import bisect_graph
from sbmcheck.core.arrays import Integers
from sbmcheck.core.graph import Graph
from sbmcheck.core.sampling import colour
from sbmcheck.core.spectra import top_eigenpairs

BASES = {
    "wrong_eigenvector": "spectral",
    "solver_stopped_early": "spectral",
    "vertex_order": "spectral",
    "threshold_doubled": "partition",
    "threshold_halved": "partition",
    "correction_skipped": "partition",
    "correction_on_red": "partition",
    "half_a_point_worse": "partition",
    "collapses_one_in_twenty": "partition",
    "other_random_choices": "partition",
}


def wrong_eigenvector(adjacency: Any, k: int, *, rng: Generator) -> Integers:
    """Split by the third eigenvector instead of the second."""
    _, eigenvectors = top_eigenpairs(
        Graph.from_matrix(adjacency), 3, rng=rng, precise=False, residual=1e-2
    )
    return split_by_sign(eigenvectors[:, 2], rng)


def solver_stopped_early(adjacency: Any, k: int, *, rng: Generator) -> Integers:
    """Stop subspace iteration after twelve steps, whether or not it has converged."""
    subspace = rng.standard_normal((adjacency.shape[0], 2))
    for _ in range(12):
        subspace = adjacency @ subspace
    return split_by_sign(np.linalg.qr(subspace)[0][:, 1], rng)


def vertex_order(adjacency: Any, k: int, *, rng: Generator) -> Integers:
    """Label vertices by index, which is exact only if the vertices are sorted by block."""
    vertex_count: int = adjacency.shape[0]
    return np.arange(vertex_count) * k // vertex_count


def _run_until_correction(
    adjacency: Any, rng: Generator, p: float, q: float
) -> tuple[Graph, Graph, Integers, float]:
    """Run Partition up to Correction, and return the red and blue graphs, the labels and d."""
    graph = Graph.from_matrix(adjacency)
    d = resolve_degree_scale(graph, p, q)
    red, blue = colour(graph, rng)
    return red, blue, bisect_graph(red, d, rng), d


def threshold_doubled(adjacency: Any, k: int, *, rng: Generator, p: float, q: float) -> Integers:
    """Move a vertex in Correction at d/2 neighbours in the other block, instead of d/4."""
    _, blue, labels, d = _run_until_correction(adjacency, rng, p, q)
    return correction(blue, labels, 2 * d)


def threshold_halved(adjacency: Any, k: int, *, rng: Generator, p: float, q: float) -> Integers:
    """Move a vertex in Correction at d/8 neighbours in the other block, instead of d/4."""
    _, blue, labels, d = _run_until_correction(adjacency, rng, p, q)
    return correction(blue, labels, d / 2)


def correction_skipped(adjacency: Any, k: int, *, rng: Generator, p: float, q: float) -> Integers:
    """Return the labels of Partition's spectral step, without Correction."""
    return _run_until_correction(adjacency, rng, p, q)[2]


def correction_on_red(adjacency: Any, k: int, *, rng: Generator, p: float, q: float) -> Integers:
    """Run Correction on the red edges, which the spectral step has already used."""
    red, _, labels, d = _run_until_correction(adjacency, rng, p, q)
    return correction(red, labels, d)


def other_random_choices(adjacency: Any, k: int, *, rng: Generator, p: float, q: float) -> Integers:
    """Run Partition with a different edge colouring. This control variant has no bug."""
    return partition(adjacency, k, rng=np.random.default_rng(rng.integers(2**63)), p=p, q=q)


def half_a_point_worse(adjacency: Any, k: int, *, rng: Generator, p: float, q: float) -> Integers:
    """Run `other_random_choices`, then flip each label with probability 0.005."""
    labels = other_random_choices(adjacency, k, rng=rng, p=p, q=q)
    return labels ^ (rng.random(len(labels)) < 0.005)


def collapses_one_in_twenty(
    adjacency: Any, k: int, *, rng: Generator, p: float, q: float
) -> Integers:
    """Run Partition, then permute its labels at random with probability 0.05."""
    labels = partition(adjacency, k, rng=rng, p=p, q=q)
    return rng.permutation(labels) if rng.random() < 0.05 else labels
