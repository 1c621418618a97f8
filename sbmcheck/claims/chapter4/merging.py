"""Step 3 of Chapter 4: k-Merging extends a 0.1-correct partition of Z to Y, with few errors."""

from sbmcheck import Bound, Erratum, Exact, Model, Trial, claim, per_trial
from sbmcheck.claims.chapter4.correction import (
    UNEQUAL_SETS_CONSEQUENCE,
    get_gamma_bound,
    get_set_size,
    get_threshold,
    initial_labels,
    make_tail_problem,
)
from sbmcheck.claims.common import (
    EXTRACTION_CAVEAT,
    LOWER_TAIL_CAUSE,
    LOWER_TAIL_CONSEQUENCE,
    UNEQUAL_SETS_CAUSE,
    UNEQUAL_SETS_REPAIR,
    gamma_at_most,
)
from sbmcheck.claims.k_blocks import SPLIT_BLOCKS, Y, get_split_sizes
from sbmcheck.claims.laws.misplaced import MisplacementProblem
from sbmcheck.claims.laws.partitions import (
    KMergingRule,
    PartitionFactory,
    PartitionLayout,
    make_balanced_partition,
    make_unbalanced_partition,
)
from sbmcheck.claims.laws.problem import evaluate_law, make_exact_law, make_k_block_search
from sbmcheck.claims.laws.tails import (
    Tail,
    TailSumProblem,
    compute_blue_probability,
    compute_max_red_degree,
    make_mixed_neighbour_count,
)
from sbmcheck.claims.two_blocks import colours
from sbmcheck.core.algorithms.k_partition import k_merging
from sbmcheck.core.metrics import Score, score

THRESHOLD_CAUSE = "Algorithm 7's threshold lacks its k"
THRESHOLD_CONSEQUENCE = (
    "Theorem 7 asks only for some simple spectral algorithm, and the repaired Algorithm 8 meets "
    "its bound at the sampled cells with a strong signal."
)
MERGING_EXPONENT_REPAIR = "Replace 0.0324 by 0.0265 in Lemma 17 and its bound on ρ₂."


def _make_other_set_blue_problem(m: Model, exponent: float) -> TailSumProblem:
    """Return the problem for the upper tail of a vertex's Blue neighbour count in another set."""
    tau, mu = compute_blue_probability(m.p), compute_blue_probability(m.q)
    count = make_mixed_neighbour_count(get_set_size(m), mu, tau)
    tail = Tail("ρ₁", count, get_threshold(m, divide_by_k=True))
    return make_tail_problem(m, tail, exponent)


@claim(
    "eq-4.54",
    belongs_to="Equation (4.54)",
    latex=r"P\left(S_j \ge \frac{a+b}{8k}\right) "
    r"\le \exp\left(-0.0324\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="ρ₁",
    premises=SPLIT_BLOCKS,
    exact=True,
    search=make_k_block_search(_make_other_set_blue_problem),
    rests_on=["chernoff-3"],
)
def eq_4_54(m: Model, exponent: float = 0.0324) -> Exact:
    """A vertex of Y qualifies for a given wrong set with chance ρ₁ ≤ exp(−0.0324(a − b)²/k(a + b)).

    It qualifies with (a + b)/8k Blue neighbours. The count is Bin(0.9n/2k, μ) + Bin(0.1n/2k, τ),
    with the rates of (4.48), and n is large.
    """
    return evaluate_law(_make_other_set_blue_problem, m, exponent=exponent)


def _make_own_set_blue_problem(m: Model, exponent: float) -> TailSumProblem:
    """Return the problem for the lower tail of a vertex's Blue neighbour count in its own set."""
    tau, mu = compute_blue_probability(m.p), compute_blue_probability(m.q)
    count = make_mixed_neighbour_count(get_set_size(m), tau, mu, compute_max_red_degree(m))
    tail = Tail("ρ₂", count, get_threshold(m, divide_by_k=True), is_lower=True)
    return make_tail_problem(m, tail, exponent)


