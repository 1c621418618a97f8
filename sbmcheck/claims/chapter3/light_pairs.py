"""The light and heavy pairs in the proofs of Lemmas 2 and 5, from (3.20) to (3.41).

A pair (i, j) is light if |xᵢyⱼ| ≤ σ/√n. At a cell, σ² is a/n and the proof's n counts all the
vertices, as in lemma-2. `multiple` is the 10 of the bound 10σ√n.
"""

from math import ceil, comb, exp, floor, log, sqrt

import numpy as np

from sbmcheck import Bound, Erratum, Exact, Model, Trial, at_most, claim, per_trial, suppose
from sbmcheck.claims.appendix.cases import evaluate_cases, make_cases
from sbmcheck.claims.common import LOGARITHMIC_DEGREE, WITHOUT_HUBS
from sbmcheck.claims.examples.evaluation import Vector, compute_unit_products, make_typed_search
from sbmcheck.claims.examples.strategies import vector_pairs
from sbmcheck.claims.laws.problem import Exponential
from sbmcheck.claims.laws.tails import Tail, TailSumProblem
from sbmcheck.claims.matrices.discrepancy import compute_degree_scale
from sbmcheck.claims.matrices.light_sums import compute_light_sum
from sbmcheck.claims.two_blocks import kept, trimmed
from sbmcheck.core import spectra
from sbmcheck.core.arrays import Floats
from sbmcheck.core.mean import BlockMean
from sbmcheck.stats.binomial import BinomialSum

# The deterministic steps, for any unit vectors x and y.

VECTORS = [[1] * 8, [1] * 4 + [0] * 4, [0] * 4 + [1, -1] * 2, [2**i for i in range(8)]]
VECTOR_CASES = make_cases(x=VECTORS, y=VECTORS, sigma_squared=[0.01, 0.1, 0.2, 0.49, 1])
VECTOR_METHOD = "The sum is computed directly, for the unit vectors along x and y."
VECTOR_SNIPPET = """import numpy as np

n, sigma = len(x), np.sqrt(sigma_squared)
products = np.outer(x, y) / np.linalg.norm(x) / np.linalg.norm(y)
light = products * (abs(products) <= sigma / np.sqrt(n))
heavy = abs(products - light)
"""


def _split_products(x: Vector, y: Vector, sigma_squared: float) -> tuple[Floats, Floats]:
    """Return the matrices of the light and of the heavy products xᵢyⱼ, which are zero elsewhere."""
    suppose(0 < sigma_squared <= 1, "0 < σ² ≤ 1")
    products = compute_unit_products(x, y)
    light = products * (np.abs(products) <= sqrt(sigma_squared / len(x)))
    return light, products - light


def check_coefficients(x: Vector, y: Vector, sigma_squared: float, bound: float) -> Bound:
    light, _ = _split_products(x, y, sigma_squared)
    return at_most(np.sum(np.tril(light + light.T, -1) ** 2), bound)


@claim(
    "eq-3.21",
    belongs_to="Equation (3.21)",
    latex=r"\sum_{i > j} a_{i,j}^2 \le 4",
    quantity="Σ aᵢⱼ²",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(vector_pairs, check_coefficients),
)
def eq_3_21(bound: float = 4) -> Exact:
    """The coefficients aᵢⱼ of the light sum have squares that sum to at most 4.

    aᵢⱼ, for i > j, is the sum of those of xᵢyⱼ and xⱼyᵢ that are light. The third line of (3.21)
    counts each product twice, so its = is a ≤, and `bound` = 2 holds too.
    """
    snippet = VECTOR_SNIPPET + "print((np.tril(light + light.T, -1) ** 2).sum(), bound)\n"
    cases = [case | {"bound": bound} for case in VECTOR_CASES]
    return evaluate_cases(check_coefficients, cases, VECTOR_METHOD, snippet)


def check_heavy_products(x: Vector, y: Vector, sigma_squared: float) -> Bound:
    _, heavy = _split_products(x, y, sigma_squared)
    return at_most(np.abs(heavy).sum(), sqrt(len(x) / sigma_squared), ceiling=len(x))


