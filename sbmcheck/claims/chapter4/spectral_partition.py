"""Step 1 of Chapter 4: Algorithm 5 (k-Spectral Partition) recovers most of each block in Z."""

from fractions import Fraction
from math import sqrt
from operator import le

import numpy as np

from sbmcheck import (
    Bound,
    Constant,
    Erratum,
    Model,
    Trial,
    at_least,
    at_most,
    claim,
    per_trial,
    suppose,
)
from sbmcheck.authoring.precision import get_value
from sbmcheck.claims.common import (
    K_BLOCK_SIGNAL,
    QUANTIFIER_CAUSE,
    QUANTIFIER_CONSEQUENCE,
    gamma_at_most,
)
from sbmcheck.claims.k_blocks import (
    SPLIT_BLOCKS,
    Column,
    drawn_columns,
    get_split_sizes,
    spectral_score,
    split,
)
from sbmcheck.claims.laws.degrees import IsolatedVertexProblem
from sbmcheck.claims.laws.hubs import AngleStatement, describe_red_submatrix
from sbmcheck.claims.laws.problem import Exponential, make_exact_law, make_k_block_search
from sbmcheck.claims.laws.tails import BlueEdgeProblem
from sbmcheck.claims.two_blocks import colours
from sbmcheck.core.algorithms.k_spectral_partition import PRINTED, REPAIRED
from sbmcheck.core.algorithms.spectral_partition import DELETION_FACTOR

# A column of A₂, centred and projected on W, is close to its mean.


def _get_noise_bound(m: Model) -> float:
    """Return 2σ√k, with σ² = a/n."""
    return 2 * sqrt(m.p * m.k)


def select_good_columns(t: Trial, factor: float) -> list[Column]:
    """Return the drawn columns with ‖P_W eᵢ‖ ≤ 2σ√k, which the thesis calls good."""
    noise_bound = _get_noise_bound(t.model)
    return [column for column in drawn_columns(t, factor) if column.noise <= noise_bound]


@claim(
    "eq-4.35",
    belongs_to="Equation (4.35)",
    latex=r"\mathbb{P}\left(\|P_W e_i\| > 2\sigma\sqrt{k}\right) \le \frac{1}{4}",
    quantity="‖P_W eᵢ‖",
    premises=SPLIT_BLOCKS,
    failure_probability=1 / 4,
    rests_on=["corollary-6"],
)
def eq_4_35(t: Trial, factor: float = 20) -> Bound:
    """With probability at least 3/4, a column's noise projects on W to length at most 2σ√k.

    The column is one of A₂, drawn at random, and its noise is taken from the true mean. σ² = a/n
    as printed, which is twice the largest variance of a Red entry.
    """
    return at_most(drawn_columns(t, factor)[0].noise, _get_noise_bound(t.model))


@claim(
    "lemma-13",
    belongs_to="Lemma 13",
    latex=r"\left|\{i \le m : \|P_W e_i\| \le 2\sigma\sqrt{k}\}\right| \ge \frac{m}{2}",
    quantity="the number of good columns",
    premises=SPLIT_BLOCKS,
    caveat="but this tests little, as the printed σ makes nearly every column good",
    rests_on=["eq-4.35", "chernoff-3"],
)
def lemma_13(t: Trial, factor: float = 20) -> Bound:
    """At least half of the m = 2 log n drawn columns are good: their ‖P_W eᵢ‖ is at most 2σ√k.

    m is rounded up, the columns are distinct, and σ² = a/n.
    """
    return at_least(len(select_good_columns(t, factor)), len(drawn_columns(t, factor)) / 2)


# bᵢ has one value on its own block, and the opposite value on the others.
COLUMN_BOUND = AngleStatement(
    describe_red_submatrix, lambda m: sqrt(m.k * m.a) / (m.a - m.b), lambda k: (1, *[-1] * (k - 1))
)