@claim(
    "eq-4.54-rho2",
    belongs_to="The remark on ρ₂ after Equation (4.54)",
    latex=r"P\left(S_i \le \frac{a+b}{8k}\right) "
    r"\le \exp\left(-0.0324\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="ρ₂",
    premises=SPLIT_BLOCKS,
    exact=True,
    search=make_k_block_search(_make_own_set_blue_problem),
    rests_on=["chernoff-3"],
    erratum=Erratum(
        kind="false statement",
        cause=LOWER_TAIL_CAUSE,
        fault="The count in a vertex's own set has the larger variance, so the estimate (4.54) "
        "does not carry over to ρ₂. The exponent of ρ₂ is 0.0265 at b = 0.",
        repair=MERGING_EXPONENT_REPAIR,
        consequence=LOWER_TAIL_CONSEQUENCE,
    ),
)
def eq_4_54_rho2(m: Model, exponent: float = 0.0324) -> Exact:
    """A vertex of Y falls short in its own set with chance ρ₂ ≤ exp(−0.0324(a − b)²/k(a + b)).

    The text says that ρ₂ is bounded similarly, and then uses the bound of (4.54) for it. The count
    is Bin(0.9n/2k − log² n, τ) + Bin(0.1n/2k, μ), and n is large.
    """
    return evaluate_law(_make_own_set_blue_problem, m, exponent=exponent)


@claim(
    "eq-4.54-rho2-corrected",
    belongs_to="The remark on ρ₂ after Equation (4.54)",
    latex=r"P\left(S_i \le \frac{a+b}{8k}\right) "
    r"\le \exp\left(-0.0265\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="ρ₂",
    premises=SPLIT_BLOCKS,
    exact=True,
    search=make_k_block_search(_make_own_set_blue_problem),
)
def eq_4_54_rho2_corrected(m: Model, exponent: float = 0.0265) -> Exact:
    """A vertex of Y falls short in its own set with chance ρ₂ ≤ exp(−0.0265(a − b)²/k(a + b)).

    The count is that of eq-4.54-rho2. Its limit is that of eq-4.42, and has the same exponent.
    """
    return evaluate_law(_make_own_set_blue_problem, m, exponent=exponent)


@per_trial
def _merging_score(t: Trial, make_partition: PartitionFactory, divide_by_k: bool) -> Score:
    """Return the score on Y of k-Merging, which uses the Blue graph."""
    _, blue = colours(t)
    threshold, rng = get_threshold(t.model, divide_by_k), t.rng("k-merging")
    labels = k_merging(blue, initial_labels(t, make_partition), t.model.k, threshold, rng=rng)
    return score(t.labels[Y(t)], labels[Y(t)])


def _bound_merging(
    t: Trial, make_partition: PartitionFactory, exponent: float, divide_by_k: bool
) -> Bound:
    gamma = get_gamma_bound(t.model, exponent).value
    return gamma_at_most(_merging_score(t, make_partition, divide_by_k), gamma)


def _make_merging_problem(
    m: Model, make_partition: PartitionFactory, exponent: float, divide_by_k: bool
) -> MisplacementProblem:
    """Return the problem whose solution is the exact law of Lemma 17."""
    Z_sizes = get_split_sizes(m).Z
    Y_sizes = tuple(size - Z_size for size, Z_size in zip(m.sizes, Z_sizes, strict=True))
    layout = PartitionLayout(m, make_partition(Z_sizes), Y_sizes)
    rule = KMergingRule(get_threshold(m, divide_by_k))
    return MisplacementProblem(layout, rule, get_gamma_bound(m, exponent))


def _make_balanced_merging(m: Model, exponent: float, divide_by_k: bool) -> MisplacementProblem:
    return _make_merging_problem(m, make_balanced_partition, exponent, divide_by_k)


def _make_unbalanced_merging(m: Model, exponent: float, divide_by_k: bool) -> MisplacementProblem:
    return _make_merging_problem(m, make_unbalanced_partition, exponent, divide_by_k)


@claim(
    "lemma-17",
    belongs_to="Lemma 17",
    latex=r"\gamma \le 2k\exp\left(-0.0324\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_balanced_merging),
    search=make_k_block_search(_make_balanced_merging),
    rests_on=["eq-4.54", "eq-4.54-rho2", "chernoff-3"],
    erratum=Erratum(
        kind="typo",
        cause=THRESHOLD_CAUSE,
        fault="Algorithm 7 asks for (a + b)/8 neighbours, where a vertex expects under a/4k, so it "
        "labels almost nothing. The proof has (a + b)/8k, with which Lemma 17 holds once its "
        "exponent 0.0324 is lowered to 0.0265 and its sets are equal.",
        repair="For Lemma 17, replace (a + b)/8 by (a + b)/8k in Algorithm 7.",
        consequence=THRESHOLD_CONSEQUENCE,
        caveat=EXTRACTION_CAVEAT,
    ),
)
def lemma_17(t: Trial, exponent: float = 0.0324, divide_by_k: bool = False) -> Bound:
    """From a 0.1-correct partition of Z, k-Merging reaches γ ≤ 2k·exp(−0.0324(a − b)²/k(a + b)).

    γ is measured on Y, and the input is that of lemma-16. A vertex that reaches the threshold in
    no set is unlabelled, and one that does in several picks at random. `divide_by_k` gives the
    proof's threshold in place of the algorithm's.
    """
    return _bound_merging(t, make_balanced_partition, exponent, divide_by_k)