@claim(
    "eq-3.25",
    belongs_to="Equation (3.25)",
    latex=r"\sum_{(i,j) \in H} |x_i y_j| \le \frac{\sqrt{n}}{\sigma}",
    quantity="the sum of the heavy |xᵢyⱼ|",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(vector_pairs, check_heavy_products),
)
def eq_3_25() -> Exact:
    """For unit vectors x and y, the heavy products |xᵢyⱼ| sum to at most √n/σ.

    Vectors that are uniform on just under √n/σ coordinates come arbitrarily close to the bound.
    """
    snippet = VECTOR_SNIPPET + "print(heavy.sum(), np.sqrt(n) / sigma)\n"
    return evaluate_cases(check_heavy_products, VECTOR_CASES, VECTOR_METHOD, snippet)


def check_heavy_mean(x: Vector, y: Vector, sigma_squared: float) -> Bound:
    _, heavy = _split_products(x, y, sigma_squared)
    probabilities = sigma_squared * (1 - np.eye(len(x)))
    mean_sum = np.sum(probabilities * np.abs(heavy))
    return at_most(mean_sum, sqrt(sigma_squared * len(x)), ceiling=sigma_squared * (len(x) - 1))


@claim(
    "eq-3.27",
    belongs_to="Equation (3.27)",
    latex=r"\sum_{(i,j) \in H} p_{i,j} |x_i y_j| \le \sigma\sqrt{n}",
    quantity="the sum of the heavy pᵢⱼ|xᵢyⱼ|",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(vector_pairs, check_heavy_mean),
    rests_on=["eq-3.25"],
)
def eq_3_27() -> Exact:
    """The mean matrix contributes at most σ√n to the sum over the heavy pairs.

    The sum increases with each pᵢⱼ, so they are all σ², apart from the zero diagonal.
    """
    snippet = "print(sigma_squared * (heavy.sum() - heavy.trace()), sigma * np.sqrt(n))\n"
    return evaluate_cases(check_heavy_mean, VECTOR_CASES, VECTOR_METHOD, VECTOR_SNIPPET + snippet)


# The light sum of one pair x, y, and the union bound over the net.


def _check_union_bound(exponent: float, event_base: int) -> Bound:
    """Check that `event_base`ⁿ times the probability exp(−`exponent`·n) is at most 1."""
    return at_most(log(event_base), exponent)


def _evaluate_union_bounds(exponent: float) -> Exact:
    """Evaluate the union bounds of Lemma 2, over 25ⁿ pairs, and Lemma 5, over 2ⁿ sets too."""
    return evaluate_cases(
        _check_union_bound,
        make_cases(exponent=[exponent], event_base=[5**2, 2 * 5**2]),
        "There are event_baseⁿ events, each of probability at most exp(−exponent·n), so the union "
        "bound tends to 0 only if log(event_base) is below the exponent.",
        "from math import log\n\nprint(log(event_base), exponent)\n",
    )


@claim(
    "eq-3.23",
    belongs_to="Equation (3.23)",
    source="Equation (3.23), read as sufficient for the union bound over the net",
    role="reading",
    latex=r"25^n\, 2^n \exp(-3n) \to 0",
    quantity="log(number of events)/n",
    exact=True,
    cell=False,
    deterministic=True,
    rests_on=["bernstein", "corollary-7", "eq-3.21"],
    erratum=Erratum(
        kind="gap in a proof",
        cause="The probability in (3.23) does not cover the net",
        fault="(3.23) is true for one pair x, y, but the proofs use it for all pairs of a net of "
        "up to 5ⁿ points. Its exp(−3n) does not cover 25ⁿ = exp(3.22n) pairs, nor those times the "
        "2ⁿ sets of Lemma 5.",
        repair="Use the middle term of (3.23), exp(−75n/16), which covers the net and the sets.",
        consequence="The main theorems are not affected, and Lemmas 2 and 5 stand.",
    ),
)
def eq_3_23() -> Exact:
    """The probability exp(−3n) suffices for a union bound over the net and the deleted sets.

    The text does not write out the union over the net. It is taken here with the text's own
    bound of 5ⁿ points. The row compares the logarithms, divided by n.
    """
    return _evaluate_union_bounds(exponent=3)


@claim(
    "eq-3.23-corrected",
    belongs_to="Equation (3.23)",
    latex=r"25^n\, 2^n \exp\left(-\frac{75}{16}n\right) \to 0",
    quantity="log(number of events)/n",
    exact=True,
    cell=False,
    deterministic=True,
    rests_on=["bernstein", "corollary-7", "eq-3.21"],
)
def eq_3_23_corrected(multiple: float = 10) -> Exact:
    """The middle term of (3.23), exp(−75n/16), suffices for a union bound over the net and the
    deleted sets.

    It is Bernstein's bound (3.22) at t = 10σ√n. The lower tail only doubles it.
    """
    return _evaluate_union_bounds(exponent=multiple**2 / 2 / (4 + 2 * multiple / 3))


