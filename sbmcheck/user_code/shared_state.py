"""Bypassing the library state that would give one version of an algorithm another's results.

joblib.Memory keys a result by the function's name and source, and so overlooks a changed helper.
The processes of loky's reusable pool keep the first version of a module that they import.
"""

import pkgutil
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

_lock = threading.RLock()
_depth = 0


@contextmanager
def bypass_shared_state() -> Iterator[None]:
    """Inside the block, joblib.Memory caches nothing, and loky's reusable pool is one thread."""
    _update_depth(1)
    try:
        yield
    finally:
        _update_depth(-1)


def _update_depth(change: int) -> None:
    """Replace the methods while any thread is inside a block, and otherwise restore them."""
    global _depth
    with _lock:
        replacements = _list_replacements()
        _depth += change
        for cls, name, original, replacement in replacements:
            setattr(cls, name, replacement if _depth else original)


@cache
def _list_replacements() -> list[tuple[type, str, object, object]]:
    """Return (class, method name, original, replacement) for the libraries that are installed."""
    pool = "reusable_executor:_ReusablePoolExecutor"
    replacements: list[tuple[str, str, object]] = [
        ("joblib.memory:MemorizedFunc", "__call__", _call_uncached),
        ("joblib.memory:MemorizedFunc", "call_and_shelve", _shelve_uncached),
        ("joblib._parallel_backends:LokyBackend", "effective_n_jobs", lambda *_: 1),
        (f"joblib.externals.loky.{pool}", "get_reusable_executor", _create_serial_executor),
        (f"loky.{pool}", "get_reusable_executor", _create_serial_executor),
    ]
    return [
        (cls := pkgutil.resolve_name(path), name, vars(cls)[name], replacement)
        for path, name, replacement in replacements
        if find_spec(path.partition(".")[0])
    ]


def _call_uncached(memorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    return memorized.func(*args, **kwargs)


def _shelve_uncached(memorized: Any, /, *args: Any, **kwargs: Any) -> Any:
    uncached = pkgutil.resolve_name("joblib:Memory")(location=None).cache(memorized.func)
    return uncached.call_and_shelve(*args, **kwargs)


def _create_serial_executor(*, initializer: Any, initargs: Any, **_: Any) -> tuple[Executor, bool]:
    """Return an executor, and False for loky's flag that it was reused."""
    return ThreadPoolExecutor(1, initializer=initializer, initargs=initargs), False
