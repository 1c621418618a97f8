"""Exact laws derived from the degree distribution: high degrees, isolated vertices and Lemma 4."""

from dataclasses import dataclass
from math import ceil, exp, floor, inf, log

from sbmcheck import Constant, Exact, Model
from sbmcheck.claims.laws.partitions import Sizes
from sbmcheck.claims.laws.problem import CertificateBuilder, Exponential, Limit
from sbmcheck.stats.binomial import BinomialSum
from sbmcheck.stats.bounds import (
    CERTAIN,
    IMPOSSIBLE,
    ROUNDING_TOLERANCE,
    ProbabilityBounds,
    combine_bounds,
    safe_log,
    sum_weighted,
)
from sbmcheck.stats.events import bound_lower_tail, bound_upper_tail

# A bound such as n/a³ may be an integer that was rounded down, and `floor` would then lose 1.
ROUND_UP_FACTOR = 1 + 1e-12

# Below this mean, a count would be zero in every trial of any feasible run.
MIN_EXERCISED_COUNT = 1e-9

ALL_PAIRS_ARGUMENT = (
    "This covers all pairs of sets, with C = {C:g}. If no degree passes the threshold, a pair with "
    "|S| ≤ |T| = t that breaks (3.18) has t < n·exp(−3/κ), where κ = C(1 − (1 − 1/C)/log C)/2 − 2. "
    "An edge counts at most twice, so by Chernoff's bound such a pair breaks (3.19) too with "
    "probability at most (t/n)^((κ + 2)t), and there are at most (en/t)^(2t) pairs. The product is "
    "exp(−f(t)) with f concave and f(t) ≥ t, so the sum over t is at most (f + 2)·exp(−f), where f "
    "is the smaller of its values at the two ends."
)


def make_degree_distribution(m: Model, block: int = 0) -> BinomialSum:
    """Return the degree distribution of a vertex in `block`. The first block is the largest."""
    size = m.sizes[block]
    return BinomialSum.from_terms((size - 1, m.p), (m.vertices - size, m.q))


@dataclass(frozen=True)
class HighDegreeProblem:
    """The statement that at most `bound` vertices have a degree of `threshold` or more."""

    model: Model
    threshold: float
    bound: float

    @property
    def ceiling(self) -> int:
        """The largest possible number of vertices with such a degree."""
        return self.model.vertices if self.threshold <= self.model.vertices - 1 else 0

    def compute_law(self) -> Exact:
        builder, vertex_count = CertificateBuilder(), self.model.vertices
        builder.add_distribution("a vertex's degree", make_degree_distribution(self.model))
        rho = builder.add_result(
            "rho", "P(a degree reaches the threshold)", self._compute_probability()
        )
        max_count = floor(min(self.bound * ROUND_UP_FACTOR, vertex_count))
        satisfied = bound_lower_tail(vertex_count, rho, max_count, read_k=2)
        violated = bound_upper_tail(vertex_count, rho, max_count + 1, read_k=2)
        return Exact(
            interval=builder.add_interval(satisfied, violated),
            certificate=builder.build(
                "An edge affects two degrees, so Markov's inequality and the read-2 Chernoff bound "
                "(Gavinsky et al. 2015) apply to the number of vertices that reach the threshold.",
                self.threshold,
            ),
            bound=self.bound,
            statistic=rho.value and vertex_count * min(rho.value, 1.0),
            vacuous=self.bound >= self.ceiling,
            never_exercised=vertex_count * rho.high < MIN_EXERCISED_COUNT,
        )

    def compute_limit(self) -> Limit:
        fraction = self.bound / self.model.vertices
        return Limit("the share of such vertices", self._compute_probability(), safe_log(fraction))

    def _compute_probability(self) -> ProbabilityBounds:
        if not self.ceiling:
            return IMPOSSIBLE
        lower, upper = (
            make_degree_distribution(self.model, block).compute_upper_tail(
                ceil(max(self.threshold, 0))
            )
            for block in (-1, 0)
        )
        # If k does not divide n, the mean over vertices lies between those of the extreme blocks.
        return upper if lower == upper else combine_bounds(lower, upper)


