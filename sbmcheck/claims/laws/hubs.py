"""Lower bounds on norms and angles, from the vertices of high degree that survive deletion.

At a finite n, a hub of degree m gives a singular value of at least √m. As n grows with a, b and k
fixed, every finite tree appears many times as a component. Deletion keeps those of degree at most
D, whose top eigenvalues approach t = 2√(D − 1).

If the top k singular values of A are at least t, any unit vector x has ‖Aᵀx‖ ≥ t‖P_W x‖. So the
sine between x and W is at least √(1 − ‖Aᵀx‖²/t²).
"""

from collections.abc import Callable
from math import ceil, comb, floor, sqrt
from typing import NamedTuple

from sbmcheck import Constant, Exact, Model
from sbmcheck.claims.k_blocks import get_split_sizes
from sbmcheck.claims.laws.partitions import Sizes
from sbmcheck.claims.laws.problem import CertificateBuilder, make_limit_model
from sbmcheck.core.algorithms.spectral_partition import compute_max_kept_degree
from sbmcheck.stats.binomial import BinomialSum
from sbmcheck.stats.bounds import CERTAIN, IMPOSSIBLE, ProbabilityBounds, sum_weighted
from sbmcheck.stats.events import bound_lower_tail, bound_upper_tail

# A violation must exceed the bound by more than the relative tolerance of `at_most`, 1e-9.
VIOLATION_MARGIN = 1 + 1e-7
# ‖Aᵀx‖² is allowed this multiple of its mean.
IMAGE_NORM_MARGIN = 1.01
# In a graph, one vertex in this many is a candidate hub, and only its edges to the others count.
# A larger fraction gives more candidates, but lowers their degrees.
CANDIDATE_SPACING = 32

NORM_ARGUMENT = (
    "If nothing is deleted, a column of m ones gives ‖E‖ ≥ (1 − p)√m, where p is the largest "
    "probability of an entry. That violates the bound from m = {degree}. The read-{read_k} "
    "Chernoff bound (Gavinsky et al. 2015) limits the chance that no column has so many, and a "
    "union bound the chance of any deletion."
)
ANGLE_ARGUMENT = (
    "Suppose that nothing is deleted, and that each block has a hub with m neighbours, no two of "
    "them within distance 3. Then the top {k} singular values of A are at least √m, so the sine is "
    "at least √(1 − ‖Aᵀx‖²/m), for the unit vector x along the difference of two blocks. With "
    "‖Aᵀx‖² ≤ {image_norm:.6g}, that violates the bound from m = {degree}. The hubs are the first "
    "such vertices among {candidate_count} candidates a block, whose degrees are independent."
)


class TrimmedMatrix(NamedTuple):
    """The distribution of A, a matrix of independent edges with the high degrees deleted."""

    row_sizes: Sizes
    """The number of rows in each block. No block has more columns than any block has rows."""
    column_sizes: Sizes
    p: float
    q: float
    max_degree: float
    """D, the largest number of ones in a row or a column that deletion keeps."""
    is_symmetric: bool

    @property
    def read_k(self) -> int:
        """The number of columns that one edge affects."""
        return 2 if self.is_symmetric else 1

    @property
    def tree_norm(self) -> float:
        """t, the supremum of the top eigenvalue over the trees that deletion keeps."""
        return 2 * sqrt(self.max_degree - 1) if self.max_degree > 1 else max(self.max_degree, 0)

    def make_hub_degree(self, excluded_count: int) -> BinomialSum:
        """Return a stochastic lower bound on a column's degree, less some rows of each block."""
        size = min(self.row_sizes) - excluded_count
        return BinomialSum.from_terms((size, self.p), ((len(self.row_sizes) - 1) * size, self.q))

    def compute_image_norm(self, signs: Sizes) -> float:
        """Return an upper bound on E‖Aᵀx‖², for x a unit vector along `signs[i]` on block i.

        Deletion cannot raise its limit, since it removes ones independently of their blocks.
        """
        total = sum(size * sign for size, sign in zip(self.row_sizes, signs, strict=True))
        squared_norm = sum(size * sign**2 for size, sign in zip(self.row_sizes, signs, strict=True))
        result = 0.0
        for rows, columns, sign in zip(self.row_sizes, self.column_sizes, signs, strict=True):
            mean = self.q * (total - rows * sign) + self.p * (rows - self.is_symmetric) * sign
            variance = self.q * (squared_norm - rows * sign**2) + self.p * rows * sign**2
            result += columns / squared_norm * (mean**2 + variance)
        return result

    def bound_deletion(self, builder: CertificateBuilder) -> ProbabilityBounds:
        """Return a union bound on the probability that any row or column is deleted."""
        size, k = max(self.row_sizes), len(self.row_sizes)
        degree = BinomialSum.from_terms((size, self.p), ((k - 1) * size, self.q))
        tail = degree.compute_upper_tail(floor(min(max(self.max_degree, -1), k * size)) + 1)
        count = sum(self.row_sizes) + (0 if self.is_symmetric else sum(self.column_sizes))
        return builder.add_result(
            "deletion", "P(any deletion) bound", sum_weighted([(count, tail)])
        )


