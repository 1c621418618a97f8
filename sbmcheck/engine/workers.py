"""The interface of workers, and its implementation on the local machine."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import cloudpickle
from threadpoolctl import ThreadpoolController

from sbmcheck.engine.batch import Batch, Outcomes
from sbmcheck.engine.processes import WorkerPool
from sbmcheck.engine.signals import defer_interrupts

BatchFuture = Future[tuple[list[Outcomes], float]]

# Starting workers takes about this long, so a shorter run stays in this process.
MAX_IN_PROCESS_SECONDS = 1.5
# Compiled loops ignore Ctrl-C, so larger graphs go to a process that can be killed.
MAX_IN_PROCESS_EDGES = 2e6


class Workers(Protocol):
    @property
    def count(self) -> int:
        """The number of batches that can run concurrently."""

    def submit_batch(self, batch: Batch, timeout: float | None) -> BatchFuture:
        """Start `batch`. The future raises WorkerLostError after a crash or a timeout."""

    def start_processes(self, count: int) -> None:
        """Prepare for `count` concurrent batches, without waiting."""

    def close(self) -> None:
        """Kill all running work."""


class LocalWorkers:
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = WorkerPool()
        self._threads = ThreadPoolExecutor(count)
        self._thread_controller = ThreadpoolController()
        self._in_process_seconds = 0.0

    def submit_batch(self, batch: Batch, timeout: float | None) -> BatchFuture:
        if timeout is None and self._can_run_in_process(batch):
            return self._run_in_process(batch)
        return self._threads.submit(self._pool.execute_task, cloudpickle.dumps(batch), timeout)

    def start_processes(self, count: int) -> None:
        self._pool.start_processes(min(count, self.count))

    def _can_run_in_process(self, batch: Batch) -> bool:
        if self.count > 1 and self._in_process_seconds > MAX_IN_PROCESS_SECONDS:
            return False
        cell = batch.measurements[0].cell
        return all(measurement.is_built_in for measurement in batch.measurements) and (
            cell is None or cell.model.expected_edges + cell.model.vertices <= MAX_IN_PROCESS_EDGES
        )

    def _run_in_process(self, batch: Batch) -> BatchFuture:
        future, start = BatchFuture(), time.perf_counter()
        # One thread, as in a worker: more would change the order of sums, and so the last digits.
        with defer_interrupts(), self._thread_controller.limit(limits=1):
            future.set_result(batch())
        self._in_process_seconds += time.perf_counter() - start
        return future

    def close(self) -> None:
        self._pool.close()
        self._threads.shutdown(cancel_futures=True)
