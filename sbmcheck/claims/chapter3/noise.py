"""Step 2 of Section 3.1: the noise E = A − Ā has a norm of order √d."""

from math import inf, sqrt

import numpy as np

from sbmcheck import Bound, Constant, Erratum, Trial, at_most, claim, suppose
from sbmcheck.claims.common import EXTRACTION_CAVEAT, LOGARITHMIC_DEGREE, TWO_BLOCKS
from sbmcheck.claims.examples import strategies
from sbmcheck.claims.examples.evaluation import (
    Edges,
    build_graph,
    compute_unit_products,
    make_typed_search,
)
from sbmcheck.claims.laws.degrees import bound_all_pairs
from sbmcheck.claims.laws.hubs import NormStatement, describe_adjacency
from sbmcheck.claims.matrices.discrepancy import (
    MAX_EXHAUSTIVE_VERTICES,
    SetPairs,
    compute_degree_scale,
    find_densest_pairs,
    find_trial_pairs,
)
from sbmcheck.claims.two_blocks import noise_norm
from sbmcheck.core.graph import Graph

DISCREPANCY_LATEX = (
    r"\frac{e(S,T)}{\sigma^2 |S||T|} \le C \quad\text{or}\quad "
    r"e(S,T) \log \frac{e(S,T)}{\sigma^2 |S||T|} \le C |T| \log \frac{n}{|T|}"
)
SEARCHED_SETS_CAVEAT = (
    "where sampled, only for the sets that a search tried, so all sets may need a larger constant"
)


@claim(
    "lemma-2",
    belongs_to="Lemma 2",
    latex=r"\|M\| \le C\sigma\sqrt{n}",
    quantity="‖M‖",
    premises=LOGARITHMIC_DEGREE,
    rests_on=["bernstein", "corollary-7", "eq-3.23", "eq-3.24", "eq-3.27", "lemma-3", "lemma-4"],
)
def lemma_2(t: Trial, C: Constant = Constant(3), C1: float = 1) -> Bound:
    """Centred edges of probability at most σ² ≥ C₁ log n / n make a matrix of norm at most Cσ√n.

    M is A₀ − Ā₀, σ² is a/n and the lemma's n counts all the vertices, so σ√n is √(2a). The norm
    nears 2√(a + b), which asks for C = 2 at most.
    """
    return at_most(noise_norm(t, inf), C * sqrt(compute_degree_scale(t)))


def _bound_heavy_sum(heavy_sum: float, graph: Graph, pairs: SetPairs, d: float) -> Bound:
    """Check Lemma 3 with d̃ = `d` and the smallest constants that `graph` and `pairs` allow."""
    max_degree = int(graph.degrees.max())
    c1 = max_degree / d
    c2 = c3 = pairs.order_by_size().compute_min_constant(d)
    ceiling = min(max_degree, graph.vertices / sqrt(d))  # The second term is (3.25).
    return at_most(heavy_sum, max(16, 8 * c1, 32 * c2, 32 * c3) * sqrt(d), ceiling=ceiling)


def _check_lemma_3(edges: Edges, x: list[float], y: list[float], d: float) -> Bound:
    """Check Lemma 3 on a small graph, for the unit vectors along `x` and `y`."""
    suppose(
        len(x) == len(y) <= MAX_EXHAUSTIVE_VERTICES,
        f"x and y on the same {MAX_EXHAUSTIVE_VERTICES} vertices or fewer",
    )
    suppose(d > 0, "d̃ > 0")
    graph, products = build_graph(len(x), edges), compute_unit_products(x, y)
    heavy_products = products * (np.abs(products) >= sqrt(d) / len(x))
    heavy_sum = (graph.to_csr().toarray() * heavy_products).sum()
    return _bound_heavy_sum(heavy_sum, graph, find_densest_pairs(graph), d)


@claim(
    "lemma-3",
    belongs_to="Lemma 3",
    latex=r"\sum_H x_i \tilde A_{ij} y_j \le \max(16, 8c_1, 32c_2, 32c_3)\sqrt{\tilde d}",
    quantity="the sum over the heavy pairs",
    premises=TWO_BLOCKS,
    deterministic=True,
    search=make_typed_search(strategies.graphs_with_vectors, _check_lemma_3),
    caveat="only for vectors that are uniform on the sets that a search tried",
)
def lemma_3(t: Trial) -> Bound:
    """With bounded degrees and discrepancy, heavy pairs add at most max(16, 8c₁, 32c₂, 32c₃)√d̃.

    A pair is heavy if |xᵢyⱼ| ≥ √d̃ / n, as in the proof of Lemma 2. x and y are uniform on the
    sets that lemma-4 searches, and the constants are the smallest that those sets allow. No such
    sum passes the largest degree, nor n/√d̃. The constants are about 1 or more, so the bound is
    vacuous unless degrees pass about 1,000 among 30,000 vertices or more.
    """
    pairs, d = find_trial_pairs(t), compute_degree_scale(t)
    products = 1 / np.sqrt(pairs.S * pairs.T)
    heavy_sums = pairs.edges * products * (products >= sqrt(d) / pairs.vertices)
    return _bound_heavy_sum(heavy_sums.max(), t.graph, pairs, d)


