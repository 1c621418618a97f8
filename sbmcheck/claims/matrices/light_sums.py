"""The sum of xᵢMᵢⱼyⱼ over the light pairs of (3.20), without forming the n × n products."""

import numpy as np

from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.graph import Graph
from sbmcheck.core.mean import BlockMean


def compute_light_sum(
    graph: Graph, mean: BlockMean, x: Floats, y: Floats, threshold: float
) -> float:
    """Return Σ xᵢMᵢⱼyⱼ over the pairs with |xᵢyⱼ| ≤ `threshold`, where M = `graph` − `mean`.

    `threshold` must be positive. `mean` may have deleted vertices, but no weights. The time is
    O(edges + n log n).
    """
    # Both terms use the test |yⱼ| ≤ limits[i], so that rounding cannot make them disagree.
    with np.errstate(divide="ignore", over="ignore"):
        limits = threshold / np.abs(x)

    def sum_light_products(i: Integers, j: Integers, weights: Floats | float) -> float:
        return float(np.sum(weights * x[i] * y[j], where=np.abs(y[j]) <= limits[i]))

    u, v = graph.pairs.T.astype(np.intp)
    edge_sum = sum_light_products(u, v, 1) + sum_light_products(v, u, 1)

    (blocks, is_kept), _ = mean.resolve_axes()
    order = np.argsort(np.abs(y))
    light_counts = np.searchsorted(np.abs(y[order]), limits, side="right")
    # The prefix sums include the diagonal, where `mean` is zero.
    mean_sum = -sum_light_products(order, order, (is_kept * mean.rates[blocks, blocks])[order])
    for block, rates in enumerate(mean.rates):
        prefix_sums = np.cumulative_sum(
            (y * is_kept * (blocks == block))[order], include_initial=True
        )
        mean_sum += (x * is_kept * rates[blocks]) @ prefix_sums[light_counts]
    return float(edge_sum - mean_sum)
