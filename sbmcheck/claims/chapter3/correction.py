"""Section 3.2: Correction turns a 0.1-correct partition into one with exponentially few errors."""

from functools import partial
from math import exp

import numpy as np

from sbmcheck import (
    Algorithm,
    Bound,
    Constant,
    Erratum,
    Exact,
    Model,
    Trial,
    at_most,
    claim,
    per_trial,
)
from sbmcheck.claims.common import (
    LOWER_TAIL_CAUSE,
    LOWER_TAIL_CONSEQUENCE,
    TWO_BLOCKS,
    UNEQUAL_SETS_CAUSE,
    UNEQUAL_SETS_REPAIR,
    gamma_at_most,
)
from sbmcheck.claims.laws.misplaced import MisplacementProblem
from sbmcheck.claims.laws.partitions import (
    CorrectionRule,
    PartitionFactory,
    PartitionLayout,
    make_balanced_partition,
    make_labels,
    make_unbalanced_partition,
)
from sbmcheck.claims.laws.problem import (
    Exponential,
    compute_limit,
    evaluate_law,
    make_exact_law,
    make_two_block_search,
)
from sbmcheck.claims.laws.tails import (
    Tail,
    TailSumProblem,
    compute_blue_probability,
    compute_max_red_degree,
    make_mixed_neighbour_count,
)
from sbmcheck.claims.two_blocks import colours, score_algorithm
from sbmcheck.core.algorithms.partition import correction
from sbmcheck.core.arrays import Floats
from sbmcheck.core.metrics import Score, score

# The tail estimates in the proof of Lemma 10.

# Two arrays of binomial variates, and their comparison.
BYTES_PER_INDICATOR = 17
EXPONENT_REPAIR = (
    "Replace 0.072 by 0.053 in ρ₂'s bound, (3.61) and Lemma 10, and so 13.89 by 18.9 in (3.64)."
)


def _make_tails(m: Model) -> tuple[Tail, Tail]:
    """Return ρ₁ = P(S ≥ d/4) and ρ₂ = P(S′ ≤ d/4), the tails of (3.54)."""
    tau, mu = compute_blue_probability(m.p), compute_blue_probability(m.q)
    S = make_mixed_neighbour_count(m.n, mu, tau)
    S_prime = make_mixed_neighbour_count(m.n, tau, mu, compute_max_red_degree(m))
    return Tail("ρ₁", S, m.d / 4), Tail("ρ₂", S_prime, m.d / 4, is_lower=True)


def _make_rho_1_problem(m: Model, exponent: float) -> TailSumProblem:
    rho_1, _ = _make_tails(m)
    return TailSumProblem("ρ₁", [(1, rho_1)], Exponential(1, -exponent * m.s))


@claim(
    "eq-3.60",
    belongs_to="Equation (3.60)",
    latex=r"\rho_1 = P\left(S \ge \frac{a+b}{4}\right) "
    r"\le \exp\left(-0.072\,\frac{(a-b)^2}{a+b}\right)",
    quantity="ρ₁",
    premises=TWO_BLOCKS,
    exact=True,
    search=make_two_block_search(_make_rho_1_problem),
    rests_on=["chernoff-3"],
)
def eq_3_60(m: Model, exponent: float = 0.072) -> Exact:
    """Correction moves a well-placed vertex with probability ρ₁ ≤ exp(−0.072(a − b)²/(a + b)).

    S is Bin(0.9n, μ) + Bin(0.1n, τ), with the rates of (3.53). The text claims this for large n
    only, so a failure at a dense cell refutes nothing.
    """
    return evaluate_law(_make_rho_1_problem, m, exponent=exponent)


def _make_rho_2_problem(m: Model, exponent: float) -> TailSumProblem:
    _, rho_2 = _make_tails(m)
    return TailSumProblem("ρ₂", [(1, rho_2)], Exponential(1, -exponent * m.s))


