"""The estimators are unbiased, even where they are too small or too badly scored to be accurate."""

import numpy as np
import pytest
from scipy.stats import binom

from sbmcheck import Cell, at_most, claim
from sbmcheck.checking.case import Case
from sbmcheck.core import BlockModel
from sbmcheck.rare_events.budget import CROSS_CHECK_BATCH_COUNT, Budget
from sbmcheck.rare_events.scoring import Scorer
from sbmcheck.rare_events.splitting import FINAL_LEVEL, Kernel, Stage, run_pilot, run_replicate
from sbmcheck.rare_events.tilting import TiltMixture
from sbmcheck.user_code import create_reference

# Each of its 28 pairs is an edge with probability 1/4.
CELL = Cell(4, 1, 1)


def create_scorer(function):
    return Scorer(Case(create_reference(claim("test")(function)), CELL, {}), seed=0)


def assert_mean(estimates, expected):
    standard_error = np.std(estimates) / len(estimates) ** 0.5
    assert standard_error < expected / 8
    assert np.mean(estimates) == pytest.approx(expected, abs=3.3 * standard_error)


def run_small_replicates(function, levels, stream_probability=0.0):
    kernels = [None, *[Kernel(0.3, stream_probability)] * len(levels)]
    stages = [Stage(*each, 0.5, None) for each in zip(kernels, [*levels, FINAL_LEVEL], strict=True)]
    scorer, rng = create_scorer(function), np.random.default_rng(0)
    replicates = [run_replicate(scorer, stages, [8] * len(stages), rng) for _ in range(500)]
    return np.array([replicate.estimates for replicate in replicates])


def test_every_level_is_unbiased_with_ties_and_extinctions():
    estimates = run_small_replicates(lambda t: at_most(t.graph.edge_count, 11), [-4, -2])
    assert (estimates[:, -1] == 0).mean() > 0.2
    for column, edge_count in zip(estimates.T, [7, 9, 11], strict=True):
        assert_mean(column, binom.sf(edge_count, 28, 0.25))


def test_an_importance_that_leads_away_from_violations_adds_no_bias():
    def score_by_fewer_edges(t):
        return at_most(t.graph.edge_count, 9, importance=-t.graph.edge_count)

    assert_mean(run_small_replicates(score_by_fewer_edges, [-7, -5])[:, -1], binom.sf(9, 28, 0.25))


def test_other_streams_are_part_of_the_state():
    def with_stream(t):
        return at_most(t.graph.edge_count + t.rng().binomial(28, 0.25), 18)

    assert_mean(run_small_replicates(with_stream, [-4, -2], 0.5)[:, -1], binom.sf(18, 56, 0.25))


def test_the_pilot_redraws_streams_only_if_they_matter():
    def get_stream_probability(function):
        plan = run_pilot(create_scorer(function), Budget(10_000), np.random.default_rng(0))
        return plan.stages[1].kernel.stream_probability

    assert get_stream_probability(lambda t: at_most(t.graph.edge_count, 12)) == 0
    assert get_stream_probability(lambda t: at_most(t.rng().normal(), 2.3)) == 1


@pytest.mark.parametrize("weights", [None, [0.6, 3, 1, 0.8]], ids=["plain", "capped weights"])
def test_tilted_graphs_are_weighted_back_to_the_model(weights, enumerate_graphs):
    model = BlockModel([2, 2], [[0.6, 0.1], [0.1, 0.2]], weights)
    mixture, space, rng = TiltMixture(model), enumerate_graphs(model), np.random.default_rng(0)
    states = [mixture.draw_state(rng) for _ in range(3000)]
    ratios = np.array(list(map(mixture.compute_likelihood_ratio, states)))
    edge_counts = np.array([len(state.edges) for state in states])
    for count in range(1, 5):
        expected = space.probabilities[space.graphs.sum(axis=1) == count].sum()
        assert_mean(ratios * (edge_counts == count), expected)


@pytest.mark.parametrize("total", [1000, 1001, 4999, 30_000, 200_000, 10**6 + 1, 10**8])
@pytest.mark.parametrize("fraction", [1.0, 0.15, 0.01])
def test_a_budget_is_never_exceeded(total, fraction):
    budget = Budget(total)
    for stage_count in 1, budget.max_stage_count:
        pilot_count = stage_count * budget.pilot_size
        sizes = budget.allocate_stages([0.9] * (stage_count - 1) + [fraction], pilot_count)
        cross_check_count = CROSS_CHECK_BATCH_COUNT * budget.cross_check_batch_size
        fixed_count = budget.plain_trial_count + cross_check_count + pilot_count
        assert fixed_count + budget.replicate_count * sum(sizes) <= total
        assert sizes[0] >= 1
