"""Section 2.1: the degrees of a dense graph concentrate. G(n, p) is the first block."""

from dataclasses import replace
from math import log, sqrt

import numpy as np

from sbmcheck import Bound, Constant, Erratum, Exact, Model, Trial, at_most, claim, per_trial
from sbmcheck.claims.common import EXTRACTION_CAVEAT, QUANTIFIER_CAUSE, TWO_BLOCKS
from sbmcheck.claims.laws.problem import Exponential
from sbmcheck.claims.laws.regularity import bound_degree_deviation
from sbmcheck.claims.laws.tails import Tail, TailSumProblem
from sbmcheck.stats.binomial import BinomialSum

DENSE = TWO_BLOCKS | {"(n − 1)p ≥ log n > 0": lambda m: _get_mean_degree(m) >= log(m.sizes[0]) > 0}
VALID_DEVIATION = TWO_BLOCKS | {"0 < δ ≤ 1, n > 1": lambda m, share: 0 < share <= 1 and m.n > 1}


def _get_mean_degree(m: Model) -> float:
    """Return d = (n − 1)p, the mean degree within the first block."""
    return (m.sizes[0] - 1) * m.p


def _get_deviation_scale(m: Model) -> float:
    """Return √(log n / d), which is 1/√C where d = C log n."""
    return sqrt(log(m.sizes[0]) / _get_mean_degree(m))


@per_trial
def _largest_deviation(t: Trial) -> float:
    """Return the maximum of |dᵢ − d|/d over the first block."""
    degrees = t.graph.count_neighbours(t.labels, 2)[: t.model.sizes[0], 0]
    return float(np.abs(degrees / _get_mean_degree(t.model) - 1).max())


@claim(
    "proposition-1",
    belongs_to="Proposition 1",
    role="reading",
    latex=r"\max_i \frac{|d_i - d|}{d} \le C \sqrt{\frac{\log n}{d}}",
    quantity="maxᵢ |dᵢ − d|/d",
    premises=DENSE,
    rests_on=["eq-2.1-corrected"],
)
def proposition_1(t: Trial, C: Constant = Constant(3)) -> Bound:
    """In G(n, p), every degree is within a share C√(log n / d) of its mean d = (n − 1)p.

    G(n, p) is the first block. This lets the constant of d ≥ C log n depend on the share δ, and
    is solved for δ; for the printed order of quantifiers see proposition-1-printed. The constant
    needed nears √2 in large graphs.
    """
    return at_most(_largest_deviation(t), C * _get_deviation_scale(t.model))


@claim(
    "proposition-1-printed",
    belongs_to="Proposition 1",
    latex=r"\exists C\ \forall \delta > 0:\ d \ge C \log n \implies \max_i |d_i - d| \le \delta d",
    quantity="maxᵢ |dᵢ − d|/d",
    premises=DENSE,
    law=bound_degree_deviation,
    rests_on=["eq-2.1"],
    erratum=Erratum(
        kind="false statement",
        cause=QUANTIFIER_CAUSE,
        fault="C is an absolute constant, chosen before δ. But whatever C is, at d = C log n the "
        "largest deviation stays near √(2/C) of d as n grows, so C must grow as 1/δ².",
        repaired_by="proposition-1",
        repair="Let C depend on δ in Proposition 1.",
        consequence="Theorem 3 is not affected: it fixes p, so d exceeds every C log n.",
    ),
)
def proposition_1_printed(t: Trial, share: float = 0.5) -> Bound:
    """Once d passes one constant times log n, all degrees are within δd of d, for every δ > 0.

    Where d = C log n, the δ tried is 1/(2√C), which does not depend on n. The limit violates it
    for every C, and so also violates every smaller δ. Hence no choice of C saves the statement.
    """
    return at_most(_largest_deviation(t), share * _get_deviation_scale(t.model))


def _bound_degree_tails(m: Model, share: float, power: float) -> Exact:
    """Check P(|dᵢ − d| ≥ share·d) ≤ 2·exp(power) against the binomial distribution of dᵢ."""
    degree = BinomialSum.from_terms((m.n - 1, m.p))
    d, bound = _get_mean_degree(m), Exponential(2, power)
    upper = Tail("the upper tail", degree, (1 + share) * d)
    lower = Tail("the lower tail", degree, (1 - share) * d, is_lower=True)
    problem = TailSumProblem("their sum", [(1, upper), (1, lower)], bound)
    return replace(problem.compute_law(), vacuous=bound.value >= 1)


@claim(
    "eq-2.1",
    belongs_to="Equations (2.1) and (2.2)",
    latex=r"\mathbb{P}(|d_i - d| \ge \delta d) \le 2\exp(-c\delta^2)",
    quantity="P(|dᵢ − d| ≥ δd)",
    premises=VALID_DEVIATION,
    deterministic=True,
    exact=True,
    rests_on=["chernoff-2"],
    erratum=Erratum(
        kind="typo",
        cause="The exponent of (2.1) lacks d",
        fault="The exponent of (2.1) lacks the factor d, which the proof's last line has. With c = "
        "1/3 from Chernoff 2, the printed bound is above 1 for every δ ≤ 1. So (2.1) and (2.2) are "
        "true, but vacuous.",
        repair="Replace exp(−cδ²) by exp(−cδ²d) in (2.1) and (2.2).",
        consequence="The main theorems are not affected: the rest of the proof has the factor d.",
        caveat=EXTRACTION_CAVEAT,
    ),
)
def eq_2_1(m: Model, share: float = 0.2, c: float = 1 / 3) -> Exact:
    """A degree of G(n, p) strays δd from its mean d with probability at most 2·exp(−cδ²).

    `share` is δ, and c is that of chernoff-2, which the text cites. The bound is then above 1, so
    every row is vacuous and none can fail.
    """
    return _bound_degree_tails(m, share, -c * share**2)


@claim(
    "eq-2.1-corrected",
    belongs_to="Equations (2.1) and (2.2)",
    latex=r"\mathbb{P}(|d_i - d| \ge \delta d) \le 2\exp(-c\delta^2 d)",
    quantity="P(|dᵢ − d| ≥ δd)",
    premises=VALID_DEVIATION,
    deterministic=True,
    exact=True,
    rests_on=["chernoff-2"],
)
def eq_2_1_corrected(m: Model, share: float = 0.2, c: float = 1 / 3) -> Exact:
    """A degree of G(n, p) strays δd from its mean d with probability at most 2·exp(−cδ²d).

    δ and c are those of eq-2.1.
    """
    return _bound_degree_tails(m, share, -c * share**2 * _get_mean_degree(m))
