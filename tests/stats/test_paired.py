import math

import numpy as np
import pytest
from scipy import stats

from sbmcheck.engine.options import DEFAULT_COMPARISON_MAX_TRIALS, ComparisonOptions
from sbmcheck.regression.metrics import METRICS
from sbmcheck.stats import paired
from sbmcheck.stats.intervals import DIFFERENCE_MIXTURE, BoundedSample

LOOKS = paired.list_looks(DEFAULT_COMPARISON_MAX_TRIALS)
MARGIN = METRICS["error-rate"].default_margin
RULE = paired.PairedRule(MARGIN, ComparisonOptions().alpha, cell_count=3)


def run_rule(differences):
    for look in LOOKS:
        if RULE.should_stop(sample := BoundedSample.from_observations(differences[:look])):
            break
    return RULE.decide_verdict(sample), look


def estimate_verdict_rate(verdict, draw, run_count=200):
    rng = np.random.default_rng(0)
    return np.mean(
        [run_rule(np.round(draw(rng) * 500) / 500)[0] == verdict for _ in range(run_count)]
    )


def compute_crossing_probability(rule, values, rate, verdicts, max_trials):
    """Return the probability that any trial count up to `max_trials` gives one of `verdicts`.

    A trial is `values[1]` with probability `rate`, and otherwise `values[0]`, which favours those
    verdicts. The result bounds that of every budget and every stopping rule.
    """
    surviving, crossed, boundary = np.array([1.0]), 0.0, -1
    for trials in range(1, max_trials + 1):
        surviving = np.convolve(surviving, [1 - rate, rate])
        counts = np.array([trials - boundary - 1, boundary + 1.0])
        boundary += rule.decide_verdict(BoundedSample(np.array(values, float), counts)) in verdicts
        crossed += surviving[: boundary + 1].sum()
        surviving[: boundary + 1] = 0
    return crossed


@pytest.mark.parametrize(
    ("margin", "gain", "loss"), [(0.002, 0, 1), (0.002, 0, 0.5), (0.002, -0.01, 1), (0.05, 0, 1)]
)
def test_rare_large_losses_at_the_margin_pass_with_probability_at_most_alpha(margin, gain, loss):
    rate_at_margin = (margin - gain) / (loss - gain)
    rule = paired.PairedRule(margin, 0.05, cell_count=3)
    probability = compute_crossing_probability(
        rule,
        (gain, loss),
        rate_at_margin,
        ("same", "better"),
        max_trials=DEFAULT_COMPARISON_MAX_TRIALS,
    )
    assert 0.025 < probability <= 0.05


def test_a_candidate_at_the_margin_is_worse_with_probability_at_most_alpha_over_the_cells():
    # The difference is 0.01 on most graphs and −1 on the rest, so its mean equals the margin.
    rate = (0.01 - RULE.margin) / 1.01
    probability = compute_crossing_probability(
        RULE, (0.01, -1), rate, ["worse"], max_trials=DEFAULT_COMPARISON_MAX_TRIALS
    )
    assert 0.005 < probability <= RULE.alpha / 3


@pytest.mark.parametrize("trials", [3, 100, 1497, 1600, 6000])
@pytest.mark.parametrize("rate", [0.00201, 0.005, 0.01])
def test_false_pass_probability_is_at_most_alpha_at_a_fixed_trial_count(trials, rate):
    passing = [
        count
        for count in range(min(trials, 100) + 1)
        if RULE.decide_verdict(BoundedSample(np.array([0.0, 1]), np.array([trials - count, count])))
        == "same"
    ]
    assert stats.binom.pmf(passing, trials, rate).sum() <= RULE.alpha
    assert bool(passing) == (trials >= 1600)


def test_the_interval_ends_where_the_wealth_reaches_its_threshold():
    values = np.random.default_rng(0).uniform(-0.3, 0.5, 40)
    stakes, weights = DIFFERENCE_MIXTURE

    def compute_wealth(values, mean):
        products = (math.prod(1 + c * (mean - x) / (1 - mean) for x in values) for c in stakes)
        return sum(weight * product for weight, product in zip(weights, products, strict=True))

    low, high = RULE.compute_interval(BoundedSample.from_observations(values))
    assert sum(weights) == pytest.approx(1)
    assert (compute_wealth(-values, -low), compute_wealth(values, high)) == pytest.approx((60, 20))


@pytest.mark.parametrize("max_trials", [1, 25, 29, 30, 1600, 1601, 10**8])
def test_looks_increase_and_end_at_max_trials(max_trials):
    looks = paired.list_looks(max_trials)
    assert (looks[-1], looks) == (max_trials, sorted(set(looks)))


def test_zero_differences_pass_within_the_shortest_default_baseline():
    assert run_rule(np.zeros(6000)) == ("same", 1600)
    assert 1497 <= RULE.estimate_trials_needed(BoundedSample.from_observations([0] * 3)) <= 1600


def test_a_large_difference_stops_at_the_first_look():
    assert run_rule(np.full(6000, 0.3)) == ("worse", LOOKS[0])
    assert run_rule(np.full(6000, -0.3)) == ("better", LOOKS[0])


def test_a_candidate_that_is_not_worse_passes_though_it_may_be_better():
    sample = BoundedSample.from_observations([-0.022, 0.018] * 700)
    low, high = RULE.compute_interval(sample)
    assert low < -RULE.margin < high < RULE.margin
    assert (RULE.decide_verdict(sample), RULE.should_stop(sample)) == ("same", True)


def test_a_pass_is_retained_if_later_trials_widen_the_interval():
    gains = [-0.007] * 400
    looks = [BoundedSample.from_observations(values) for values in (gains, [*gains, 1, 1])]
    assert [RULE.decide_verdict(look) for look in looks] == ["same", "inconclusive"]
    assert not RULE.should_stop(looks[0])
    assert RULE.find_final_verdict(looks) == ("same", RULE.compute_interval(looks[0]))


def test_trial_estimate_is_none_for_a_difference_at_the_margin():
    assert RULE.estimate_trials_needed(BoundedSample.from_observations([RULE.margin] * 9)) is None


def test_power_is_at_least_99_percent():
    assert estimate_verdict_rate("same", lambda rng: rng.normal(0, 0.02, LOOKS[-1])) >= 0.99
    assert estimate_verdict_rate("worse", lambda rng: rng.normal(0.005, 0.02, LOOKS[-1])) >= 0.99
    assert estimate_verdict_rate("worse", lambda rng: 0.45 * (rng.random(LOOKS[-1]) < 0.05)) >= 0.99


@pytest.mark.parametrize(("deviation", "length"), [(0, 1600), (0.008, 3200), (0.02, 6000)])
def test_a_noisier_algorithm_gets_a_longer_baseline(deviation, length):
    errors = np.random.default_rng(0).normal(0.1, deviation, 6000)
    lengths = [
        n for n in paired.BASELINE_LENGTHS if paired.is_baseline_long_enough(errors[:n], RULE)
    ]
    assert min(lengths, default=6000) == length
