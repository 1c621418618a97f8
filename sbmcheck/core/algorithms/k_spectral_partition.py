"""Algorithm 5 (k-Spectral Partition), and the repairs to the printed k-block algorithms."""

from math import ceil, log
from typing import Any, NamedTuple

import numpy as np

from sbmcheck.core.algorithms.selection import (
    choose_allowed,
    find_nearly_disjoint_sets,
    select_top_coordinates,
    sort_by_edge_count,
)
from sbmcheck.core.algorithms.spectral_partition import DELETION_FACTOR, select_kept_vertices
from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.graph import Pattern
from sbmcheck.core.metrics import UNLABELLED
from sbmcheck.core.spectra import left_singular_space
from sbmcheck.errors import make_unknown_name_error


class Repairs(NamedTuple):
    """The five changes that Algorithm 8 needs to recover the blocks. All are on by default."""

    merge: str = "majority"
    """The rule that labels Y. "printed" requires (a + b)/8 neighbours in a set, although a vertex
    expects a/(4k). "proof" requires (a + b)/(8k). "majority" takes the set with the most."""
    keep_all_sets: bool = True
    """Do not discard the sparser half of the sets, which often holds every set of a block."""
    more_columns: bool = True
    """Draw 2k·log n columns, because 2·log n columns often miss a block."""
    red_centre: bool = True
    """Centre the columns on (a + b)/(4n) and not (a + b)/(2n), as Red edges have half the rate."""
    delete_at_20a: bool = True
    """Delete degrees above 20a, as Lemma 5 requires. The hubs that survive 20d grow with k."""

    def scale_deletion_factor(self, factor: float, a: float, d: float) -> float:
        """Return the multiple of d above which degrees are deleted, given the printed `factor`."""
        return factor * a / d if self.delete_at_20a and d else factor

    def compute_merging_threshold(self, a: float, b: float, k: int) -> float | None:
        """Return the `threshold` argument of `k_merging` for the rule `merge`."""
        thresholds = {"majority": None, "printed": (a + b) / 8, "proof": (a + b) / (8 * k)}
        if self.merge not in thresholds:
            raise make_unknown_name_error("merging rule", self.merge, thresholds)
        return thresholds[self.merge]


REPAIRED = Repairs()
PRINTED = Repairs(
    merge="printed", keep_all_sets=False, more_columns=False, red_centre=False, delete_at_20a=False
)


def k_spectral_partition(
    red: Any,
    blue: Any,
    k: int,
    a: float,
    b: float,
    *,
    rng: np.random.Generator,
    repairs: Repairs = REPAIRED,
    factor: float = DELETION_FACTOR,
) -> Integers:
    """Label the vertices of Z from the Red edges between Z and Y and the Blue edges within Z.

    Args:
        red: The thesis's matrix B, with rows Z and columns Y.
        blue: The Blue graph on Z.
        k: The number of blocks.
        a: n times the edge probability within a block before colouring, where n = |Z| + |Y|.
        b: n times the edge probability between blocks before colouring.
        rng: The random generator.
        repairs: The changes to the printed algorithm. `PRINTED` disables all of them.
        factor: Rows and columns of degree above factor·a are deleted, or above factor·d as printed.

    Returns:
        The label of each vertex of Z. A vertex in several of the k sets gets one of them at random,
        and a vertex in none is UNLABELLED. If step 7 finds no k sets, all vertices are UNLABELLED.

    Raises:
        InputError: The shape of `blue` does not match the rows of `red`.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import k_spectral_partition
        >>> cliques = np.kron(np.eye(3), np.ones((20, 20)))
        >>> labels = k_spectral_partition(cliques, cliques, 3, 120, 0, rng=np.random.default_rng(0))
        >>> np.bincount(labels).tolist()
        [20, 20, 20]
    """
    B = Pattern.from_matrix(red)
    Z, n = np.ones(B.shape[0], bool), sum(B.shape)
    in_Y1 = rng.random(B.shape[1]) < 0.5
    A1, A2 = B.select_submatrix(Z, in_Y1), B.select_submatrix(Z, ~in_Y1)
    if min(*A1.shape, *A2.shape) < k:
        return np.full(len(Z), UNLABELLED)
    d = a + (k - 1) * b
    factor = repairs.scale_deletion_factor(factor, a, d)
    A = A1.apply_mask(*select_kept_rows_and_columns(A1, d, factor))
    W = left_singular_space(A, k, rng=rng, precise=False)
    return partition_by_space(W, A2, Pattern.from_matrix(blue), n, a, b, repairs, rng)


def select_kept_rows_and_columns(
    A1: Pattern, d: float, factor: float = DELETION_FACTOR
) -> tuple[Mask, Mask]:
    """Return masks of the rows and the columns with at most factor·d entries (step 3)."""
    return select_kept_vertices(A1, d, factor), select_kept_vertices(A1.transposed, d, factor)


def draw_columns(A2: Pattern, m: float, rng: np.random.Generator) -> Integers:
    """Draw ⌈m⌉ distinct column indices, or all of them if there are fewer (step 5)."""
    return rng.choice(A2.shape[1], min(ceil(m), A2.shape[1]), replace=False)


def partition_by_space(
    W: Floats,
    A2: Pattern,
    blue: Pattern,
    n: int,
    a: float,
    b: float,
    repairs: Repairs,
    rng: np.random.Generator,
) -> Integers:
    """Run steps 5 to 8 of Algorithm 5 with the orthonormal basis `W`, and return the labels."""
    height, k = W.shape
    drawn_columns = draw_columns(A2, 2 * log(n) * (k if repairs.more_columns else 1), rng)
    rows, columns = A2.select_submatrix(np.ones(height, bool), drawn_columns).pairs.T
    centre = (a + b) / ((4 if repairs.red_centre else 2) * n)
    sums = [np.bincount(columns, vector[rows], len(drawn_columns)) for vector in W.T]
    projected = np.transpose(sums) - centre * W.sum(axis=0)

    set_size = n / (2 * k)
    sets = sort_by_edge_count(
        select_top_coordinates(W, projected, min(ceil(set_size), height), rng), blue, rng
    )
    if not repairs.keep_all_sets:
        sets = sets[: ceil(len(sets) / 2)]

    chosen_indices = find_nearly_disjoint_sets(sets, k, overlap=set_size / 5)
    if chosen_indices is None:
        return np.full(height, UNLABELLED)
    return choose_allowed(sets[chosen_indices].T, rng)
