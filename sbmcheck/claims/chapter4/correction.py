"""Step 2 of Chapter 4: k-Correction turns a 0.1-correct partition of Z into a better one."""

import numpy as np

from sbmcheck import Bound, Erratum, Exact, Model, Trial, claim, per_trial
from sbmcheck.claims.common import (
    LOWER_TAIL_CAUSE,
    LOWER_TAIL_CONSEQUENCE,
    UNEQUAL_SETS_CAUSE,
    UNEQUAL_SETS_REPAIR,
    gamma_at_most,
)
from sbmcheck.claims.k_blocks import SPLIT_BLOCKS, get_split_sizes, split
from sbmcheck.claims.laws.misplaced import MisplacementProblem
from sbmcheck.claims.laws.partitions import (
    KCorrectionRule,
    PartitionFactory,
    PartitionLayout,
    make_balanced_partition,
    make_labels,
    make_unbalanced_partition,
)
from sbmcheck.claims.laws.problem import (
    Exponential,
    evaluate_law,
    make_exact_law,
    make_k_block_search,
)
from sbmcheck.claims.laws.tails import Tail, TailSumProblem, make_mixed_neighbour_count
from sbmcheck.claims.two_blocks import colours
from sbmcheck.core.algorithms.k_partition import k_correction
from sbmcheck.core.arrays import Integers
from sbmcheck.core.metrics import UNLABELLED, Score, score

UNEQUAL_SETS_CONSEQUENCE = (
    "Theorem 7 is not affected if Algorithms 6 and 7 take the equal sets of Algorithm 5, as their "
    "notation has it."
)


@per_trial
def initial_labels(t: Trial, make_partition: PartitionFactory) -> Integers:
    """Return the label of each vertex in the initial partition of Z. Y is unlabelled."""
    Z = split(t).Z
    labels = np.full(t.model.vertices, UNLABELLED)
    labels[Z] = make_labels(make_partition(get_split_sizes(t.model).Z))
    return labels


def get_gamma_bound(m: Model, exponent: float) -> Exponential:
    """Return 2k·exp(−exponent·(a − b)²/(k(a + b)))."""
    return Exponential(2 * m.k, -exponent * m.s / m.k)


def get_threshold(m: Model, divide_by_k: bool) -> float:
    """Return (a + b)/8 as Algorithm 7 and (4.41) print it, or (a + b)/8k as the proofs have it."""
    return (m.a + m.b) / (8 * m.k if divide_by_k else 8)


def get_set_size(m: Model) -> int:
    """Return n/2k, the size of each set in the partition of Z."""
    return m.n // (2 * m.k)


def make_tail_problem(m: Model, tail: Tail, exponent: float) -> TailSumProblem:
    """Return the problem `tail` ≤ exp(−exponent·(a − b)²/(k(a + b)))."""
    return TailSumProblem(tail.name, [(1, tail)], Exponential(1, -exponent * m.s / m.k))


def _make_own_set_red_problem(m: Model, exponent: float, divide_by_k: bool) -> TailSumProblem:
    """Return the problem for the lower tail of a vertex's Red neighbour count in its own set."""
    count = make_mixed_neighbour_count(get_set_size(m), m.p / 2, m.q / 2)
    tail = Tail("ρ₁", count, get_threshold(m, divide_by_k), is_lower=True)
    return make_tail_problem(m, tail, exponent)


@claim(
    "eq-4.42",
    belongs_to="Equation (4.42)",
    latex=r"P\left(S_{1,1} \le \frac{a+b}{8}\right) "
    r"\le \exp\left(-0.04\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="ρ₁",
    premises=SPLIT_BLOCKS,
    exact=True,
    search=make_k_block_search(_make_own_set_red_problem),
    rests_on=["chernoff-3"],
    erratum=Erratum(
        kind="false statement",
        cause=LOWER_TAIL_CAUSE,
        fault="The threshold (a + b)/8 of (4.41) lacks its k, and lies above the count's mean. "
        "With (a + b)/8k the exponent 0.04 is still too large: it is 0.0265 when b is small beside "
        "a. Lemma 16 remains true for equal sets, since Algorithm 6 uses no threshold.",
        repair="Use (a + b)/8k in (4.41), and 0.0265 for 0.04 in (4.42).",
        consequence=LOWER_TAIL_CONSEQUENCE,
    ),
)
def eq_4_42(m: Model, exponent: float = 0.04, divide_by_k: bool = False) -> Exact:
    """A vertex has few Red neighbours in its own set with chance ρ₁ ≤ exp(−0.04(a − b)²/k(a + b)).

    Few is at most (a + b)/8, as in (4.41), or (a + b)/8k with `divide_by_k`. The count is
    Bin(0.9n/2k, a/2n) + Bin(0.1n/2k, b/2n), and n is large.
    """
    return evaluate_law(_make_own_set_red_problem, m, exponent=exponent, divide_by_k=divide_by_k)


