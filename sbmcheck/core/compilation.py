"""Numba decorators. Compiled code has no bounds checks, so its callers must validate indices."""

import zlib
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

_JIT_OPTIONS: frozendict[str, Any] = frozendict(
    nogil=True, error_model="numpy", no_cfunc_wrapper=True
)
# Kernels allocate nothing, so they can skip reference counting, which is slow to compile and run.
_KERNEL_OPTIONS = _JIT_OPTIONS | {"fastmath": {"reassoc", "contract"}, "_nrt": False}
_entry_points: dict[tuple[object, Hashable], Callable[..., object]] = {}


def jit[Function: Callable[..., object]](function: Function) -> Function:
    """Compile `function` on its first call, and cache the machine code on disk.

    Numba's cache detects edits only in the function's own file, so the function must not call
    compiled functions from other files.
    """
    return _compile_with_cache(function, _JIT_OPTIONS)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile and cache `function`, which may reorder sums and call any kernel in its directory."""
    # The cache key includes the name, so an edit anywhere in the directory invalidates it.
    function.__qualname__ += _hash_sources(Path(function.__code__.co_filename).parent)
    return _compile_with_cache(function, _KERNEL_OPTIONS)


def inner_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a kernel that only other kernels call. It is cached as part of its callers."""
    options: Mapping[str, Any] = _KERNEL_OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def call_specialised[*Arguments, R](
    function: Callable[[*Arguments], R], key: Hashable, *arguments: *Arguments
) -> R:
    """Call a compiled `function` without checking the types of `arguments`, which `key` must fix.

    Checking a nested tuple of arrays takes as long as three products with a small graph.
    """
    if (function, key) not in _entry_points:
        signature = tuple(map(numba.typeof, arguments))
        _entry_points[function, key] = cast(Any, function).compile(signature)
    return cast(R, _entry_points[function, key](*arguments))


def _compile_with_cache[Function](function: Function, options: Mapping[str, Any]) -> Function:
    """Compile `function` with `options`, and enable the disk cache if one is available."""
    dispatcher = numba.jit(nopython=True, **options)(function)
    # RuntimeError: there is no cache directory, as with a read-only installation and home.
    # AttributeError: under NUMBA_DISABLE_JIT, `dispatcher` is the plain function.
    with suppress(RuntimeError, AttributeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@cache
def _hash_sources(directory: Path) -> str:
    """Return a name suffix with the checksum of the Python files in `directory`."""
    source = b"".join(path.read_bytes() for path in sorted(directory.glob("*.py")))
    return f"_{zlib.crc32(source):08x}"