def _compute_required_constant(t: Trial, pairs: SetPairs) -> float:
    """Return the smallest C of Lemma 4 that `pairs` allow, or infinity if a degree exceeds 20d̃."""
    d = compute_degree_scale(t)
    return pairs.compute_min_constant(d) if t.graph.degrees.max() <= 20 * d else inf


@claim(
    "lemma-4",
    belongs_to="Lemma 4",
    role="reading",
    latex=r"|S| \le |T| \implies " + DISCREPANCY_LATEX,
    quantity="the constant that the worst S, T need",
    premises=LOGARITHMIC_DEGREE,
    law=bound_all_pairs,
    caveat=SEARCHED_SETS_CAVEAT,
    rests_on=["chernoff-1", "binomial-bound", "eq-3.30", "eq-3.30-conclusion"],
)
def lemma_4(t: Trial, C: Constant = Constant(12), C1: float = 1) -> Bound:
    """No degree passes 20d̃, and any two sets (if sampled, those searched) meet (3.18) or (3.19).

    T is the larger set, as in the proof, c₂ = c₃ = C, and d̃ = 2a as in lemma-2. The law is a union
    bound over all pairs, and 12 is a round constant at which it decides. A sample tries all pairs
    only up to 10 vertices. Beyond, it grows sets around the highest degree, and climbs by taking
    in turn the best T for S and the best S for T. So its constant, 3 to 4, is a lower bound.
    """
    return at_most(_compute_required_constant(t, find_trial_pairs(t).order_by_size()), C)


@claim(
    "lemma-4-unordered",
    belongs_to="Lemma 4",
    latex=r"\forall S, T: \quad " + DISCREPANCY_LATEX,
    quantity="the constant that the worst S, T need",
    premises=LOGARITHMIC_DEGREE,
    caveat=SEARCHED_SETS_CAVEAT,
    erratum=Erratum(
        kind="typo",
        cause="Lemma 4 omits |S| ≤ |T|",
        fault="Lemma 4 says any two sets, but (3.19) is not symmetric and needs |S| ≤ |T|. With T "
        "one vertex and S its neighbours, each cell has constants that suffice there, but they "
        "grow with the degree.",
        repaired_by="lemma-4",
        repair="Add |S| ≤ |T| to Lemma 4 and to the hypothesis of Lemma 3.",
        consequence="The main theorems are not affected: the proof of Lemma 4 takes |S| ≤ |T|.",
        caveat=EXTRACTION_CAVEAT,
    ),
)
def lemma_4_unordered(t: Trial, C: Constant = Constant(12), C1: float = 1) -> Bound:
    """Among the sets searched, Lemma 4 holds also where T is the smaller set.

    The search and C are those of lemma-4. Each cell has its own certified constant, so the largest
    of them covers the cells checked. It grows with a while a is far below n, whereas the lemma's
    constant may not depend on a.
    """
    pairs = find_trial_pairs(t)
    constants = (_compute_required_constant(t, ordering) for ordering in (pairs, pairs.swap_sets()))
    return at_most(max(constants), C)


# In the thesis's model σ²n is 2a.
TRIMMED_NORM_BOUND = NormStatement(
    lambda m, factor: describe_adjacency(m, 2 * m.a / m.d * factor), lambda m: sqrt(2 * m.a)
)
NOISE_BOUND = NormStatement(describe_adjacency, lambda m: sqrt(m.d))


@claim(
    "lemma-5",
    belongs_to="Lemma 5",
    latex=r"\|M_1\| \le C\sigma\sqrt{n}",
    quantity="‖M₁‖",
    premises=TWO_BLOCKS,
    law=TRIMMED_NORM_BOUND.compute_law,
    constant_limit=TRIMMED_NORM_BOUND.compute_constant_limit,
    rests_on=["lemma-2", "lemma-3", "lemma-4", "eq-3.23", "eq-3.41"],
)
def lemma_5(t: Trial, C: Constant = Constant(3), factor: float = 20) -> Bound:
    """With the vertices of degree above 20σ²n deleted, a matrix of centred edges of probability at
    most σ² has norm at most Cσ√n, for any σ.

    M, σ, n and C are as in lemma-2. The deletion is therefore at 40a, and not at the 20d of
    Algorithm 2, to which Corollary 3 applies the lemma. The proof serves for either. As in
    corollary-3, nothing is deleted unless hub_degree is set, and a large n needs a larger C.
    """
    d = compute_degree_scale(t)
    return at_most(noise_norm(t, factor * d / t.model.d), C * sqrt(d))


@claim(
    "corollary-3",
    belongs_to="Corollary 3",
    latex=r"\|E\| = \|A - \bar A\| \le C\sqrt{d}",
    quantity="‖E‖",
    premises=TWO_BLOCKS,
    law=NOISE_BOUND.compute_law,
    constant_limit=NOISE_BOUND.compute_constant_limit,
    rests_on=["lemma-5"],
)
def corollary_3(t: Trial, C: Constant = Constant(3), factor: float = 20) -> Bound:
    """The noise that deletion leaves has norm at most C√d.

    The mean has a zero diagonal. The semicircle's edge is at 2√d, and the working constant adds
    half as much again for the highest degrees of a sample. No sample of the thesis's model has a
    degree near 20d, so nothing is deleted unless hub_degree is set. As n grows, every degree up to
    20d appears, and C must be at least about 2√20 ≈ 8.9.
    """
    return at_most(noise_norm(t, factor), C * NOISE_BOUND.get_scale(t.model))