@claim(
    "lemma-14",
    belongs_to="Lemma 14",
    role="reading",
    latex=r"\frac{\|P_W(a_i - \tilde{a}) - b_i\|}{\|b_i\|} \le C \frac{\sqrt{ka}}{a-b}",
    quantity="the worst good column's relative error",
    premises=SPLIT_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    constant_limit=COLUMN_BOUND.compute_constant_limit,
    caveat="but where the bound is 1 or more, the zero vector meets it too",
    rests_on=["lemma-12", "lemma-13", "eq-4.31"],
)
def lemma_14(t: Trial, C: Constant = Constant(16), factor: float = 20) -> Bound:
    """Every good column, centred and projected on W, is close to its mean bᵢ.

    The lemma promises a relative error of at most δ once a − b > C₁√(ka), and its proof takes
    C₁ = C/δ. The centre ã is (a + b)/(4n), midway between the Red rates, which gives bᵢ the two
    opposite values that the proof uses. A good column's noise alone may need C = 8√2 ≈ 11.3; the
    rest of the working constant is for the angle between W and W̄.
    """
    good_columns = select_good_columns(t, factor)
    suppose(good_columns, "some column is good")
    max_error = max((column.error for column in good_columns), key=get_value)
    return at_most(max_error, C * COLUMN_BOUND.get_scale(t.model))


# Lemma 15: the number of Blue edges within a set X separates nearly pure sets from mixed ones.


def _get_edge_threshold(m: Model, k_power: int, margin: float) -> Fraction:
    """Return (a − margin·(a − b))·n/(16·k^k_power), reading `margin` as an exact decimal."""
    a, b = Fraction(m.a), Fraction(m.b)
    return (a - Fraction(str(margin)) * (a - b)) * m.n / Fraction(16 * m.k**k_power)


def _make_mixed_set_problem(m: Model, k_power: int, margin: float) -> BlueEdgeProblem:
    """Return part 1 for its densest X: nine tenths in one block, and the rest in another."""
    size = m.n // (2 * m.k)
    majority_count = 9 * size // 10
    vertex_counts = (majority_count, size - majority_count)
    threshold = _get_edge_threshold(m, k_power, margin)
    return BlueEdgeProblem(m, vertex_counts, threshold, is_lower_bound=False)


def _make_pure_set_problem(m: Model, k_power: int, margin: float) -> BlueEdgeProblem:
    """Return part 2 for its sparsest X: a twentieth of it spread evenly over the other blocks."""
    size = m.n // (2 * m.k)
    minority_count = size // 20
    quotient, remainder = divmod(minority_count, m.k - 1)
    vertex_counts = (size - minority_count, *(quotient + (i < remainder) for i in range(m.k - 1)))
    threshold = _get_edge_threshold(m, k_power, margin)
    return BlueEdgeProblem(m, vertex_counts, threshold, is_lower_bound=True)


@per_trial
def _blue_edges(t: Trial, vertex_counts: tuple[int, ...]) -> int:
    """Count the Blue edges within X ⊂ Z, which has `vertex_counts[i]` vertices of block i."""
    sizes = get_split_sizes(t.model).Z
    suppose(all(map(le, vertex_counts, sizes, strict=False)), "blocks large enough to hold X")
    _, blue = colours(t)
    in_X = np.zeros(t.model.vertices, bool)
    for count, block in zip(vertex_counts, np.split(split(t).Z, np.cumsum(sizes)), strict=False):
        in_X[block[:count]] = True
    return blue.apply_mask(in_X).edge_count


def _bound_blue_edges(t: Trial, problem: BlueEdgeProblem) -> Bound:
    """Check the bound of `problem` against the trial's number of Blue edges within X."""
    edge_count = _blue_edges(t, problem.vertex_counts)
    if problem.is_lower_bound:
        return at_least(edge_count, problem.bound, floor=0)
    return at_most(edge_count, problem.bound, ceiling=problem.pair_count)


@claim(
    "lemma-15.1",
    belongs_to="Lemma 15",
    source="Lemma 15, part 1",
    latex=r"\max_i |X \cap V_i| \le 0.9|X| \implies e(X) \le \frac{(a - 0.09(a-b))\,n}{16k}",
    quantity="the number of Blue edges within X",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_mixed_set_problem),
    search=make_k_block_search(_make_mixed_set_problem),
    caveat="but this tests little, as a pure set meets the same bound",
    rests_on=["chernoff-3"],
)
def lemma_15_1(t: Trial, k_power: int = 1, margin: float = 0.09) -> Bound:
    """A set of n/2k vertices, at most 0.9 of it in one block, has few Blue edges.

    Few is at most (a − 0.09(a − b))n/16k. X is fixed, and is the densest set allowed. The
    probability 1 − exp(−cn) is read as 1 − o(1). This part is true but tells nothing: its
    threshold, which part 2 shares, is about k times the count of any set, pure or mixed.
    """
    return _bound_blue_edges(t, _make_mixed_set_problem(t.model, k_power, margin))


