"""Properties that hold for every input: the true statements, and the algorithms' invariants."""

import random
from itertools import combinations, product
from math import hypot, isclose, sqrt

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import sbmcheck
from sbmcheck import Algorithm, Model
from sbmcheck.claims.catalogue import load_catalogue
from sbmcheck.claims.examples.evaluation import build_graph
from sbmcheck.core.algorithms import BUILT_IN
from sbmcheck.core.algorithms.partition import correction
from sbmcheck.core.algorithms.spectral_partition import deletion
from sbmcheck.core.metrics import UNLABELLED, score
from sbmcheck.core.sampling import sample
from sbmcheck.falsification.search import isolate_hypothesis

CLAIMS = {claim_id: entry.reference.get_object() for claim_id, entry in load_catalogue().items()}
# The erratum of lemma-8 is only a gap in its proof. lemma-3 is vacuous on every graph small enough
# to search, so it has its own test. eq-3.8 is false for the small sets that it does not assert.
FALSIFIABLE_IDS = [
    claim.id
    for claim in CLAIMS.values()
    if claim.search
    and (not claim.erratum or claim.id == "lemma-8")
    and claim.id not in ("lemma-3", "eq-3.8")
]
# These algorithms choose the number of communities themselves.
IGNORES_K = {"leiden", "infomap"}
# The first fails at any signal strength. The second anneals, and may stop in a local optimum.
INEXACT = {"k-partition-printed", "spinglass"}
TWO_BLOCKS_ONLY = {"spectral", "spectral-partition", "partition"}

IS_DEEP = settings.get_current_profile_name() == "deep"
PROFILE = settings.get_profile("deep" if IS_DEEP else "seeded")
SEARCH_EXAMPLE_COUNT = 1000 if IS_DEEP else 80
SEARCH_SEED = random.getrandbits(32) if IS_DEEP else 0

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(autouse=True)
def isolated_hypothesis():
    with isolate_hypothesis():
        yield


@st.composite
def graphs(draw):
    """Draw a graph of up to 12 vertices, which may be empty, complete or disconnected."""
    vertices = draw(st.integers(4, 12))
    pairs = list(combinations(range(vertices), 2))
    edges = draw(st.sets(st.sampled_from(pairs)))
    return build_graph(vertices, set(pairs) - edges if draw(st.booleans()) else edges)


@st.composite
def shuffled_graphs(draw):
    graph = draw(graphs())
    return graph, np.array(draw(st.permutations(range(graph.vertices))))


def run_algorithm(name, graph, k, seed, p=0.6, q=0.2):
    return Algorithm(name)(graph.to_csr(), k, rng=np.random.default_rng(seed), p=p, q=q)


@pytest.mark.parametrize("claim_id", FALSIFIABLE_IDS)
def test_a_true_statement_has_no_counterexample(claim_id):
    result = sbmcheck.falsify(claim_id, examples=SEARCH_EXAMPLE_COUNT, seed=SEARCH_SEED)
    assert not result.found, result
    assert result.judged >= 10
    # The closest example is vacuous only if all are, and then the search could not have failed.
    claim = CLAIMS[claim_id]
    assert not claim.search.evaluate_example(result.closest.example, claim.settings).vacuous


def enumerate_discrepancy_constant(adjacency, d):
    """Return the smallest c₂ = c₃ for (3.18) and (3.19), over all pairs with |S| ≤ |T|."""
    n = len(adjacency)
    sets = np.array(list(product([0, 1], repeat=n))[1:])
    edges = sets @ adjacency @ sets.T
    S, T = np.meshgrid(sets.sum(axis=1), sets.sum(axis=1), indexing="ij")
    ratio = edges / S / T * (n / d)
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = np.minimum(ratio, edges * np.log(ratio) / (T * np.log(n / T)))
    return needed[(S <= T) & (ratio > 1)].max(initial=0)


