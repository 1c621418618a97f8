"""Correct invalidation of numba's `cache=True` in users' files.

numba validates compiled code by the modification time of its own file. It therefore ignores an edit
to a helper in another file, and raises if the file is absent. This module uses the snapshot's hash.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from numba.core import caching

_stamps: dict[str, str] = {}


def set_source_stamp(path: str, key: str) -> None:
    """Make numba reuse the cached code of the file `path` only if it was compiled under `key`."""
    if _SnapshotLocator not in caching.CacheImpl._locator_classes:
        caching.CacheImpl._locator_classes.insert(0, _SnapshotLocator)
    _stamps[path] = key


@cache
def _create_temporary_cache() -> TemporaryDirectory[str]:
    """Return the cache directory to use if the home directory is read-only."""
    return TemporaryDirectory(prefix="sbmcheck-numba-")


class _SnapshotLocator(caching.UserWideCacheLocator):
    def get_source_stamp(self) -> Any:
        return _stamps[self._py_file]

    def get_cache_path(self) -> str:
        path: str = super().get_cache_path()  # type: ignore[no-untyped-call]
        with suppress(OSError):
            Path(path).mkdir(parents=True, exist_ok=True)
        return path if os.access(path, os.W_OK) else _create_temporary_cache().name

    @classmethod
    def from_function(cls, function: Any, path: str) -> Any:
        # A module that was not imported from a snapshot keeps numba's default cache.
        is_snapshot = hasattr(function.__globals__.get("__loader__"), "serves_snapshot")
        return cls(function, path) if is_snapshot and path in _stamps else None
