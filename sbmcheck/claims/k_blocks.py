"""Quantities of a k-block trial, for Chapter 4. Each is computed once per trial.

The vertices are split into Z, Y₁ and Y₂ as evenly as possible (the perfect split of Definition 8).
Deletion zeroes each row and column of A₁ with more than `factor`·d ones; the thesis has
`factor` = 20. Mean matrices are the true means, in which Red edges have half the model's rates.
"""

from dataclasses import replace
from functools import lru_cache
from math import ceil, log
from typing import NamedTuple

import numpy as np

from sbmcheck import Algorithm, Model, Trial, per_trial
from sbmcheck.claims.common import K_BLOCKS, estimate_deletion_norm, make_deletion_cache
from sbmcheck.claims.two_blocks import colours
from sbmcheck.core import spectra
from sbmcheck.core.algorithms.k_partition import k_partition_coloured
from sbmcheck.core.algorithms.k_spectral_partition import (
    PRINTED,
    REPAIRED,
    Repairs,
    draw_columns,
    partition_by_space,
    select_kept_rows_and_columns,
)
from sbmcheck.core.algorithms.selection import select_top_coordinates
from sbmcheck.core.arrays import Floats, Integers, Mask, make_read_only
from sbmcheck.core.graph import Pattern
from sbmcheck.core.mean import BlockMean
from sbmcheck.core.metrics import Score, score
from sbmcheck.core.sampling import estimate_trial_bytes

SPLIT_BLOCKS = K_BLOCKS | {"every block meets Z, Y₁ and Y₂": lambda m: min(m.sizes) >= 4}
REPAIRS_BY_ALGORITHM = frozendict({"k-partition-printed": PRINTED, "k-partition": REPAIRED})
# The drawn columns are stored densely, in up to eight float64 arrays at once.
BYTES_PER_DRAWN_ENTRY = 64


class Split[T](NamedTuple):
    """One value for each part of the vertex set."""

    Z: T
    Y1: T
    Y2: T


class Column(NamedTuple):
    """One of the columns aᵢ = āᵢ + eᵢ that step 5 of Algorithm 5 draws from A₂."""

    noise: float
    """‖P_W eᵢ‖."""
    error: float
    """‖P_W(aᵢ − ã) − bᵢ‖ / ‖bᵢ‖, where bᵢ = āᵢ − ã."""
    overlap: int
    """The number of the top ⌈n/2k⌉ coordinates of P_W(aᵢ − ã) that lie in the column's block."""


