"""Measure the errors of the fast spectra and of the speed reference, against LAPACK or ARPACK.

Usage: python benchmarks/spectra_accuracy.py [SCALE]    (SCALE multiplies the number of graphs)

Exits with 1 if over 0.1% of the certified intervals exclude the norm, if over 3% of the estimates
miss it by 1e-3, or if a sine exceeds 1e-3.
"""

import sys

import baseline
import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from sbmcheck.core import (
    BlockMean,
    Model,
    left_singular_space,
    sample,
    subspace_sine,
    top_eigenpairs,
)
from sbmcheck.core.spectra import NORM_ERROR, SINE_ERROR, bound_noise_norm

MAX_LAPACK_ORDER = 1000
MAX_EXCLUSION_RATE, MAX_MISS_RATE = 1e-3, 0.03
# The solver's initial vector is random and an exact value is expensive, so each graph is reused.
SOLVES_PER_GRAPH = 5
# Signal-to-noise ratios from 0.4 to 72, with the threshold at 1.
RATES = [(2, 0.5), (4, 1), (6, 4), (6.6, 3.4), (12.3, 7.7), (16, 4), (107, 93), (160, 40)]
CELLS = [
    *((Model(250, a, b), 60) for a, b in RATES),
    *((Model(2_500, a, b), 20) for a, b in RATES),
    *(
        (Model(n, a, b), 20)
        for n in (6_000, 12_000, 25_000)
        for a, b in [(4, 1), (16, 4), (48, 12)]
    ),
    (Model(80_000, 16, 4), 10),
    *((Model(1_000, a, b), 20) for a, b in [(300, 100), (212, 188)]),
    (Model(250, 16, 4, imbalance=3, degree_spread=1), 40),
    (Model(900, 30, 12, k=3), 20),
    (Model(900, 400, 40, k=6), 20),
]


def compute_exact_spectra(A, model, rng):
    """Return the norm of the noise matrix and the top k eigenvectors."""
    order = model.vertices
    if order <= MAX_LAPACK_ORDER:
        noise = np.linalg.eigvalsh(A.toarray() - BlockMean.from_model(model).toarray())
        top_eigenvectors = eigh(A.toarray(), subset_by_index=(order - model.k, order - 1))[1]
        return np.abs(noise).max(), top_eigenvectors
    rates, labels = model.blocks.probabilities, model.labels

    def multiply_noise(x):
        return A @ x - (rates @ np.bincount(labels, x))[labels] + model.p * x

    noise = LinearOperator(A.shape, multiply_noise, dtype=float)
    extreme_eigenvalues = eigsh(noise, 2, which="BE", tol=1e-6, ncv=40, rng=rng)[0]
    return np.abs(extreme_eigenvalues).max(), eigsh(A, model.k, which="LA", tol=1e-9, rng=rng)[1]


def measure_sine(graph, model, space, rng):
    sine = subspace_sine(top_eigenpairs(graph, model.k, rng=rng, precise=False).vectors, space)
    if model.k == 2:
        return sine
    submatrix = graph.select_submatrix(*(np.arange(i, model.n, 2 + 2 * i) for i in (0, 1)))
    exact = np.linalg.svd(submatrix.to_csr().toarray(), full_matrices=False).U[:, : model.k]
    estimated = left_singular_space(submatrix, model.k, rng=rng, precise=False)
    return max(sine, subspace_sine(estimated, exact))


def iter_errors(model, rng):
    """Yield, for each solve on one graph, the values in the columns of `print_summary`."""
    graph = sample(model, rng)
    norm, space = compute_exact_spectra(graph.to_csr(), model, rng)
    A = graph.to_csr(np.float32)
    for _ in range(SOLVES_PER_GRAPH):
        low, value, high = bound_noise_norm(graph, BlockMean.from_model(model), None, rng)
        reference_errors = np.nan, np.nan
        if model.k == 2 and model.is_homogeneous:
            reference_norm = baseline.compute_noise_norm(A, model.n, model.a, model.b, rng)
            _, reference_space = baseline.run_spectral_partition(A, model.n, np.inf, rng)
            reference_errors = reference_norm / norm - 1, subspace_sine(space, reference_space)
        sine = measure_sine(graph, model, space, rng)
        yield not low <= norm <= high, high / value - 1, value / norm - 1, sine, *reference_errors


def print_summary(description, errors):
    """Print one row of the table, and return whether it meets the limits."""
    is_excluded, radii, norm_errors, sines, *reference_errors = np.transpose(errors)
    miss_rate = np.mean(abs(norm_errors) > NORM_ERROR)
    reference_rates = [
        f"{np.mean(abs(each[~np.isnan(each)]) > limit):.1%}" if np.isfinite(each).any() else ""
        for each, limit in zip(reference_errors, (NORM_ERROR, SINE_ERROR), strict=True)
    ]
    values = f"{is_excluded.sum():.0f}", f"{radii.max():.2%}", f"{norm_errors.mean():.1e}"
    print_row(
        description,
        len(errors),
        *values,
        f"{miss_rate:.1%}",
        f"{sines.max():.1e}",
        *reference_rates,
    )
    is_certified = is_excluded.mean() <= MAX_EXCLUSION_RATE
    return is_certified and miss_rate <= MAX_MISS_RATE and sines.max() <= SINE_ERROR


def print_row(description, *values):
    print(f"{description:<26}", *(f"{value:>11}" for value in values), flush=True)


def main(scale):
    rng, all_errors = np.random.default_rng(0), []
    titles = "solves", "excluded", "max radius", "norm bias", "norm misses", "max sine"
    print_row("vertices, a, b, k", *titles, "ref. norms", "ref. sines")
    for model, graph_count in CELLS:
        errors = [
            row
            for _ in range(max(1, round(graph_count * scale)))
            for row in iter_errors(model, rng)
        ]
        print_summary(f"{model.vertices}, {model.a:g}, {model.b:g}, {model.k}", errors)
        all_errors += errors
    return int(not print_summary("All", all_errors))


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 1))
