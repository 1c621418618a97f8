"""Linear-time routines for the tridiagonal matrix T of a Lanczos run.

`alphas` is the diagonal. `betas` has the same length: the off-diagonal, followed by the norm of
the last residual.
"""

from sbmcheck.core.arrays import Floats
from sbmcheck.core.compilation import inner_kernel

# Replaces a zero pivot. It is large enough that division by it does not overflow.
MIN_PIVOT = 1e-100
# Rescaling every 8 steps keeps the minors in float64 range for entries from 1e-35 to 1e35.
RESCALING_INTERVAL = 8
# The exponential search multiplies its step by this factor until it brackets the eigenvalue.
STEP_GROWTH_FACTOR = 32
# Ranks are floats because Numba would recompile the callee for each integer literal.
FIRST_RANK, SECOND_RANK = 1.0, 2.0
# This many halvings find a certificate's radius to within 0.4% of the tolerance.
RADIUS_BISECTION_COUNT = 8


@inner_kernel
def bound_spectral_radius(alphas: Floats, betas: Floats) -> float:
    """Return Gershgorin's upper bound on the absolute eigenvalues of T."""
    bound = abs(alphas[0]) + betas[0]
    for i in range(1, len(alphas)):
        bound = max(bound, betas[i - 1] + abs(alphas[i]) + betas[i])
    return float(bound)


@inner_kernel
def count_eigenvalues_above(alphas: Floats, betas: Floats, sign: float, point: float) -> int:
    """Return the number of eigenvalues of sign·T above `point`.

    Counts the sign changes in the Sturm sequence of leading minors. The usual form, with ratios of
    minors, would be limited by the latency of division.
    """
    previous_minor, minor = 1.0, point - sign * alphas[0]
    count = int(minor < 0)
    for i in range(1, len(alphas)):
        previous_minor, minor = (
            minor,
            (point - sign * alphas[i]) * minor - betas[i - 1] ** 2 * previous_minor,
        )
        count += (previous_minor < 0) != (minor < 0)
        if not i % RESCALING_INTERVAL:
            magnitude = abs(previous_minor) + abs(minor)
            previous_minor, minor = previous_minor / magnitude, minor / magnitude
    return count


@inner_kernel
def find_eigenvalue(
    alphas: Floats, betas: Floats, sign: float, rank: float, low: float, high: float, width: float
) -> float:
    """Return the `rank`-th largest eigenvalue of sign·T, overestimated by at most `width`."""
    # The eigenvalue is usually near `low`, its previous estimate, so search upward from there.
    step = width / 2
    while high - low > width:
        point = min(low + step, (low + high) / 2)
        if count_eigenvalues_above(alphas, betas, sign, point) >= rank:
            low, step = point, STEP_GROWTH_FACTOR * step
        else:
            high = point
    return high


@inner_kernel
def find_spectral_radius(alphas: Floats, betas: Floats, low: float, relative_width: float) -> float:
    """Return the largest absolute eigenvalue of T, given an earlier result or 0 as `low`."""
    high = bound_spectral_radius(alphas, betas)
    width = relative_width * high
    for sign in (1.0, -1.0):
        low = find_eigenvalue(
            alphas, betas, sign, FIRST_RANK, max(0.0, low - width / 2), high, width
        )
    return low


@inner_kernel
def find_top_eigenvector(
    alphas: Floats, betas: Floats, shift: float, inverse_pivots: Floats, z: Floats
) -> float:
    """Write the top unit eigenvector of T to `z`, by inverse iteration.

    `shift` must be slightly above the top eigenvalue. Returns a lower estimate of that eigenvalue,
    which is much more accurate than `shift`.
    """
    order, elimination_term, norm = len(alphas), 0.0, 1.0
    for i in range(order):
        inverse_pivots[i] = 1 / max(MIN_PIVOT, shift - alphas[i] - elimination_term)
        elimination_term, z[i] = betas[i] ** 2 * inverse_pivots[i], 1.0
    for _ in range(2):
        for i in range(1, order):
            z[i] += betas[i - 1] * inverse_pivots[i - 1] * z[i - 1]
        squared_norm = entry = 0.0
        for i in range(order - 1, -1, -1):
            z[i] = entry = (z[i] + betas[i] * entry) * inverse_pivots[i]
            squared_norm += entry**2
        norm = squared_norm**0.5
        for i in range(order):
            z[i] /= norm
    return shift - 1 / norm


@inner_kernel
def tighten_bound(
    alphas: Floats, betas: Floats, max_weight: float, low: float, high: float
) -> float:
    """Return nearly the least point in (low, high] with at most `max_weight` outside it."""
    for _ in range(RADIUS_BISECTION_COUNT):
        point = (low + high) / 2
        if bound_weight_outside(alphas, betas, point) <= max_weight:
            high = point
        else:
            low = point
    return high


@inner_kernel
def bound_weight_outside(alphas: Floats, betas: Floats, point: float) -> float:
    """Bound the start vector's squared norm in each of the eigenspaces beyond ±`point`."""
    return max(
        _bound_weight_above(alphas, betas, 1.0, point),
        _bound_weight_above(alphas, betas, -1.0, point),
    )


@inner_kernel
def _bound_weight_above(alphas: Floats, betas: Floats, sign: float, point: float) -> float:
    """Bound the start vector's squared norm in the eigenspaces of sign·M above `point`.

    Returns the Christoffel function 1/Σpⱼ(point)² of the Lanczos polynomials pⱼ. By the
    Chebyshev-Markov-Stieltjes inequality, it is an upper bound whenever `point` exceeds all
    eigenvalues of sign·T.
    """
    previous, current, total = 0.0, 1.0, 1.0
    for i in range(len(alphas)):
        if betas[i] == 0 or total > 1 / MIN_PIVOT:
            return 0.0
        next_value = (point - sign * alphas[i]) * current - (betas[i - 1] * previous if i else 0.0)
        previous, current = current, next_value / betas[i]
        total += current**2
    return 1 / total
