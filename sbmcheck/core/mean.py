"""An implicit representation of the expected value of a random pattern."""

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from sbmcheck.core.arrays import Floats, Integers, is_all_true
from sbmcheck.core.graph import validate_mask
from sbmcheck.core.model import BlockModel, Model
from sbmcheck.errors import InputError

DELETED = -1


@dataclass(frozen=True, eq=False)
class BlockMean:
    """The matrix whose (u, v) entry is `rates[rows[u], columns[v]]`.

    With weights, an entry is min(1, row weight × column weight × rate).

    Args:
        rates: The edge probability for each pair of a row block and a column block.
        rows: The block of each row. The label −1 marks a deleted row, which is zero.
        columns: The block of each column, likewise. If None, the matrix is symmetric and has a
            zero diagonal.
        row_weights: One weight per row. The default is 1.
        column_weights: One weight per column. Used only with `columns`.
        edge_fraction: A factor applied to every entry after capping: 1/2 for one edge colour.

    Raises:
        InputError: `rates` is not a matrix of probabilities, or is asymmetric without `columns`.

    Example:
        >>> from sbmcheck.core import BlockMean, BlockModel
        >>> BlockMean.from_model(BlockModel([2, 1], [[0.5, 0.1], [0.1, 0.5]])).toarray().tolist()
        [[0.0, 0.5, 0.1], [0.5, 0.0, 0.1], [0.1, 0.1, 0.0]]
    """

    rates: Floats
    rows: Integers
    columns: Integers | None = None
    row_weights: Floats | None = None
    column_weights: Floats | None = None
    edge_fraction: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "rates", np.asarray(self.rates, float))
        if self.rates.ndim != 2 or not ((self.rates >= 0) & (self.rates <= 1)).all():
            raise InputError(f"rates = {self.rates.tolist()}: expected a matrix of probabilities.")
        if self.columns is None and not np.array_equal(self.rates, self.rates.T):
            raise InputError(f"rates = {self.rates.tolist()}: expected a symmetric matrix.")

    @staticmethod
    @lru_cache(maxsize=1)
    def from_model(model: Model | BlockModel) -> BlockMean:
        """Return Ā₀, the expected adjacency matrix of `model`."""
        blocks = model.blocks if isinstance(model, Model) else model
        return BlockMean(blocks.probabilities, blocks.labels, row_weights=blocks.weights)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows if self.columns is None else self.columns)

    @cached_property
    def transposed(self) -> BlockMean:
        if self.columns is None:
            return self
        weights = self.column_weights, self.row_weights
        return BlockMean(self.rates.T, self.columns, self.rows, *weights, self.edge_fraction)

    def apply_mask(self, rows: ArrayLike, columns: ArrayLike | None = None) -> BlockMean:
        """Return this mean with zeros in the rows and columns that `Pattern.apply_mask` zeroes."""
        mean, kept = self, validate_mask(rows, self.shape[0])
        if not is_all_true(kept):
            mean = replace(mean, rows=np.where(kept, self.rows, DELETED))
        if columns is None:
            return mean
        if self.columns is None:
            raise InputError("columns is a mask: expected None, as this mean is symmetric.")
        if is_all_true(kept := validate_mask(columns, self.shape[1])):
            return mean
        return replace(mean, columns=np.where(kept, self.columns, DELETED))

    def extract_deleted(self, rows: ArrayLike, columns: ArrayLike | None = None) -> BlockMean:
        """Return −Δ, the entries that `apply_mask` sets to zero."""
        # Block b splits into 2b (kept) and 2b + 1 (deleted). The rate between kept parts is 0.
        kept = self.apply_mask(rows, columns)
        rates = np.kron(self.rates, [[0, 1], [1, 1]])
        mean = replace(self, rates=rates, rows=2 * np.asarray(self.rows) + np.less(kept.rows, 0))
        if self.columns is None or kept.columns is None:
            return mean
        return replace(mean, columns=2 * np.asarray(self.columns) + np.less(kept.columns, 0))

    def toarray(self) -> Floats:
        """Return the entries as a dense array."""
        (rows, row_weights), (columns, column_weights) = self.resolve_axes()
        products = self.rates[np.ix_(rows, columns)] * np.outer(row_weights, column_weights)
        if self.columns is None:
            np.fill_diagonal(products, 0)
        entries: Floats = self.edge_fraction * np.minimum(1, products)
        return entries

    def resolve_axes(self) -> tuple[tuple[Integers, Floats], tuple[Integers, Floats]]:
        """Return (blocks, weights) for the rows and for the columns. Deleted ones have weight 0."""
        rows = _resolve_axis(self.rows, self.row_weights, self.rates.shape[0])
        if self.columns is None:
            return rows, rows
        return rows, _resolve_axis(self.columns, self.column_weights, self.rates.shape[1])

    @cached_property
    def magnitude(self) -> float:
        """The Frobenius norm, uncapped and with the diagonal. Rounding error scales with it."""
        rows, columns = (
            np.bincount(blocks, weights**2, size)
            for (blocks, weights), size in zip(self.resolve_axes(), self.rates.shape, strict=True)
        )
        return self.edge_fraction * math.sqrt(rows @ self.rates**2 @ columns)

    def find_capped_entries(self) -> tuple[Integers, Floats]:
        """Return the (row, column) pairs where weights × rate exceeds 1, and the excess of each."""
        pairs, excesses = [np.empty((0, 2), np.int64)], [np.empty(0)]
        if self.row_weights is None and self.column_weights is None:
            return pairs[0], excesses[0]
        (rows, row_weights), (columns, column_weights) = self.resolve_axes()
        # Few weights are large enough to reach the cap.
        min_product = 1 / max(float(self.rates.max()), sys.float_info.min)
        heavy_rows = np.flatnonzero(row_weights * column_weights.max(initial=0) > min_product)
        heavy = np.flatnonzero(column_weights * row_weights.max(initial=0) > min_product)
        descending_order = heavy[np.argsort(-column_weights[heavy])]
        for block, rates in enumerate(self.rates.T):
            members = descending_order[columns[descending_order] == block]
            row_factors = row_weights[heavy_rows] * rates[rows[heavy_rows]]
            with np.errstate(divide="ignore", over="ignore"):
                counts = np.searchsorted(-column_weights[members], -1 / row_factors)
            u = np.repeat(np.arange(len(heavy_rows)), counts)
            v = members[np.arange(len(u)) - np.repeat(np.cumsum(counts) - counts, counts)]
            pairs.append(np.column_stack([heavy_rows[u], v]))
            excesses.append(row_factors[u] * column_weights[v] - 1)
        return np.concatenate(pairs), np.concatenate(excesses)


def _resolve_axis(
    labels: Integers, weights: Floats | None, block_count: int
) -> tuple[Integers, Floats]:
    """Return the blocks and weights of one axis, mapping DELETED to block 0 with weight 0."""
    blocks = np.asarray(labels, np.int64)
    if blocks.max(initial=0) >= block_count:
        raise InputError(
            f"block {blocks.max()}: expected at most {block_count - 1}, given the shape of rates."
        )
    return np.maximum(blocks, 0), np.where(blocks < 0, 0.0, 1.0 if weights is None else weights)
