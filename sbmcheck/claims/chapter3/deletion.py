"""Step 1 of Section 3.1: few vertices are deleted, so Δ = Ā − Ā₀ is small."""

from collections.abc import Callable
from fractions import Fraction
from math import comb, floor

import numpy as np

from sbmcheck import Bound, Model, Search, Trial, at_least, at_most, claim, suppose
from sbmcheck.claims.common import TWO_BLOCKS, compute_count_importance, select_worst
from sbmcheck.claims.examples import strategies
from sbmcheck.claims.examples.evaluation import build_valid_model, make_typed_search
from sbmcheck.claims.laws.degrees import HighDegreeProblem
from sbmcheck.claims.laws.problem import make_exact_law, make_two_block_search
from sbmcheck.claims.two_blocks import deletion_norm


def make_high_degree_problem(m: Model, factor: float) -> HighDegreeProblem:
    # Dividing three times avoids a³, which can underflow to zero.
    return HighDegreeProblem(m, threshold=factor * m.d, bound=m.n / m.a / m.a / m.a)


@claim(
    "lemma-1",
    belongs_to="Lemma 1",
    latex=r"\left|\{v : \deg v \ge 20d\}\right| \le \frac{n}{a^3}",
    quantity="the number of high-degree vertices",
    premises=TWO_BLOCKS,
    law=make_exact_law(make_high_degree_problem),
    search=make_two_block_search(make_high_degree_problem),
    rests_on=["chernoff-1", "eq-3.8", "eq-3.11", "binomial-bound"],
)
def lemma_1(t: Trial, factor: float = 20) -> Bound:
    """At most n/a³ vertices have degree 20d or more, where d = a + b.

    The stated probability, 1 − exp(−Ω(n/a²)), hides a constant, so it is read as 1 − o(1). In
    this model no vertex comes near: at d = 12 a degree reaches 20d with probability 2e-215. Set
    hub_degree, or lower `factor`, the 20, to see the lemma at work.
    """
    return bound_high_degree_count(t, factor)


def bound_high_degree_count(t: Trial, factor: float) -> Bound:
    problem = make_high_degree_problem(t.model, factor)
    high_degree_count = int((t.graph.degrees >= problem.threshold).sum())
    return at_most(
        high_degree_count,
        problem.bound,
        ceiling=problem.ceiling,
        importance=lambda: compute_count_importance(
            np.ceil(problem.threshold) - t.graph.degrees, problem.bound
        ),
    )


# The proof of Lemma 1: the expected edge counts of a set X of cn vertices.

type SetInequality = Callable[[int, Fraction, Fraction, int, int], Bound]
"""A function of n, a, b and the numbers of vertices of X in the first and the second block."""
PROPER_SUBSET = TWO_BLOCKS | {"c < 1": lambda m: _get_critical_set_size(m) < m.n}
LARGE_SET = {"n so large that cn ≥ 2a/b": lambda m: _get_critical_set_size(m) * m.b >= 2 * m.a}


def _get_critical_set_size(m: Model) -> int:
    """Return the smallest set size that exceeds the bound n/a³ of Lemma 1."""
    return floor(m.n / Fraction(m.a) ** 3) + 1


