"""The scheduler, with workers that finish out of order and lose batches."""

import random
from concurrent.futures import Future
from threading import Timer

import pytest

from sbmcheck import Cell, at_most, claim
from sbmcheck.checking.case import Case
from sbmcheck.checking.evidence import summarize_trials
from sbmcheck.checking.stopping import ClaimStoppingRule, DecisionRule
from sbmcheck.engine.batch import Batch
from sbmcheck.engine.processes import WorkerLostError
from sbmcheck.engine.scheduler import BatchScheduler
from sbmcheck.engine.store import open_store
from sbmcheck.user_code import create_reference

RULE = DecisionRule(alpha=0.01)
BERNOULLI_CLAIM = create_reference(claim("coin")(lambda t, p=0.0: at_most(t.rng().random(), 1 - p)))
CASES = [Case(BERNOULLI_CLAIM, Cell(10, a, 1), {"p": p}) for a in (2, 3) for p in (0.0, 0.02, 0.3)]


class FlakyWorkers:
    count = 3

    def __init__(self, seed, interrupt_after=10**6, crash_index=None):
        self.random, self.interrupt_after, self.crash_index = (
            random.Random(seed),
            interrupt_after,
            crash_index,
        )

    def submit_batch(self, batch, timeout):
        self.interrupt_after -= 1
        if self.interrupt_after < 0:
            raise KeyboardInterrupt
        future = Future()
        must_crash = CASES[1] in batch.measurements and self.crash_index in batch.indices
        if must_crash or (len(batch.indices) > 1 and self.random.random() < 0.2):
            future.set_exception(WorkerLostError("it crashed"))
        else:
            Timer(self.random.random() / 200, future.set_result, [batch()]).start()
        return future


def run_attempts(*attempts):
    with open_store(None) as store:
        for workers in attempts:
            try:
                BatchScheduler(store, workers, seed=0).run_until_stopped(
                    [ClaimStoppingRule(case, RULE) for case in CASES]
                )
            except KeyboardInterrupt:
                continue
        return [summarize_trials(case, store.read_outcomes(case.key), RULE) for case in CASES]


@pytest.fixture(scope="module")
def expected():
    outcomes = [Batch([case], range(2000), 0)()[0][0] for case in CASES]
    return [summarize_trials(case, each, RULE) for case, each in zip(CASES, outcomes, strict=True)]


@pytest.mark.parametrize("seed", range(5))
def test_reordering_crashes_and_interrupts_do_not_change_rows(seed, expected):
    interrupted = [FlakyWorkers(seed + step, interrupt_after=5 + 3 * step) for step in range(4)]
    assert run_attempts(*interrupted, FlakyWorkers(seed)) == expected


def test_crash_is_attributed_to_one_trial_of_one_row(expected):
    rows = run_attempts(FlakyWorkers(0, crash_index=77))
    assert (rows[1].verdict, rows[1].worst_trial, rows[1].message) == ("error", 77, "it crashed")
    assert rows[:1] + rows[2:] == expected[:1] + expected[2:]


def test_trial_that_crashes_only_under_concurrency_is_retried_alone(expected):
    class MemoryBoundWorkers(FlakyWorkers):
        futures = ()

        def submit_batch(self, batch, timeout):
            is_concurrent = not all(future.done() for future in self.futures)
            self.crash_index = 77 if is_concurrent else None
            self.futures = (*self.futures, super().submit_batch(batch, timeout))
            return self.futures[-1]

    assert run_attempts(MemoryBoundWorkers(0)) == expected
