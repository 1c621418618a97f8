"""Scheduling batches on workers until every stopping rule has stopped."""

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field, replace
from itertools import islice

from sbmcheck.engine.batch import Batch, Outcomes, Simulation
from sbmcheck.engine.options import ProgressCallback
from sbmcheck.engine.processes import WorkerLostError, WorkerTimeoutError
from sbmcheck.engine.stopping import StoppingRule
from sbmcheck.engine.store import Store
from sbmcheck.engine.workers import BatchFuture, Workers

# Long enough to amortise a batch's overhead, and short enough to waste few trials after a stop.
BATCH_SECONDS = 0.2
# Batches grow gradually, since a row that always fails stops within a few trials.
BATCH_GROWTH_FACTOR = 8
# A second batch is queued behind each running one, so that no worker idles between batches.
BATCHES_PER_WORKER = 2
# One crash may be caused by the machine. This many on one trial are attributed to the trial.
MAX_CRASH_COUNT = 3
POLL_SECONDS = 0.25


class ReorderBuffer:
    """Passes outcomes to a stopping rule in index order, starting with the stored ones."""

    def __init__(self, rule: StoppingRule, store: Store) -> None:
        self.rule = rule
        self.next_unscheduled_index = 0
        self._next_delivered_index = 0
        self._pending_by_start: dict[int, Outcomes] = {}
        self._first_failed_index = math.inf
        for chunk in store.iter_chunks(rule.measurement.key):
            self.add_chunk(chunk)

    @property
    def is_finished(self) -> bool:
        return (
            self.rule.target_trial_count <= self.rule.trial_count
            or self._next_delivered_index >= self._first_failed_index
        )

    @property
    def completed_fraction(self) -> float:
        return 1.0 if self.is_finished else self.rule.trial_count / self.rule.target_trial_count

    def needs_trial(self, index: int) -> bool:
        return not self.is_finished and index < self._first_failed_index

    def find_next_gap(self) -> range:
        """Return the first run of required indices that are neither stored nor scheduled."""
        start = max(self.next_unscheduled_index, self._next_delivered_index)
        while (chunk := self._pending_by_start.get(start)) and chunk.stop > start:
            start = chunk.stop
        self.next_unscheduled_index = start
        if not self.needs_trial(start):
            return range(0)
        later_starts = [index for index in self._pending_by_start if index > start]
        return range(start, min([self.rule.target_trial_count, *later_starts]))

    def add_chunk(self, chunk: Outcomes) -> None:
        if chunk.failure is not None:
            self._first_failed_index = min(self._first_failed_index, chunk.stop)
        self._pending_by_start[chunk.start] = chunk
        while ready := self._pending_by_start.pop(self._next_delivered_index, None):
            if len(ready.records) and self.rule.trial_count < self.rule.target_trial_count:
                self.rule.add_records(ready.records)
            self._next_delivered_index = ready.stop


@dataclass(eq=False)
class _CellGroup:
    """The buffers of the measurements at one cell, which share its graphs, or of one Simulation."""

    buffers: list[ReorderBuffer]
    batch_size: int = 0
    """0 until the first batch has been timed, unless its trials are known to be long."""
    job_count: int = 0


@dataclass
class _Job:
    group: _CellGroup
    buffers: Sequence[ReorderBuffer]
    indices: range
    crash_count: int = 0

    @property
    def is_exclusive(self) -> bool:
        """The last attempt runs alone, in case other workers exhausted the memory."""
        return self.crash_count == MAX_CRASH_COUNT - 1