def get_split_sizes(model: Model) -> Split[tuple[int, ...]]:
    """Return each block's vertex count in each part: a half and two quarters, up to rounding."""
    return Split(
        Z=tuple(size - size // 2 for size in model.sizes),
        Y1=tuple(size // 2 - size // 4 for size in model.sizes),
        Y2=tuple(size // 4 for size in model.sizes),
    )


@lru_cache(maxsize=1)
def get_split(model: Model) -> Split[Integers]:
    """Return the vertex indices of each part, in block order.

    The split can be deterministic because the edges are random and independent of it.
    """
    run_lengths = np.transpose(get_split_sizes(model)).ravel()
    parts = np.repeat(np.tile(np.arange(3, dtype=np.int8), model.k), run_lengths)
    return Split(*(make_read_only(np.flatnonzero(parts == part)) for part in range(3)))


@per_trial
def split(t: Trial) -> Split[Integers]:
    """Return `get_split` of the trial's model, after checking that it fits in memory."""
    t.require_memory(2 * t.labels.nbytes)
    return get_split(t.model)


@per_trial
def Y(t: Trial) -> Integers:
    """Return the vertex indices of Y = Y₁ ∪ Y₂, in block order."""
    return np.union1d(split(t).Y1, split(t).Y2)


@per_trial
def A1(t: Trial) -> Pattern:
    """Return A₁, the matrix of the Red edges between Z and Y₁."""
    return colours(t)[0].select_submatrix(split(t).Z, split(t).Y1)


@per_trial
def A2(t: Trial) -> Pattern:
    """Return A₂, the matrix of the Red edges between Z and Y₂."""
    return colours(t)[0].select_submatrix(split(t).Z, split(t).Y2)


@per_trial
def _blue_inside_Z(t: Trial) -> Pattern:
    """Return the Blue graph on Z."""
    return colours(t)[1].select_subgraph(split(t).Z)


@per_trial
def kept(t: Trial, factor: float) -> tuple[Mask, Mask]:
    """Return the masks of the rows and the columns of A₁ that deletion keeps."""
    return select_kept_rows_and_columns(A1(t), t.model.d, factor)


_per_deletion = make_deletion_cache(kept)


@_per_deletion
def trimmed(t: Trial, factor: float) -> Pattern:
    """Return A, the matrix A₁ after deletion."""
    return A1(t).apply_mask(*kept(t, factor))


@lru_cache(maxsize=1)
def get_A1_mean(model: Model) -> BlockMean:
    """Return Ā₁, the mean of A₁."""
    return _make_red_mean(model, get_split(model).Y1)


def _make_red_mean(model: Model, columns: Integers) -> BlockMean:
    """Return the mean of the Red adjacency matrix, restricted to the rows Z and to `columns`."""
    Z, labels, weights = get_split(model).Z, model.labels, model.blocks.weights
    mean = BlockMean(model.blocks.probabilities, labels[Z], labels[columns], edge_fraction=1 / 2)
    if weights is None:
        return mean
    return replace(mean, row_weights=weights[Z], column_weights=weights[columns])


@_per_deletion
def noise_norm(t: Trial, factor: float) -> float:
    """Return ‖E‖ = ‖A − Ā‖."""
    A = trimmed(t, factor)
    return t.estimate_norm(A, get_A1_mean(t.model).apply_mask(*kept(t, factor)), "noise")


@per_trial
def deletion_norm(t: Trial, factor: float) -> float:
    """Return ‖Δ‖ = ‖Ā − Ā₁‖."""
    return estimate_deletion_norm(t, get_A1_mean(t.model), *kept(t, factor))


@_per_deletion
def singular_space(t: Trial, factor: float) -> Floats:
    """Return W, an orthonormal basis for the top k left singular vectors of A."""
    rng = t.rng("singular space")
    return spectra.left_singular_space(trimmed(t, factor), t.model.k, rng=rng, precise=t.precise)


def _compute_mean_singular_space(t: Trial) -> Floats:
    """Return W̄, an orthonormal basis for the top k left singular vectors of Ā₁."""
    if t.model.degree_spread:
        mean = get_A1_mean(t.model)
        return spectra.left_singular_space(mean, t.model.k, rng=t.rng("mean singular space"))
    # Without hubs, the indicator vectors of the blocks in Z span W̄.
    sizes = np.array(get_split_sizes(t.model).Z)
    return np.repeat(np.diag(sizes**-0.5), sizes, axis=0)


@per_trial
def subspace_sine(t: Trial, factor: float) -> float:
    """Return sin∠(W̄, W)."""
    sine = spectra.subspace_sine(singular_space(t, factor), _compute_mean_singular_space(t))
    return t.estimate(sine, spectra.SINE_ERROR)


@per_trial
def drawn_columns(t: Trial, factor: float) -> list[Column]:
    """Draw 2 log n random columns of A₂, and return their measurements in the order drawn."""
    m, W = t.model, singular_space(t, factor)
    indices = draw_columns(A2(t), 2 * log(m.n), t.rng("columns"))
    t.require_memory(estimate_trial_bytes(m) + BYTES_PER_DRAWN_ENTRY * len(W) * len(indices))
    columns = A2(t).select_submatrix(np.arange(len(W)), indices).to_csr().toarray()
    means = _make_red_mean(m, split(t).Y2[indices]).toarray()
    centre = (m.p + m.q) / 4
    b = means - centre

    def estimate_distances(vectors: Floats, targets: Floats | float) -> list[float]:
        """Return ‖P_W v − target‖ for each column v of `vectors`."""
        distances = np.linalg.norm(W @ (W.T @ vectors) - targets, axis=0)
        error_bounds = spectra.SINE_ERROR * np.linalg.norm(vectors, axis=0)
        return list(map(t.estimate, distances, error_bounds, strict=True))

    noise_norms = estimate_distances(columns - means, 0)
    errors = estimate_distances(columns - centre, b)
    b_norms = np.linalg.norm(b, axis=0).tolist()
    set_size = min(ceil(m.n / (2 * m.k)), len(W))
    top_sets = select_top_coordinates(W, (columns - centre).T @ W, set_size, t.rng("column ties"))
    in_block = t.labels[split(t).Y2[indices], None] == t.labels[split(t).Z]
    overlaps = (top_sets & in_block).sum(axis=1).tolist()
    return [
        Column(noise, error / b_norm, overlap)
        for noise, error, b_norm, overlap in zip(
            noise_norms, errors, b_norms, overlaps, strict=True
        )
    ]


@per_trial
def spectral_score(t: Trial, repairs: Repairs, factor: float) -> Score:
    """Return the score of Algorithm 5 on Z, using the same split and W as the lemmas."""
    m, rng = t.model, t.rng("k-spectral partition")
    W = singular_space(t, repairs.scale_deletion_factor(factor, m.a, m.d))
    labels = partition_by_space(W, A2(t), _blue_inside_Z(t), m.n, m.a, m.b, repairs, rng)
    return score(t.labels[split(t).Z], labels)


@per_trial
def partition_score(t: Trial, repairs: Repairs) -> Score:
    """Return the score of Algorithm 8, which draws its own random split.

    The algorithm does not depend on the vertex order, so the vertices need no shuffling.
    """
    m, rng = t.model, t.rng("k-partition")
    return score(t.labels, k_partition_coloured(*colours(t), m.k, m.a, m.b, repairs, rng))


def score_algorithm(t: Trial, algorithm: Algorithm) -> Score:
    """Return the score of `algorithm`. Algorithm 8 reuses the trial's cached colouring and run."""
    if algorithm.is_built_in and algorithm.name in REPAIRS_BY_ALGORITHM:
        return partition_score(t, REPAIRS_BY_ALGORITHM[algorithm.name])
    return t.run(algorithm).score