@dataclass(frozen=True)
class IsolatedVertexProblem:
    """The statement that some algorithm with k output sets achieves γ ≤ `bound`.

    No algorithm can classify isolated vertices. So this law can show that the statement fails, but
    not that it holds.
    """

    model: Model
    bound: Exponential
    scored_sizes: Sizes
    """The number of vertices of each block on which γ is measured."""

    def compute_law(self) -> Exact:
        builder, k = CertificateBuilder(), self.model.k
        smaller, larger = sorted(self.scored_sizes[:2])
        degree = builder.add_distribution("a vertex's degree", make_degree_distribution(self.model))
        rho = builder.add_result("rho", "P(a vertex is isolated)", degree.compute_lower_tail(1))
        max_errors = 2 * floor(min(self.bound.value, 1) * larger)
        pair_count = floor((smaller * rho.low + max_errors) / 2)
        satisfied = CERTAIN
        if pair_count > max_errors:
            exponent = (pair_count - max_errors) ** 2 / (2 * pair_count)
            formula = f"np.exp(-({pair_count} - {max_errors}) ** 2 / (2 * {pair_count}))"
            log_bound = ROUNDING_TOLERANCE - exponent * (1 - ROUNDING_TOLERANCE)
            few_errors = ProbabilityBounds(-inf, log_bound, formula)
            few_isolated = bound_lower_tail(smaller, rho, pair_count - 1, read_k=2)
            satisfied = sum_weighted([(2, few_isolated), (k * (k - 1), few_errors)])
        return Exact(
            interval=builder.add_interval(
                satisfied, CERTAIN if self.bound.value < 1 else IMPOSSIBLE
            ),
            certificate=builder.build(
                f"The read-2 Chernoff bound gives two blocks {pair_count} isolated vertices each. "
                "Pair them up. Swapping a pair leaves the graph as it is, so any algorithm "
                "misplaces one vertex a pair on average, independently. Hoeffding's inequality "
                f"bounds the chance of at most {max_errors} errors under any labelling."
                if pair_count > max_errors
                else "Too few vertices are isolated at this n for the law to say anything."
            ),
            bound=self.bound.value,
            vacuous=self.bound.value >= 1,
        )

    def compute_limit(self) -> Limit:
        min_gamma = sum_weighted(
            [(1 / 2, make_degree_distribution(self.model).compute_lower_tail(1))]
        )
        return Limit("half the isolated share, a floor for γ,", min_gamma, self.bound.log)


def bound_all_pairs(m: Model, C: Constant) -> Exact:
    """Return the union bound of Lemma 4's proof, over all degrees and all pairs of sets."""
    builder, n, c = CertificateBuilder(), m.vertices, float(C.value)
    kappa = c * (1 - (1 - 1 / c) / log(c)) / 2 - 2 if c > 1 else 0
    if kappa <= 0:
        return Exact((0, 1), builder.build("The union bound needs a larger C."), bound=c)
    max_fraction = exp(-3 / kappa)
    threshold = min(c * max_fraction, 20) * m.p * n
    degree = builder.add_distribution("a vertex's degree", make_degree_distribution(m))
    high_degree = degree.compute_upper_tail(floor(threshold) + 1)
    high_degree = builder.add_result("high", "P(a degree passes the threshold)", high_degree)
    f = max(0, min(kappa * log(n) - 2, max_fraction * n))
    log_bound = log(f + 2) - f * (1 - ROUNDING_TOLERANCE) + ROUNDING_TOLERANCE
    dense_pair = ProbabilityBounds(-inf, log_bound, f"({f!r} + 2) * np.exp(-{f!r})")
    interval = builder.add_interval(CERTAIN, sum_weighted([(n, high_degree), (1, dense_pair)]))
    return Exact(interval, builder.build(ALL_PAIRS_ARGUMENT.format(C=c), threshold), bound=c)
