"""Stochastic block models: the general `BlockModel`, and the thesis's `Model`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, product
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from sbmcheck.core.arrays import Floats, Integers, make_read_only
from sbmcheck.core.hubs import Hubs
from sbmcheck.errors import InputError

# The relative tolerance on the expected edge count when weights are rescaled.
RESCALING_TOLERANCE = 1e-9
# Sparse models need fewer than ten iterations. Only nearly complete graphs reach this limit.
MAX_RESCALING_ITERATIONS = 200

# The vertex count 2n must fit in a 64-bit integer.
MAX_N = 10**18
# The model holds a k × k matrix; the thesis takes k to be a small constant.
MAX_BLOCK_COUNT = 2000


class BlockModel:
    """The general stochastic block model (Definition 5), with optional degree correction.

    Edges are independent, there are no self-loops, and vertices are numbered block by block.

    Args:
        sizes: The number of vertices in each block.
        probabilities: A symmetric matrix. Entry (i, j) is the probability of an edge between a
            vertex of block i and a vertex of block j.
        weights: One non-negative weight per vertex. The probability of edge (u, v) becomes
            min(1, weights[u]·weights[v]·probabilities[i, j]).

    Raises:
        InputError: A size, probability or weight is out of range, the shapes disagree, or
            `probabilities` is not symmetric.

    Example:
        >>> from sbmcheck.core import BlockModel
        >>> BlockModel([2, 3], [[1, 0], [0, 1]]).expected_edges
        4.0
    """

    def __init__(
        self, sizes: Iterable[int], probabilities: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        self.sizes = _validate_sizes(list(sizes))
        self.vertices = sum(self.sizes)
        self.probabilities = _validate_probabilities(probabilities, len(self.sizes))
        self.weights = None if weights is None else _validate_weights(weights, self.vertices)

    def __repr__(self) -> str:
        weights = "" if self.weights is None else ", weights=..."
        return f"BlockModel({list(self.sizes)}, {self.probabilities.tolist()}{weights})"

    @cached_property
    def labels(self) -> Integers:
        """The block of each vertex."""
        return make_read_only(np.repeat(np.arange(len(self.sizes)), self.sizes))

    @cached_property
    def expected_edges(self) -> float:
        """The expected number of edges."""
        if self.weights is None:
            sizes = np.array(self.sizes, float)
            pairs = np.outer(sizes, sizes) - np.diag(sizes)
            return float((pairs * self.probabilities).sum() / 2)
        blocks = [
            np.sort(weights)
            for weights in np.split(self.weights, list(accumulate(self.sizes))[:-1])
        ]
        degree_sum = sum(
            _sum_capped_products(rows * self.probabilities[i, j], columns)
            for (i, rows), (j, columns) in product(enumerate(blocks), repeat=2)
        )
        loop_probabilities = np.minimum(
            1, self.weights**2 * self.probabilities.diagonal()[self.labels]
        )
        return max(0.0, float(degree_sum - loop_probabilities.sum()) / 2)

    def compute_edge_probabilities(self, vertex: int) -> Floats:
        """Return the probability of an edge from `vertex` to each vertex, which is 0 for itself."""
        probabilities: Floats = self.probabilities[self.labels[vertex], self.labels]
        if self.weights is not None:
            probabilities = np.minimum(1, self.weights[vertex] * self.weights * probabilities)
        probabilities[vertex] = 0
        return probabilities

    def with_weights(self, weights: Floats) -> BlockModel:
        """Return this model with `weights`, rescaled to preserve the expected edge count.

        Without rescaling, capping the probabilities between hubs at 1 would reduce that count.
        """
        for _ in range(MAX_RESCALING_ITERATIONS):
            model = BlockModel(self.sizes, self.probabilities, weights)
            ratio = self.expected_edges / model.expected_edges if model.expected_edges else 1.0
            if abs(ratio - 1) < RESCALING_TOLERANCE:
                break
            weights = weights * ratio**0.5
        return model


def erdos_renyi(n: int, p: float) -> BlockModel:
    """Create the Erdős-Rényi model G(n, p) of Definition 4.

    Args:
        n: The number of vertices.
        p: The probability of each edge.

    Returns:
        A block model with one block.

    Raises:
        InputError: `n` is not a positive integer, or `p` is not in [0, 1].

    Example:
        >>> from sbmcheck.core import erdos_renyi
        >>> erdos_renyi(5, 0.5).expected_edges
        5.0
    """
    return BlockModel([n], [[p]])


def _sum_capped_products(rows: Floats, sorted_columns: Floats) -> float:
    """Return the sum of min(1, row·column) over all pairs, without forming the outer product."""
    with np.errstate(divide="ignore", over="ignore"):
        uncapped_counts = np.searchsorted(sorted_columns, 1 / rows)
    prefix_sums = np.concatenate([[0], np.cumsum(sorted_columns)])
    return float(
        (rows * prefix_sums[uncapped_counts] + (len(sorted_columns) - uncapped_counts)).sum()
    )


def _validate_sizes(sizes: list[int]) -> tuple[int, ...]:
    if not sizes or not all(size >= 1 and size % 1 == 0 for size in sizes):
        raise InputError(f"sizes = {sizes}: expected integers of at least 1.")
    return tuple(int(size) for size in sizes)


def _validate_probabilities(probabilities: ArrayLike, k: int) -> Floats:
    matrix = np.array(probabilities, float)
    if matrix.shape != (k, k):
        raise InputError(f"probabilities of shape {matrix.shape}: expected {k} × {k}, as in sizes.")
    if (invalid := matrix[~((matrix >= 0) & (matrix <= 1))]).size:
        raise InputError(f"probability {invalid[0]:g}: expected a number from 0 to 1.")
    if (matrix != matrix.T).any():
        i, j = np.argwhere(matrix != matrix.T)[0]
        raise InputError(
            f"probabilities[{i}, {j}] = {matrix[i, j]} but probabilities[{j}, {i}] = "
            f"{matrix[j, i]}: expected a symmetric matrix."
        )
    return make_read_only(matrix)


def _validate_weights(weights: ArrayLike, vertices: int) -> Floats:
    vector = np.array(weights, float)
    if vector.shape != (vertices,):
        raise InputError(f"weights of shape {vector.shape}: expected {vertices}, one per vertex.")
    if (invalid := vector[~(np.isfinite(vector) & (vector >= 0))]).size:
        raise InputError(f"weight {invalid[0]:g}: expected a finite number of at least 0.")
    return make_read_only(vector)


@dataclass(frozen=True)
class Model:
    """The thesis's block model G(n, a/n, b/n), with optional unequal blocks and hubs.

    There are no self-loops, and vertices are numbered block by block.

    Args:
        n: If k = 2, the size of each block (Chapters 2 and 3). If k ≥ 3, the total number of
            vertices, divided as evenly as possible (Chapter 4).
        a: n times the probability of an edge within a block.
        b: n times the probability of an edge between blocks.
        k: The number of blocks.
        imbalance: The ratio of the largest block size to the smallest. Sizes decrease geometrically
            from the first block to the last. The vertex count, p and q do not change.
        degree_spread: If positive, expected degrees in each block follow a power law with exponent
            2 + 1/degree_spread, and the mean degree does not change. The value 1 gives the
            Barabási-Albert exponent 3. The largest hub in a block of m vertices then expects about
            √(m/2) times the mean degree, so deletion at 20d removes vertices from m ≈ 1,500. With
            the value 2, it does so from blocks of a few hundred vertices.
        hub_degree: If positive, the model is conditioned on the first vertex of each block having
            exactly this degree. If k > 6, it is also conditioned on no two of them being adjacent.
            `blocks`, `mean_degree`, `snr` and the mean Ā₀ remain those of the unconditioned model.

    Raises:
        InputError: A parameter is out of range, a block would be empty, `hub_degree` is impossible,
            or both `hub_degree` and `degree_spread` are positive.

    Example:
        >>> from sbmcheck.core import Model
        >>> Model(1000, 30, 5).vertices, Model(1000, 30, 5, k=3).sizes
        (2000, (334, 333, 333))
    """

    n: int
    a: float
    b: float
    k: int = 2
    imbalance: float = 1.0
    degree_spread: float = 0.0
    hub_degree: int = 0

    def __post_init__(self) -> None:
        self._coerce_field("n", int, 1, MAX_N, "from 1 to 1e18")
        self._coerce_field("k", int, 2, MAX_BLOCK_COUNT, f"from 2 to {MAX_BLOCK_COUNT}")
        for rate in "ab":
            range_text = f"from 0 to n = {self.n}, as {rate}/n is a probability"
            self._coerce_field(rate, float, 0, max(self.n, float(self.n)), range_text)
        self._coerce_field("imbalance", float, 1, math.inf, "of at least 1")
        self._coerce_field("degree_spread", float, 0, math.inf, "of at least 0")
        self._coerce_field("hub_degree", int, 0, math.inf, "of at least 0")
        if self.vertices < self.k:
            raise InputError(f"n = {self.n}: expected at least k = {self.k}, one vertex per block.")
        if min(self.sizes) < 1:
            raise InputError(
                f"imbalance = {self.imbalance:g}: expected a ratio that leaves the smallest block "
                f"at least one of the {self.vertices} vertices."
            )
        if self.hub_degree and self.degree_spread:
            raise InputError(
                f"hub_degree = {self.hub_degree} and degree_spread = {self.degree_spread:g}: "
                "expected one of them to be 0, as hubs are planted only among equal weights."
            )
        if self.hubs:
            self.hubs.validate_degree()

    def _coerce_field(
        self, name: str, field_type: type, low: float, high: float, range_text: str
    ) -> None:
        """Validate field `name` and convert its type, so that 1e3 and 1000 give equal models."""
        value = getattr(self, name)
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        is_valid = is_number and low <= value <= high and value != math.inf
        if not is_valid or (field_type is int and value != int(value)):
            value_text = f"{value:.15g}" if isinstance(value, float) else repr(value)
            type_text = "an integer" if field_type is int else "a finite number"
            raise InputError(f"{name} = {value_text}: expected {type_text} {range_text}.")
        object.__setattr__(self, name, field_type(value))

    @property
    def p(self) -> float:
        """The probability of an edge within a block."""
        return self.a / self.n

    @property
    def q(self) -> float:
        """The probability of an edge between blocks."""
        return self.b / self.n

    @property
    def d(self) -> float:
        """The thesis's d = a + (k − 1)b: the mean degree if k = 2, and k times it otherwise."""
        return self.a + (self.k - 1) * self.b

    @property
    def s(self) -> float:
        """The thesis's measure of separation, (a − b)²/(a + b)."""
        return (self.a - self.b) ** 2 / (self.a + self.b) if self.a + self.b else 0.0

    @property
    def is_homogeneous(self) -> bool:
        """Whether the mean Ā₀ is the thesis's, with equal blocks and equal weights."""
        return self.imbalance == 1 and self.degree_spread == 0

    @property
    def hubs(self) -> Hubs | None:
        """The event on which `hub_degree` conditions, or None if it is 0."""
        return Hubs(self.sizes, self.p, self.q, self.hub_degree) if self.hub_degree else None

    @property
    def vertices(self) -> int:
        """The total number of vertices."""
        return 2 * self.n if self.k == 2 else self.n

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The block sizes, in descending order."""
        # Use integer arithmetic, because float64 cannot represent every integer up to 1e18.
        proportions = [int(2**80 * self.imbalance ** (-i / (self.k - 1))) for i in range(self.k)]
        total = sum(proportions)
        divisions = [divmod(self.vertices * proportion, total) for proportion in proportions]
        remainder = self.vertices - sum(quotient for quotient, _ in divisions)
        rounded_up = set(sorted(range(self.k), key=lambda i: -divisions[i][1])[:remainder])
        return tuple(quotient + (i in rounded_up) for i, (quotient, _) in enumerate(divisions))

    @property
    def labels(self) -> Integers:
        """The block of each vertex."""
        return self.blocks.labels

    @property
    def expected_edges(self) -> float:
        """The expected number of edges, which `degree_spread` does not change.

        With `hub_degree` it is an upper bound, which adds that many edges for each hub.
        """
        return self._unweighted_blocks.expected_edges + self.k * self.hub_degree

    @cached_property
    def mean_degree(self) -> float:
        """The thesis's mean degree, a + b if k = 2. It counts self-loops, which add p."""
        within_pair_count = sum(size**2 for size in self.sizes)
        scale = self.n * self.vertices
        return self.a * (within_pair_count / scale) + self.b * (
            (self.vertices**2 - within_pair_count) / scale
        )

    @cached_property
    def snr(self) -> float:
        """λ₂²/λ₁ of the mean without hubs, which is 1 at the Kesten-Stigum threshold."""
        if self.d == 0:
            return 0.0
        if self.imbalance == 1:
            return (self.a - self.b) ** 2 / self.d * (self.vertices / (self.n * self.k))
        size_roots = np.sqrt(np.array(self.sizes, float))
        mean = self._unweighted_blocks.probabilities * np.outer(size_roots, size_roots)
        *_, second, first = np.sort(np.abs(np.linalg.eigvalsh(mean)))
        return float(second**2 / first)

    @cached_property
    def blocks(self) -> BlockModel:
        """The BlockModel before any conditioning on `hub_degree`, weighted by `degree_spread`."""
        if self.degree_spread == 0:
            return self._unweighted_blocks
        weights = [_make_power_law_weights(size, self.degree_spread) for size in self.sizes]
        return self._unweighted_blocks.with_weights(np.concatenate(weights))

    @cached_property
    def _unweighted_blocks(self) -> BlockModel:
        return BlockModel(self.sizes, np.where(np.eye(self.k, dtype=bool), self.p, self.q))


def _make_power_law_weights(size: int, spread: float) -> Floats:
    """Return `size` evenly spaced quantiles of a Pareto distribution, scaled to mean 1."""
    weights = ((np.arange(size) + 0.5) / size) ** (-spread / (1 + spread))
    # Shuffle with a fixed seed, so that a range of vertex indices has representative weights.
    shuffled: Floats = np.random.default_rng(0).permutation(weights / weights.mean())
    return shuffled
