"""The reference for Chapter 4: lemma-11, lemma-12 and algorithm-8-corrected in NumPy and SciPy.

It is tuned as baseline.py is: geometric skipping, float32, one colouring, matrices built directly
from the edges that they need, and tolerances as loose as an accuracy of 1e-3 allows.
"""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import LinearOperator, eigsh

# Eigenvalues of AAᵀ are squares, so their relative error may be twice that of a norm.
SQUARED_NORM_TOL = 2e-3
VECTOR_TOL = 1e-4


def sample_edges(n, a, b, k, rng):
    size, parts = n // k, []
    for first in range(0, n, size):
        for left, width, p in ((first, size, a / n), (first + size, n - first - size, b / n)):
            if width:
                mean = size * width * p
                indices = np.cumsum(rng.geometric(p, int(mean + 8 * mean**0.5 + 50))) - 1
                u, v = np.divmod(indices[: np.searchsorted(indices, size * width)], width)
                mask = u < v if left == first else slice(None)
                parts.append(np.array([u[mask] + first, v[mask] + left], np.int32))
    return np.hstack(parts)


def build_submatrix(edges, rows, columns):
    """Return the adjacency matrix between two disjoint vertex masks."""
    u, v = edges
    forward, backward = rows[u] & columns[v], rows[v] & columns[u]
    i = (np.cumsum(rows, dtype=np.int32) - 1)[np.concatenate([u[forward], v[backward]])]
    j = (np.cumsum(columns, dtype=np.int32) - 1)[np.concatenate([v[forward], u[backward]])]
    return sp.csr_array((np.ones(len(i), np.float32), (i, j)), shape=(rows.sum(), columns.sum()))


def delete_high_degrees(A, d):
    rows, columns = np.diff(A.indptr) <= 20 * d, np.bincount(A.indices, None, A.shape[1]) <= 20 * d
    return A if rows.all() and columns.all() else (A * rows[:, None] * columns).tocsr()


def compute_left_singular_space(A, k, rng):
    """Compute the top k left singular vectors from the eigenvectors of AᵀA, the smaller product."""
    transposed = A.T
    gram = LinearOperator((A.shape[1],) * 2, lambda x: transposed @ (A @ x), dtype=np.float32)
    values, right = eigsh(gram, k, which="LA", tol=VECTOR_TOL, ncv=2 * k + 8, rng=rng)
    return A @ right / np.sqrt(values)


def compute_noise_norm(A, rates, rng):
    k, transposed = len(rates), A.T

    def multiply_centred(matrix, x):
        y = (matrix @ x).reshape(k, -1)
        y -= (rates @ x.reshape(k, -1).sum(axis=1))[:, None]
        return y.ravel()

    gram = LinearOperator(
        (A.shape[1],) * 2,
        lambda x: multiply_centred(transposed, multiply_centred(A, x)),
        dtype=np.float32,
    )
    return eigsh(gram, 1, tol=SQUARED_NORM_TOL, return_eigenvectors=False, rng=rng)[0] ** 0.5


def assign_by_majority(edges, labels, k, rng):
    u, v = edges.astype(np.intp)
    indices = np.concatenate([u * (k + 1) + labels[v], v * (k + 1) + labels[u]])
    counts = np.bincount(indices, minlength=len(labels) * (k + 1)).reshape(-1, k + 1)[:, :k]
    return (counts + rng.random(counts.shape, np.float32)).argmax(axis=1)


def run_k_partition(red, blue, n, a, b, k, rng):
    vertex_group = rng.integers(4, size=n)
    Z, size = vertex_group < 2, n // (2 * k)
    W = compute_left_singular_space(
        delete_high_degrees(build_submatrix(red, Z, vertex_group == 2), a + (k - 1) * b), k, rng
    )
    is_sampled = np.zeros(n, bool)
    is_sampled[
        rng.choice(np.flatnonzero(vertex_group == 3), int(2 * k * np.log(n)) + 1, replace=False)
    ] = True
    projected = (
        build_submatrix(red, is_sampled, Z) @ W - np.float32((a + b) / (4 * n)) * W.sum(axis=0)
    ) @ W.T
    sets = np.zeros((n, len(projected)), bool)
    sets[Z] = (projected >= np.partition(projected, -size)[:, -size, None]).T
    u, v = blue[:, Z[blue[0]] & Z[blue[1]]]
    chosen = []
    for index in np.argsort(-(sets[u] & sets[v]).sum(axis=0, dtype=np.int32)):
        members = sets[:, index].copy()
        if all(np.count_nonzero(members & other) < size / 5 for other in chosen):
            chosen.append(members)
        if len(chosen) == k:
            break
    else:
        return None
    membership = np.transpose(chosen)
    labels = np.where(
        membership.any(axis=1), (membership + rng.random(membership.shape)).argmax(axis=1), k
    )
    labels = np.where(Z, assign_by_majority(red, labels, k, rng), k)
    return np.where(Z, labels, assign_by_majority(blue, labels, k, rng))


def compute_gamma(labels, k):
    confusion = np.array([np.bincount(block, minlength=k) for block in labels.reshape(k, -1)])
    return 1 - confusion[linear_sum_assignment(confusion, maximize=True)].min() * k / len(labels)


def run_trial(n, a, b, k, rng):
    """Return each claim's statistic on one graph. `n` must be a multiple of 4k."""
    edges = sample_edges(n, a, b, k, rng)
    is_red = rng.random(edges.shape[1], np.float32) < 0.5
    red, blue = edges.compress(is_red, axis=1), edges.compress(~is_red, axis=1)
    quarter = np.arange(n) % (n // k) // (n // (4 * k))
    A = delete_high_degrees(build_submatrix(red, quarter < 2, quarter == 2), a + (k - 1) * b)
    sums = compute_left_singular_space(A, k, rng).reshape(k, -1, k).sum(axis=1, dtype=float)
    cosines = np.linalg.svd(sums / (n / (2 * k)) ** 0.5, compute_uv=False)
    rates = np.where(np.eye(k), a, b).astype(np.float32) / np.float32(2 * n)
    labels = run_k_partition(red, blue, n, a, b, k, rng)
    return {
        "lemma-11": compute_noise_norm(A, rates, rng),
        "lemma-12": max(0.0, 1 - cosines[-1] ** 2) ** 0.5,
        "algorithm-8-corrected": 1.0 if labels is None else compute_gamma(labels, k),
    }