@claim(
    "eq-4.42-corrected",
    belongs_to="Equation (4.42)",
    latex=r"P\left(S_{1,1} \le \frac{a+b}{8k}\right) "
    r"\le \exp\left(-0.0265\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="ρ₁",
    premises=SPLIT_BLOCKS,
    exact=True,
    search=make_k_block_search(_make_own_set_red_problem),
)
def eq_4_42_corrected(m: Model, exponent: float = 0.0265, divide_by_k: bool = True) -> Exact:
    """A vertex has at most (a + b)/8k Red neighbours in its own set with chance
    ρ₁ ≤ exp(−0.0265(a − b)²/k(a + b)).

    This is Chernoff's bound for the Poisson limit of eq-4.42's count, at its worst ratio, b/a = 0.
    """
    return evaluate_law(_make_own_set_red_problem, m, exponent=exponent, divide_by_k=divide_by_k)


@per_trial
def _correction_score(t: Trial, make_partition: PartitionFactory) -> Score:
    """Return the score on Z of k-Correction, which uses the Red graph."""
    red, _ = colours(t)
    Z, rng = split(t).Z, t.rng("k-correction")
    labels = k_correction(red, initial_labels(t, make_partition), t.model.k, rng=rng)
    return score(t.labels[Z], labels[Z])


def _bound_correction(t: Trial, make_partition: PartitionFactory, exponent: float) -> Bound:
    gamma = get_gamma_bound(t.model, exponent).value
    return gamma_at_most(_correction_score(t, make_partition), gamma)


def _make_correction_problem(
    m: Model, make_partition: PartitionFactory, exponent: float
) -> MisplacementProblem:
    """Return the problem whose solution is the exact law of Lemma 16."""
    layout = PartitionLayout(m, make_partition(get_split_sizes(m).Z))
    return MisplacementProblem(layout, KCorrectionRule(), get_gamma_bound(m, exponent))


def _make_balanced_correction(m: Model, exponent: float) -> MisplacementProblem:
    return _make_correction_problem(m, make_balanced_partition, exponent)


def _make_unbalanced_correction(m: Model, exponent: float) -> MisplacementProblem:
    return _make_correction_problem(m, make_unbalanced_partition, exponent)


@claim(
    "lemma-16",
    belongs_to="Lemma 16",
    latex=r"\gamma \le 2k\exp\left(-0.04\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_balanced_correction),
    search=make_k_block_search(_make_balanced_correction),
    rests_on=["eq-4.42", "chernoff-3"],
)
def lemma_16(t: Trial, exponent: float = 0.04) -> Bound:
    """From a 0.1-correct partition of Z, k-Correction reaches γ ≤ 2k·exp(−0.04(a − b)²/k(a + b)).

    The input puts a tenth of each block in the next set, so the sets are equal. The proof rests
    on the false (4.42), yet the lemma is true: Algorithm 6 compares counts with each other, not
    with a threshold, and that has an exponent of at least 0.08.
    """
    return _bound_correction(t, make_balanced_partition, exponent)


@claim(
    "lemma-16-unbalanced",
    belongs_to="Lemma 16",
    role="reading",
    latex=r"|U'_1| = (0.9 + 0.1k)\frac{n}{2k} \implies "
    r"\gamma \le 2k\exp\left(-0.04\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_unbalanced_correction),
    search=make_k_block_search(_make_unbalanced_correction),
    rests_on=["eq-4.42", "chernoff-3"],
    erratum=Erratum(
        kind="unstated hypothesis",
        cause=UNEQUAL_SETS_CAUSE,
        fault="The proof takes the equal sets of n/2k vertices that Algorithm 5 gives, but the "
        "statement does not say so. Without that, once b/a > 8/(8 + k) most vertices have most "
        "neighbours in the largest set.",
        repaired_by="lemma-16",
        repair=UNEQUAL_SETS_REPAIR,
        consequence=UNEQUAL_SETS_CONSEQUENCE,
    ),
)
def lemma_16_unbalanced(t: Trial, exponent: float = 0.04) -> Bound:
    """Lemma 16's bound holds when the 0.1-correct partition has sets of unequal size.

    The input puts a tenth of every other block in the first set. Definition 7 allows that, but
    the thesis never applies the lemma to such an input.
    """
    return _bound_correction(t, make_unbalanced_partition, exponent)