@claim(
    "eq-3.60-rho2",
    belongs_to="The remark on ρ₂ after Equation (3.60)",
    latex=r"\rho_2 = P\left(S' \le \frac{a+b}{4}\right) "
    r"\le \exp\left(-0.072\,\frac{(a-b)^2}{a+b}\right)",
    quantity="ρ₂",
    premises=TWO_BLOCKS,
    exact=True,
    search=make_two_block_search(_make_rho_2_problem),
    rests_on=["chernoff-3"],
    erratum=Erratum(
        kind="false statement",
        cause=LOWER_TAIL_CAUSE,
        fault="S′ has a larger variance than S, so the estimate (3.60) does not carry over to ρ₂. "
        "The exponent of ρ₂ is 0.053 at b = 0, and stays below 0.072 while b/a < 0.651.",
        repair=EXPONENT_REPAIR,
        consequence=LOWER_TAIL_CONSEQUENCE,
    ),
)
def eq_3_60_rho2(m: Model, exponent: float = 0.072) -> Exact:
    """Correction leaves a misplaced vertex with probability ρ₂ ≤ exp(−0.072(a − b)²/(a + b)).

    The text calls this estimate equivalent to (3.60), and (3.61) uses it. S′ is
    Bin(0.9n − log² n, τ) + Bin(0.1n, μ), and n is large.
    """
    return evaluate_law(_make_rho_2_problem, m, exponent=exponent)


@claim(
    "eq-3.60-rho2-corrected",
    belongs_to="The remark on ρ₂ after Equation (3.60)",
    latex=r"\rho_2 \le \exp\left(-0.053\,\frac{(a-b)^2}{a+b}\right)",
    quantity="ρ₂",
    premises=TWO_BLOCKS,
    exact=True,
    search=make_two_block_search(_make_rho_2_problem),
)
def eq_3_60_rho2_corrected(m: Model, exponent: float = 0.053) -> Exact:
    """Correction leaves a misplaced vertex with probability ρ₂ ≤ exp(−0.053(a − b)²/(a + b)).

    This is Chernoff's bound for the Poisson limit of S′, at its worst ratio, b/a = 0.
    """
    return evaluate_law(_make_rho_2_problem, m, exponent=exponent)


def _make_mean_error_problem(m: Model, exponent: float) -> TailSumProblem:
    rho_1, rho_2 = _make_tails(m)
    bound = Exponential(1.1, -exponent * m.s)
    return TailSumProblem("E[M]/n", [(1, rho_1), (0.1, rho_2)], bound, scale=m.n)


