"""Lower limits on the error rate: that of an oracle classifier, and the minimax exponent."""

import math

import numpy as np
lazy from scipy.stats import binom

from sbmcheck.errors import InputError

# A binomial count is further than this × (σ + 1) from its mean with probability below 1e-23.
TRUNCATION_DEVIATIONS = 40


def oracle_error(size: int, p: float, q: float, k: int = 2) -> float:
    """Return the exact error rate of a classifier that knows every other vertex's label.

    The classifier assigns a vertex to the block in which it has the most neighbours, and breaks
    ties at random. That is the optimal rule among those that ignore the block sizes.

    Args:
        size: The number of vertices in each block.
        p: The edge probability within a block.
        q: The edge probability between blocks.
        k: The number of blocks.

    Returns:
        The probability that a given vertex is misclassified.

    Raises:
        InputError: `p` and `q` do not satisfy 0 ≤ q ≤ p ≤ 1.

    Example:
        >>> from sbmcheck.stats.oracle import oracle_error
        >>> round(oracle_error(2, 0.5, 0.0), 6)
        0.25
    """
    if not 0 <= q <= p <= 1:
        raise InputError(f"p = {p} and q = {q}: expected 0 ≤ q ≤ p ≤ 1.")
    radius = TRUNCATION_DEVIATIONS * (math.sqrt(size * p) + 1)
    own_counts = np.arange(max(0, int(size * q - radius)), min(size, int(size * p + radius)))
    # log P(X ≤ own_counts) and log P(X < own_counts), for the neighbour count X in another block.
    # Logarithms resolve errors far below 1e-16.
    with np.errstate(divide="ignore"):
        log_at_most, log_below = (
            np.nan_to_num(np.log1p(-binom.sf(own_counts - offset, size, q)), neginf=-1e300)
            for offset in (0, 1)
        )
    # Ties go to the first block in a random order, in which the vertex's block has a uniform rank.
    errors = sum(-np.expm1(rank * log_below + (k - 1 - rank) * log_at_most) for rank in range(k))
    return float(binom.pmf(own_counts, size - 1, p) @ errors / k)


def compute_renyi_divergence(p: float, q: float) -> float:
    """Return the Rényi divergence of order ½ between Bernoulli(p) and Bernoulli(q).

    It is I = −2 log(√(pq) + √((1 − p)(1 − q))).
    """
    if p == q:
        return 0.0
    # √p − √q is computed as (p − q)/(√p + √q), which avoids cancellation in sparse graphs.
    root_sums = math.sqrt(p) + math.sqrt(q), math.sqrt(1 - p) + math.sqrt(1 - q)
    hellinger = sum(((p - q) / root_sum) ** 2 for root_sum in root_sums) / 2
    return -2 * math.log1p(-hellinger) if hellinger < 1 else math.inf
