"""Single measurements. run.py gives each a fresh process, so that none inherits another's heap.

Imports are lazy, so that each process loads only the libraries that it measures.
"""

import importlib
import os
import resource
import sys
import tempfile
import time
import warnings

lazy import igraph
lazy import numpy as np

lazy import sbmcheck
lazy from sbmcheck.core import Model, sample

TWO_BLOCK_CLAIMS = ("corollary-3", "lemma-6", "theorem-5", "eq-3.65", "lemma-10")
K_BLOCK_CLAIMS = ("lemma-11", "lemma-12", "algorithm-8-corrected")


def get_cpu_seconds():
    """Return the CPU time of this process and its terminated children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def time_call(function, *arguments, clock=get_cpu_seconds):
    start = clock()
    result = function(*arguments)
    return clock() - start, result


def make_check_function(claims, cell, jobs=1, **check_options):
    """Return a function that checks `claims` for some trials and returns each claim's mean."""

    def check(trial_count):
        with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Few trials cannot certify δ.
            options = {
                "method": "sample",
                "trials": trial_count,
                "jobs": jobs,
                "out": f"{directory}/run",
                **check_options,
            }
            rows = sbmcheck.check(*claims, **dict(zip("nabk", cell, strict=False)), **options).rows
        return {row.claim: row.statistic.mean for row in rows}

    return check


def time_marginal_trial(check, trial_count, clock=get_cpu_seconds):
    """Return the seconds per trial after the first, and each claim's mean."""
    seconds, means = time_call(check, 1 + trial_count, clock=clock)
    return (seconds - time_call(check, 1, clock=clock)[0]) / trial_count, means


def time_sbmcheck_trial(cell, trial_count, options):
    """Time a trial, after a warm-up run that compiles kernels and allocates memory."""
    check = make_check_function(
        TWO_BLOCK_CLAIMS if len(cell) == 3 else K_BLOCK_CLAIMS, cell, **options
    )
    check(1 + trial_count)
    return time_marginal_trial(check, trial_count)


def time_reference_trial(module_name, cell, trial_count):
    run_trial, rng = importlib.import_module(module_name).run_trial, np.random.default_rng(0)
    run_trial(*cell, rng)
    seconds, rows = time_call(lambda: [run_trial(*cell, rng) for _ in range(trial_count)])
    return seconds / trial_count, {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def time_sampling(n, a, b, repeat_count):
    """Return the seconds to sample a graph with igraph, and with sbmcheck as a SciPy matrix."""
    model, rng = Model(n, a, b), np.random.default_rng(0)
    rates = model.blocks.probabilities.tolist()
    samplers = (lambda: igraph.Graph.SBM(rates, [n, n]), lambda: sample(model, rng).to_csr())
    return [min(time_call(sampler)[0] for _ in range(repeat_count)) for sampler in samplers]


def time_workers(cell, trial_count):
    """Return the wall-clock seconds per additional trial with one worker, and with two."""
    make_check_function(TWO_BLOCK_CLAIMS, cell)(10)
    seconds = []
    for jobs in (1, 2):
        check = make_check_function(TWO_BLOCK_CLAIMS, cell, jobs)
        short_seconds, long_seconds = (
            time_call(check, count, clock=time.perf_counter)[0]
            for count in (trial_count, 3 * trial_count)
        )
        seconds.append((long_seconds - short_seconds) / (2 * trial_count))
    return seconds


def time_engine_overhead(trial_count):
    """Return the engine's seconds per claim and trial, measured on trivial claims."""

    def bound_index(t):
        """The index is below a billion."""
        return sbmcheck.at_most(t.index, 1e9)

    claims = [sbmcheck.claim(f"idle-{i}")(bound_index) for i in range(len(TWO_BLOCK_CLAIMS))]
    check = make_check_function(claims, (100, 10, 2))
    check(10)
    return time_marginal_trial(check, trial_count, clock=time.perf_counter)[0] / len(claims)


def measure_memory(cell):
    """Return one trial's increase in peak memory, the peak, both in bytes, and its seconds."""

    def get_peak_bytes():
        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        # A large trial runs in a worker.
        scopes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return bytes_per_unit * max(resource.getrusage(scope).ru_maxrss for scope in scopes)

    make_check_function(TWO_BLOCK_CLAIMS, (1000, *cell[1:]))(2)
    initial_peak = get_peak_bytes()
    seconds, _ = time_call(make_check_function(TWO_BLOCK_CLAIMS, cell), 1)
    return get_peak_bytes() - initial_peak, get_peak_bytes(), seconds