@claim(
    "lemma-17-proof",
    belongs_to="Lemma 17",
    source="Lemma 17, with the threshold of its proof",
    latex=r"\gamma \le 2k\exp\left(-0.0324\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_balanced_merging),
    search=make_k_block_search(_make_balanced_merging),
    rests_on=["eq-4.54", "eq-4.54-rho2", "chernoff-3"],
    erratum=Erratum(
        kind="false statement",
        cause=LOWER_TAIL_CAUSE,
        fault="The exponent 0.0324 is too large. A vertex misses the threshold in its own set with "
        "a probability whose exponent is only 0.0265 when b is small beside a.",
        repaired_by="lemma-17-corrected",
        repair=MERGING_EXPONENT_REPAIR,
        consequence=LOWER_TAIL_CONSEQUENCE,
    ),
)
def lemma_17_proof(t: Trial, exponent: float = 0.0324, divide_by_k: bool = True) -> Bound:
    """With the threshold (a + b)/8k, k-Merging reaches γ ≤ 2k·exp(−0.0324(a − b)²/k(a + b)).

    This is lemma-17 without the typo in Algorithm 7, and what its proof sets out to show.
    """
    return _bound_merging(t, make_balanced_partition, exponent, divide_by_k)


@claim(
    "lemma-17-corrected",
    belongs_to="Lemma 17",
    latex=r"|U'_i| = \frac{n}{2k} \implies \gamma "
    r"\le 2k\exp\left(-0.0265\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_balanced_merging),
    search=make_k_block_search(_make_balanced_merging),
    rests_on=["eq-4.54", "eq-4.54-rho2-corrected"],
)
def lemma_17_corrected(t: Trial, exponent: float = 0.0265, divide_by_k: bool = True) -> Bound:
    """From equal sets, k-Merging at (a + b)/8k reaches γ ≤ 2k·exp(−0.0265(a − b)²/k(a + b)).

    The input is that of lemma-17. No exponent above 0.1 − log(1.8)/8 = 0.02653 serves every b/a.
    """
    return _bound_merging(t, make_balanced_partition, exponent, divide_by_k)


@claim(
    "lemma-17-unbalanced",
    belongs_to="Lemma 17",
    role="reading",
    latex=r"|U'_1| = (0.9 + 0.1k)\frac{n}{2k} \implies "
    r"\gamma \le 2k\exp\left(-0.0265\,\frac{(a-b)^2}{k(a+b)}\right)",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_unbalanced_merging),
    search=make_k_block_search(_make_unbalanced_merging),
    rests_on=["eq-4.54", "eq-4.54-rho2-corrected"],
    erratum=Erratum(
        kind="unstated hypothesis",
        cause=UNEQUAL_SETS_CAUSE,
        fault="The proof takes the equal sets that Algorithm 5 gives, but the statement does not "
        "say so. Without that, once b/a > 4/(3 + k) most vertices reach the threshold in the "
        "largest set too. Merging into k-Correction's sets, as sbmcheck does, would need a further "
        "step in the proof.",
        repaired_by="lemma-17-corrected",
        repair=UNEQUAL_SETS_REPAIR,
        consequence=UNEQUAL_SETS_CONSEQUENCE,
    ),
)
def lemma_17_unbalanced(t: Trial, exponent: float = 0.0265, divide_by_k: bool = True) -> Bound:
    """Lemma 17, with its threshold and exponent repaired, holds for sets of unequal size.

    The input is that of lemma-16-unbalanced. The threshold and the exponent are our repairs, so
    that a failure here is due to the unequal sets alone.
    """
    return _bound_merging(t, make_unbalanced_partition, exponent, divide_by_k)
