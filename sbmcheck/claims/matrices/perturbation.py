"""The quantities in the Weyl and Davis-Kahan theorems, for symmetric matrices S and T."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sbmcheck import Bound, Model, Search, Trial, per_trial, suppose
from sbmcheck.authoring.precision import get_value
from sbmcheck.claims.examples import strategies
from sbmcheck.claims.examples.evaluation import make_typed_search
from sbmcheck.claims.two_blocks import eigenspace, eigenvalues, mean_eigenspace, noise_norm
from sbmcheck.core.arrays import Floats
from sbmcheck.core.spectra import SINE_ERROR, subspace_sine

# Below this gap, relative to the largest eigenvalue, an eigenvector may not be unique.
MIN_RELATIVE_GAP = 1e-6
# Within an estimated eigenspace, the error of v₂ is about SINE_ERROR² / (relative gap to λ₁).
# At this relative gap or more, that is at most SINE_ERROR / 10.
MIN_ESTIMATED_GAP = 10 * SINE_ERROR


class Perturbation(NamedTuple):
    """The change from S to T in the i-th largest eigenvalue and its eigenvector."""

    norm: float
    """‖S − T‖."""
    shift: float
    """|λᵢ(S) − λᵢ(T)|."""
    gap: float
    """δ, the distance from λᵢ(S) to the other eigenvalues of S."""
    sine: float
    """The sine of the angle between the eigenvectors."""
    distance: float
    """The distance between the unit eigenvectors, minimised over their signs."""
    scale: float
    """The largest absolute eigenvalue, which scales the rounding tolerance."""


def measure_perturbation(S: list[list[float]], T: list[list[float]], i: int) -> Perturbation:
    """Measure the perturbation of small dense matrices. `i` = 1 is the largest eigenvalue."""
    lengths = {len(S), len(T), *(len(row) for row in S + T)}
    suppose(S and len(lengths) == 1, "S and T are square, with the same size")
    matrices = np.array([S, T], float)
    suppose(np.array_equal(matrices, matrices.swapaxes(1, 2)), "S and T are symmetric")
    suppose(1 <= i <= matrices.shape[1], "i numbers an eigenvalue")
    spectra, vectors = np.linalg.eigh(matrices)
    u, v = vectors[:, :, -i]
    return Perturbation(
        norm=float(np.linalg.norm(matrices[0] - matrices[1], 2)),
        shift=abs(spectra[0, -i] - spectra[1, -i]),
        gap=_compute_gap(spectra[0], -i),
        sine=subspace_sine(u, v),
        distance=_compute_distance(u, v),
        scale=float(np.abs(spectra).max()),
    )


def make_matrix_search(inequality: Callable[[Perturbation], Bound]) -> Search:
    """Return a search for small matrices S and T that violate `inequality`."""

    def check(S: list[list[float]], T: list[list[float]], i: int) -> Bound:
        return inequality(measure_perturbation(S, T, i))

    return make_typed_search(strategies.perturbed_matrices, check)


@per_trial
def measure_noise_perturbation(t: Trial) -> Perturbation:
    """Measure the perturbation with S = Ā, T = A and i = 2, as in Section 2.2.2."""
    first, second = eigenvalues(t, math.inf)
    if not t.precise and first - second < MIN_ESTIMATED_GAP * first:
        return measure_noise_perturbation(t.precise_trial)
    spectrum = _compute_mean_spectrum(t.model)
    u, v = mean_eigenspace(t.model)[:, 1], eigenspace(t, math.inf)[:, 1]
    return Perturbation(
        norm=noise_norm(t, math.inf),
        shift=abs(float(spectrum[1]) - second),
        gap=_compute_gap(spectrum, 1),
        sine=t.estimate(subspace_sine(u, v), SINE_ERROR),
        distance=t.estimate(_compute_distance(u, v), 2 * SINE_ERROR),
        scale=max(get_value(first), t.model.d, 1),
    )


def _compute_mean_spectrum(m: Model) -> Floats:
    """Return the mean's distinct eigenvalues, descending. Two have block-constant eigenvectors."""
    size_roots = np.sqrt(np.array(m.sizes, float))
    top_two = np.linalg.eigvalsh(m.blocks.probabilities * np.outer(size_roots, size_roots))[::-1]
    spectrum: Floats = np.append(top_two, 0)[: m.vertices] - m.p
    return spectrum


def _compute_gap(spectrum: Floats, index: int) -> float:
    return float(np.abs(np.delete(spectrum, index) - spectrum[index]).min(initial=math.inf))


def _compute_distance(u: Floats, v: Floats) -> float:
    return float(min(np.linalg.norm(u - v), np.linalg.norm(u + v)))
