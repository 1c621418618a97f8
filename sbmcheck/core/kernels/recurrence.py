"""The compiled Lanczos recurrence: one step, and the two loops that iterate it to convergence.

The loops record α in row 0 of `history` and β in row 1, and use its other rows as scratch.
"""

from math import inf
from typing import Any, NamedTuple

from numpy import uint64

from sbmcheck.core.arrays import Floats
from sbmcheck.core.compilation import inner_kernel, kernel
from sbmcheck.core.kernels.bitmap import Bitmap, add_bitmap_product
from sbmcheck.core.kernels.products import (
    LowRank,
    Tiling,
    add_tiled_product,
    subtract_mean_product,
)
from sbmcheck.core.kernels.simd import Lanes, add, load, scale, store
from sbmcheck.core.kernels.tridiagonal import (
    FIRST_RANK,
    SECOND_RANK,
    bound_spectral_radius,
    bound_weight_outside,
    count_eigenvalues_above,
    find_eigenvalue,
    find_spectral_radius,
    find_top_eigenvector,
    tighten_bound,
)

# To limit rounding error, float32 partial sums are added to a float64 total after this many terms.
SUM_CHUNK_SIZE = 2048
# A projection that removes more than this fraction of the squared norm loses accuracy, and is
# repeated.
REORTHOGONALISATION_THRESHOLD = 1 / 3
MAX_PROJECTION_PASSES = 4

# A β below this fraction of the spectral radius suggests convergence, and triggers a check.
SMALL_BETA_RATIO = 0.01
# Rounding error accumulates during a run, and has doubled after about this many steps.
ROUNDING_DOUBLING_STEPS = 256
# Bisection tolerances relative to the spectral radius: for an eigenvalue, and for a spectral gap.
FINE_TOLERANCE, COARSE_TOLERANCE = 1e-15, 1e-6
# Bisection for a norm stops at this fraction of the norm's tolerance.
BISECTION_ERROR_FRACTION = 1e-3
# Inverse iteration adds the shift's error to the residual, so that error is limited to this
# fraction of the residual.
SHIFT_ERROR_FRACTION = 0.1
# The shift's tolerance assumes that the residual has shrunk by this factor since the last check.
# If it has shrunk more, the shift is recomputed.
EXPECTED_RESIDUAL_REDUCTION = 16
# The fraction of a run's steps over which the growth of its Ritz value is measured.
GROWTH_WINDOW = 0.1
# Aitken's extrapolation assumes geometric convergence. At the edge of a dense spectrum the error
# falls only as 1/j², and is up to twice Aitken's and four times the last window's growth.
AITKEN_FACTOR, MAX_AITKEN_RATIO = 2.0, 2.0


class Layout(NamedTuple):
    """A pattern in one of two storage formats. The unused format is empty."""

    tiling: Tiling
    bitmap: Bitmap
    """Supports only single-lane float32 vectors."""


class Operator(NamedTuple):
    """The symmetric matrix left_scale·M·right_scale, or MMᵀ if `is_gram`; M = pattern − mean."""

    layout: Layout
    mean: LowRank
    is_gram: bool
    transposed_layout: Layout
    transposed_mean: LowRank
    right_scale: Floats
    """A diagonal matrix, or empty for the identity. The same applies to `left_scale`."""
    left_scale: Floats
    check_interval: float
    """The number of steps between convergence checks, as a fraction of the steps so far."""


