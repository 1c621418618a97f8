"""The step after Lemma 14: the top n/2k coordinates of a good column lie mostly in its block."""

from fractions import Fraction

import numpy as np

from sbmcheck import Bound, Trial, at_least, at_most, claim, suppose
from sbmcheck.claims.chapter4.closed_forms import PERFECT_SPLIT
from sbmcheck.claims.chapter4.spectral_partition import select_good_columns
from sbmcheck.claims.common import HOMOGENEOUS, select_worst
from sbmcheck.claims.examples.evaluation import make_typed_search
from sbmcheck.claims.examples.strategies import perturbed_columns
from sbmcheck.claims.k_blocks import SPLIT_BLOCKS, drawn_columns

# The text chooses a constant large enough for this step, and that of K_BLOCK_SIGNAL is not. With
# 32, a few trials in 40 still violate it at b = a/2 and k = 3.
PURITY_SIGNAL = frozendict({"(a − b)² ≥ 48k²a": lambda m: (m.a - m.b) ** 2 >= 48 * m.k**2 * m.a})


@claim(
    "lemma-14-purity",
    belongs_to="The step after Lemma 14",
    latex=r"|U'_i \cap (Z \cap V_{n_i})| \ge 0.9\,\frac{n}{2k}",
    quantity="the worst good column's purity",
    premises=SPLIT_BLOCKS,
    requirements=PURITY_SIGNAL,
    rests_on=["lemma-14", "lemma-14-purity-proof"],
)
def lemma_14_purity(t: Trial, purity: float = 0.9, factor: float = 20) -> Bound:
    """Of the top n/2k coordinates of each good column, projected on W, 0.9 lie in its block.

    The text chooses its constants to make this so, and the probability is read as 1 − o(1). The
    columns and their centre are those of lemma-14. Part 2 of Lemma 15 applies only from 0.95, and
    its part 1 counts a set at exactly 0.9 as mixed. So Theorem 8 needs `purity` = 0.95, which the
    same argument gives with a constant C₁ that is √2 times as large.
    """
    good_columns = select_good_columns(t, factor)
    suppose(good_columns, "some column is good")
    min_overlap = min(column.overlap for column in good_columns)
    return at_least(min_overlap / (t.model.n / (2 * t.model.k)), purity, floor=0)


def _bound_impurity(
    overlap: int, block_size: int, k: int, squared_error: float, divisor: float
) -> Bound:
    """Check that the fraction of the top set outside the block is at most kδ²/`divisor`."""
    return at_most(1 - Fraction(overlap, block_size), k * squared_error / divisor, ceiling=1)


def check_column(column: list[float], k: int, magnitude: float, divisor: float) -> Bound:
    """Check `column` against bᵢ, which is `magnitude` in the first block and negated outside."""
    suppose(k >= 3 and column and len(column) % k == 0, "k ≥ 3 blocks of equal size")
    suppose(magnitude > 0, "a > b")
    block_size = len(column) // k
    in_block = np.arange(len(column)) < block_size
    squared_error = np.mean((np.divide(column, magnitude) - np.where(in_block, 1, -1)) ** 2)
    # The stable sort ranks the block lowest among equal values, which is the worst tie-breaking.
    top_set = np.argsort(column, kind="stable")[-block_size:]
    return _bound_impurity(int(in_block[top_set].sum()), block_size, k, squared_error, divisor)


@claim(
    "lemma-14-purity-proof",
    belongs_to="The step after Lemma 14",
    source="The step after Lemma 14, with the implication that the text leaves implicit",
    role="reading",
    latex=r"\|v - b_i\| \le \delta\|b_i\| \implies "
    r"|U' \cap V_{n_i}| \ge \left(1 - \frac{k\delta^2}{2}\right)\frac{n}{2k}",
    quantity="the share of the top set outside its block",
    premises=PERFECT_SPLIT | HOMOGENEOUS,
    deterministic=True,
    search=make_typed_search(perturbed_columns, check_column),
)
def lemma_14_purity_proof(t: Trial, divisor: float = 2, factor: float = 20) -> Bound:
    """A vector within δ‖bᵢ‖ of bᵢ has at most kδ²/2 of its top n/2k coordinates outside the block.

    bᵢ has n/2 entries ±β. Each outside coordinate in the top set displaces one of the block, and
    the two add at least 2β² to the squared error, with equality if both are 0. So a purity of 0.9
    needs δ ≤ √(0.2/k), and 0.95 needs δ ≤ √(0.1/k): Lemma 14's δ must shrink with k. A trial checks
    every drawn column, good or not, with its own δ.
    """
    k, block_size = t.model.k, t.model.n // (2 * t.model.k)
    return select_worst(
        *(
            _bound_impurity(column.overlap, block_size, k, column.error**2, divisor)
            for column in drawn_columns(t, factor)
        )
    )