@claim(
    "lemma-15.1-corrected",
    belongs_to="Lemma 15",
    source="Lemma 15, part 1",
    latex=r"\max_i |X \cap V_i| \le 0.9|X| \implies e(X) \le \frac{(a - 0.14(a-b))\,n}{16k^2}",
    quantity="the number of Blue edges within X",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_mixed_set_problem),
    search=make_k_block_search(_make_mixed_set_problem),
)
def lemma_15_1_corrected(t: Trial, k_power: int = 2, margin: float = 0.14) -> Bound:
    """A set of n/2k vertices, at most 0.9 of it in one block, has at most (a − 0.14(a − b))n/16k²
    Blue edges.

    X is that of lemma-15.1. Its mean count has 0.18 in place of 0.14.
    """
    return _bound_blue_edges(t, _make_mixed_set_problem(t.model, k_power, margin))


@claim(
    "lemma-15.2",
    belongs_to="Lemma 15",
    source="Lemma 15, part 2",
    latex=r"\max_i |X \cap V_i| \ge 0.95|X| \implies e(X) \ge \frac{(a - 0.09(a-b))\,n}{16k}",
    quantity="the number of Blue edges within X",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_pure_set_problem),
    search=make_k_block_search(_make_pure_set_problem),
    rests_on=["chernoff-3"],
    erratum=Erratum(
        kind="false statement",
        cause="The pairs within a set are miscounted in (4.38)",
        fault="(4.38) counts the pairs of k sets where X is one, so the threshold is k times too "
        "large. Even with k², the 0.09 is too small: a 0.95-pure set loses at least 0.095(a − b).",
        repair="Replace 16k by 16k², and 0.09 by 0.14, in both parts of Lemma 15.",
        consequence="Theorem 8 uses Lemma 15 only to justify discarding the sparser sets, a step "
        "that the repaired Algorithm 5 drops.",
    ),
)
def lemma_15_2(t: Trial, k_power: int = 1, margin: float = 0.09) -> Bound:
    """A set of n/2k vertices, at least 0.95 of it in one block, has many Blue edges.

    Many is at least (a − 0.09(a − b))n/16k. X is fixed, and is the sparsest set allowed. The
    probability 1 − exp(−cn) is read as 1 − o(1).
    """
    return _bound_blue_edges(t, _make_pure_set_problem(t.model, k_power, margin))


@claim(
    "lemma-15.2-corrected",
    belongs_to="Lemma 15",
    source="Lemma 15, part 2",
    latex=r"\max_i |X \cap V_i| \ge 0.95|X| \implies e(X) \ge \frac{(a - 0.14(a-b))\,n}{16k^2}",
    quantity="the number of Blue edges within X",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_pure_set_problem),
    search=make_k_block_search(_make_pure_set_problem),
)
def lemma_15_2_corrected(t: Trial, k_power: int = 2, margin: float = 0.14) -> Bound:
    """A set of n/2k vertices, at least 0.95 of it in one block, has at least
    (a − 0.14(a − b))n/16k² Blue edges.

    X is that of lemma-15.2. Its mean count has less than 0.0975 in place of 0.14, so 0.14 lies
    about midway between the two parts.
    """
    return _bound_blue_edges(t, _make_pure_set_problem(t.model, k_power, margin))


# The result of Step 1.

ALGORITHM_5_REPAIRS = (
    "delete at 20a, draw 2k·log n columns, centre them on (a + b)/(4n), and keep every set, "
    "trying the densest first"
)
THEOREM_8_LATEX = r"\gamma \le C \frac{k^2 a}{(a-b)^2}"


def _get_gamma_bound(m: Model, C: Constant) -> Constant:
    """Return Ck²a/(a − b)²."""
    return C * m.k**2 * m.a / (m.a - m.b) ** 2


