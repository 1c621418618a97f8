"""Worker processes that can be timed out, killed and replaced individually.

Each has its own pipe. Library pools share a locked queue between their workers, so killing one
worker while it holds the lock blocks all the others.
"""

import contextlib
import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import cloudpickle
import psutil
from numba.core import event
lazy from loky.backend.process import LokyProcess

from sbmcheck.authoring.randomness import register_live_generators
from sbmcheck.engine.compilation_notice import announce_compilation, print_compilation_notice
from sbmcheck.engine.garbage_collection import defer_full_collections
from sbmcheck.user_code.reference import count_loaded_values

THREAD_COUNT_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
PR_SET_PDEATHSIG = 1
POLL_SECONDS = 0.1
# On a cluster, nothing else stops a worker whose run was killed.
IDLE_TIMEOUT_SECONDS = 600
# A message to the parent costs as much as a small trial, so restarts of the timeout are throttled.
MIN_RESTART_INTERVAL_SECONDS = 0.02


class WorkerLostError(Exception):
    """The worker process died during a task."""


class WorkerTimeoutError(WorkerLostError):
    """The worker process was killed because its task exceeded the timeout."""


class Task(Protocol):
    def load_code(self) -> object:
        """Do the set-up that does not count towards the timeout."""

    def __call__(self) -> Any: ...


class WorkerPool:
    """Runs each task in an idle process, or else in a new one. It is thread-safe."""

    def __init__(self) -> None:
        self._idle_processes: list[_WorkerProcess] = []
        self._processes: list[_WorkerProcess] = []
        self._is_closed = False
        self._lock = threading.Lock()

    def start_processes(self, count: int) -> None:
        """Start idle processes until there are `count`, without waiting for their imports."""
        with self._lock:
            started = [_WorkerProcess() for _ in range(count - len(self._processes))]
            self._processes += started
            self._idle_processes[:0] = started

    def execute_task(self, payload: bytes, timeout: float | None) -> Any:
        """Run the pickled Task `payload`, and return its result."""
        with self._lock:
            if self._is_closed:
                raise WorkerLostError("the run has ended")
            self._idle_processes = [
                process for process in self._idle_processes if process.is_alive()
            ]
            self._processes = [process for process in self._processes if process.is_alive()]
            if not self._idle_processes:
                self._processes.append(_WorkerProcess())
            process = self._idle_processes.pop() if self._idle_processes else self._processes[-1]
        try:
            return process.execute_task(payload, timeout)
        finally:
            with self._lock:
                self._idle_processes.append(process)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in self._processes:
                process.kill()


def run_isolated(task: Task, timeout: float | None, *, is_built_in: bool) -> Any:
    """Run `task` in a worker process and return its result.

    Args:
        task: A picklable Task.
        timeout: The limit in seconds, or None for no limit.
        is_built_in: If True and `timeout` is None, run in the calling process.

    Raises:
        WorkerLostError: The worker crashed or exceeded `timeout`.
    """
    if is_built_in and timeout is None:
        with announce_compilation():
            return task()
    with contextlib.closing(WorkerPool()) as pool:
        return pool.execute_task(cloudpickle.dumps(task), timeout)


class _WorkerProcess:
    def __init__(self) -> None:
        self._pipe, child_pipe = multiprocessing.Pipe()
        # joblib's processes persist between calls, so two versions of a module would share them.
        environment = dict.fromkeys(THREAD_COUNT_VARIABLES, "1") | {"JOBLIB_MULTIPROCESSING": "0"}
        # loky starts a new interpreter without running the user's script again.
        self._process = LokyProcess(
            target=_serve_tasks, args=(child_pipe, os.getpid()), env=environment
        )
        self._process.start()
        child_pipe.close()

    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def execute_task(self, payload: bytes, timeout: float | None) -> Any:
        try:
            self._pipe.send_bytes(payload)
            kind, value = self._wait_for_reply(timeout)
        except EOFError, OSError:
            self.kill()
            exit_code = self._process.exitcode
            cause = (
                signal.strsignal(-exit_code)
                if exit_code and exit_code < 0
                else f"exit status {exit_code}"
            )
            raise WorkerLostError(f"the worker crashed ({cause})") from None
        if kind == "raised":
            raise value
        return value

    def _wait_for_reply(self, timeout: float | None) -> tuple[str, Any]:
        elapsed, is_clock_running = 0.0, False
        while True:
            start = time.monotonic()
            has_message = self._pipe.poll(POLL_SECONDS)
            elapsed += is_clock_running * (time.monotonic() - start)
            if has_message:
                kind, value = pickle.loads(self._pipe.recv_bytes())
                if kind == "restart":
                    elapsed = 0.0
                elif kind == "clock":
                    is_clock_running = value
                elif kind == "compiling":
                    print_compilation_notice()
                else:
                    return kind, value
            elif not self.is_alive():
                raise EOFError
            if timeout is not None and elapsed > timeout:
                self.kill()
                raise WorkerTimeoutError(f"no answer within the timeout of {timeout:g} s")

    def kill(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            if self.is_alive():
                worker = psutil.Process(self._process.pid)
                for process in [*worker.children(recursive=True), worker]:
                    process.kill()
        self._process.join()


class _CompilationListener(event.Listener):
    """Pauses the timeout's clock while numba compiles, which can take a minute on a first run."""

    def __init__(self, set_clock: Callable[[bool], None]) -> None:
        self.set_clock, self.depth = set_clock, 0

    def on_start(self, _: object) -> None:
        self.depth += 1
        if self.depth == 1:
            self.set_clock(False)

    def on_end(self, _: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.set_clock(True)


@dataclass
class _ParentConnection:
    """A worker's end of its pipe. Outside a worker there is none."""

    pipe: Any = None
    last_restart_time: float = 0.0

    def send_message(self, kind: str, value: object = None) -> None:
        self.pipe.send_bytes(cloudpickle.dumps((kind, value)))


_parent = _ParentConnection()


def restart_timeout() -> None:
    """Restart the timeout of the running task, so that it applies to each of the task's steps."""
    if _parent.pipe and time.monotonic() - _parent.last_restart_time > MIN_RESTART_INTERVAL_SECONDS:
        _parent.last_restart_time = time.monotonic()
        _parent.send_message("restart")


def _serve_tasks(pipe: Any, parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    defer_full_collections()
    os.dup2(2, 1)  # Users' output must not corrupt the JSON on standard output.
    sys.stdout = sys.stderr
    _parent.pipe, send_message = pipe, _parent.send_message
    listener = _CompilationListener(partial(send_message, "clock"))
    with (
        contextlib.suppress(EOFError, ConnectionError),
        announce_compilation(lambda: send_message("compiling")),
    ):
        while os.getppid() == parent_pid and pipe.poll(IDLE_TIMEOUT_SECONDS):
            payload = pipe.recv_bytes()
            try:
                loaded_count = count_loaded_values()
                task = pickle.loads(payload)
                task.load_code()
                if count_loaded_values() != loaded_count:
                    register_live_generators()
                send_message("clock", True)
                with event.install_listener("numba:compiler_lock", listener):
                    result = task()
                send_message("returned", result)
            except Exception as error:
                send_message("raised", error)