def describe_adjacency(m: Model, factor: float) -> TrimmedMatrix:
    """Return the distribution of Chapter 3's A, with deletion above `factor`·d."""
    max_degree = compute_max_kept_degree(m.d, factor)
    return TrimmedMatrix(m.sizes, m.sizes, m.p, m.q, max_degree, is_symmetric=True)


def describe_red_submatrix(m: Model, factor: float) -> TrimmedMatrix:
    """Return the distribution of Chapter 4's A, the Red edges between Z and Y₁ after deletion."""
    Z, Y1, _ = get_split_sizes(m)
    max_degree = compute_max_kept_degree(m.d, factor)
    return TrimmedMatrix(Z, Y1, m.p / 2, m.q / 2, max_degree, is_symmetric=False)


class NormStatement(NamedTuple):
    """The statement ‖E‖ ≤ C·scale. Its law can show that it fails, but not that it holds."""

    describe_matrix: Callable[[Model, float], TrimmedMatrix]
    get_scale: Callable[[Model], float]

    def compute_constant_limit(self, m: Model, factor: float) -> float:
        return self.describe_matrix(m, factor).tree_norm / self.get_scale(m)

    def compute_law(self, m: Model, C: Constant, factor: float) -> Exact:
        builder, A = CertificateBuilder(), self.describe_matrix(m, factor)
        bound = C.value * self.get_scale(m)
        degree = _compute_min_degree(A, bound * bound, (1 - A.p) ** 2)
        rho = _compute_hub_probability(builder, A.make_hub_degree(A.is_symmetric), degree)
        no_hub = bound_lower_tail(sum(A.column_sizes), rho, 0, A.read_k)
        satisfied = sum_weighted([(1, no_hub), (1, A.bound_deletion(builder))])
        interval = builder.add_interval(satisfied, CERTAIN)
        certificate = builder.build(NORM_ARGUMENT.format(degree=degree, read_k=A.read_k), degree)
        return Exact(interval, certificate, bound, is_fallback=True)


def make_contrast_signs(k: int) -> Sizes:
    """Return the signs of the difference of two blocks, which is in W̄ and has a small image."""
    return 1, -1, *[0] * (k - 2)


