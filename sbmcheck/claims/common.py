"""Premises, root causes and bounds that several chapters share."""

from collections.abc import Callable, Sequence
from functools import wraps
from math import log
from typing import Protocol

import numpy as np

from sbmcheck import Bound, Constant, Model, Trial, at_most, per_trial
from sbmcheck.core import spectra
from sbmcheck.core.arrays import Floats, Mask
from sbmcheck.core.mean import BlockMean
from sbmcheck.core.metrics import Score

type Premises = frozendict[str, Callable[..., object]]
"""Maps the text of each premise to a predicate on the model and the claim's settings."""


def _is_assortative(m: Model) -> bool:
    return m.a > m.b > 0


# "a > b > C₀" for some constant C₀ is read as a > b > 0.
TWO_BLOCKS: Premises = frozendict({"k = 2": lambda m: m.k == 2, "a > b > 0": _is_assortative})
K_BLOCKS: Premises = frozendict({"k ≥ 3": lambda m: m.k >= 3, "a > b > 0": _is_assortative})
# The thesis leaves the constants of its signal requirements unspecified. From these values on, the
# working bound of Lemma 6 and the first-order bound of Lemma 12 on the sine are below 1.
TWO_BLOCK_SIGNAL: Premises = frozendict({"(a − b)² ≥ 4(a + b)": lambda m: m.s >= 4})
K_BLOCK_SIGNAL: Premises = frozendict(
    {"(a − b)² ≥ 8k²a": lambda m: (m.a - m.b) ** 2 >= 8 * m.k**2 * m.a}
)
WITHOUT_HUBS = TWO_BLOCKS | {"no degree_spread": lambda m: not m.degree_spread}
HOMOGENEOUS: Premises = frozendict(
    {"equal blocks, and no degree_spread": lambda m: m.is_homogeneous}
)
LOGARITHMIC_DEGREE = TWO_BLOCKS | {
    "σ² ≥ C₁ log n / n": lambda m, C1: m.p >= C1 * log(m.vertices) / m.vertices
}

# Reports print each distinct repair and consequence of a cause once, so its errata share them.
LOWER_TAIL_CAUSE = "A lower tail is given the upper tail's variance"
LOWER_TAIL_CONSEQUENCE = (
    "Only constants change: (3.65) and Theorem 7 need just some positive exponent."
)
QUANTIFIER_CAUSE = "A constant is chosen before the accuracy"
QUANTIFIER_CONSEQUENCE = (
    "With constants that depend on γ, Theorems 5 and 8 still give the γ = 0.1 that (3.65) and "
    "Theorem 7 use."
)
UNEQUAL_SETS_CAUSE = "The input sets are taken to be equal"
UNEQUAL_SETS_REPAIR = "State in Lemmas 10, 16 and 17 that the input sets have equal sizes."
LECTURE_NOTES = "Lecture notes on community detection by spectral clustering"
EXTRACTION_CAVEAT = "We read a text extraction of the source, so a typo may lie only there."


class DeletionCache(Protocol):
    def __call__[T](self, quantity: Callable[[Trial, float], T]) -> Callable[[Trial, float], T]: ...


def make_deletion_cache(
    select_kept: Callable[[Trial, float], Mask | Sequence[Mask]],
) -> DeletionCache:
    """Return a decorator like `per_trial`, with one value for each set of deleted vertices."""

    def get_canonical_factor(t: Trial, factor: float) -> float:
        # The deleted sets are nested, so their sizes identify them.
        masks = select_kept(t, factor)
        kept_count = sum(map(np.count_nonzero, [masks] if isinstance(masks, np.ndarray) else masks))
        key = f"factor_that_keeps#{select_kept.__module__}", (int(kept_count),)
        canonical: float = t.quantities.setdefault(key, factor)
        return canonical

    def cache_quantity[T](quantity: Callable[[Trial, float], T]) -> Callable[[Trial, float], T]:
        cached = per_trial(quantity)
        return wraps(quantity)(lambda t, factor: cached(t, get_canonical_factor(t, factor)))

    return cache_quantity


def estimate_deletion_norm(t: Trial, mean: BlockMean, *kept_masks: Mask) -> float:
    """Return the norm of the change in `mean` when only the masked rows and columns are kept."""
    norm = spectra.deletion_norm(mean, *kept_masks, rng=t.rng("deletion"), precise=t.precise)
    return t.estimate(norm, spectra.NORM_ERROR * norm)


def gamma_at_most(
    score: Score,
    bound: float | Constant,
    ceiling: float = 1.0,
    get_margins: Callable[[], list[Floats]] | None = None,
) -> Bound:
    """Check that the partition with this `score` is γ-correct with γ ≤ `bound`.

    `get_margins` returns, for each block, how far each of its vertices is from being misplaced.
    """

    def compute_importance() -> float:
        assert get_margins
        gamma = bound.value if isinstance(bound, Constant) else bound
        return max(compute_count_importance(each, gamma * len(each)) for each in get_margins())

    importance = compute_importance if get_margins else None
    return at_most(
        score.gamma, bound, ceiling=ceiling, gave_up=score.gave_up, importance=importance
    )


def compute_count_importance(margins: Floats, bound: float) -> float:
    """Return minus the least total change that leaves more than `bound` of `margins` at most 0.

    Unlike the count of such margins, it changes on the way to a violation.
    """
    return -float(np.sort(margins.clip(0))[: int(min(bound, len(margins))) + 1].sum())


def select_worst(*outcomes: Bound) -> Bound:
    """Return the most violated of `outcomes`, or the tightest if none is violated."""
    return max(outcomes, key=get_severity)


def get_severity(outcome: Bound) -> tuple[bool, bool, float]:
    """Return a sort key that ranks outcomes by violation, non-vacuity and then tightness."""
    return outcome.violated, not outcome.vacuous, outcome.tightness