@settings(PROFILE, max_examples=4 * PROFILE.max_examples)
@given(example=CLAIMS["lemma-3"].search.build_strategy({}))
def test_lemma_3_sides_match_enumeration_and_the_sum_is_at_most_its_ceiling(example):
    x, y, d, n = example["x"], example["y"], example["d"], len(example["x"])
    assume(any(x) and any(y))
    adjacency = build_graph(n, example["edges"]).to_csr().toarray()
    products = [x[u] * y[v] / hypot(*x) / hypot(*y) for u, v in np.argwhere(adjacency)]
    # Rounding decides whether a product at the threshold is heavy.
    assume(not any(isclose(abs(value), sqrt(d) / n) for value in products))
    heavy_sum = sum(value for value in products if abs(value) > sqrt(d) / n)
    max_degree = adjacency.sum(axis=1).max()
    constant = enumerate_discrepancy_constant(adjacency, d)

    outcome = CLAIMS["lemma-3"].search.evaluate_example(example, {})
    assert outcome.statistic == pytest.approx(heavy_sum, abs=1e-9)
    assert outcome.bound == pytest.approx(max(16, 8 * max_degree / d, 32 * constant) * sqrt(d))
    assert outcome.statistic <= min(max_degree, n / sqrt(d)) + 1e-9
    assert outcome.vacuous


@pytest.mark.parametrize("name", BUILT_IN)
@PROFILE
@given(graph=graphs(), k=st.integers(2, 4), seed=seeds)
def test_algorithms_return_valid_labels_determined_by_the_seed(name, graph, k, seed):
    k = 2 if name in TWO_BLOCKS_ONLY else k
    labels = run_algorithm(name, graph, k, seed)
    assert labels.shape == (graph.vertices,)
    assert labels.dtype.kind == "i"
    assert labels.min() >= (UNLABELLED if name.startswith("k-partition") else 0)
    assert name in IGNORES_K or labels.max() < k
    assert np.array_equal(labels, run_algorithm(name, graph, k, seed))


@PROFILE
@given(graph=graphs(), seed=seeds)
def test_spectral_partition_gives_equal_halves(graph, seed):
    assert run_algorithm("spectral-partition", graph, 2, seed).sum() == graph.vertices // 2


@pytest.mark.parametrize("name", sorted(set(BUILT_IN) - INEXACT))
@settings(PROFILE, max_examples=PROFILE.max_examples // 5)
@given(seed=seeds)
def test_strong_signal_recovery_is_invariant_under_vertex_permutation(name, seed):
    rng = np.random.default_rng(seed)
    # Algorithm 8 uses a sixteenth of the edges at a time, so it needs a larger graph.
    model = Model(600, 570, 6, 3) if name == "k-partition" else Model(48, 46, 1)
    graph, order = sample(model, rng), rng.permutation(model.vertices)
    before = run_algorithm(name, graph, model.k, seed, model.p, model.q)
    after = run_algorithm(name, graph.permuted(order), model.k, seed, model.p, model.q)
    assert score(before[order], after).misplaced == 0
    assert score(model.labels, before).misplaced == 0


@PROFILE
@given(shuffled=shuffled_graphs(), seed=seeds)
def test_algorithm_1_commutes_with_vertex_permutation_except_at_ties(shuffled, seed):
    graph, order = shuffled
    values, vectors = np.linalg.eigh(graph.to_csr().toarray())
    assume(np.diff(values[-3:]).min() > 0.05)
    is_nonzero = np.abs(vectors[order, -2]) > 0.01
    error_counts = []
    for solver_seed in range(seed, seed + 3):
        before = run_algorithm("spectral", graph, 2, solver_seed)[order]
        after = run_algorithm("spectral", graph.permuted(order), 2, solver_seed)
        error_counts.append(score(before[is_nonzero], after[is_nonzero]).misplaced)
    # The solver misses v₂ if its random start vector is nearly orthogonal to it, which was measured
    # at 1 start in 2,000 on one graph. So require agreement for a majority of the three seeds.
    assert np.median(error_counts) == 0


@PROFILE
@given(shuffled=shuffled_graphs(), d=st.integers(1, 12), seed=seeds)
def test_deletion_and_correction_commute_with_vertex_permutation(shuffled, d, seed):
    graph, order = shuffled
    permuted, labels = (
        graph.permuted(order),
        np.random.default_rng(seed).integers(2, size=len(order)),
    )
    assert (
        deletion(permuted, d, 1).hash_edges() == deletion(graph, d, 1).permuted(order).hash_edges()
    )
    assert deletion(graph, d, 1).degrees.max() <= d
    assert np.array_equal(
        correction(permuted, labels[order], d), correction(graph, labels, d)[order]
    )
