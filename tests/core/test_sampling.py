"""The sampler and the colouring, against their exact distributions."""

import numpy as np
import pytest
from scipy import stats

from sbmcheck.core import BlockMean, BlockModel, Model, colour, sample, sampling
from sbmcheck.core.algorithms.spectral_partition import select_kept_vertices
from sbmcheck.core.model import erdos_renyi
from sbmcheck.errors import InputError

# Seeds are fixed, so this is the probability that a correct sampler fails after a stream change.
SIGNIFICANCE_LEVEL = 1e-5


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def sample_edge_indicators(model, graph_count, rng):
    """Return edge indicators, with one row per sampled graph and one column per pair u < v."""
    counts = np.zeros((graph_count, model.vertices, model.vertices))
    for matrix in counts:
        np.add.at(matrix, tuple(np.sort(sample(model, rng).pairs).T), 1)
    assert counts.max() == 1
    assert not np.tril(counts).any()
    return counts[:, *np.triu_indices(model.vertices, 1)]


def assert_counts_follow(counts, distribution):
    values = np.arange(distribution.ppf(0.002), distribution.ppf(0.998))
    expected = np.diff([0, *distribution.cdf(values), 1]) * len(counts)
    observed = np.bincount(np.searchsorted(values, counts), minlength=len(expected))
    assert stats.chisquare(observed, expected).pvalue > SIGNIFICANCE_LEVEL


def test_edge_count_on_six_vertices_is_binomial(rng):
    model = Model(3, 1.2, 1.2)
    assert_counts_follow([sample(model, rng).edge_count for _ in range(6000)], stats.binom(15, 0.4))


def test_all_graphs_on_four_vertices_have_their_probability(rng):
    edges = sample_edge_indicators(Model(2, 1.2, 0.6), 8000, rng)
    rates, bits = np.array([0.6, 0.3, 0.3, 0.3, 0.3, 0.6]), 1 << np.arange(6)
    graphs = np.arange(64)[:, None] & bits > 0
    expected = np.where(graphs, rates, 1 - rates).prod(axis=1) * len(edges)
    assert (
        stats.chisquare(np.bincount((edges @ bits).astype(int), None, 64), expected).pvalue
        > SIGNIFICANCE_LEVEL
    )


@pytest.mark.parametrize("use_small_batches", [False, True])
@pytest.mark.parametrize("weights", [None, [0.3, 2.5, 1, 1.1, 0, 1.15]])
def test_pairs_appear_at_their_rates_independently(weights, use_small_batches, monkeypatch, rng):
    if use_small_batches:
        monkeypatch.setattr(sampling, "MAX_GROUP_SIZE", 2)
        monkeypatch.setattr(sampling, "MAX_BATCH_SIZE", 5)
    table = np.array([[0.5, 0.2, 0], [0.2, 0.7, 0.45], [0, 0.45, 0.9]])
    model, labels = BlockModel([2, 3, 1], table, weights), [0, 0, 1, 1, 1, 2]
    products = 1 if weights is None else np.outer(weights, weights)
    rates = np.minimum(1, table[np.ix_(labels, labels)] * products)[np.triu_indices(6, 1)]
    assert model.expected_edges == pytest.approx(rates.sum())
    edges = sample_edge_indicators(model, 5000, rng)
    joint_rates = np.outer(rates, rates)
    np.fill_diagonal(joint_rates, rates)
    low, high = stats.binom.interval(
        1 - SIGNIFICANCE_LEVEL / joint_rates.size, len(edges), joint_rates
    )
    assert ((low <= edges.T @ edges) & (edges.T @ edges <= high)).all()


def test_degrees_are_binomial_when_pair_count_overflows_int32(rng):
    n = 46_342
    graph = sample(Model(n, 6, 2), rng)
    counts = graph.count_neighbours(np.arange(2 * n) // n, 2)
    for block, half in enumerate((counts[:n], counts[n:])):
        assert half[:, block].mean() == pytest.approx(6, abs=5 * (12 / n) ** 0.5)
        assert_counts_follow(half[:, 1 - block], stats.binom(n, 2 / n))
    assert len(np.unique(np.sort(graph.pairs).view(np.uint64))) == graph.edge_count


@pytest.mark.parametrize(("a", "b"), [(0, 0), (70, 70), (70, 0), (0, 70), (1e-300, 70)])
def test_probabilities_0_and_1_are_deterministic(a, b, rng):
    model = Model(70, a, b)
    assert (
        sample(model, rng).to_csr().toarray() == BlockMean.from_model(model).toarray().round()
    ).all()


def test_single_vertex_has_no_edges(rng):
    assert sample(erdos_renyi(1, 1), rng).edge_count == 0


def test_seed_determines_graph():
    model = Model(300, 9, 3)
    digests = [sample(model, np.random.default_rng(seed)).hash_edges() for seed in (0, 0, 1)]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(("n", "spread"), [(2000, 1), (400, 2), (1000, 50)])
def test_hubs_preserve_mean_degree_and_trigger_deletion(n, spread, rng):
    model, edges = Model(n, 10, 2, degree_spread=spread), Model(n, 10, 2).expected_edges
    graph = sample(model, rng)
    assert model.blocks.expected_edges == pytest.approx(edges)
    assert graph.edge_count == pytest.approx(edges, abs=5 * edges**0.5)
    assert not select_kept_vertices(graph, model.d).all()


@pytest.mark.parametrize("bit_generator", [np.random.PCG64, np.random.MT19937])
def test_edge_colours_are_uniform_and_independent(bit_generator):
    rng = np.random.Generator(bit_generator(0))
    graph = sample(erdos_renyi(15, 1), rng)
    edge_indices = {tuple(pair): i for i, pair in enumerate(graph.pairs.tolist())}
    signs = -np.ones((1500, graph.edge_count))
    for row in signs:
        red, blue = (
            [edge_indices[tuple(pair)] for pair in part.pairs.tolist()]
            for part in colour(graph, rng)
        )
        assert sorted(red + blue) == list(range(graph.edge_count))
        row[red] = 1
    assert_counts_follow((signs > 0).sum(axis=1), stats.binom(graph.edge_count, 0.5))
    limit = stats.norm.isf(SIGNIFICANCE_LEVEL / graph.edge_count**2) / len(signs) ** 0.5
    assert np.abs(signs.mean(axis=0)).max() < limit
    assert np.abs(np.triu(signs.T @ signs, 1)).max() / len(signs) < limit


def test_excessive_vertex_count_is_rejected_before_allocation(rng):
    with pytest.raises(InputError, match="vertices"):
        sample(Model(10**15, 3, 1, degree_spread=1), rng)
