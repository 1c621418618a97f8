"""The reference for graphs with hubs: baseline.py's trial with power-law weights, and deletion.

The weights and the mean's eigenvectors depend only on the cell, so they come from sbmcheck, once.
"""

from functools import cache

import numpy as np
import scipy.sparse as sp
from baseline import (
    NORM_TOL,
    build_adjacency,
    compute_gamma,
    run_correction,
    run_spectral_partition,
)
from scipy.sparse.linalg import LinearOperator, eigsh

from sbmcheck.claims.two_blocks import mean_eigenspace
from sbmcheck.core import Model

DEGREE_SPREAD = 1
# Pairs above this probability are drawn one by one, and the others from a Poisson process.
HEAVY_PROBABILITY = 0.25
MAX_INTENSITY_RATIO = -np.log1p(-HEAVY_PROBABILITY) / HEAVY_PROBABILITY


@cache
def prepare_model(n, a, b):
    """Return the weights, the heavy pairs with their uncapped probabilities, and W̄."""
    model = Model(n, a, b, degree_spread=DEGREE_SPREAD)
    weights, labels = model.blocks.weights, model.labels
    products = np.outer(weights, weights) * model.blocks.probabilities[np.ix_(labels, labels)]
    heavy = np.array(np.nonzero(np.triu(products, 1) > HEAVY_PROBABILITY), np.int32)
    return weights, heavy, products[tuple(heavy)], mean_eigenspace(model)


def sample_edges(n, a, b, rng):
    """Thin a Poisson process to the intensity −log(1 − p), at which a pair occurs with chance p."""
    weights, heavy, heavy_probabilities, _ = prepare_model(n, a, b)
    keys, block_total = [], weights[:n].sum()
    for row, column, rate in ((0, 0, a / n), (n, n, a / n), (0, n, b / n)):
        count = rng.poisson(MAX_INTENSITY_RATIO * rate * block_total**2 / (1 + (row == column)))
        u, v = (
            np.repeat(np.arange(i, i + n), rng.multinomial(count, weights[i : i + n] / block_total))
            for i in (row, column)
        )
        rng.shuffle(v)
        p = weights[u] * weights[v] * rate
        intensities = -np.log1p(-np.where(p > HEAVY_PROBABILITY, 0, p))
        is_kept = (rng.random(count) * MAX_INTENSITY_RATIO * p < intensities) & (u != v)
        keys.append((np.minimum(u, v) * 2 * n + np.maximum(u, v))[is_kept])
    keys = np.sort(np.concatenate(keys))
    light = np.array(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 2 * n), np.int32)
    return np.hstack([light, heavy[:, rng.random(heavy.shape[1]) < heavy_probabilities]])


def compute_noise_norm(A, n, a, b, rng):
    weights, heavy, probabilities, _ = prepare_model(n, a, b)
    excess = sp.csr_array((np.float32(probabilities - 1).clip(0), tuple(heavy)), shape=A.shape)
    diagonal = sp.diags_array(np.float32(weights**2 * a / n))
    sparse_part = A + (excess + excess.T + diagonal)
    is_kept = np.diff(A.indptr) <= 20 * (a + b)
    block_weights = np.float32(weights * is_kept).reshape(2, n)
    rates = np.float32([[a, b], [b, a]]) / np.float32(n)

    def multiply_noise(x):
        totals = rates @ np.vecdot(block_weights, x.reshape(2, n))
        return sparse_part @ (x * is_kept) * is_kept - (block_weights * totals[:, None]).ravel()

    noise = LinearOperator(A.shape, multiply_noise, dtype=np.float32)
    return abs(eigsh(noise, 1, tol=NORM_TOL, return_eigenvectors=False, rng=rng)[0])


def run_trial(n, a, b, rng):
    edges, d = sample_edges(n, a, b, rng), a + b
    is_red = rng.random(edges.shape[1]) < 0.5
    red, blue = build_adjacency(edges[:, is_red], 2 * n), build_adjacency(edges[:, ~is_red], 2 * n)
    A = red + blue
    labels, W = run_spectral_partition(A, n, d, rng)
    cosines = np.linalg.svd(prepare_model(n, a, b)[-1].T @ W, compute_uv=False)
    planted = (np.arange(2 * n) >= n) ^ (np.arange(2 * n) % n < n // 10)
    red_labels, _ = run_spectral_partition(red, n, d, rng)
    return {
        "corollary-3": compute_noise_norm(A, n, a, b, rng),
        "lemma-6": max(0.0, 1 - cosines[-1] ** 2) ** 0.5,
        "theorem-5": compute_gamma(labels, n),
        "eq-3.65": compute_gamma(run_correction(blue, red_labels, d), n),
        "lemma-10": compute_gamma(run_correction(blue, planted, d), n),
    }
