"""The reference for dense graphs: baseline.py's trial on float32 arrays, with symmetric BLAS.

Only one triangle of each matrix is drawn and read, and one draw both samples and colours an edge.
"""

import numpy as np
from baseline import NORM_TOL, VECTOR_TOL, compute_gamma
from scipy.linalg.blas import ssymv
from scipy.sparse.linalg import LinearOperator, eigsh

# Small enough to fit in the cache, and to draw few unused entries below the diagonal.
ROWS_PER_CHUNK = 64


def sample_triangles(n, a, b, rng):
    """Return the upper triangles of the graph and of its Red half."""
    A, red = np.zeros((2, 2 * n, 2 * n), np.float32)
    for start in (0, n):
        rates = np.where(np.arange(2 * n) < start + n, a / n, b / n).astype(np.float32)
        for top in range(start, start + n, ROWS_PER_CHUNK):
            bottom = min(top + ROWS_PER_CHUNK, start + n)
            draws = rng.random((bottom - top, 2 * n - top), np.float32)
            A[top:bottom, top:] = draws < rates[top:]
            red[top:bottom, top:] = draws < rates[top:] / 2
    np.fill_diagonal(A, 0)
    np.fill_diagonal(red, 0)
    return A, red


def multiply_symmetric(A, x):
    return ssymv(1, A.T, x, lower=True)


def compute_noise_norm(A, n, a, b, rng):
    def multiply_noise(x):
        first, second = x[:n].sum(), x[n:].sum()
        y = multiply_symmetric(A, x) + np.float32(a / n) * x
        y[:n] -= (a * first + b * second) / n
        y[n:] -= (b * first + a * second) / n
        return y

    noise = LinearOperator(A.shape, multiply_noise, dtype=np.float32)
    return abs(eigsh(noise, 1, tol=NORM_TOL, return_eigenvectors=False, rng=rng)[0])


def run_spectral_partition(A, n, rng):
    """Run Algorithm 2 without its deletion step: no degree can exceed 20d when p = 0.3."""
    operator = LinearOperator(A.shape, lambda x: multiply_symmetric(A, x), dtype=np.float32)
    W = eigsh(operator, 2, which="LA", tol=VECTOR_TOL, ncv=8, rng=rng)[1]
    ones = W.sum(axis=0)
    labels = np.zeros(2 * n, bool)
    labels[np.argpartition(W @ [-ones[1], ones[0]], n)[n:]] = True
    return labels, W


def run_trial(n, a, b, rng):
    A, red = sample_triangles(n, a, b, rng)
    labels, W = run_spectral_partition(A, n, rng)
    cosines = np.linalg.svd(W.reshape(2, n, 2).sum(axis=1, dtype=float) / n**0.5, compute_uv=False)
    planted = (np.arange(2 * n) >= n) ^ (np.arange(2 * n) % n < n // 10)

    def count_blue_neighbours(members):
        return multiply_symmetric(A, members.astype(np.float32)) - multiply_symmetric(
            red, members.astype(np.float32)
        )

    degrees = count_blue_neighbours(np.ones(2 * n))

    def run_correction(labels):
        inside = count_blue_neighbours(labels)
        return labels ^ (np.where(labels, degrees - inside, inside) >= (a + b) / 4)

    return {
        "corollary-3": compute_noise_norm(A, n, a, b, rng),
        "lemma-6": max(0.0, 1 - cosines[-1] ** 2) ** 0.5,
        "theorem-5": compute_gamma(labels, n),
        "eq-3.65": compute_gamma(run_correction(run_spectral_partition(red, n, rng)[0]), n),
        "lemma-10": compute_gamma(run_correction(planted), n),
    }
