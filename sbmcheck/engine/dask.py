"""Running batches on dask.distributed.

A Dask worker passes each batch to a child process, as a local run does. Dask cannot stop a running
task, so otherwise a crash or hang in user code would cost the cluster a worker.
"""

import contextlib
import multiprocessing
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle
lazy import distributed

from sbmcheck.engine.batch import Batch
from sbmcheck.engine.processes import WorkerLostError, WorkerPool
from sbmcheck.engine.provenance import hash_package_source
from sbmcheck.engine.workers import BatchFuture
from sbmcheck.errors import InputError

CONNECT_TIMEOUT_SECONDS = 10
# Batch systems add and remove workers continually, so the count is refreshed this often.
COUNT_REFRESH_SECONDS = 2

_pools_by_run_id: dict[str, WorkerPool] = {}


class DaskWorkers:
    def __init__(self, scheduler: Any) -> None:
        """Connect to the address `scheduler`, or use a `distributed.Client` and leave it open."""
        self._owns_client = isinstance(scheduler, str)
        self._client = _connect_client(scheduler) if self._owns_client else scheduler
        self._run_id = uuid.uuid4().hex
        self._running_tasks: set[Any] = set()
        self._count, self._count_refresh_time = 1, -float("inf")

    @property
    def count(self) -> int:
        if time.monotonic() - self._count_refresh_time > COUNT_REFRESH_SECONDS:
            with self._translate_connection_errors():
                thread_count = sum(self._client.nthreads().values())
            if not thread_count and self._count != 0:
                print("Waiting for the Dask scheduler to have a worker.", file=sys.stderr)
            self._count = thread_count
            self._count_refresh_time = time.monotonic()
        return max(1, self._count)

    def submit_batch(self, batch: Batch, timeout: float | None) -> BatchFuture:
        future = BatchFuture()

        def forward_result(task: Any) -> None:
            self._running_tasks.discard(task)
            try:
                with self._translate_connection_errors():
                    future.set_result(task.result())
            except distributed.KilledWorker:
                future.set_exception(WorkerLostError("the Dask worker died"))
            except Exception as error:
                future.set_exception(error)

        arguments = self._run_id, hash_package_source(), cloudpickle.dumps(batch), timeout
        with self._translate_connection_errors():
            task = self._client.submit(_run_batch, *arguments, pure=False)
        self._running_tasks.add(task)
        task.add_done_callback(forward_result)
        return future

    def start_processes(self, count: int) -> None:
        """Do nothing, since only the scheduler knows which workers will receive the batches."""

    def close(self) -> None:
        with contextlib.suppress(InputError), self._translate_connection_errors():
            self._client.cancel(list(self._running_tasks))
            self._client.run(_close_pool, self._run_id, on_error="ignore")
        if self._owns_client:
            self._client.close()

    @contextlib.contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            raise InputError(
                f"lost the Dask scheduler ({type(error).__name__}). "
                "Finished trials are saved: continue with --resume."
            ) from error


def _connect_client(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("--scheduler needs Dask: install sbmcheck's `cluster` extra") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None


def _run_batch(run_id: str, source_hash: str, payload: bytes, timeout: float | None) -> Any:
    if source_hash != hash_package_source():
        raise InputError("a Dask worker has another version of sbmcheck; install the same on all")
    # Dask's nanny marks its workers as daemons, which may not start processes. Ours exit with it.
    multiprocessing.current_process().daemon = False
    return _pools_by_run_id.setdefault(run_id, WorkerPool()).execute_task(payload, timeout)


def _close_pool(run_id: str) -> None:
    # The closed pool is kept, so that a late batch starts no new process.
    _pools_by_run_id.setdefault(run_id, WorkerPool()).close()
