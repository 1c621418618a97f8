"""The spectrum of the Bethe Hessian (Saade, Krzakala and Zdeborová 2014), in normalised form.

H(r) = (r² − 1)I − rA + D, with r² the mean excess degree, has a negative eigenvalue for each
detectable group, and H(−r) one for each disassortative group. With S = (D + (r² − 1)I)^(−1/2),
their number equals that of the eigenvalues of SAS beyond ±1/r. Hubs do not widen that spectrum, so
Lanczos converges on it quickly.
"""

import math

import numpy as np
lazy from scipy.linalg import qr

from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.graph import Graph
from sbmcheck.core.spectra import Eigenpairs, top_eigenpairs

# Sufficient for initial labels. At 1e-2, Lanczos can stop before a weak outlier leaves the bulk.
RESIDUAL_TOLERANCE = 1e-3
# Nearly acyclic graphs have r ≤ 1, where S would be infinite at isolated vertices.
MIN_EXCESS_DEGREE = 1.5
# A limit is needed because large real networks have an outlier for every small clique.
MAX_GROUP_COUNT = 64
# The asymptotic margin is too wide for small graphs: at 30 vertices, 5% covers 90% of graphs.
MAX_EDGE_MARGIN = 0.05

# Rows per group used to fit k-means. More are unnecessary, as belief propagation follows.
ROWS_PER_GROUP = 500
# Each restart selects its initial centres from this many random rows per group.
CANDIDATES_PER_GROUP = 30
MAX_K_MEANS_STARTS = 6
MAX_K_MEANS_ITERATIONS = 15
# k-means stops when an iteration increases the mean cosine by less than this.
K_MEANS_TOLERANCE = 1e-4


def compute_initial_labels(graph: Graph, k: int, rng: np.random.Generator) -> Integers:
    """Cluster by the top k eigenvectors, replacing those in the bulk by negative outliers."""
    values, vectors = _find_extreme_pairs(graph, k, 1, rng)
    if bulk_count := int(np.count_nonzero(values[1:] <= _compute_bulk_edge(graph))):
        negative_pairs = _find_extreme_pairs(graph, bulk_count, -1, rng)
        outlier_vectors = negative_pairs.vectors[
            :, negative_pairs.values > _compute_bulk_edge(graph)
        ]
        vectors = np.hstack([vectors[:, : k - outlier_vectors.shape[1]], outlier_vectors])
    return _cluster_rows(vectors, k, rng)


def find_bisection(graph: Graph, rng: np.random.Generator) -> tuple[float, Mask]:
    """Return λ₂ divided by the bulk edge (above 1 if significant), and a mask of one half."""
    if graph.edge_count == 0:
        return 0.0, np.zeros(graph.vertices, bool)
    values, vectors = _find_extreme_pairs(graph, 2, 1, rng)
    return float(values[1] / _compute_bulk_edge(graph)), _cluster_rows(vectors, 2, rng) == 1


def cluster_by_outliers(graph: Graph, rng: np.random.Generator) -> tuple[int, Integers]:
    """Return the number of eigenvalues outside the bulk, and labels from their eigenvectors.

    The number estimates k (Le and Levina 2015), and is at most MAX_GROUP_COUNT.
    """
    vectors = np.hstack([_find_outlier_vectors(graph, sign, rng) for sign in (1, -1)])
    k = min(vectors.shape[1], MAX_GROUP_COUNT)
    if k < 2:
        return k, np.zeros(graph.vertices, int)
    # A separate generator leaves the caller's random stream, and so its seeded results, unchanged.
    return k, _cluster_rows(vectors[:, :k], k, np.random.default_rng(0))


def _find_outlier_vectors(graph: Graph, sign: int, rng: np.random.Generator) -> Floats:
    """Return the eigenvectors of sign·SAS whose eigenvalues are above the bulk edge."""
    max_count = min(MAX_GROUP_COUNT, graph.vertices)
    requested_count = min(3 if sign > 0 else 1, max_count)
    while True:
        values, vectors = _find_extreme_pairs(graph, requested_count, sign, rng)
        is_outlier = values > _compute_bulk_edge(graph)
        if not is_outlier.all() or requested_count == max_count:
            return vectors[:, is_outlier]
        requested_count = min(2 * requested_count, max_count)


def _find_extreme_pairs(
    graph: Graph, count: int, sign: int, rng: np.random.Generator
) -> Eigenpairs:
    """Return the top `count` approximate eigenpairs of sign·SAS."""
    scale = (graph.degrees + _compute_excess_degree(graph) - 1) ** -0.5
    return top_eigenpairs(
        graph, count, rng=rng, precise=False, scale=scale, sign=sign, residual=RESIDUAL_TOLERANCE
    )


def _compute_excess_degree(graph: Graph) -> float:
    """Return r², the mean excess degree, clipped below at MIN_EXCESS_DEGREE."""
    degrees = graph.degrees
    return max(float(degrees @ degrees / degrees.sum()) - 1, MIN_EXCESS_DEGREE)


def _compute_bulk_edge(graph: Graph) -> float:
    """Return 1/r, with a variance correction for density, plus a 99% Tracy-Widom margin."""
    density = graph.entry_count / graph.vertices**2
    margin = min(graph.vertices ** (-2 / 3), MAX_EDGE_MARGIN)
    return math.sqrt((1 - density) / _compute_excess_degree(graph)) * (1 + margin)


def _cluster_rows(vectors: Floats, k: int, rng: np.random.Generator) -> Integers:
    """Cluster rows by spherical k-means. A row's direction, unlike its norm, ignores degree."""
    rows = vectors[rng.permutation(len(vectors))[: ROWS_PER_GROUP * k]]
    # A local optimum merges two groups and splits a third, so two groups need no restart.
    restart_count = min(k - 1, MAX_K_MEANS_STARTS) - 1
    pools = [
        rows,
        *(rng.permutation(rows)[: CANDIDATES_PER_GROUP * k] for _ in range(restart_count)),
    ]
    directions = _normalise_rows(rows)
    fits = [_run_k_means(directions, _select_pivots(pool, k)) for pool in pools]
    _, centres = max(fits, key=lambda fit: fit[0])
    labels: Integers = (vectors @ centres.T).argmax(axis=1)
    return labels


def _select_pivots(rows: Floats, k: int) -> Floats:
    """Select k nearly orthogonal centres by pivoted QR (Damle, Minden and Ying 2019)."""
    _, order = qr(rows.T, mode="r", pivoting=True)
    return _normalise_rows(rows[order[:k]])


def _run_k_means(directions: Floats, centres: Floats) -> tuple[float, Floats]:
    """Run spherical k-means. Return the mean cosine of rows with their centres, and the centres."""
    cosine = 0.0
    for _ in range(MAX_K_MEANS_ITERATIONS):
        nearest = (directions @ centres.T).argmax(axis=1)
        sums = (nearest == np.arange(len(centres))[:, None]) @ directions
        centres = _normalise_rows(sums)
        previous_cosine, cosine = cosine, float(np.vdot(sums, centres)) / len(directions)
        if cosine - previous_cosine < K_MEANS_TOLERANCE:
            break
    return cosine, centres


def _normalise_rows(rows: Floats) -> Floats:
    """Scale each nonzero row to unit norm."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    unit_rows: Floats = rows / np.where(lengths > 0, lengths, 1)
    return unit_rows
