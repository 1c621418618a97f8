"""Quantities of a two-block trial, for Chapters 2 and 3. Each is computed once per trial.

Deletion removes the edges of every vertex whose degree exceeds `factor`·d. The thesis has
`factor` = 20, and `math.inf` deletes nothing. The notation is that of Chapter 3: A is the adjacency
matrix after deletion, Ā₀ is the mean before deletion, and Ā is the mean after it.

Norms, eigenvalues and sines are estimates (see `Trial.estimate`) unless the trial is precise.
"""

from functools import lru_cache

import numpy as np

from sbmcheck import Algorithm, Model, Trial, per_trial
from sbmcheck.claims.common import estimate_deletion_norm, make_deletion_cache
from sbmcheck.core import sampling, spectra
from sbmcheck.core.algorithms.partition import partition_coloured
from sbmcheck.core.algorithms.spectral import spectral
from sbmcheck.core.algorithms.spectral_partition import (
    DELETION_FACTOR,
    compute_second_direction,
    select_kept_vertices,
    split_in_half,
)
from sbmcheck.core.arrays import Floats, Mask, make_read_only
from sbmcheck.core.graph import Graph
from sbmcheck.core.mean import BlockMean
from sbmcheck.core.metrics import Score, score

# w₂ is perpendicular to the projection on W of the unit all-ones vector. A shorter projection
# amplifies the error of an estimated W, so W is then computed precisely.
MIN_ONES_PROJECTION = 0.6


@per_trial
def colours(t: Trial) -> tuple[Graph, Graph]:
    """Colour each edge at random, and return the Red graph and the Blue graph."""
    return sampling.colour(t.graph, t.rng("colours"))


@per_trial
def kept(t: Trial, factor: float) -> Mask:
    """Return the mask of the vertices that deletion keeps."""
    return select_kept_vertices(t.graph, t.model.d, factor)


_per_deletion = make_deletion_cache(kept)


@_per_deletion
def trimmed(t: Trial, factor: float) -> Graph:
    """Return A, the graph after deletion."""
    return t.graph.apply_mask(kept(t, factor))


@_per_deletion
def noise_norm(t: Trial, factor: float) -> float:
    """Return ‖E‖ = ‖A − Ā‖."""
    mean = BlockMean.from_model(t.model).apply_mask(kept(t, factor))
    return t.estimate_norm(trimmed(t, factor), mean, "noise")


@per_trial
def deletion_norm(t: Trial, factor: float) -> float:
    """Return ‖Δ‖ = ‖Ā − Ā₀‖."""
    mask = kept(t, factor)  # Sampling checks the memory limit, so it precedes the mean.
    return estimate_deletion_norm(t, BlockMean.from_model(t.model), mask)


@_per_deletion
def _top_two(t: Trial, factor: float) -> spectra.Eigenpairs:
    """Return the top two eigenpairs of A."""
    graph = trimmed(t, factor)
    return spectra.top_eigenpairs(graph, 2, rng=t.rng("eigenspace"), precise=t.precise)


def eigenvalues(t: Trial, factor: float) -> tuple[float, float]:
    """Return the top two eigenvalues of A."""
    values = _top_two(t, factor).values.tolist()
    first, second = (t.estimate(value, spectra.VALUE_ERROR * values[0]) for value in values)
    return first, second


def eigenspace(t: Trial, factor: float) -> Floats:
    """Return W, as a matrix whose orthonormal columns are the top two eigenvectors of A."""
    return _top_two(t, factor).vectors


@_per_deletion
def w2(t: Trial, factor: float) -> Floats:
    """Return w₂, the unit vector of W perpendicular to the all-ones vector's projection."""
    return compute_second_direction(eigenspace(t, factor))


@lru_cache(maxsize=1)
def mean_eigenspace(model: Model) -> Floats:
    """Return W̄, as a matrix whose columns are v̄₁ and v̄₂, the top two eigenvectors of Ā₀."""
    if model.degree_spread:
        # The result does not depend on the solver's random start.
        mean, rng = BlockMean.from_model(model), np.random.default_rng(0)
        return make_read_only(spectra.top_eigenpairs(mean, 2, rng=rng, separate=True).vectors)
    # v̄₁ and v̄₂ are constant on blocks, so they come from the eigenvectors of a 2 × 2 matrix.
    n1, n2 = model.sizes
    coupling = 2 * model.q * (n1 * n2) ** 0.5
    angle = np.arctan2(coupling, model.p * (n1 - n2)) / 2 if n1 != n2 else np.pi / 4
    rotation = np.array([[np.cos(angle), np.sin(angle)], [np.sin(angle), -np.cos(angle)]])
    vectors: Floats = (rotation / np.sqrt([[n1], [n2]]))[model.labels]
    return make_read_only(vectors)


@per_trial
def subspace_sine(t: Trial, factor: float) -> float:
    """Return sin∠(W̄, W)."""
    sine = spectra.subspace_sine(eigenspace(t, factor), mean_eigenspace(t.model))
    return t.estimate(sine, spectra.SINE_ERROR)


@per_trial
def vector_sine(t: Trial, factor: float) -> float:
    """Return sin∠(v̄₂, w₂)."""
    ones_projection = np.linalg.norm(eigenspace(t, factor).sum(axis=0)) / t.model.vertices**0.5
    if ones_projection < MIN_ONES_PROJECTION and not t.precise:
        return vector_sine(t.precise_trial, factor)
    sine = spectra.subspace_sine(w2(t, factor), mean_eigenspace(t.model)[:, 1])
    return t.estimate(sine, spectra.SINE_ERROR)


@per_trial
def spectral_score(t: Trial) -> Score:
    """Return the score of Algorithm 1."""
    return score(t.labels, spectral(t.graph, rng=t.rng("spectral")))


@per_trial
def spectral_partition_score(t: Trial, factor: float) -> Score:
    """Return the score of Algorithm 2 (Spectral Partition)."""
    return score(t.labels, split_in_half(w2(t, factor), t.rng("ties")))


@per_trial
def partition_score(t: Trial) -> Score:
    """Return the score of Algorithm 3 (Partition)."""
    return score(t.labels, partition_coloured(*colours(t), t.model.d, t.rng("partition")))


def score_algorithm(t: Trial, algorithm: Algorithm, factor: float = DELETION_FACTOR) -> Score:
    """Return the score of `algorithm`. Algorithms 1 to 3 reuse the trial's cached quantities."""
    match algorithm.name if algorithm.is_built_in else None:
        case "spectral":
            return spectral_score(t)
        case "spectral-partition":
            return spectral_partition_score(t, factor)
        case "partition":
            return partition_score(t)
    return t.run(algorithm).score