@dataclass
class BatchScheduler:
    """Computes the trials that stopping rules request, and adds them to the store."""

    store: Store
    workers: Workers
    seed: int
    timeout: float | None = None
    progress: ProgressCallback | None = None
    solver_tolerance: float | None = None
    _running_jobs: dict[BatchFuture, _Job] = field(default_factory=dict)
    _retry_queue: deque[_Job] = field(default_factory=deque)
    _outcome_count: int = 0

    def run_until_stopped(self, rules: Iterable[StoppingRule]) -> None:
        rule_groups: dict[Hashable, list[StoppingRule]] = defaultdict(list)
        for rule in rules:
            rule_groups[rule.measurement.group_key].append(rule)
        waiting = (
            _CellGroup(
                [ReorderBuffer(rule, self.store) for rule in group_rules],
                batch_size=int(isinstance(key, Simulation)),
            )
            for key, group_rules in rule_groups.items()
        )
        # Only a few cells are active at a time, so that a step's cost is independent of the grid.
        active: list[_CellGroup] = []
        finished_count = 0
        while finished_count < len(rule_groups):
            capacity = BATCHES_PER_WORKER * self.workers.count
            active += islice(waiting, max(0, capacity - len(active)))
            self._submit_jobs(active, capacity)
            self._collect_results()
            finished_count += len(active)
            active = [group for group in active if not all(b.is_finished for b in group.buffers)]
            finished_count -= len(active)
            if self.progress:
                partial = sum(min(b.completed_fraction for b in group.buffers) for group in active)
                self.progress((finished_count + partial) / len(rule_groups), self._outcome_count)

    def _submit_jobs(self, groups: list[_CellGroup], capacity: int) -> None:
        while len(self._running_jobs) < capacity and (job := self._get_next_job(groups)):
            measurements = [buffer.rule.measurement for buffer in job.buffers]
            future = self.workers.submit_batch(
                Batch(measurements, job.indices, self.seed, self.solver_tolerance), self.timeout
            )
            self._running_jobs[future] = job
            if future.done():
                return

    def _get_next_job(self, groups: list[_CellGroup]) -> _Job | None:
        if any(job.is_exclusive for job in self._running_jobs.values()):
            return None
        while self._retry_queue:
            if self._retry_queue[0].is_exclusive and self._running_jobs:
                return None
            job = self._retry_queue.popleft()
            job.buffers = [b for b in job.buffers if b.needs_trial(job.indices.start)]
            if job.buffers:
                return job
            job.group.job_count -= 1
        for group in sorted(groups, key=lambda group: group.job_count):
            gaps = {buffer: gap for buffer in group.buffers if (gap := buffer.find_next_gap())}
            if gaps and (group.batch_size or not group.job_count):
                return _create_job(group, gaps)
        return None

    def _collect_results(self) -> None:
        for future in wait(self._running_jobs, POLL_SECONDS, FIRST_COMPLETED).done:
            job = self._running_jobs.pop(future)
            job.group.job_count -= 1
            try:
                outcomes, seconds = future.result()
            except WorkerLostError as error:
                self._retry_job(job, error)
                continue
            self._deliver_outcomes(job, outcomes)
            target_size = int(len(job.indices) * BATCH_SECONDS / max(seconds, 1e-6))
            job.group.batch_size = max(1, min(target_size, BATCH_GROWTH_FACTOR * job.indices.stop))
        self.store.commit(if_due=True)

    def _deliver_outcomes(self, job: _Job, outcomes: Sequence[Outcomes]) -> None:
        for buffer, chunk in zip(job.buffers, outcomes, strict=True):
            self.store.add_outcomes(buffer.rule.measurement.key, chunk)
            buffer.add_chunk(chunk)
            self._outcome_count += len(chunk.records)

    def _retry_job(self, job: _Job, error: WorkerLostError) -> None:
        """Bisect a lost batch until the failure is isolated to one measurement and one trial."""
        if len(job.indices) > 1:
            half = len(job.indices) // 2
            parts = [replace(job, indices=i) for i in (job.indices[:half], job.indices[half:])]
        elif len(job.buffers) > 1:
            half = len(job.buffers) // 2
            parts = [replace(job, buffers=b) for b in (job.buffers[:half], job.buffers[half:])]
        elif job.crash_count + 1 < MAX_CRASH_COUNT and not isinstance(error, WorkerTimeoutError):
            parts = [replace(job, crash_count=job.crash_count + 1)]
        else:
            self._deliver_outcomes(job, [Outcomes(job.indices.start, failure=str(error))])
            return
        job.group.job_count += len(parts)
        self._retry_queue.extendleft(reversed(parts))


def _create_job(group: _CellGroup, gaps: dict[ReorderBuffer, range]) -> _Job:
    """Schedule the earliest missing trials, for all the buffers that lack them."""
    start = min(gap.start for gap in gaps.values())
    boundaries = [
        index for gap in gaps.values() for index in (gap.start, gap.stop) if index > start
    ]
    indices = range(start, min(start + max(group.batch_size, 1), *boundaries))
    buffers = [buffer for buffer, gap in gaps.items() if gap.start == start]
    for buffer in buffers:
        buffer.next_unscheduled_index = indices.stop
    group.job_count += 1
    return _Job(group, buffers, indices)
