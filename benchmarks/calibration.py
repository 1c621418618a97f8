"""Measure how often `compare` gives the correct verdict under its default settings.

python benchmarks/calibration.py resampled   # many runs, drawn from real per-graph errors
python benchmarks/calibration.py whole       # a few real runs, on different seeds
python benchmarks/calibration.py zoo         # each broken variant, once
python benchmarks/calibration.py speed       # --max-slowdown 1.5, on a loaded machine
"""

import argparse
import copy
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import numpy as np

import sbmcheck
from sbmcheck import Algorithm, Cell, Trial
from sbmcheck.core import spectral
from sbmcheck.engine.options import DEFAULT_COMPARISON_MAX_TRIALS, ComparisonOptions
from sbmcheck.regression.grid import DEFAULT_CELLS
from sbmcheck.regression.metrics import METRICS
from sbmcheck.regression.zoo import BASES
from sbmcheck.stats import paired
from sbmcheck.stats.intervals import BoundedSample

POOL_SIZE = 2000
MARGIN = METRICS["error-rate"].default_margin
RULE = paired.PairedRule(MARGIN, ComparisonOptions().alpha, len(DEFAULT_CELLS))
UNINFORMED = Algorithm("sbmcheck.regression.zoo:vertex_order")
PARTITION = Algorithm("partition")
# Bursts of work that stream through memory, so that the load varies and evicts the caches.
LOAD_SOURCE = """
import random, time
while True:
    deadline = time.monotonic() + random.expovariate(5)
    while time.monotonic() < deadline:
        bytearray(8_000_000)
    time.sleep(random.expovariate(20))
"""


def sample_error_rates(cell):
    """Return per-graph error rates of Partition, Partition reseeded and uninformed labels."""
    runs = (PARTITION, "algorithm"), (PARTITION, "again"), (UNINFORMED, "algorithm")
    trials = (Trial(cell, index) for index in range(POOL_SIZE))
    return np.array([[trial.run(*run).score.error_rate for run in runs] for trial in trials])


def simulate_scenarios(errors, vertex_count, rng):
    """Return the base's error rates in one run, and each scenario's differences from them."""
    first, second, uninformed = errors[
        rng.integers(POOL_SIZE, size=DEFAULT_COMPARISON_MAX_TRIALS)
    ].T
    # Swapping the two at random makes the true difference zero, whatever the pool's mean.
    is_swapped = rng.random(len(first)) < 0.5
    base = np.where(is_swapped, first, second)
    noise = np.where(is_swapped, second - first, first - second)
    collapse, uniform = uninformed - base, rng.random(len(base))
    extra_error = rng.binomial(vertex_count, 0.005, len(base)) / vertex_count
    return base, {
        "other random choices": noise,
        "half a point more error": noise + extra_error,
        "gives up on 1 graph in 200": (1 - base) * (uniform < 1 / 200),
        "collapses on 1 graph in 20": collapse * (uniform < 1 / 20),
        "collapses on 1 graph in 100": collapse * (uniform < 1 / 100),
        "collapses on 1 graph in 200": collapse * (uniform < 1 / 200),
    }


def run_rule(differences, max_trials):
    samples = []
    for trial_count in paired.list_looks(max_trials):
        samples.append(BoundedSample.from_observations(differences[:trial_count]))
        if RULE.should_stop(samples[-1]):
            break
    return RULE.find_final_verdict(samples)[0]


def choose_baseline_length(errors):
    lengths = paired.BASELINE_LENGTHS
    sufficient = (n for n in lengths if paired.is_baseline_long_enough(errors[:n], RULE))
    return next(sufficient, lengths[-1])


def report_resampled_runs(run_count):
    pools = {Cell(*cell): sample_error_rates(Cell(*cell)) for cell in DEFAULT_CELLS}
    rng, verdicts_by_scenario = np.random.default_rng(0), {}
    for _ in range(run_count or 1000):
        verdicts = {}
        for cell, errors in pools.items():
            base, differences = simulate_scenarios(errors, cell.model.vertices, rng)
            budgets = {
                "algorithm": DEFAULT_COMPARISON_MAX_TRIALS,
                "baseline": choose_baseline_length(base),
            }
            for name, values in differences.items():
                for reference, max_trials in budgets.items():
                    verdict = run_rule(values, max_trials)
                    verdicts.setdefault((name, reference), []).append(verdict)
        for key, cell_verdicts in verdicts.items():
            verdicts_by_scenario.setdefault(key, []).append(cell_verdicts)
    for (name, reference), cell_verdicts in verdicts_by_scenario.items():
        print(f"{name}, against the {reference}: {summarize_verdicts(cell_verdicts)}")


def summarize_verdicts(runs):
    verdicts = np.array(runs)
    is_passing = np.isin(verdicts, ["same", "better"])
    return (
        f"{len(runs)} runs, exit 0 in {is_passing.all(axis=1).mean():.2%}, "
        f"worse in some cell in {(verdicts == 'worse').any(axis=1).mean():.2%}, "
        f"worse in every cell in {(verdicts == 'worse').all(axis=1).mean():.2%}, "
        f"cells that pass {is_passing.mean():.2%}"
    )


def compare_variant(name, seed=0):
    return sbmcheck.compare(BASES[name], f"sbmcheck.regression.zoo:{name}", seed=seed, jobs=1)


def report_full_runs(run_count):
    for name in ("other_random_choices", "half_a_point_worse", "collapses_one_in_twenty"):
        results = [compare_variant(name, seed) for seed in range(1, 1 + (run_count or 20))]
        trials = Counter(row.trials for result in results for row in result)
        cell_verdicts = [[row.verdict for row in result] for result in results]
        summary = summarize_verdicts(cell_verdicts)
        print(f"{name}: {summary}; cells by trials {dict(sorted(trials.items()))}")


def report_zoo(_):
    for name in BASES:
        cells = (
            f"{row.verdict} {row.difference:+.3f} ({row.trials})" for row in compare_variant(name)
        )
        print(f"{name}: {', '.join(cells)}")


def cluster_once(adjacency, k, *, rng):
    return spectral(adjacency, k, rng=rng)


def cluster_twice(adjacency, k, *, rng):
    spectral(adjacency, k, rng=copy.deepcopy(rng))
    return spectral(adjacency, k, rng=rng)


def report_speed_gate(run_count):
    # A call is much shorter than the scheduler's time slice, near it, and several times as long.
    options = {"n": [100, 2000, 8000], "a": 10, "b": 2, "margin": 0.2, "max_slowdown": 1.5}
    with ExitStack() as cleanup:
        for _ in range(2 * os.process_cpu_count()):
            cleanup.callback(subprocess.Popen([sys.executable, "-c", LOAD_SOURCE]).kill)
        for candidate in cluster_once, cluster_twice:
            seeds = range(run_count or 100)
            results = [sbmcheck.compare(cluster_once, candidate, seed=s, **options) for s in seeds]
            print(f"{candidate.__name__}: {sum(each.passed for each in results)} passed")
            for index, n in enumerate(options["n"]):
                timings = [result.timings[index] for result in results]
                verdicts = dict(Counter(each.verdict for each in timings))
                ratios = np.percentile([each.ratio for each in timings], [0, 50, 100]).round(2)
                trials = np.percentile([each.trials for each in timings], [50, 100])
                print(f"  n = {n}: {verdicts}, ratios {ratios}, trials {trials}", flush=True)


if __name__ == "__main__":
    reports = {
        "resampled": report_resampled_runs,
        "whole": report_full_runs,
        "zoo": report_zoo,
        "speed": report_speed_gate,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", choices=reports)
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    reports[arguments.report](arguments.runs)
