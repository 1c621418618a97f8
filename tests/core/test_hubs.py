"""Planted hubs, against the enumeration of tiny graphs and exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from sbmcheck.core import BlockMean, Model, sample
from sbmcheck.core.hub_rarity import compute_hub_rarity
from sbmcheck.core.sampling import BYTES_PER_EDGE, estimate_trial_bytes
from sbmcheck.errors import InputError

# Seeds are fixed, so this is the probability that a correct sampler fails after a stream change.
SIGNIFICANCE_LEVEL = 1e-5
TINY_MODELS = [
    Model(2, 1.2, 0.6, hub_degree=2),
    Model(5, 3, 2, k=3, hub_degree=3),
    Model(5, 1.5, 3, k=3, imbalance=4, hub_degree=1),
]


def get_hub_indices(model):
    return np.cumsum([0, *model.sizes[:-1]])


def enumerate_graphs(model):
    """Return the degrees and the unconditional probability of each graph, by its edge bitmask."""
    u, v = np.triu_indices(model.vertices, 1)
    has_edge = np.arange(2 ** len(u))[:, None] >> np.arange(len(u)) & 1
    rates = np.where(model.labels[u] == model.labels[v], model.p, model.q)
    identity = np.eye(model.vertices, dtype=int)
    return has_edge @ (identity[u] + identity[v]), np.where(has_edge, rates, 1 - rates).prod(axis=1)


def enumerate_event(model, degree):
    """Return each graph's probability, or 0 if a hub's degree differs from `degree`."""
    degrees, probabilities = enumerate_graphs(model)
    return probabilities * (degrees[:, get_hub_indices(model)] == degree).all(axis=1)


@pytest.mark.parametrize("model", TINY_MODELS)
def test_each_graph_has_its_conditional_probability(model):
    rng, graph_count = np.random.default_rng(2), 1500
    weights = enumerate_event(model, model.hub_degree)
    bits = np.zeros((model.vertices, model.vertices), int)
    bits[np.triu_indices(model.vertices, 1)] = 1 << np.arange(int(np.log2(len(weights))))
    masks = [(bits + bits.T)[*sample(model, rng).pairs.T].sum() for _ in range(graph_count)]
    observed = np.bincount(masks, minlength=len(weights))
    assert not observed[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * graph_count
    assert stats.chisquare(observed[weights > 0], expected).pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(
    "model",
    [
        Model(3000, 10, 2, hub_degree=240),
        Model(50, 10, 2, hub_degree=99),
        Model(50, 10, 0, hub_degree=49),
        Model(50, 50, 1, hub_degree=49),
        Model(50, 0, 50, hub_degree=50),
        Model(600, 30, 5, k=6, imbalance=3, hub_degree=400),
        Model(600, 30, 5, k=30, hub_degree=400),
    ],
)
def test_hubs_have_exactly_their_degree_in_a_simple_graph(model):
    graph, hubs = sample(model, np.random.default_rng(0)), get_hub_indices(model)
    assert (graph.degrees[hubs] == model.hub_degree).all()
    assert len(np.unique(np.sort(graph.pairs), axis=0)) == graph.edge_count
    assert (graph.pairs[:, 0] != graph.pairs[:, 1]).all()
    if model.k > 6:
        assert not np.isin(graph.pairs, hubs).all(axis=1).any()


@pytest.mark.parametrize(("n", "k"), [(2, 2), (3, 3), (5, 3), (5, 4)])
def test_a_degree_is_refused_if_and_only_if_it_is_impossible(n, k):
    for a, b, degree in np.ndindex(3, 3, 5):
        arguments = n, a * n / 2, b * n / 2, k
        if enumerate_event(Model(*arguments), degree + 1).any():
            Model(*arguments, hub_degree=degree + 1)
        else:
            with pytest.raises(InputError, match="is impossible"):
                Model(*arguments, hub_degree=degree + 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hub_degree": 2.5}, "hub_degree = 2.5: expected an integer"),
        ({"hub_degree": -1}, "hub_degree = -1: expected an integer of at least 0"),
        ({"hub_degree": 200}, "at most 199 neighbours"),
        ({"hub_degree": 100, "b": 0}, "b/n = 0: a hub can have at most 99 neighbours"),
        ({"a": 100}, "a/n = 1 .* at least 99 neighbours"),
        ({"b": 100, "k": 7}, "b = n joins all hubs"),
        ({"n": 1e18, "hub_degree": 1e17}, "expected at most 500000"),
        ({"degree_spread": 1}, "hub_degree = 20 and degree_spread = 1"),
    ],
)
def test_errors_name_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Model(**{"n": 100, "a": 10, "b": 2, "hub_degree": 20} | arguments)


def test_hubs_add_to_the_memory_estimate_and_keep_the_mean():
    plain, planted = Model(50, 1, 0.5), Model(50, 1, 0.5, hub_degree=90)
    extra_bytes = estimate_trial_bytes(planted) - estimate_trial_bytes(plain)
    assert extra_bytes == pytest.approx(180 * BYTES_PER_EDGE, abs=1)
    assert (BlockMean.from_model(planted).toarray() == BlockMean.from_model(plain).toarray()).all()


@pytest.mark.parametrize("model", [*TINY_MODELS, Model(2, 0.2, 0.1, hub_degree=3)])
def test_rarity_agrees_with_enumeration(model):
    rarity, (degrees, probabilities) = compute_hub_rarity(model), enumerate_graphs(model)
    expected = enumerate_event(model, model.hub_degree).sum()
    assert 10**rarity.log10_probability == pytest.approx(expected, rel=1e-12)
    block_maxima = np.maximum.reduceat(degrees, get_hub_indices(model), axis=1)
    occurrence = probabilities[(block_maxima >= model.hub_degree).all(axis=1)].sum()
    assert occurrence <= 10**rarity.log10_occurrence_bound


def compute_exact_pmf(own_size, other_size, model, degree):
    """Return P(Bin(own_size, p) + Bin(other_size, q) = degree), over its value at degree 0."""
    own_odds, other_odds = (
        Fraction(rate) / (model.n - Fraction(rate)) for rate in (model.a, model.b)
    )
    return sum(
        math.comb(own_size, j)
        * own_odds**j
        * math.comb(other_size, degree - j)
        * other_odds ** (degree - j)
        for j in range(degree + 1)
    )


def compute_log10(fraction):
    return math.log10(fraction.numerator) - math.log10(fraction.denominator)


@pytest.mark.parametrize(("n", "degree"), [(3000, 240), (10**18, 60)])
def test_probability_for_two_blocks_agrees_with_exact_fractions(n, degree):
    model, q = Model(n, 10, 2, hub_degree=degree), Fraction(2, n)
    apart, joined = (compute_exact_pmf(n - 1, n - 1, model, degree - h) for h in (0, 1))
    log10_isolated = (n - 1) * (math.log1p(-10 / n) + math.log1p(-2 / n)) / math.log(10)
    expected = compute_log10((1 - q) * apart**2 + q * joined**2) + 2 * log10_isolated
    rarity = compute_hub_rarity(model)
    assert rarity.log10_probability == pytest.approx(expected, abs=1e-9)
    # There are n² pairs, and each tail exceeds its first term by a factor below 1/(1 − 12/degree).
    excess = rarity.log10_occurrence_bound - (expected + 2 * math.log10(n))
    assert 0 < excess < -2 * math.log10(1 - 12 / degree)


def test_probability_for_many_blocks_excludes_adjacent_hubs():
    model = Model(70, 20, 7, k=7, hub_degree=12)
    single = compute_exact_pmf(9, 54, model, 12) * Fraction(5, 7) ** 9 * Fraction(9, 10) ** 54
    expected = compute_log10(single**7 * Fraction(9, 10) ** 21)
    assert compute_hub_rarity(model).log10_probability == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("degree", [5, 60, 240, 400])
def test_onset_is_the_reciprocal_of_the_poisson_tail(degree):
    series = sum(Fraction(12**j, math.factorial(j)) for j in range(degree, degree + 100))
    rarity = compute_hub_rarity(Model(3000, 10, 2, hub_degree=degree))
    assert rarity.log10_onset_n == pytest.approx(12 / math.log(10) - compute_log10(series))