def _evaluate_worst_split(inequality: SetInequality, m: Model) -> Bound:
    """Evaluate `inequality` on a set of the critical size, at its worst split between blocks."""
    size, a, b = _get_critical_set_size(m), Fraction(m.a), Fraction(m.b)
    # The counts are quadratic in the split, so the extremes are the even and the one-sided split.
    outcomes = (inequality(m.n, a, b, size - second, second) for second in (size // 2, 0))
    return select_worst(*outcomes)


def _make_set_search(inequality: SetInequality) -> Search:
    """Return a search for a model and a set X that violate `inequality`."""

    def check_example(n: int, a: float, b: float, first: int, second: int) -> Bound:
        m = build_valid_model(TWO_BLOCKS, n, a, b)
        suppose(min(first, second) >= 0 and 0 < first + second < n, "0 < c < 1")
        return inequality(m.n, Fraction(m.a), Fraction(m.b), first, second)

    return make_typed_search(strategies.vertex_sets, check_example)


def _make_inner_edge_inequality(offset: int) -> SetInequality:
    """Return cn(cn − offset)a/(4n) ≤ μ ≤ (cn)²a/(2n), for the mean number μ of edges within X."""

    def bound_inner_edges(n: int, a: Fraction, b: Fraction, first: int, second: int) -> Bound:
        mu = (a * (comb(first, 2) + comb(second, 2)) + b * first * second) / n
        cn = first + second
        return select_worst(
            at_least(mu, cn * (cn - offset) * a / n / 4), at_most(mu, cn**2 * a / n / 2)
        )

    return bound_inner_edges


@claim(
    "eq-3.8",
    belongs_to="Equation (3.8)",
    latex=r"\frac14 (cn)^2 \frac{a}{n} \le \mu_{E(X)} \le \frac12 (cn)^2 \frac{a}{n}",
    quantity="the mean number of edges within X",
    premises=PROPER_SUBSET,
    requirements=LARGE_SET,
    deterministic=True,
    exact=True,
    search=_make_set_search(_make_inner_edge_inequality(offset=0)),
)
def eq_3_8(m: Model) -> Bound:
    """For fixed c and large n, a set of cn vertices expects (cn)²a/(4n) to (cn)²a/(2n) inner edges.

    This is true: the lower bound fails only for sets of fewer than 2a/b vertices, which the text
    does not use. At a cell, the set has the size that the proof needs, the first above n/a³, and
    the worst split between the blocks. The row shows the tighter side. `falsify` tries any set.
    """
    return _evaluate_worst_split(_make_inner_edge_inequality(offset=0), m)


@claim(
    "eq-3.8-corrected",
    belongs_to="Equation (3.8)",
    latex=r"\frac14 cn (cn - 2) \frac{a}{n} \le \mu_{E(X)} \le \frac12 (cn)^2 \frac{a}{n}",
    quantity="the mean number of edges within X",
    premises=PROPER_SUBSET,
    deterministic=True,
    exact=True,
    search=_make_set_search(_make_inner_edge_inequality(offset=2)),
)
def eq_3_8_corrected(m: Model) -> Bound:
    """At any n, a set of cn vertices expects between cn(cn − 2)a/(4n) and (cn)²a/(2n) inner edges.

    Two halves of cn/2 vertices hold cn(cn − 2)/4 pairs, and any other split holds more. The set
    is taken as in eq-3.8.
    """
    return _evaluate_worst_split(_make_inner_edge_inequality(offset=2), m)


def _bound_cut_edges(n: int, a: Fraction, b: Fraction, first: int, second: int) -> Bound:
    """Check c(1 − c)na ≤ μ ≤ c(2 − c)na, for the mean number μ of edges that leave X."""
    same_block_pairs = first * (n - first) + second * (n - second)
    cross_block_pairs = first * (n - second) + second * (n - first)
    mu, c = (a * same_block_pairs + b * cross_block_pairs) / n, Fraction(first + second, n)
    return select_worst(at_least(mu, c * (1 - c) * n * a), at_most(mu, c * (2 - c) * n * a))


@claim(
    "eq-3.11",
    belongs_to="Equation (3.11)",
    latex=r"c(1-c)n^2 \frac{a}{n} \le \mu_{E(X, X^c)} \le c(2-c)n^2 \frac{a}{n}",
    quantity="the mean number of edges that leave X",
    premises=PROPER_SUBSET,
    deterministic=True,
    exact=True,
    search=_make_set_search(_bound_cut_edges),
)
def eq_3_11(m: Model) -> Bound:
    """A set of cn vertices expects between c(1 − c)na and c(2 − c)na edges to leave it.

    The set is taken as in eq-3.8.
    """
    return _evaluate_worst_split(_bound_cut_edges, m)


# The result of Step 1.


@claim(
    "corollary-2",
    belongs_to="Corollary 2",
    latex=r"\|\Delta\| = \|\bar A - \bar A_0\| \le 1",
    quantity="‖Δ‖",
    premises=TWO_BLOCKS,
    rests_on=["lemma-1", "eq-a.15"],
)
def corollary_2(t: Trial, factor: float = 20) -> Bound:
    """Deletion changes the mean matrix by at most 1 in norm.

    Δ is zero unless a degree passes 20d, which in the thesis's model all but never happens. Set
    hub_degree or degree_spread, or lower `factor`, to make deletion fire.
    """
    return at_most(deletion_norm(t, factor), 1)
