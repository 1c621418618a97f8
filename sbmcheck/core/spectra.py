"""Norms, eigenspaces and singular spaces of sparse 0/1 matrices, without dense matrices.

With `precise=False`, norms are underestimated by at most NORM_ERROR (relative), and subspaces are
within a sine of SINE_ERROR. That mode uses float32, and switches to float64 where float32 is
insufficient. Vectors are returned as orthonormal float64 columns, in descending order of value. If
tied values leave a subspace undetermined, it is chosen at random.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sbmcheck.core.arrays import Floats, Mask
from sbmcheck.core.graph import Graph, Pattern
from sbmcheck.core.implicit_matrix import ImplicitMatrix
from sbmcheck.core.lanczos import EigenpairSolver, RitzPair
from sbmcheck.core.mean import BlockMean
from sbmcheck.core.norm_bounds import NormBounds, bound_norm
from sbmcheck.errors import InputError

NORM_ERROR = 1e-3
SINE_ERROR = 1e-3
# Eigenvalue error relative to the largest eigenvalue. It is mostly float32 rounding error.
VALUE_ERROR = 1e-4
# Norm and sine error with `precise=True`. It is far below 1e-9, the minimum size of a violation.
PRECISE_ERROR = 1e-11
# Subspaces use half of SINE_ERROR, so that a derived direction such as w₂ also meets SINE_ERROR.
SPACE_ERROR = SINE_ERROR / 2


class Eigenpairs(NamedTuple):
    """Eigenvalues in descending order, and a matrix with their eigenvectors as columns."""

    values: Floats
    vectors: Floats


def noise_norm(
    pattern: Pattern, mean: BlockMean, *, rng: np.random.Generator, precise: bool = True
) -> float:
    """Compute the spectral norm ‖pattern − mean‖.

    After deletion, pass `pattern.apply_mask(...)` and `mean.apply_mask(...)`.

    Args:
        pattern: A graph or a rectangular 0/1 matrix.
        mean: The matrix to subtract.
        rng: The random generator for start vectors.
        precise: If False, allow a relative error of NORM_ERROR, which is faster.

    Returns:
        The largest singular value of the difference.

    Raises:
        InputError: `pattern` and `mean` have different shapes.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import BlockMean, Graph, noise_norm
        >>> edge, mean = Graph.from_matrix([[0, 1], [1, 0]]), BlockMean([[0.25]], [0, 0])
        >>> round(noise_norm(edge, mean, rng=np.random.default_rng(0)), 6)
        0.75
    """
    return bound_noise_norm(pattern, mean, 0.0 if precise else NORM_ERROR, rng).value


def bound_noise_norm(
    pattern: Pattern, mean: BlockMean, tolerance: float | None, rng: np.random.Generator
) -> NormBounds:
    """Bound ‖pattern − mean‖ within the relative `tolerance`. Below NORM_ERROR, it is precise.

    If `tolerance` is None, the upper bound exceeds the estimate by at most 0.5% up to 8,192 rows
    and columns, and by 3% beyond. The estimate is then usually within NORM_ERROR of the norm.
    """
    if pattern.shape != mean.shape:
        raise InputError(f"mean of shape {mean.shape}: expected the pattern's {pattern.shape}.")
    if 0 in pattern.shape:
        return NormBounds(0.0, 0.0, 0.0)
    matrix = ImplicitMatrix(
        pattern, mean, is_gram=not (pattern.is_symmetric and mean.columns is None)
    )
    is_fast = (tolerance is None or tolerance >= NORM_ERROR) and matrix.allows_float32()
    if is_fast and (bounds := bound_norm(matrix, np.float32, tolerance, rng)):
        low, value, high = bounds
        # At NORM_ERROR the lower bound has converged, and extrapolation would only add bias.
        value = low if tolerance == NORM_ERROR else value
        return NormBounds(low * (1 - VALUE_ERROR), value, max(high, low * (1 + NORM_ERROR)))
    bounds = bound_norm(matrix, np.float64, PRECISE_ERROR, rng)
    return NormBounds(*[bounds.low if bounds else 0.0] * 3)


def deletion_norm(
    mean: BlockMean,
    rows: Mask,
    columns: Mask | None = None,
    *,
    rng: np.random.Generator,
    precise: bool = True,
) -> float:
    """Compute ‖Δ‖ = ‖mean.apply_mask(rows, columns) − mean‖.

    Args:
        mean: The expected matrix before deletion.
        rows: A mask that is True for the kept rows.
        columns: A mask that is True for the kept columns. Must be None if `mean` is symmetric.
        rng: The random generator for start vectors.
        precise: If False, allow a relative error of NORM_ERROR, which is faster.

    Returns:
        The spectral norm of the deleted entries, or 0 if nothing is deleted.

    Raises:
        InputError: A mask that deletes entries does not match `mean`.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import BlockMean, deletion_norm
        >>> mean, kept = BlockMean([[0.25]], [0, 0]), np.array([True, False])
        >>> round(deletion_norm(mean, kept, rng=np.random.default_rng(0)), 6)
        0.25
    """
    if np.all(rows) and (columns is None or np.all(columns)):
        return 0.0
    return noise_norm(
        _make_zero_pattern(mean), mean.extract_deleted(rows, columns), rng=rng, precise=precise
    )


def top_eigenpairs(
    graph: Graph | BlockMean,
    count: int,
    *,
    rng: np.random.Generator,
    precise: bool = True,
    separate: bool = False,
    scale: Floats | None = None,
    sign: int = 1,
    residual: float = 0.0,
) -> Eigenpairs:
    """Compute the largest eigenvalues of a symmetric matrix A, and their eigenvectors.

    Args:
        graph: The matrix A, as a graph or a symmetric mean.
        count: The number of eigenpairs.
        rng: The random generator for start vectors.
        precise: If False, allow a sine of SINE_ERROR, which is faster.
        separate: If True, the error bound applies to each vector, not only to their span.
        scale: Replaces A by SAS, where S = diag(scale).
        sign: 1, or −1 to negate the matrix.
        residual: If positive, stop as soon as every ‖Av − λv‖ is at most this fraction of the
            spectral radius. The error bound then does not apply.

    Returns:
        The eigenvalues in descending order, and the eigenvectors as orthonormal columns.

    Raises:
        InputError: `graph` is not symmetric, or `count` is not from 1 to its order.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Graph, top_eigenpairs
        >>> triangle = Graph.from_matrix(np.ones((3, 3)))
        >>> top_eigenpairs(triangle, 2, rng=np.random.default_rng(0)).values.round(6).tolist()
        [2.0, -1.0]
    """
    if isinstance(graph, BlockMean):
        matrix = ImplicitMatrix(_make_zero_pattern(graph), graph, scale=scale, sign=-sign)
    else:
        matrix = ImplicitMatrix(graph, scale=scale, sign=sign)
    if not matrix.pattern.is_symmetric:
        raise InputError(f"graph = {matrix.pattern}: expected a Graph or a symmetric BlockMean.")
    return _solve_eigenproblem(matrix, count, rng, precise, separate, residual)


def left_singular_space(
    pattern: Pattern | BlockMean, count: int, *, rng: np.random.Generator, precise: bool = True
) -> Floats:
    """Compute the left singular vectors of the largest singular values.

    Args:
        pattern: A 0/1 matrix or a mean.
        count: The number of vectors.
        rng: The random generator for start vectors.
        precise: If False, allow a sine of SINE_ERROR, which is faster.

    Returns:
        A matrix with the `count` vectors as orthonormal columns.

    Raises:
        InputError: `count` is not from 1 to the number of rows.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Pattern, left_singular_space
        >>> pattern = Pattern.from_matrix([[1, 1, 0], [0, 0, 1]])
        >>> abs(left_singular_space(pattern, 1, rng=np.random.default_rng(0))).round(6).tolist()
        [[1.0], [0.0]]
    """
    if isinstance(pattern, BlockMean):
        matrix = ImplicitMatrix(_make_zero_pattern(pattern), pattern, is_gram=True)
    else:
        matrix = ImplicitMatrix(pattern, is_gram=True)
    return _solve_eigenproblem(matrix, count, rng, precise, separate=False, residual=0.0).vectors


def subspace_sine(first: Floats, second: Floats) -> float:
    """Compute the sine of the largest principal angle between two subspaces.

    Args:
        first: An orthonormal basis in columns, or a unit vector.
        second: Another basis or vector of the same shape.

    Returns:
        sin∠ = ‖P₁ − P₂‖ of (3.42), where P₁ and P₂ are the orthogonal projections.

    Raises:
        InputError: The shapes differ.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import subspace_sine
        >>> round(subspace_sine(np.array([1.0, 0.0]), np.array([0.8, 0.6])), 6)
        0.6
    """
    if first.shape[0] != second.shape[0] or first.size != second.size:
        raise InputError(
            f"bases of shapes {first.shape} and {second.shape}: expected equal shapes."
        )
    first, second = first.reshape(len(first), -1).T, second.reshape(len(second), -1).T
    orthogonal_part = second - np.dot(np.dot(second, first.T), first)
    gram = np.dot(orthogonal_part, orthogonal_part.T)
    if len(gram) == 2:  # LAPACK's overhead would be 2% of a small trial.
        (a, b), (_, c) = gram.tolist()
        return min(1.0, math.sqrt((a + c) / 2 + math.hypot((a - c) / 2, b)))
    return min(1.0, math.sqrt(np.linalg.eigvalsh(gram)[-1]))


def _make_zero_pattern(mean: BlockMean) -> Pattern:
    """Return a pattern with no entries, and with the shape and symmetry of `mean`."""
    pairs = np.empty((0, 2), np.uint32)
    return Graph(pairs, mean.shape[0]) if mean.columns is None else Pattern(pairs, mean.shape)


def _solve_eigenproblem(
    matrix: ImplicitMatrix,
    count: int,
    rng: np.random.Generator,
    precise: bool,
    separate: bool,
    residual: float,
) -> Eigenpairs:
    """Return the top `count` eigenpairs, increasing the precision until SPACE_ERROR is met."""
    if not 1 <= count <= matrix.pattern.shape[0]:
        raise InputError(f"count = {count}: expected from 1 to {matrix.pattern.shape[0]}.")
    # The vectors' errors add in quadrature. The factor 1.25 allows for an overestimated gap.
    sine_tolerance = SPACE_ERROR / (1.25 * count) ** 0.5
    attempts = [
        (np.float32, sine_tolerance),
        (np.float64, sine_tolerance / 10),
        (np.float64, PRECISE_ERROR),
    ]
    if precise:
        attempts = attempts[-1:]
    elif not (residual or matrix.allows_float32()):
        attempts = attempts[1:]
    for dtype, tolerance in attempts:
        pairs, next_value = EigenpairSolver(matrix, dtype, tolerance, residual, rng).find_largest(
            count
        )
        if residual or _bound_sine(pairs, next_value, separate) <= SPACE_ERROR:
            break
    values, vectors, _ = zip(*pairs, strict=True)
    return Eigenpairs(np.array(values), np.array(vectors, float).T)


def _bound_sine(pairs: list[RitzPair], next_value: float, separate: bool) -> float:
    """Return the Davis-Kahan bound, from each residual and its gap to the excluded eigenvalues."""
    values = [pair.value for pair in pairs]
    gaps = [value - next_value for value in values]
    if separate:
        differences = [high - low for high, low in pairwise([math.inf, *values, next_value])]
        gaps = [min(adjacent) for adjacent in pairwise(differences)]
    if min(gaps) <= 0:
        return 1.0
    return math.hypot(*(pair.residual / gap for pair, gap in zip(pairs, gaps, strict=True)))
