"""References to functions and claims that any process can load."""

import importlib
import linecache
import pickle
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from sbmcheck.core.algorithms import BUILT_IN
from sbmcheck.errors import InputError
from sbmcheck.user_code.hashing import is_sbmcheck_module
from sbmcheck.user_code.importer import SnapshotImporter, import_lazy_modules
from sbmcheck.user_code.revision import Revision
from sbmcheck.user_code.shared_state import bypass_shared_state
from sbmcheck.user_code.sources import Source, hash_bytes

_importers: dict[str, SnapshotImporter] = {}
_loaded_values: dict[tuple[str, tuple[str, str] | bytes], Any] = {}


def register_importer(importer: SnapshotImporter) -> None:
    """Register `importer`, and discard the values loaded from an earlier import of its sources.

    That import may have read different data files.
    """
    _importers[importer.key or ""] = importer
    for cache_key in [cache_key for cache_key in _loaded_values if cache_key[0] == importer.key]:
        del _loaded_values[cache_key]


def count_loaded_values() -> int:
    """Return the number of references that this process has loaded."""
    return len(_loaded_values)


@dataclass(frozen=True)
class CodeReference[T]:
    """A picklable snapshot of a function or claim. Later edits to its files do not affect it.

    Attributes:
        name: The name to display.
        spec: The argument of `load_reference` that loads it again, or None if it has no file.
        fingerprints: The hash of its file and of each local module that it imports, by file name.
            A key in angle brackets denotes an installed module or code in memory.
        target: The module name and attribute to import, or a pickle.
        sources: The local modules that it may import, by module name.
        key: The hash of `sources`, which selects the importer.
        cell_lines: The source of its notebook cells, by the file name in their code objects.
        revision: The git commit that `sources` come from, if any.
    """

    name: str
    spec: str | None
    fingerprints: dict[str, str] = field(compare=False)
    target: tuple[str, str] | bytes = field(repr=False)
    sources: dict[str, Source] = field(default_factory=dict, repr=False, compare=False)
    key: str = field(default="", repr=False)
    cell_lines: dict[str, list[str]] = field(default_factory=dict, repr=False, compare=False)
    revision: Revision | None = field(default=None, repr=False, compare=False)

    @property
    def is_built_in(self) -> bool:
        """Whether the code is part of sbmcheck."""
        return not self.fingerprints

    def get_object(self) -> T:
        """Return the object, which is loaded once in each process.

        Raises:
            InputError: Importing or unpickling it failed.
        """
        cache_key = self.key, self.target
        if cache_key not in _loaded_values:
            with self.enter_scope(), self._guard_import():
                _loaded_values[cache_key] = self._load_object()
        return cast(T, _loaded_values[cache_key])

    def enter_scope(self) -> AbstractContextManager[None]:
        """Return a context manager in which imports find `sources`. Call the code inside it."""
        if not self.key:
            return nullcontext()
        if self.key not in _importers:
            _importers[self.key] = SnapshotImporter(self.sources, self.key, self.revision)
        return _importers[self.key].enter_scope()

    def _guard_import(self) -> AbstractContextManager[None]:
        return nullcontext() if self.is_built_in else guard_import(self.name, self.sources)

    def _load_object(self) -> Any:
        if isinstance(self.target, bytes):
            for file, lines in self.cell_lines.items():
                linecache.cache[file] = (0, None, lines, file)
            return pickle.loads(self.target)
        module_name, attribute = self.target
        module = importlib.import_module(module_name)
        import_lazy_modules(self.sources)
        return attrgetter(attribute)(module)


@contextmanager
def guard_import(name: str, sources: Mapping[str, Source]) -> Iterator[None]:
    """Run a user's import without shared caches or standard output. Any error is an InputError."""
    try:
        with redirect_stdout(sys.stderr), bypass_shared_state():
            yield
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {name}: {_describe_import_error(error, sources)}") from error


def _describe_import_error(error: BaseException, sources: Mapping[str, Source]) -> str:
    """Return the cause of `error`, after its innermost file and line in `sources`, if any."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        cause = f"it calls sys.exit({error.code!r}) on import. "
        cause += 'Put script code under `if __name__ == "__main__":`.'
    paths = {source.path for source in sources.values()}
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in paths
    ]
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {cause}" if frames else cause


def create_installed_reference(module: ModuleType, attribute: str) -> CodeReference[Any]:
    """Return a reference to an installed library's object, which each process imports itself."""
    spec = f"{module.__name__}:{attribute}"
    name = next((name for name in BUILT_IN if BUILT_IN[name] == spec), spec)
    return CodeReference(name, spec, _hash_installed_module(module), (module.__name__, attribute))


def _hash_installed_module(module: ModuleType) -> dict[str, str]:
    if is_sbmcheck_module(module.__name__):
        return {}
    file = getattr(module, "__file__", None)
    return {f"<{module.__name__}>": hash_bytes(Path(file).read_bytes() if file else b"")}
