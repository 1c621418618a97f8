"""The speed gate, on simulated clocks. benchmarks/calibration.py measures it under real load."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

import sbmcheck
from sbmcheck.engine.options import MAX_TRIAL_COUNT
from sbmcheck.stats.intervals import compute_median_upper_bound

OPTIONS = "-n 20 -a 10 -b 3 --margin 0.2 -j 1"


@pytest.fixture
def set_clock(monkeypatch):
    """Make each run of an algorithm take `get_seconds(name, call_index)` seconds."""

    def set_clock(get_seconds):
        clock, call_indices = SimpleNamespace(seconds=0.0), itertools.count()
        call_algorithm = sbmcheck.Algorithm.__call__

        def call_and_advance(algorithm, *args, **kwargs):
            clock.seconds += get_seconds(algorithm.name, next(call_indices))
            return call_algorithm(algorithm, *args, **kwargs)

        monkeypatch.setattr(sbmcheck.Algorithm, "__call__", call_and_advance)
        timer = SimpleNamespace(perf_counter=lambda: clock.seconds)
        monkeypatch.setattr("sbmcheck.authoring.trial.time", timer)

    return set_clock


@pytest.mark.parametrize("alpha", [0.05, 0.005])
def test_exact_chance_that_the_median_bound_ever_fails_is_below_alpha(alpha):
    survival, failure_chance = np.ones(1), 0.0
    for size in range(1, 501):
        # survival[c]: the chance of no failure so far, with c values above the median.
        survival = np.convolve(survival, [0.5, 0.5])
        bound = compute_median_upper_bound(np.arange(size, dtype=float), alpha)
        if bound < math.inf:
            failing_count = size - int(bound)
            assert binom.cdf(failing_count - 1, size, 0.5) < alpha
            failure_chance += survival[:failing_count].sum()
            survival[:failing_count] = 0
    assert alpha / 10 < failure_chance < alpha


@pytest.mark.parametrize(("ratio", "verdict", "status"), [(5, "slower", 1), (1.4, "within", 0)])
def test_gate_follows_the_ratio(cli, set_clock, ratio, verdict, status):
    set_clock(lambda name, _: ratio if name == "spectral" else 1)
    result = cli(f"compare partition spectral {OPTIONS} --max-slowdown 1.5 --json --out run")
    (timing,) = result.json["timings"]
    assert (result.status, timing["verdict"]) == (status, verdict)
    assert [*result.json["time_ratios"], *timing["interval"]] == pytest.approx([ratio] * 3)
    assert ("✗ slower" in cli("report run").out) == bool(status)
    assert ("<failure" in cli("report run --format junit").out) == bool(status)
    assert result.json["rows"] == cli(f"compare partition spectral {OPTIONS} --json").json["rows"]


def test_cost_of_running_first_cancels(cli, set_clock):
    set_clock(lambda _, call_index: 1 if call_index % 2 else 9)
    result = cli(f"compare partition spectral {OPTIONS} --max-slowdown 1.01 --json")
    assert (result.status, result.json["timings"][0]["interval"]) == (0, [1, 1])


@pytest.mark.parametrize(("ratio", "status"), [(1, 0), (2, 1)])
def test_gate_outlasts_noise_even_with_few_trials(cli, set_clock, ratio, status):
    rng = np.random.default_rng(0)

    def get_seconds(name, _):
        stall = rng.exponential(30) * (rng.random() < 0.2)
        return (ratio if name == "spectral" else 1) * rng.lognormal(0, 0.4) + stall

    set_clock(get_seconds)
    result = cli(f"compare partition spectral {OPTIONS} --trials 20 --max-slowdown 1.5 --json")
    (timing,) = result.json["timings"]
    assert (result.status, timing["verdict"]) == (status, ["within", "slower"][status])
    assert timing["trials"] > result.json["rows"][0]["trials"] == 20


def test_undecided_gate_does_not_pass(cli, set_clock):
    rng = np.random.default_rng(0)
    set_clock(lambda name, _: (1.2 if name == "spectral" else 1) * rng.lognormal())
    result = cli(f"compare partition spectral {OPTIONS} --max-trials 60 --max-slowdown 1.2")
    assert result.status == 1
    assert "possibly above the limit of 1.2" in " ".join(result.out.split())


def test_resume_measures_the_times_again(cli, set_clock):
    seconds = {"partition": 1, "spectral": 1}
    set_clock(lambda name, _: seconds[name])
    assert cli(f"compare partition spectral {OPTIONS} --max-slowdown 1.5 --out run").status == 0
    seconds["spectral"] = 3
    assert cli("compare partition spectral --out run --resume").status == 1


def test_failure_in_a_timed_trial_is_an_error(cli, set_clock):
    set_clock(lambda _, call_index: 1 / (call_index < 30))
    result = cli(f"compare partition spectral {OPTIONS} --trials 5 --max-slowdown 1.5 --json")
    assert (result.status, result.json["rows"][0]["worst_trial"]) == (3, MAX_TRIAL_COUNT + 10)


def test_timed_graphs_are_new_to_every_algorithm(cli, monkeypatch):
    calls, call_algorithm = [], sbmcheck.Algorithm.__call__

    def record_call(algorithm, adjacency, *args, **kwargs):
        calls.append((algorithm.name, adjacency.indices.tobytes()))
        return call_algorithm(algorithm, adjacency, *args, **kwargs)

    monkeypatch.setattr(sbmcheck.Algorithm, "__call__", record_call)
    cli(f"compare partition spectral spectral-partition {OPTIONS} --max-slowdown 1e9 --trials 29")
    assert len(set(calls)) == len(calls) == (3 + 2 * 2) * 29


def test_baseline_has_no_times(cli):
    cli("baseline spectral -n 20 -a 10 -b 3 --trials 5 --out base.json")
    result = cli("compare base.json spectral --max-slowdown 2")
    assert (result.status, "git:REVISION" in result.err) == (2, True)
