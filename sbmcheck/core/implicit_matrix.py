"""A pattern minus its mean, in the form that the compiled Lanczos kernels take."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.graph import Pattern
from sbmcheck.core.kernels.products import LowRank, Runs
from sbmcheck.core.kernels.recurrence import SUM_CHUNK_SIZE, Operator
from sbmcheck.core.layout import get_layout, is_dense
from sbmcheck.core.mean import BlockMean

# Either np.float32 or np.float64.
type Precision = Any

# A convergence check after j steps costs about as much as a product with CHECK_COST·j entries.
CHECK_COST = 100
# Overshooting convergence by 25% of the steps cannot reduce a residual to the rounding error.
MAX_CHECK_INTERVAL = 0.25
# The slowest case, a path graph, needs about one step per vertex.
MAX_STEP_COUNT = 10**7
# The rounding error of a float32 sum of equal terms reaches 1e-4 at about twice this length.
MAX_FLOAT32_DEGREE = 2**14


@dataclass(frozen=True)
class ImplicitMatrix:
    """The matrix sign·SMS, or MMᵀ if `is_gram`, where M = pattern − mean and S = diag(scale)."""

    pattern: Pattern
    mean: BlockMean | None = None
    is_gram: bool = False
    scale: Floats | None = None
    sign: int = 1

    def build_operator(self, dtype: Precision) -> Operator:
        """Convert this matrix to the form that the compiled kernels take."""
        right_scale = left_scale = np.empty(0, dtype)
        if self.scale is not None or self.sign != 1:
            right_scale = np.full(
                self.pattern.shape[0], 1 if self.scale is None else self.scale, dtype
            )
            left_scale = self.sign * right_scale
        use_bitmap = self.uses_bitmap(dtype)
        terms = transposed_terms = (
            get_layout(self.pattern, use_bitmap),
            _build_low_rank(self.mean, dtype, False),
        )
        if self.is_gram:
            transposed_terms = (
                get_layout(self.pattern.transposed, use_bitmap),
                _build_low_rank(self.mean, dtype, True),
            )
        product_cost = 2 * (self.pattern.edge_count + sum(self.pattern.shape))
        check_interval = min(MAX_CHECK_INTERVAL, math.sqrt(CHECK_COST / product_cost))
        return Operator(
            *terms, self.is_gram, *transposed_terms, right_scale, left_scale, check_interval
        )

    def uses_bitmap(self, dtype: Precision) -> bool:
        """Return whether products use a bitmap, which has only the precision of float32."""
        return dtype is np.float32 and is_dense(self.pattern)

    def allows_float32(self) -> bool:
        """Return whether every row and column is short enough to sum accurately in float32."""
        if max(self.pattern.shape) <= MAX_FLOAT32_DEGREE:
            return True
        sides = self.pattern, self.pattern.transposed
        return all(side.degrees.max() <= MAX_FLOAT32_DEGREE for side in sides)

    def allocate_scratch(self, dtype: Precision, lane_count: int) -> Floats:
        """Allocate the scratch array of a step: one element per column and one per block."""
        block_count = sum(self.mean.rates.shape) if self.mean else 0
        return np.empty((self.pattern.shape[1] + block_count) * lane_count, dtype)

    def allocate_history(self) -> Floats:
        """Allocate four numbers per Lanczos step. The array's width limits the step count."""
        return np.empty((4, min(MAX_STEP_COUNT, 1000 + 4 * self.pattern.shape[0])))


# Cached because all trials of a cell subtract the same mean.
@lru_cache(maxsize=4)
def _build_low_rank(mean: BlockMean | None, dtype: Precision, transposed: bool) -> LowRank:
    """Convert `mean`, or its transpose, to the kernels' form. None gives an empty matrix."""
    if mean is None:
        no_values, no_pairs = np.empty(0, dtype), np.empty((0, 2), np.int64)
        no_runs = _build_runs(np.empty(0, np.int64), no_values, dtype)
        return LowRank(np.empty((0, 0), dtype), no_runs, no_runs, no_values, no_pairs, no_values)
    if transposed:
        mean = mean.transposed
    rows, columns = (_build_runs(*axis, dtype) for axis in mean.resolve_axes())
    capped, excess = mean.find_capped_entries()
    diagonal = np.empty(0)
    if mean.columns is None:
        diagonal = np.minimum(1, rows.weights**2 * mean.rates.diagonal()[mean.rows])
    rates, diagonal, excess = (
        np.array(mean.edge_fraction * array, dtype, order="C")
        for array in (mean.rates, diagonal, excess)
    )
    return LowRank(rates, rows, columns, diagonal, capped, excess)


def _build_runs(blocks: Integers, weights: Floats, dtype: Precision) -> Runs:
    """Split `blocks` into runs of one block that are short enough to sum in float32."""
    is_start = np.ones(len(blocks) + 1, bool)
    is_start[1:-1] = blocks[1:] != blocks[:-1]
    is_start[::SUM_CHUNK_SIZE] = True
    starts = np.flatnonzero(is_start)
    min_weights, max_weights = (
        ufunc.reduceat(weights, starts[:-1]) for ufunc in (np.minimum, np.maximum)
    )
    return Runs(starts, blocks[starts[:-1]], min_weights == max_weights, weights.astype(dtype))
