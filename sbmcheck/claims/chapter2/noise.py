"""Section 2.2.1: the norm of a matrix of independent sub-Gaussian entries."""

from functools import lru_cache
from math import inf, log, sqrt

import numpy as np
lazy from scipy.optimize import brentq

from sbmcheck import Bound, Constant, Trial, at_most, claim, per_trial
from sbmcheck.claims.common import TWO_BLOCKS, WITHOUT_HUBS
from sbmcheck.claims.two_blocks import noise_norm
from sbmcheck.core.mean import BlockMean

INDEPENDENT_EDGES = WITHOUT_HUBS | {"independent edges": lambda m: not m.hub_degree}


@lru_cache
def compute_subgaussian_norm(p: float) -> float:
    """Return the ψ₂ norm of X = Bernoulli(p) − p, which is the s at which E exp(X²/s²) = 2."""
    p = min(p, 1 - p)  # The norm is the same for p and 1 − p.
    if p == 0:
        return 0.0

    def compute_residual(u: float) -> float:
        """Return log E exp(uX²) − log 2, whose root is u = 1/s²."""
        log_terms = log(p) + u * (1 - p) ** 2, log(1 - p) + u * p**2
        return float(np.logaddexp(*log_terms)) - log(2)

    max_u = (log(2) - log(p)) / (1 - p) ** 2 + 1  # The first term alone exceeds 2 here.
    return 1 / sqrt(brentq(compute_residual, 0, max_u))


@per_trial
def _cross_norm(t: Trial) -> float:
    """Return the norm of the noise between the two blocks, whose entries are independent."""
    rows, columns = t.labels == 0, t.labels == 1
    mean = BlockMean(t.model.blocks.probabilities, t.labels[rows], t.labels[columns])
    return t.estimate_norm(t.graph.select_submatrix(rows, columns), mean, "cross noise")


@claim(
    "theorem-1",
    belongs_to="Theorem 1",
    latex=r"\|A\| \le CK(\sqrt{m} + \sqrt{n} + t)",
    quantity="‖A‖",
    premises=INDEPENDENT_EDGES,
    failure_probability=lambda m, margin: 2 * np.exp(-(margin**2)),
)
def theorem_1(t: Trial, C: Constant = Constant(1), margin: float = 3) -> Bound:
    """An m × n matrix of independent, centred, sub-Gaussian entries has a norm of at most
    CK(√m + √n + t).

    The matrix is the noise between the two blocks, and K is its entries' ψ₂ norm. `margin` is t,
    and the text allows a failure with probability 2exp(−t²). No entry's standard deviation passes
    K√(log 2), so large dense graphs need C = 0.83 at most.
    """
    m, n = t.model.sizes
    K = compute_subgaussian_norm(t.model.q)
    return at_most(_cross_norm(t), C * K * (sqrt(m) + sqrt(n) + margin))


@claim(
    "corollary-1",
    belongs_to="Corollary 1",
    latex=r"\|A\| \le CK(\sqrt{n} + t)",
    quantity="‖A‖",
    premises=INDEPENDENT_EDGES,
    failure_probability=lambda m, margin: 4 * np.exp(-(margin**2)),
    rests_on=["theorem-1"],
)
def corollary_1(t: Trial, C: Constant = Constant(2), margin: float = 3) -> Bound:
    """A symmetric n × n matrix of independent, centred, sub-Gaussian entries has a norm of at
    most CK(√n + t).

    The matrix is the noise R = A − Ā, whose size is the number of vertices. `margin` is t, and
    the text allows a failure with probability 4exp(−t²). C is twice that of theorem-1.
    """
    K = max(compute_subgaussian_norm(t.model.p), compute_subgaussian_norm(t.model.q))
    return at_most(noise_norm(t, inf), C * K * (sqrt(t.model.vertices) + margin))


@claim(
    "eq-2.5",
    belongs_to="Equation (2.5)",
    latex=r"\|R\| \le C\sqrt{n}",
    quantity="‖R‖",
    premises=TWO_BLOCKS,
    failure_probability=lambda m: 4 * np.exp(-2.0 * m.n),
    rests_on=["corollary-1"],
)
def eq_2_5(t: Trial, C: Constant = Constant(2)) -> Bound:
    """The noise R = A − Ā of a dense graph has norm at most C√n.

    The text allows a failure with probability 4exp(−2n). The noise is largest at p = q = 1/2,
    where its norm nears √(2n).
    """
    return at_most(noise_norm(t, inf), C * sqrt(t.model.n))
