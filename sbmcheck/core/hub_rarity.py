"""How rare the graphs of a model with `hub_degree` are among the unconditioned graphs."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sbmcheck.core.arrays import Floats
from sbmcheck.core.hubs import Hubs, compute_binomial_log_pmf, compute_hub_law
from sbmcheck.core.model import Model
from sbmcheck.errors import InputError

# A binomial with this many trials equals its Poisson limit in float64.
POISSON_TRIAL_COUNT = 10**40
# A tail is summed until its terms have decreased by the factor exp(−TRUNCATION_EXPONENT).
TRUNCATION_EXPONENT = 50
# This is added to the logarithm of an upper bound, relative to its size, to cover rounding.
ROUNDING_TOLERANCE = 1e-9

type Binomial = tuple[int, float]
"""A trial count and a success probability."""


class HubRarity(NamedTuple):
    """The fields of `sbmcheck.results.hubs.HubEvent`, which documents them."""

    log10_probability: float
    log10_occurrence_bound: float
    log10_onset_n: float


# Every claim at a cell has a row, and all of them need the same values.
@lru_cache(maxsize=1024)
def compute_hub_rarity(model: Model) -> HubRarity:
    """Compute the probability of the event on which `model` is conditioned, and related values.

    Raises:
        InputError: `model.hub_degree` is 0.
    """
    if (hubs := model.hubs) is None:
        raise InputError("hub_degree = 0: expected a model that is conditioned on hubs.")
    logarithms = (
        min(0, compute_hub_law(hubs).log_probability),
        _bound_log_occurrence(hubs),
        _compute_log_onset(model),
    )
    return HubRarity(*(float(value) / math.log(10) for value in logarithms))


def _bound_log_occurrence(hubs: Hubs) -> float:
    """Return an upper bound on log P(every block has a vertex of degree `hubs.degree` or more).

    It is the union bound over the choices of one vertex from each block in a set S. Let Xᵢ be the
    degree of the vertex from block i towards the vertices not chosen. Its tail is log-concave, so
    P(Xᵢ ≥ D − h) ≤ tᵢ·rᵢʰ along a tangent, and averaging over the edges between chosen vertices
    gives ∏ tᵢ · ∏ (1 − q + q·rᵢ·rⱼ). Outside S, t = r = 1. Both single blocks and the set of all
    blocks with sizeᵢ·tᵢ < 1 are tried as S.
    """
    counts = hubs.count_candidates()
    tangents = {
        (own, other): _compute_tail_tangent((own, hubs.p), (other, hubs.q), hubs.degree)
        for own, other in set(counts)
    }
    log_tails, slopes = np.array([tangents[each] for each in counts]).T
    log_counts = np.log(np.array(hubs.sizes, float)) + log_tails
    is_rare = log_counts < 0

    def compute_log_edge_factors(slope_sums: Floats) -> Floats:
        log_absent, log_present = compute_binomial_log_pmf(1, hubs.q, 2)
        factors: Floats = np.logaddexp(log_absent, log_present + slope_sums)
        return factors

    single_bounds = log_counts + (len(counts) - 1) * compute_log_edge_factors(slopes)
    pair_slopes = np.add.outer(slopes * is_rare, slopes * is_rare)[np.triu_indices(len(counts), 1)]
    joint_bound = log_counts[is_rare].sum() + compute_log_edge_factors(pair_slopes).sum()
    bound = float(min(joint_bound, single_bounds.min()))
    return min(0, bound + ROUNDING_TOLERANCE * (1 + abs(bound)))


def _compute_tail_tangent(own: Binomial, other: Binomial, degree: int) -> tuple[float, float]:
    """Return (c, s) such that log P(own + other ≥ degree − h) ≤ c + s·h for every integer h."""
    point = min(degree, sum(trials for trials, p in (own, other) if p))
    log_tail = _compute_log_tail(own, other, point)
    slope = _compute_log_tail(own, other, point - 1) - log_tail
    return log_tail - slope * (degree - point), slope


def _compute_log_onset(model: Model) -> float:
    """Return the log of the n at which every block expects a vertex of the hubs' degree or more."""
    log_onsets = []
    for size in set(model.sizes):
        mean_degree = (size * model.a + (model.vertices - size) * model.b) / model.n
        poisson = POISSON_TRIAL_COUNT, mean_degree / POISSON_TRIAL_COUNT
        log_tail = _compute_log_tail(poisson, (0, 0), model.hub_degree)
        log_onsets.append(-math.log(size / model.n) - log_tail)
    return max(log_onsets)


def _compute_log_tail(first: Binomial, second: Binomial, threshold: int) -> float:
    """Return log P(first + second ≥ threshold), for independent binomials."""
    mean = sum(trials * p for trials, p in (first, second))
    # By Bernstein's inequality, and since each mass above the mean is at most mean/j of the last.
    radius = math.sqrt(2 * TRUNCATION_EXPONENT * max(mean, threshold)) + 2 * TRUNCATION_EXPONENT
    if threshold <= max(0, mean - radius):
        return 0.0
    length = math.ceil(max(mean, threshold) + radius)
    first_pmf, second_pmf = (compute_binomial_log_pmf(*term, length) for term in (first, second))
    second_tails = np.logaddexp.accumulate(second_pmf[::-1])[::-1]
    terms = first_pmf + second_tails[np.maximum(threshold - np.arange(length), 0)]
    return min(0.0, float(np.logaddexp.reduce(terms)))
