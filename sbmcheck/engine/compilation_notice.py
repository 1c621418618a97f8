"""Telling the user that numba is compiling sbmcheck's loops, which otherwise looks like a hang."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

from sbmcheck.user_code.hashing import is_sbmcheck_module

NOTICE = "Compiling numerical loops on their first use. This takes up to half a minute."

# It is never released. Each worker reports to a thread of its own, and only the first may print.
_notice_lock = threading.Lock()


def print_compilation_notice() -> None:
    """Print `NOTICE` on standard error, unless this process has printed it already."""
    if _notice_lock.acquire(blocking=False):
        print(NOTICE, file=sys.stderr)


@contextmanager
def announce_compilation(
    on_cache_miss: Callable[[], None] = print_compilation_notice,
) -> Iterator[None]:
    """Call `on_cache_miss` whenever numba compiles a function of sbmcheck."""
    with event.install_listener("numba:compile", _CacheMissListener(on_cache_miss)):
        yield


class _CacheMissListener(event.Listener):
    def __init__(self, on_cache_miss: Callable[[], None]) -> None:
        self.on_cache_miss = on_cache_miss

    def on_start(self, compilation: event.Event) -> None:
        # Users' functions may have no cache, and so compile in every run.
        if is_sbmcheck_module(compilation.data["dispatcher"].py_func.__module__):
            self.on_cache_miss()

    def on_end(self, _: event.Event) -> None:
        pass