@inner_kernel
def apply_lanczos_step(
    operator: Operator,
    lanes: Lanes,
    previous: Floats,
    current: Floats,
    next_vector: Floats,
    beta: float,
    locked: Floats,
    scratch: Floats,
) -> tuple[float, float]:
    """Write `next_vector`, orthogonal to the rows of `locked`, and return α and β.

    `next_vector` may alias `previous`, unless the operator has diagonal scaling.
    """
    _apply_operator(operator, lanes, current, -beta, previous, next_vector, scratch)
    alpha, squared_norm = _compute_dot_products(current, next_vector)
    to_scalar = next_vector.dtype.type
    if len(locked) < 2:
        # The Pythagorean theorem gives the new norm, so one pass both projects and normalises.
        other = locked[0] if len(locked) else current
        projection = _compute_dot_products(other, next_vector)[0] if len(locked) else 0.0
        if alpha**2 + projection**2 < REORTHOGONALISATION_THRESHOLD * squared_norm:
            length = (squared_norm - alpha**2 - projection**2) ** 0.5
            a, b, c = (
                to_scalar(1 / length),
                to_scalar(alpha / length),
                to_scalar(projection / length),
            )
            for i in range(len(next_vector)):
                next_vector[i] = a * next_vector[i] - b * current[i] - c * other[i]
            return alpha, length
    _subtract_scaled(alpha, current, next_vector)
    return alpha, orthonormalise_vector(next_vector, locked)


@kernel
def orthonormalise_vector(x: Floats, locked: Floats) -> float:
    """Orthogonalise `x` against the rows of `locked`, normalise it, and return the divisor."""
    squared_norm = 0.0
    for _ in range(MAX_PROJECTION_PASSES):
        removed_weight = 0.0
        for row in range(len(locked)):
            projection = _compute_dot_products(locked[row], x)[0]
            _subtract_scaled(projection, locked[row], x)
            removed_weight += projection**2
        squared_norm = _compute_dot_products(x, x)[1]
        if removed_weight <= REORTHOGONALISATION_THRESHOLD * (removed_weight + squared_norm):
            break
    factor = x.dtype.type(squared_norm**-0.5 if squared_norm else 0.0)
    for i in range(len(x)):
        x[i] *= factor
    return float(squared_norm**0.5)


@inner_kernel
def _apply_operator(
    operator: Operator,
    lanes: Lanes,
    x: Floats,
    weight: float,
    other: Floats,
    y: Floats,
    scratch: Floats,
) -> None:
    """Compute y = operator·x + weight·other."""
    right_scale, left_scale, rates = operator.right_scale, operator.left_scale, operator.mean.rates
    totals = scratch[len(scratch) - (rates.shape[0] + rates.shape[1]) * len(lanes) :]
    if operator.is_gram:
        subtract_mean_product(operator.transposed_mean, lanes, x, 0.0, other, scratch, totals)
        _add_pattern_product(operator.transposed_layout, lanes, x, scratch)
    for i in range(len(right_scale)):
        store(scratch, i, scale(right_scale[i], load(x, i, lanes)))
    source = scratch if operator.is_gram or len(right_scale) else x
    subtract_mean_product(
        operator.mean, lanes, source, 0.0 if len(left_scale) else weight, other, y, totals
    )
    _add_pattern_product(operator.layout, lanes, source, y)
    for i in range(len(left_scale)):
        store(
            y, i, add(scale(left_scale[i], load(y, i, lanes)), scale(weight, load(other, i, lanes)))
        )


@inner_kernel
def _add_pattern_product(layout: Layout, lanes: Lanes, x: Floats, y: Floats) -> None:
    """Compute y += pattern·x."""
    add_tiled_product(layout.tiling, lanes, x, y)
    if len(lanes) == 1:
        add_bitmap_product(layout.bitmap, x, y)


@inner_kernel
def _compute_dot_products(x: Floats, y: Floats) -> tuple[float, float]:
    """Return x·y and y·y."""
    product = squared_norm = 0.0
    for start in range(0, len(x), SUM_CHUNK_SIZE):
        product_part: Any = x.dtype.type(0)
        squared_norm_part = product_part
        for i in range(uint64(start), uint64(min(start + SUM_CHUNK_SIZE, len(x)))):
            product_part += x[i] * y[i]
            squared_norm_part += y[i] * y[i]
        product, squared_norm = product + product_part, squared_norm + squared_norm_part
    return product, squared_norm


@inner_kernel
def _subtract_scaled(weight: float, x: Floats, y: Floats) -> None:
    """Compute y −= weight·x."""
    factor = y.dtype.type(weight)
    for i in range(len(y)):
        y[i] -= factor * x[i]


