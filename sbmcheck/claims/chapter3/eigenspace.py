"""Step 3 of Section 3.1: the top eigenspace W of the graph is close to W̄, that of the mean."""

from fractions import Fraction
from math import sqrt

from sbmcheck import (
    Bound,
    Constant,
    Erratum,
    Model,
    Search,
    Trial,
    at_most,
    claim,
    per_trial,
    suppose,
)
from sbmcheck.claims.common import HOMOGENEOUS, TWO_BLOCK_SIGNAL, TWO_BLOCKS
from sbmcheck.claims.examples import strategies
from sbmcheck.claims.examples.evaluation import (
    BlockSize,
    Edges,
    build_trial,
    build_valid_model,
    make_typed_search,
)
from sbmcheck.claims.laws.hubs import AngleStatement, describe_adjacency
from sbmcheck.claims.matrices.perturbation import MIN_RELATIVE_GAP
from sbmcheck.claims.matrices.spectrum import check_mean_eigenvalues
from sbmcheck.claims.two_blocks import kept, noise_norm, subspace_sine, trimmed
from sbmcheck.core import spectra
from sbmcheck.core.mean import BlockMean

# In any other model the gap below λ₂ is not a − b.
EQUAL_BLOCKS = TWO_BLOCKS | HOMOGENEOUS


@claim(
    "eq-3.3",
    belongs_to="Equation (3.3)",
    latex=r"\lambda_1 = a + b, \quad \lambda_2 = a - b",
    quantity="λ₂",
    premises=TWO_BLOCKS,
    deterministic=True,
    exact=True,
    rests_on=["eq-2.3"],
)
def eq_3_3(m: Model) -> Bound:
    """The mean has eigenvalues a + b and a − b.

    As in eq-2.3, the mean has a/n on its diagonal. Without loops every eigenvalue is lower by
    a/n, which leaves the gap a − b that the proofs use.
    """
    a, b = Fraction(m.a), Fraction(m.b)
    return check_mean_eigenvalues(m, a + b, a - b)


@per_trial
def distance_to_mean(t: Trial, factor: float) -> float:
    """Return ‖A − Ā₀‖ = ‖Δ + E‖."""
    if kept(t, factor).all():
        return noise_norm(t, factor)
    return t.estimate_norm(trimmed(t, factor), BlockMean.from_model(t.model), "distance")


def _bound_subspace_sine(t: Trial, factor: float, constant: int) -> Bound:
    """Check sin∠(W̄, W) ≤ constant·‖A − Ā₀‖/(a − b)."""
    bound = constant * distance_to_mean(t, factor) / (t.model.a - t.model.b)
    outcome = at_most(subspace_sine(t, factor), bound, ceiling=1, scale=1)
    if outcome.violated:  # λ₃ is slow to compute, and only a violation depends on it.
        _suppose_unique_eigenspace(t, factor)
    return outcome


def _suppose_unique_eigenspace(t: Trial, factor: float) -> None:
    """Suppose that λ₂(A) exceeds λ₃(A) by more than the rounding error."""
    if t.model.vertices > 2:
        values = spectra.top_eigenpairs(trimmed(t, factor), 3, rng=t.rng("third")).values
        gap = values[1] - values[2]
        suppose(gap > MIN_RELATIVE_GAP * max(values[0], 1), "λ₂(A) > λ₃(A), so that W is defined")


def _make_graph_search(constant: int) -> Search:
    """Return a search for a small graph that violates (3.44) with this `constant`."""

    def check_example(n: BlockSize, a: float, b: float, edges: Edges, factor: float = 20) -> Bound:
        t = build_trial(build_valid_model(EQUAL_BLOCKS, n, a, b), edges)
        _suppose_unique_eigenspace(t, factor)
        return _bound_subspace_sine(t, factor, constant)

    return make_typed_search(strategies.block_graphs, check_example)


@claim(
    "eq-3.44",
    belongs_to="Equation (3.44)",
    role="reading",
    latex=r"\sin\angle(\bar W, W) \le \frac{\|A - \bar A_0\|}{a - b}",
    quantity="sin∠(W̄, W)",
    premises=EQUAL_BLOCKS,
    deterministic=True,
    search=_make_graph_search(constant=1),
    rests_on=["eq-3.3"],
    erratum=Erratum(
        kind="gap in a proof",
        cause="The sin Θ theorem is used with the mean's gap",
        fault="The sin Θ theorem divides by the gap from λ₂ of the mean to λ₃ of A, which noise "
        "can shrink. With the mean's own gap a − b, it needs a factor 2. Only the step is in "
        "question: under Lemma 6's hypotheses no violation is known.",
        repair="Double the right side of (3.44), and C₂ in Lemma 6.",
        consequence="The main theorems are not affected, and Lemma 6 stands.",
    ),
)
def eq_3_44(t: Trial, factor: float = 20) -> Bound:
    """For any graph, the sine between W̄ and W is at most ‖A − Ā₀‖/(a − b).

    The text draws this from the sin Θ theorem alone, which would make it true of every graph. A
    small counterexample therefore shows a gap in the step, but it lies outside Lemma 6's premises
    and refutes nothing. The mean has a zero diagonal. `falsify` tries up to eight vertices.
    """
    return _bound_subspace_sine(t, factor, constant=1)


@claim(
    "eq-3.44-corrected",
    belongs_to="Equation (3.44)",
    latex=r"\sin\angle(\bar W, W) \le \frac{2\|A - \bar A_0\|}{a - b}",
    quantity="sin∠(W̄, W)",
    premises=EQUAL_BLOCKS,
    deterministic=True,
    search=_make_graph_search(constant=2),
    rests_on=["eq-3.3", "weyl"],
)
def eq_3_44_corrected(t: Trial, factor: float = 20) -> Bound:
    """The sine between W̄ and W is at most 2‖A − Ā₀‖/(a − b).

    Where this bound is below 1, Weyl's inequality keeps λ₃ of A at least (a − b)/2 below λ₂ of
    the mean, and the sin Θ theorem applies with that gap.
    """
    return _bound_subspace_sine(t, factor, constant=2)


SINE_BOUND = AngleStatement(describe_adjacency, lambda m: sqrt(m.d) / (m.a - m.b))


@claim(
    "lemma-6",
    belongs_to="Lemma 6",
    role="reading",
    latex=r"\sin\angle(\bar W, W) \le C\,\frac{\sqrt{d}}{a-b}",
    quantity="sin∠(W̄, W)",
    premises=TWO_BLOCKS,
    requirements=TWO_BLOCK_SIGNAL,
    law=SINE_BOUND.compute_law,
    constant_limit=SINE_BOUND.compute_constant_limit,
    rests_on=["corollary-2", "corollary-3", "eq-3.3", "eq-3.44"],
)
def lemma_6(t: Trial, C: Constant = Constant(2), factor: float = 20) -> Bound:
    """The sine between the top two eigenspaces of A and of the mean is at most C√d/(a − b).

    The lemma says that any c < 1 is reached once a − b ≥ C₂√d; this is its proof's bound, solved
    for the constant. The working constant is twice that of first-order perturbation theory. As n
    grows, hubs take over W unless (a − b)²/(a + b) is above about 80.
    """
    return at_most(subspace_sine(t, factor), C * SINE_BOUND.get_scale(t.model), ceiling=1)