def _get_support_size(m: Model) -> int:
    """Return the smallest size of a set on which a uniform unit vector has only light pairs."""
    return ceil(sqrt(m.vertices / m.p))


@claim(
    "eq-3.24",
    belongs_to="Equation (3.24)",
    latex=r"\mathbb{P}\left(\left|\sum_{(i,j) \in L} x_i M_{i,j} y_j\right| > 10\sigma\sqrt{n}"
    r"\right) \le \exp(-3n)",
    quantity="the probability of a large light sum",
    premises=LOGARITHMIC_DEGREE
    | {"a block has √n/σ vertices": lambda m: _get_support_size(m) <= m.n},
    exact=True,
    deterministic=True,
    caveat="only for one pair x, y, which is asymptotically the worst where a is far below n",
    rests_on=["bernstein", "eq-3.21"],
)
def eq_3_24(m: Model, multiple: float = 10, C1: float = 1) -> Exact:
    """For fixed x and y, the light sum exceeds 10σ√n in size with probability at most exp(−3n).

    No sample can test so small a probability, so it is computed exactly. x = y is uniform on √n/σ
    vertices of one block. Every product is then as large as a light one can be, and the sum counts
    the edges among them. Its tail nears exp(−8.19n), which is Bennett's bound for any x and y.
    """
    size = _get_support_size(m)
    edges = BinomialSum.from_terms((comb(size, 2), m.p))
    # The light sum is 2(edges − mean)/size.
    deviation = multiple * sqrt(m.p * m.vertices) * size / 2
    tails = [
        (1, Tail("the upper tail", edges, floor(edges.mean + deviation) + 1)),
        (1, Tail("the lower tail", edges, ceil(edges.mean - deviation) - 1, is_lower=True)),
    ]
    return TailSumProblem("the probability", tails, Exponential(1, -3 * m.vertices)).compute_law()


# The light sum of all pairs x, y at once.

# Any unit vector is a valid test, so the eigenvector needs no more than this relative residual.
EIGENVECTOR_RESIDUAL = 0.05
# An eigenvector of a sparse graph concentrates on a few vertices, whose pairs are heavy. Clipping
# it to these quantiles makes them light. Its signs do better below a mean degree of about 5.
CLIP_QUANTILES = 0.05, 0.95


@per_trial
def _search_light_sums(t: Trial, factor: float) -> float:
    """Return the largest size of the light sum of A − Ā among the vectors x = y of eq-3.41."""
    graph, mean = trimmed(t, factor), BlockMean.from_model(t.model).apply_mask(kept(t, factor))
    v = spectra.top_eigenpairs(
        graph, 1, rng=t.rng("light pairs"), precise=False, sign=-1, residual=EIGENVECTOR_RESIDUAL
    ).vectors[:, 0]
    directions = v.clip(*np.quantile(v, CLIP_QUANTILES)), np.sign(v)
    unit_vectors = (x / norm for x in directions if (norm := np.linalg.norm(x)))
    threshold = sqrt(t.model.p / t.model.vertices)
    return max(abs(compute_light_sum(graph, mean, x, x, threshold)) for x in unit_vectors)


@claim(
    "eq-3.41",
    belongs_to="Equation (3.41)",
    source="Equation (3.41), read for all unit vectors",
    role="reading",
    latex=r"\left|\sum_{(i,j) \in L} x_i (M_1)_{i,j} y_j\right| \le 10\sigma\sqrt{n}",
    quantity="the largest light sum found",
    premises=WITHOUT_HUBS,
    failure_probability=lambda m: exp(-(3 - log(2)) * m.vertices),
    caveat="only for the vectors that a search tried, so others may give a larger sum",
    rests_on=["eq-3.23-corrected", "eq-3.24"],
)
def eq_3_41(t: Trial, multiple: float = 10, factor: float = 20) -> Bound:
    """With probability 1 − exp(−(3 − log 2)n), every light sum after deletion is at most 10σ√n.

    The text asserts this for a net that it does not construct. Vectors fixed in advance give sums
    near 0, so x = y is chosen from the graph: the eigenvector of A's least eigenvalue, either
    clipped or reduced to its signs. That gives nearly 2√(a + b), the edge of M₁'s bulk spectrum.
    Deletion is as in lemma-5.
    """
    d = compute_degree_scale(t)
    return at_most(_search_light_sums(t, factor * d / t.model.d), multiple * sqrt(d))
