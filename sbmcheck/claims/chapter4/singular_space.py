"""Step 1 of Chapter 4, first part: the singular space of A is close to that of its mean."""

from math import sqrt

from sbmcheck import Bound, Constant, Erratum, Model, Trial, at_most, claim
from sbmcheck.claims.chapter3.deletion import bound_high_degree_count, make_high_degree_problem
from sbmcheck.claims.common import K_BLOCK_SIGNAL, K_BLOCKS
from sbmcheck.claims.k_blocks import SPLIT_BLOCKS, deletion_norm, noise_norm, subspace_sine
from sbmcheck.claims.laws.hubs import (
    AngleStatement,
    NormStatement,
    TrimmedMatrix,
    describe_red_submatrix,
)
from sbmcheck.claims.laws.problem import make_exact_law, make_k_block_search
from sbmcheck.core.algorithms.k_spectral_partition import REPAIRED
from sbmcheck.core.algorithms.spectral_partition import DELETION_FACTOR

DELETION_ERRATUM = Erratum(
    kind="gap in a proof",
    cause="Algorithm 5 deletes at 20d, where Lemma 5 needs 20a",
    fault="Lemma 11 applies Lemma 5 with σ² = a/n, which deletes at 20a, but Algorithm 5 deletes "
    "at 20(a + (k − 1)b). Lemmas 11 and 12 stand for each k, but surviving trees make their "
    "constants grow as √k.",
    repair="In Algorithm 5, delete at 20a, which restores Lemma 5's hypothesis.",
    repaired_by="lemma-11-corrected",
    consequence="Theorems 7 and 8 choose their constants before k, so without the repair the proof "
    "gives k³ in place of k². The subspace fails under the printed condition; that the final "
    "partition does is not shown.",
)


@claim(
    "lemma-1-k-blocks",
    belongs_to="The remark before Corollary 5",
    latex=r"\left|\{v : \deg v \ge 20d\}\right| \le \frac{n}{a^3}",
    quantity="the number of high-degree vertices",
    premises=K_BLOCKS,
    law=make_exact_law(make_high_degree_problem),
    search=make_k_block_search(make_high_degree_problem),
    rests_on=["lemma-1"],
)
def lemma_1_k_blocks(t: Trial, factor: float = 20) -> Bound:
    """With k blocks too, at most n/a³ vertices have degree 20d or more, where d = a + (k − 1)b.

    A degree is that in the whole graph, which is at least that in A₁. Its mean is only d/k, so a
    `factor` near 2/k is needed to see the lemma at work.
    """
    return bound_high_degree_count(t, factor)


@claim(
    "corollary-5",
    belongs_to="Corollary 5",
    latex=r"\|\Delta\| = \|\bar{A} - \bar{A}_1\| \le 1",
    quantity="‖Δ‖",
    premises=SPLIT_BLOCKS,
    rests_on=["lemma-1-k-blocks", "eq-a.15"],
)
def corollary_5(t: Trial, factor: float = 20) -> Bound:
    """Deletion moves the mean of A₁ by at most 1 in norm.

    Ā is Ā₁ with the deleted rows and columns zeroed, and a degree counts the ones of A₁, as
    Algorithm 5 sees no other edges. A column has about d/(4k) ones, so deletion at 20d does not
    fire in the thesis's model and Δ = 0. Set hub_degree above 160d, or a `factor` near 1/(2k).
    """
    return at_most(deletion_norm(t, factor), 1)


def _repair_factor(m: Model, factor: float) -> float:
    """Return the multiple of d that equals `factor`·a."""
    return REPAIRED.scale_deletion_factor(factor, m.a, m.d)


def _describe_repaired_submatrix(m: Model, factor: float) -> TrimmedMatrix:
    return describe_red_submatrix(m, _repair_factor(m, factor))


NOISE_BOUND = NormStatement(describe_red_submatrix, lambda m: sqrt(m.a + m.b))
REPAIRED_NOISE_BOUND = NOISE_BOUND._replace(describe_matrix=_describe_repaired_submatrix)


@claim(
    "lemma-11",
    belongs_to="Lemma 11",
    latex=r"\|E\| \le C\sqrt{a+b}",
    quantity="‖E‖",
    premises=SPLIT_BLOCKS,
    law=NOISE_BOUND.compute_law,
    constant_limit=NOISE_BOUND.compute_constant_limit,
    rests_on=["lemma-5"],
    erratum=DELETION_ERRATUM,
)
def lemma_11(t: Trial, C: Constant = Constant(1.5), factor: float = 20) -> Bound:
    """The noise left in A₁ after deletion has norm at most C√(a + b).

    The split is perfect. E is taken from the true mean, in which Red edges have the rates a/(2n)
    and b/(2n). In a sample the norm is about 0.85√(d/k), which is below √(a + b) for every k, and
    nothing is deleted unless hub_degree is set. As n grows, C must reach about 2√(20d/(a + b)).
    """
    return at_most(noise_norm(t, factor), C * NOISE_BOUND.get_scale(t.model))