@claim(
    "theorem-8",
    belongs_to="Theorem 8",
    source="Theorems 6 and 8",
    role="reading",
    main_result=True,
    latex=THEOREM_8_LATEX,
    quantity="γ",
    premises=SPLIT_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    rests_on=["lemma-12", "lemma-13", "lemma-14-purity", "lemma-15.1", "lemma-15.2"],
    erratum=Erratum(
        kind="gap in a proof",
        cause="A block may keep none of its candidate sets",
        fault="The proof shows that the sets kept in step 6 are accurate, but not that every block "
        "keeps one. At sizes that can be sampled, Algorithm 5 often finds no k sets however strong "
        "the signal: its 2·log n columns miss a block, or step 6 discards all the sets of one.",
        repair=f"In Algorithm 5, {ALGORITHM_5_REPAIRS}.",
        consequence="Theorem 8 is not refuted by this, since giving up at one n does not "
        "contradict a probability of 1 − o(1). The repaired algorithm meets its bound at the cells "
        "sampled.",
    ),
)
def theorem_8(t: Trial, C: Constant = Constant(4), factor: float = 20) -> Bound:
    """Algorithm 5, as printed, gives a γ-correct partition of Z with γ ≤ Ck²a/(a − b)².

    C₂ is read as C/γ, the dependence that Lemmas 12 and 14 give; for the printed order of
    quantifiers see theorem-8-printed. The split is perfect. A vertex in several of the k sets
    picks one at random. A run that finds no k sets has γ = 1. Only a vacuous bound admits that,
    so no constant is certified for a cell where such runs are common.
    """
    return gamma_at_most(spectral_score(t, PRINTED, factor), _get_gamma_bound(t.model, C))


@claim(
    "theorem-8-corrected",
    belongs_to="Theorem 8",
    source="Theorems 6 and 8",
    main_result=True,
    latex=THEOREM_8_LATEX,
    quantity="γ",
    premises=SPLIT_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    rests_on=[
        "lemma-12-corrected",
        "lemma-13",
        "lemma-14-purity",
        "lemma-15.1-corrected",
        "lemma-15.2-corrected",
    ],
)
def theorem_8_corrected(t: Trial, C: Constant = Constant(4), factor: float = 20) -> Bound:
    """Algorithm 5, repaired, gives a γ-correct partition of Z with γ ≤ Ck²a/(a − b)².

    It deletes at 20a, draws 2k·log n columns, centres them on (a + b)/(4n), discards no set and
    tries the densest first. The working constant makes the bound vacuous about where the blocks
    stop showing in W.
    """
    return gamma_at_most(spectral_score(t, REPAIRED, factor), _get_gamma_bound(t.model, C))


def _make_isolation_problem(m: Model, share: float) -> IsolatedVertexProblem:
    """Return the problem γ ≤ share·exp(−d/k), in which isolated vertices bound γ from below."""
    return IsolatedVertexProblem(m, Exponential(share, -m.d / m.k), get_split_sizes(m).Z)


@claim(
    "theorem-8-printed",
    belongs_to="Theorem 8",
    source="Theorems 6 and 8",
    main_result=True,
    latex=r"\exists C_2\ \forall \gamma > 0:\ \frac{(a-b)^2}{a} \ge C_2 k^2 \implies "
    r"\text{Algorithm 5 is } \gamma\text{-correct}",
    quantity="γ",
    premises=SPLIT_BLOCKS,
    law=make_exact_law(_make_isolation_problem),
    search=make_k_block_search(_make_isolation_problem),
    rests_on=["lemma-12", "lemma-13", "lemma-14-purity", "lemma-15.1", "lemma-15.2"],
    erratum=Erratum(
        kind="false statement",
        cause=QUANTIFIER_CAUSE,
        fault="C₂ is chosen before γ, so one pair (a, b) would reach every γ > 0. But a share "
        "exp(−d/k) of Z is isolated, and any algorithm misplaces at least half of them.",
        repaired_by="theorem-8-corrected",
        repair="Let C₂ depend on γ in Theorems 6 and 8.",
        consequence=QUANTIFIER_CONSEQUENCE,
    ),
)
def theorem_8_printed(t: Trial, share: float = 0.25) -> Bound:
    """Once (a − b)²/(k²a) passes one constant, Algorithm 5 is γ-correct for every γ > 0.

    The γ tried is exp(−d/k)/4, which does not depend on n. The limit violates it at every a and b,
    whatever the algorithm. Samples use the repaired one, so that giving up is not the cause.
    """
    gamma = _make_isolation_problem(t.model, share).bound.value
    return gamma_at_most(spectral_score(t, REPAIRED, DELETION_FACTOR), gamma)
