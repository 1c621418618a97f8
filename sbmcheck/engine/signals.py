"""Handling Ctrl-C and SIGTERM during a run."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
# A batch takes a fraction of this, unless numba is compiling or an algorithm is slow.
INTERRUPT_TIMEOUT_SECONDS = 2.0


@contextmanager
def _install_handler(handler: Callable[..., Any]) -> Iterator[None]:
    with ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            for signal_number in STOP_SIGNALS:
                previous_handler = signal.signal(signal_number, handler)
                cleanup.callback(signal.signal, signal_number, previous_handler)
        yield


@contextmanager
def terminate_as_interrupt() -> Iterator[None]:
    """Raise KeyboardInterrupt on SIGTERM, which batch systems send before they kill a job."""
    with _install_handler(signal.default_int_handler):
        yield


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Defer KeyboardInterrupt until the block ends, or for INTERRUPT_TIMEOUT_SECONDS at most.

    numba crashes the interpreter if one is raised while it unboxes a random generator.
    """
    timers: list[threading.Timer] = []

    def defer_signal(*_: object) -> None:
        if timers:
            raise KeyboardInterrupt
        timers.append(threading.Timer(INTERRUPT_TIMEOUT_SECONDS, _thread.interrupt_main))
        timers[0].start()

    try:
        with _install_handler(defer_signal):
            yield
    finally:
        if timers:
            timers[0].cancel()
            raise KeyboardInterrupt