@claim(
    "lemma-11-uniform",
    belongs_to="Lemma 11",
    role="reading",
    latex=r"2\sqrt{\lfloor 20d \rfloor - 1} \le C\sqrt{a+b} \quad \text{for every } k",
    quantity="the constant that the trees need",
    premises=SPLIT_BLOCKS,
    exact=True,
    deterministic=True,
    erratum=DELETION_ERRATUM,
)
def lemma_11_uniform(m: Model, C: float = 20) -> Bound:
    """One C serves every k: the trees that survive deletion have norms of at most C√(a + b).

    Theorem 8 needs this of Lemma 11, since every such tree appears as n grows. We try C = 20, over
    twice what deletion at 20a would need. No other C serves, as the left side grows as √k.
    """
    tree_norm = describe_red_submatrix(m, DELETION_FACTOR).tree_norm
    return at_most(tree_norm / NOISE_BOUND.get_scale(m), C)


@claim(
    "lemma-11-corrected",
    belongs_to="Lemma 11",
    latex=r"\text{deletion at } 20a \implies \|E\| \le C\sqrt{a+b}",
    quantity="‖E‖",
    premises=SPLIT_BLOCKS,
    law=REPAIRED_NOISE_BOUND.compute_law,
    constant_limit=REPAIRED_NOISE_BOUND.compute_constant_limit,
    rests_on=["lemma-5"],
)
def lemma_11_corrected(t: Trial, C: Constant = Constant(1.5), factor: float = 20) -> Bound:
    """With deletion at 20a, the noise left in A₁ has norm at most C√(a + b).

    Lemma 5 then applies, and gives a C free of k. The trees that survive need C = 2√20 at most.
    """
    m = t.model
    return at_most(noise_norm(t, _repair_factor(m, factor)), C * NOISE_BOUND.get_scale(m))


SINE_BOUND = AngleStatement(describe_red_submatrix, lambda m: m.k * sqrt(m.a) / (m.a - m.b))
REPAIRED_SINE_BOUND = SINE_BOUND._replace(describe_matrix=_describe_repaired_submatrix)


@claim(
    "lemma-12",
    belongs_to="Lemma 12",
    role="reading",
    latex=r"\sin\angle(\bar{W}, W) \le C \frac{k\sqrt{a}}{a-b}",
    quantity="sin∠(W̄, W)",
    premises=SPLIT_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    law=SINE_BOUND.compute_law,
    constant_limit=SINE_BOUND.compute_constant_limit,
    rests_on=["corollary-5", "lemma-11", "eq-4.24", "theorem-2"],
)
def lemma_12(t: Trial, C: Constant = Constant(3), factor: float = 20) -> Bound:
    """The top k left singular vectors of A span nearly the same space as those of Ā₁.

    The lemma promises a sine of at most c once a − b > C₃k√a, and its proof takes C₃ = C/c, so it
    is stated here solved for C. To first order the sine is at most √(8kd)/(a − b), and d ≤ ka makes
    C = √8 enough; the working constant rounds that up. As n grows, hubs take over W unless
    (a − b)² is above about 2560k²d.
    """
    return at_most(subspace_sine(t, factor), C * SINE_BOUND.get_scale(t.model), ceiling=1)


@claim(
    "lemma-12-uniform",
    belongs_to="Lemma 12",
    role="reading",
    latex=r"a - b \ge C_3 k\sqrt{a} \implies \sin\angle(\bar{W}, W) \le \frac12 "
    r"\quad \text{for every } k",
    quantity="the sine that surviving trees force",
    premises=SPLIT_BLOCKS | {"a − b ≥ C₃k√a": lambda m, C3: m.a - m.b >= C3 * m.k * sqrt(m.a)},
    exact=True,
    deterministic=True,
    caveat="only for the sine that surviving trees force, which is a lower bound",
    rests_on=["lemma-11-uniform", "eq-4.24-corrected"],
    erratum=DELETION_ERRATUM.model_copy(update={"repaired_by": "lemma-12-corrected"}),
)
def lemma_12_uniform(m: Model, C3: float = 100) -> Bound:
    """One C₃ serves every k: once a − b ≥ C₃k√a, surviving trees force a sine of at most 1/2.

    Theorem 8 takes C₂ = C₃² before k. We try C₃ = 100. With b = a/2 and any C₃, the sine that the
    trees force tends to 1 as k grows, unless (a − b)² is of the order k³a.
    """
    return at_most(SINE_BOUND.compute_limiting_sine(m, DELETION_FACTOR), 1 / 2)


@claim(
    "lemma-12-corrected",
    belongs_to="Lemma 12",
    latex=r"\text{deletion at } 20a \implies \sin\angle(\bar{W}, W) \le C \frac{k\sqrt{a}}{a-b}",
    quantity="sin∠(W̄, W)",
    premises=SPLIT_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    law=REPAIRED_SINE_BOUND.compute_law,
    constant_limit=REPAIRED_SINE_BOUND.compute_constant_limit,
    rests_on=["corollary-5", "lemma-11-corrected", "eq-4.24-corrected", "theorem-2"],
)
def lemma_12_corrected(t: Trial, C: Constant = Constant(3), factor: float = 20) -> Bound:
    """With deletion at 20a, the sine between W̄ and W is at most Ck√a/(a − b).

    The repaired Lemma 11 gives a C free of k. The working constant is that of lemma-12.
    """
    m = t.model
    sine = subspace_sine(t, _repair_factor(m, factor))
    return at_most(sine, C * SINE_BOUND.get_scale(m), ceiling=1)