class AngleStatement(NamedTuple):
    """The statement sin∠(x, W) ≤ C·scale, for x in W̄. Its law can only show that it fails."""

    describe_matrix: Callable[[Model, float], TrimmedMatrix]
    get_scale: Callable[[Model], float]
    make_signs: Callable[[int], Sizes] = make_contrast_signs
    """Returns the sign of x on each of the k blocks."""

    def compute_limiting_sine(self, m: Model, factor: float) -> float:
        """Return the lower bound on the sine that trees give as n grows."""
        A = self.describe_matrix(make_limit_model(m), factor)
        image_length = sqrt(A.compute_image_norm(self.make_signs(m.k)))
        return sqrt(1 - (image_length / A.tree_norm) ** 2) if image_length < A.tree_norm else 0.0

    def compute_constant_limit(self, m: Model, factor: float) -> float:
        return self.compute_limiting_sine(m, factor) / self.get_scale(m)

    def compute_law(self, m: Model, C: Constant, factor: float) -> Exact:
        builder, A = CertificateBuilder(), self.describe_matrix(m, factor)
        if (bound := C.value * self.get_scale(m)) >= 1:
            certificate = builder.build("A sine is at most 1.")
            return Exact((0, 0), certificate, bound, vacuous=True, is_fallback=True)
        image_norm, large_image = _bound_image_norm(A, self.make_signs(m.k))
        degree = _compute_min_degree(A, image_norm, 1 - (VIOLATION_MARGIN * bound) ** 2)
        candidate_count, excluded_count = min(A.column_sizes), 0
        if A.is_symmetric:
            candidate_count = excluded_count = ceil(candidate_count / CANDIDATE_SPACING)
        rho = _compute_hub_probability(builder, A.make_hub_degree(excluded_count), degree)
        exceptions = [
            (m.k, bound_lower_tail(candidate_count, rho, 0, read_k=1)),
            (comb(m.k, 2), _bound_close_hubs(A, min(A.row_sizes) - excluded_count)),
            (1, large_image),
            (1, A.bound_deletion(builder)),
        ]
        interval = builder.add_interval(sum_weighted(exceptions), CERTAIN)
        argument = ANGLE_ARGUMENT.format(
            k=m.k, image_norm=image_norm, degree=degree, candidate_count=candidate_count
        )
        return Exact(interval, builder.build(argument, degree), bound, is_fallback=True)


def _compute_min_degree(A: TrimmedMatrix, numerator: float, denominator: float) -> int:
    """Return the least degree above the quotient, or else one that no column can have."""
    row_count = sum(A.row_sizes)
    if denominator <= 0:
        return row_count + 1
    return floor(min(VIOLATION_MARGIN * numerator / denominator, 2 * row_count)) + 1


def _compute_hub_probability(
    builder: CertificateBuilder, distribution: BinomialSum, degree: int
) -> ProbabilityBounds:
    builder.add_distribution("a candidate's degree", distribution)
    tail = distribution.compute_upper_tail(degree)
    return builder.add_result("rho", "P(a degree reaches the threshold)", tail)


def _get_degree_cap(A: TrimmedMatrix) -> float:
    """Return a positive upper bound on the degrees of a matrix from which nothing is deleted."""
    return max(1, min(A.max_degree, sum(A.row_sizes)))


def _bound_image_norm(A: TrimmedMatrix, signs: Sizes) -> tuple[float, ProbabilityBounds]:
    """Return a threshold for ‖Aᵀx‖², and a bound on the chance that it is reached with no deletion.

    ‖Aᵀx‖² is a sum of one term for each column. Each is scaled to [0, 1], where the bounds for
    counts of events still apply.
    """
    squared_norm = sum(size * sign**2 for size, sign in zip(A.row_sizes, signs, strict=True))
    max_term, column_count = _get_degree_cap(A) ** 2 / squared_norm, sum(A.column_sizes)
    mean = A.compute_image_norm(signs) / max_term
    if (count := ceil(IMAGE_NORM_MARGIN * mean)) >= column_count:
        return column_count * max_term, IMPOSSIBLE
    term_mean = ProbabilityBounds.from_value(mean / column_count, repr(mean / column_count))
    return count * max_term, bound_upper_tail(column_count, term_mean, count, A.read_k)


def _bound_close_hubs(A: TrimmedMatrix, block_size: int) -> ProbabilityBounds:
    """Bound the chance that two hubs' stars share a vertex or an edge, with no deletion.

    Given the degrees, a hub's neighbours are uniform among at least `block_size` vertices a block.
    """
    star_size, size = _get_degree_cap(A) + 1, max(block_size, 1)
    formula = f"{star_size!r} ** 2 * (1 / {size} + {A.p!r})"
    return ProbabilityBounds.from_value(star_size**2 * (1 / size + A.p), formula)