@kernel
def find_norm(
    operator: Operator,
    lanes: Lanes,
    ring_buffer: Floats,
    scratch: Floats,
    history: Floats,
    tolerance: float,
    max_growth: float,
    floor: float,
    min_projection: float,
) -> tuple[float, float, float]:
    """Return a lower bound, an estimate and an upper bound of the norm of `operator`.

    The lower bound is the largest absolute Ritz value from `ring_buffer[0]`. The upper bound holds
    if that vector's squared projection on the top eigenspace is at least `min_projection`. Stops
    when it is at most max(floor, (1 + tolerance)·lower bound), and the lower bound has grown by at
    most the fraction `max_growth` over the last GROWTH_WINDOW of the steps. Only two vectors are
    stored: loss of orthogonality merely duplicates converged eigenvalues.
    """
    max_weight = min_projection / orthonormalise_vector(ring_buffer[0], ring_buffer[:0]) ** 2
    relative_width = max(
        FINE_TOLERANCE, min(COARSE_TOLERANCE, BISECTION_ERROR_FRACTION * tolerance)
    )
    norm, beta, next_check = 0.0, 0.0, 0
    for j in range(history.shape[1]):
        current, other = ring_buffer[j % 2], ring_buffer[1 - j % 2]
        alpha, beta = apply_lanczos_step(
            operator, lanes, other, current, other, beta, ring_buffer[:0], scratch
        )
        history[0, j], history[1, j] = alpha, beta
        if j < next_check and beta > SMALL_BETA_RATIO * norm:
            continue
        next_check = j + 1 + int(operator.check_interval * j)
        alphas, betas = history[0, : j + 1], history[1, : j + 1]
        norm = find_spectral_radius(alphas, betas, norm, relative_width)
        upper = max(floor, norm * (1 + tolerance))
        if bound_weight_outside(alphas, betas, upper) > max_weight:
            continue
        upper = tighten_bound(alphas, betas, max_weight, norm, upper)
        window = min(j // 2, 1 + int(GROWTH_WINDOW * j))
        old = find_spectral_radius(alphas[: j + 1 - window], betas, 0.0, relative_width)
        if norm < floor or min(norm - old, upper - norm) <= max_growth * norm:
            older = find_spectral_radius(alphas[: j + 1 - 2 * window], betas, 0.0, relative_width)
            remainder = _extrapolate_growth(old - older, norm - old)
            return norm, norm + min(remainder, (upper - norm) / 2), upper
    raise ArithmeticError("the Lanczos iteration did not converge")


@inner_kernel
def _extrapolate_growth(previous: float, last: float) -> float:
    """Estimate a Ritz value's remaining growth, from its growth in the last two windows."""
    if last <= 0:
        return 0.0
    return last * AITKEN_FACTOR * last / max(previous - last, last / MAX_AITKEN_RATIO)


@kernel
def find_top_pair(
    operator: Operator,
    basis: Floats,
    locked: Floats,
    scratch: Floats,
    history: Floats,
    sine_tolerance: float,
    floor: float,
    absolute_tolerance: float,
    vector: Floats,
) -> tuple[float, float, float]:
    """Find the top Ritz pair of `operator`, iterating from `basis[0]`.

    Stops when the residual is at most `sine_tolerance` × the spectral gap, `floor` × the spectral
    radius, or `absolute_tolerance`. The floor is reached before the basis loses orthogonality to
    the Ritz vector. Adds that vector to `vector`, and returns the two largest Ritz values and the
    residual.
    """
    orthonormalise_vector(basis[0], locked)
    beta, next_check, radius, first, residual = 0.0, 0, 0.0, -inf, inf
    for j in range(history.shape[1]):
        alpha, beta = _extend_basis(operator, basis, j, beta, locked, scratch)
        history[0, j], history[1, j] = alpha, beta
        if j < next_check and beta > SMALL_BETA_RATIO * radius:
            continue
        next_check = j + 1 + int(operator.check_interval * j)
        alphas, betas = history[0, : j + 1], history[1, : j + 1]
        radius = bound_spectral_radius(alphas, betas)
        rounding_error, first = (
            floor * radius * (1 + j / ROUNDING_DOUBLING_STEPS),
            max(-radius, first),
        )
        is_too_wide = True
        while is_too_wide:
            width = max(
                FINE_TOLERANCE * radius,
                SHIFT_ERROR_FRACTION * min(beta, residual) / EXPECTED_RESIDUAL_REDUCTION,
            )
            shift = (
                find_eigenvalue(alphas, betas, 1.0, FIRST_RANK, first, radius, width)
                + FINE_TOLERANCE * radius
            )
            first = max(first, find_top_eigenvector(alphas, betas, shift, history[3], history[2]))
            residual = max(beta * abs(history[2, j]), rounding_error)
            is_too_wide = width > max(FINE_TOLERANCE * radius, SHIFT_ERROR_FRACTION * residual)
        if residual <= max(absolute_tolerance, rounding_error) or (
            j
            and count_eigenvalues_above(
                alphas, betas, 1.0, max(-radius, first - residual / sine_tolerance)
            )
            == 1
        ):
            _assemble_ritz_vector(
                operator, basis, locked, scratch, history[1], history[2, : j + 1], vector
            )
            second = find_eigenvalue(
                alphas, betas, 1.0, SECOND_RANK, -radius, first, COARSE_TOLERANCE * radius
            )
            return first, second, residual
    raise ArithmeticError("the Lanczos iteration did not converge")


@kernel
def extend_orthogonal_basis(
    operator: Operator,
    vectors: Floats,
    locked_count: int,
    projected: Floats,
    steps: tuple[int, int],
    beta: float,
    radius: float,
    floor: float,
    scratch: Floats,
) -> tuple[int, float, float]:
    """Run the range of `steps` with full reorthogonalisation, until β ≤ `floor` × the radius.

    The basis follows `locked_count` locked rows of `vectors`. Writes α and β to `projected`, and
    returns the number of the next step, the last β, and the updated bound `radius`.
    """
    basis = vectors[locked_count:]
    for j in range(steps[0], steps[1]):
        previous, current, next_vector = basis[max(0, j - 1)], basis[j], basis[j + 1]
        alpha, beta = apply_lanczos_step(
            operator, (0,), previous, current, next_vector, beta, vectors[:0], scratch
        )
        beta *= orthonormalise_vector(next_vector, vectors[: locked_count + j + 1])
        projected[j, j], projected[j + 1, j] = alpha, beta
        radius = max(radius, abs(alpha) + beta)
        if beta <= floor * radius:
            return j + 1, beta, radius
    return steps[1], beta, radius


@inner_kernel
def _extend_basis(
    operator: Operator, basis: Floats, j: int, beta: float, locked: Floats, scratch: Floats
) -> tuple[float, float]:
    """Write Lanczos vector j + 1 to `basis`, and return α and β."""
    previous, current = (
        basis[_get_basis_row(max(0, j - 1), len(basis))],
        basis[_get_basis_row(j, len(basis))],
    )
    next_vector = basis[_get_basis_row(j + 1, len(basis))]
    return apply_lanczos_step(operator, (0,), previous, current, next_vector, beta, locked, scratch)


@inner_kernel
def _assemble_ritz_vector(
    operator: Operator,
    basis: Floats,
    locked: Floats,
    scratch: Floats,
    betas: Floats,
    coefficients: Floats,
    vector: Floats,
) -> None:
    """Sum the Lanczos vectors times `coefficients`, recomputing those not stored in `basis`."""
    stored_count = len(coefficients) if len(coefficients) < len(basis) else len(basis) - 3
    for j, coefficient in enumerate(coefficients):
        if j >= stored_count:
            _extend_basis(operator, basis, j - 1, betas[j - 2], locked, scratch)
        _subtract_scaled(-coefficient, basis[_get_basis_row(j, len(basis))], vector)
    orthonormalise_vector(vector, locked)


@inner_kernel
def _get_basis_row(j: int, row_count: int) -> int:
    """Return the row of Lanczos vector j. A full basis reuses its last three rows cyclically."""
    return j if j < row_count else row_count - 3 + (j - row_count) % 3
