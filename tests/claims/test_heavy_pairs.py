"""Lemmas 3 and 4: the search over sets, the union bound, and the caveats of their rows."""

from itertools import combinations, product
from math import inf, log

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from sbmcheck import Cell, Constant, Model, Trial, check, falsify
from sbmcheck.claims.chapter3.noise import lemma_3, lemma_4
from sbmcheck.claims.examples.evaluation import build_graph
from sbmcheck.claims.laws.degrees import bound_all_pairs
from sbmcheck.claims.matrices.discrepancy import SetPairs, find_densest_pairs


def test_search_matches_enumeration_of_all_set_pairs_in_a_small_graph():
    edges, n, d = [(0, 1), (0, 2), (0, 3), (1, 2), (4, 5)], 6, 1.0
    graph = build_graph(n, edges)
    A = graph.to_csr().toarray()
    sets = [list(S) for size in range(1, n + 1) for S in combinations(range(n), size)]

    def compute_required_constant(S, T):
        e = A[S][:, T].sum()
        ratio = e * n / (len(S) * len(T) * d)
        if ratio <= 1:
            return 0
        return ratio if len(T) == n else min(ratio, e * log(ratio) / (len(T) * log(n / len(T))))

    ordered_constant = max(
        compute_required_constant(S, T) for S, T in product(sets, repeat=2) if len(S) <= len(T)
    )
    unordered_constant = max(compute_required_constant(S, T) for S, T in product(sets, repeat=2))
    pairs = find_densest_pairs(graph)
    assert pairs.order_by_size().compute_min_constant(d) == pytest.approx(ordered_constant)
    assert pairs.compute_min_constant(d) == pytest.approx(unordered_constant)


def test_search_finds_a_planted_clique():
    clique = list(combinations(range(30, 46), 2))
    pairs = find_densest_pairs(build_graph(64, [*clique, (0, 1), (2, 3)]))
    assert pairs.edges[(pairs.S == 16) & (pairs.T == 16)].max() == 16 * 15
    assert pairs.edges.max() == 2 * (len(clique) + 2)


def test_lemma_3_sums_only_heavy_pairs():
    example = {"edges": [[0, 1], [1, 2]], "x": [4, 0, 3, 0], "y": [0, 1, 0, 0]}
    assert falsify("lemma-3", example=example | {"d": 1}).closest.statistic == pytest.approx(1.4)
    assert falsify("lemma-3", example=example | {"d": 9}).closest.statistic == pytest.approx(0.8)


@pytest.mark.parametrize("index", range(4))
def test_search_is_at_least_as_good_as_alternating_maximisation(index):
    t = Trial(Cell(2000, 30, 5), index)
    A, n, candidates = t.adjacency, 4000, []
    for size in 2 ** np.arange(2, 11):
        counts = t.graph.degrees
        for _ in range(16):
            counts = A[np.argsort(-counts)[:size]].sum(axis=0)
        candidates.append((size, size, np.sort(counts)[-size:].sum()))
    assert (
        lemma_4(t).statistic >= SetPairs(*np.transpose(candidates), n).compute_min_constant(60) > 1
    )


def test_lemma_4_requires_an_infinite_constant_if_a_degree_exceeds_20d():
    t = Trial(Cell(200, 4, 1))
    t.input.graph = build_graph(400, [(0, v) for v in range(1, 162)])
    assert lemma_4(t).statistic == inf


def test_sampled_verdict_is_limited_to_the_searched_sets():
    cell = {"n": 200, "a": 30, "b": 5, "delta": 0.3, "jobs": 1}
    [exact], [sampled] = (check("lemma-4", method=method, **cell) for method in ("auto", "sample"))
    assert (exact.verdict, exact.method, sampled.verdict) == ("holds", "exact", "holds")
    assert "only for the sets that a search tried" in sampled.reason
    assert sampled.constant.high < exact.bound / 2


@pytest.mark.parametrize(
    ("n", "a", "C"), [(100, 20, 12), (150, 10, 12), (150, 40, 16), (40, 4, 30)]
)
def test_law_is_at_least_the_union_bound_summed_term_by_term(n, a, C, capsys):
    law, N, p = bound_all_pairs(Model(n, a, a / 5), Constant(C)), 2 * n, a / n
    sizes, log_terms = np.arange(1, N + 1), []
    log_binomials = gammaln(N + 1) - gammaln(sizes + 1) - gammaln(N - sizes + 1)
    for s, t in zip(*np.triu_indices(N), strict=True):
        mean, max_edges = p * (s + 1) * (t + 1), int(law.certificate.threshold) * (s + 1)
        if max_edges > C * mean:
            e = np.arange(int(C * mean) + 1, max_edges + 1)
            for min_edges in e[e * np.log(e / mean) > C * (t + 1) * log(N / (t + 1))][:1]:
                log_terms.append(
                    log_binomials[s]
                    + log_binomials[t]
                    - (min_edges * log(min_edges / mean) - min_edges + mean) / 2
                )
    assert log_terms
    assert np.exp(logsumexp(log_terms)) <= law.interval[1] < 1
    exec(law.certificate.snippet, {})
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(law.interval[1], rel=1e-6)


@pytest.mark.parametrize("C", [1e-9, 1, 4, 7.5])
def test_law_gives_the_trivial_interval_for_a_small_constant(C):
    assert bound_all_pairs(Model(2000, 30, 5), Constant(C)).interval == (0, 1)


@pytest.mark.parametrize("cell", [(500, 30, 5), (300, 299, 298)])
def test_lemma_3_is_vacuous_if_the_ceiling_is_below_the_bound(cell):
    # The second cell has degrees above the bound, but (3.25) keeps the sum below it.
    assert lemma_3(Trial(Cell(*cell))).vacuous