@per_trial
def _sample_error_count(t: Trial) -> float:
    """Return the M of (3.55): n indicators of S ≥ d/4 and 0.1n of S′ ≤ d/4, all independent."""
    n, rng = t.model.n, t.rng("error count")
    t.require_memory(BYTES_PER_INDICATOR * n)
    rho_1, rho_2 = _make_tails(t.model)
    # Unless 10 divides n, the last indicator has the remaining fraction as its weight.
    remainder = n % 10 / 10 * rho_2.sample_count(1, rng)
    return rho_1.sample_count(n, rng) + rho_2.sample_count(n // 10, rng) + remainder


def _bound_mean_error(t: Trial, exponent: float) -> Bound:
    n = t.model.n
    bound = n * Exponential(1.1, -exponent * t.model.s).value
    return at_most(_sample_error_count(t), bound, floor=0, ceiling=1.1 * n)


MEAN_ERROR_PREMISES = TWO_BLOCKS | {
    "the thesis's own model": lambda m: m == Model(m.n, m.a, m.b, m.k)
}


@claim(
    "eq-3.61",
    belongs_to="Equation (3.61)",
    latex=r"E[M] = n\rho_1 + 0.1n\rho_2 \le 1.1n\exp\left(-0.072\,\frac{(a-b)^2}{a+b}\right)",
    quantity="M",
    premises=MEAN_ERROR_PREMISES,
    expectation=True,
    law=make_exact_law(_make_mean_error_problem),
    search=make_two_block_search(_make_mean_error_problem),
    rests_on=["eq-3.60", "eq-3.60-rho2"],
    erratum=Erratum(
        kind="false statement",
        cause=LOWER_TAIL_CAUSE,
        fault="(3.61) gives ρ₂ the exponent 0.072, where it can be as low as 0.053. The term in ρ₂ "
        "then outgrows the bound as a grows.",
        repair=EXPONENT_REPAIR,
        consequence=LOWER_TAIL_CONSEQUENCE,
    ),
)
def eq_3_61(t: Trial, exponent: float = 0.072) -> Bound:
    """The proof's count of errors in a set has mean E[M] ≤ 1.1n·exp(−0.072(a − b)²/(a + b)).

    E[M] is nρ₁ + 0.1nρ₂, with the tails of eq-3.60 and eq-3.60-rho2, and n is large.
    """
    return _bound_mean_error(t, exponent)


@claim(
    "eq-3.61-corrected",
    belongs_to="Equation (3.61)",
    latex=r"E[M] \le 1.1n\exp\left(-0.053\,\frac{(a-b)^2}{a+b}\right)",
    quantity="M",
    premises=MEAN_ERROR_PREMISES,
    expectation=True,
    law=make_exact_law(_make_mean_error_problem),
    search=make_two_block_search(_make_mean_error_problem),
    rests_on=["eq-3.60", "eq-3.60-rho2-corrected"],
)
def eq_3_61_corrected(t: Trial, exponent: float = 0.053) -> Bound:
    """The proof's count of errors in a set has mean E[M] ≤ 1.1n·exp(−0.053(a − b)²/(a + b)).

    E[M] is that of eq-3.61, and the exponent is the smaller of the two tails' exponents.
    """
    return _bound_mean_error(t, exponent)


# Lemma 10, and the resulting bound for Algorithm 3.


def _get_gamma_bound(m: Model, exponent: float) -> Exponential:
    """Return 2·exp(−exponent·(a − b)²/(a + b))."""
    return Exponential(2, -exponent * m.s)


@per_trial
def _correction_score(t: Trial, make_partition: PartitionFactory) -> Score:
    """Return the score of Correction on the Blue graph, from the given initial partition."""
    _, blue = colours(t)
    initial_labels = make_labels(make_partition(t.model.sizes))
    return score(t.labels, correction(blue, initial_labels, t.model.d))


def _compute_margins(t: Trial, make_partition: PartitionFactory) -> list[Floats]:
    """Return, by block, how many Blue edges of each vertex must change for it to end misplaced."""
    _, blue = colours(t)
    labels = make_labels(make_partition(t.model.sizes))
    other_set_counts = blue.count_neighbours(labels, 2)[np.arange(len(labels)), 1 - labels]
    deficits = np.ceil(t.model.d / 4) - other_set_counts
    return np.split(np.where(labels == t.labels, deficits, 1 - deficits), t.model.sizes[:1])


def _bound_correction(t: Trial, make_partition: PartitionFactory, exponent: float) -> Bound:
    gamma = _get_gamma_bound(t.model, exponent).value
    get_margins = partial(_compute_margins, t, make_partition)
    return gamma_at_most(_correction_score(t, make_partition), gamma, get_margins=get_margins)


def _make_correction_problem(
    m: Model, make_partition: PartitionFactory, exponent: float
) -> MisplacementProblem:
    """Return the problem whose solution is the exact law of Lemma 10."""
    layout = PartitionLayout(m, make_partition(m.sizes))
    return MisplacementProblem(layout, CorrectionRule(m.d / 4), _get_gamma_bound(m, exponent))


def _make_balanced_problem(m: Model, exponent: float) -> MisplacementProblem:
    return _make_correction_problem(m, make_balanced_partition, exponent)


def _make_unbalanced_problem(m: Model, exponent: float) -> MisplacementProblem:
    return _make_correction_problem(m, make_unbalanced_partition, exponent)


@claim(
    "lemma-10",
    belongs_to="Lemma 10",
    latex=r"\gamma \le 2\exp\left(-0.072\,\frac{(a-b)^2}{a+b}\right)",
    quantity="γ",
    premises=TWO_BLOCKS,
    law=make_exact_law(_make_balanced_problem),
    search=make_two_block_search(_make_balanced_problem),
    rests_on=["eq-3.60", "eq-3.60-rho2", "eq-3.61", "chernoff-3"],
    erratum=Erratum(
        kind="false statement",
        cause=LOWER_TAIL_CAUSE,
        fault="The exponent 0.072 is too large. A vertex that starts on the wrong side stays there "
        "with a probability whose exponent is only 0.053 when b is small beside a.",
        repair=EXPONENT_REPAIR,
        consequence=LOWER_TAIL_CONSEQUENCE,
    ),
)
def lemma_10(t: Trial, exponent: float = 0.072) -> Bound:
    """From a 0.1-correct partition, Correction reaches γ ≤ 2·exp(−0.072(a − b)²/(a + b)).

    The input swaps a tenth of each block, the worst case with equal sets, and is independent of
    the Blue graph. The probability is the proof's 1 − o(1).
    """
    return _bound_correction(t, make_balanced_partition, exponent)


@claim(
    "lemma-10-corrected",
    belongs_to="Lemma 10",
    latex=r"|V'_1| = |V'_2| \implies \gamma \le 2\exp\left(-0.053\,\frac{(a-b)^2}{a+b}\right)",
    quantity="γ",
    premises=TWO_BLOCKS,
    law=make_exact_law(_make_balanced_problem),
    search=make_two_block_search(_make_balanced_problem),
    rests_on=["eq-3.60", "eq-3.60-rho2-corrected", "eq-3.61-corrected"],
)
def lemma_10_corrected(t: Trial, exponent: float = 0.053) -> Bound:
    """From 0.1-correct sets of equal size, Correction reaches γ ≤ 2·exp(−0.053(a − b)²/(a + b)).

    The input is that of lemma-10. No exponent above 0.2 − log(1.8)/4 = 0.05305 serves every b/a.
    """
    return _bound_correction(t, make_balanced_partition, exponent)


def _holds_for_equal_sets(m: Model, exponent: float) -> bool:
    limit = compute_limit(_make_balanced_problem, m, exponent=exponent)
    return not limit.compute_outcome().violated


UNBALANCED_PREMISES = TWO_BLOCKS | {
    "a bound that equal sets meet as n grows": _holds_for_equal_sets
}


@claim(
    "lemma-10-unbalanced",
    belongs_to="Lemma 10",
    role="reading",
    latex=r"|V'_1| = 1.1n \implies \gamma \le 2\exp\left(-0.072\,\frac{(a-b)^2}{a+b}\right)",
    quantity="γ",
    premises=UNBALANCED_PREMISES,
    law=make_exact_law(_make_unbalanced_problem),
    search=make_two_block_search(_make_unbalanced_problem, UNBALANCED_PREMISES),
    rests_on=["eq-3.60", "eq-3.60-rho2", "eq-3.61", "chernoff-3"],
    erratum=Erratum(
        kind="unstated hypothesis",
        cause=UNEQUAL_SETS_CAUSE,
        fault="The proof takes the equal sets that Algorithm 2 gives, but the statement does not "
        "say so. Without that, once b ≥ 0.8a the larger set draws in half of the other block or "
        "more, at any signal.",
        repaired_by="lemma-10-corrected",
        repair=UNEQUAL_SETS_REPAIR,
        consequence="(3.65) is not affected, since Algorithm 2 gives equal sets.",
    ),
)
def lemma_10_unbalanced(t: Trial, exponent: float = 0.072) -> Bound:
    """Lemma 10's bound holds when the 0.1-correct partition has sets of unequal size.

    The input puts a tenth of the second block in the first set. Definition 6 allows that, but
    the thesis never applies the lemma to such an input. Cells where lemma-10 itself is false are
    excluded, so that a failure in the limit is due to the unequal sets alone.
    """
    return _bound_correction(t, make_unbalanced_partition, exponent)


# Algorithm 2 sees only the Red edges, which halves (a − b)²/(a + b).
RED_SIGNAL = {"(a − b)² ≥ 8(a + b)": lambda m: m.s >= 8}


@claim(
    "eq-3.65",
    belongs_to="Equation (3.65)",
    main_result=True,
    latex=r"\gamma \le \exp\left(-\frac{(a-b)^2}{C\,(a+b)}\right)",
    quantity="γ",
    premises=TWO_BLOCKS,
    requirements=RED_SIGNAL,
    rests_on=["theorem-5", "lemma-10"],
)
def eq_3_65(
    t: Trial, C: Constant = Constant(20), algorithm: Algorithm = Algorithm("partition")
) -> Bound:
    """Algorithm 3 finds a γ-correct partition with γ at most exp(−s/C).

    This is the condition s ≥ C log(1/γ), solved for γ. The working constant rounds up the
    1/0.053 of the corrected Lemma 10.
    """
    s = t.model.s
    return gamma_at_most(score_algorithm(t, algorithm), C.map(lambda C: exp(-s / C)))
