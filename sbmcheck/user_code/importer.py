"""Importing a user's modules from a snapshot of their source.

The modules are in `sys.modules` only while their code runs, so that two projects can use the same
module names.
"""

import importlib.util
import inspect
import linecache
import sys
import threading
import traceback
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from sbmcheck.user_code.revision import Revision
from sbmcheck.user_code.sources import Source, find_local_spec, hash_bytes, is_local
lazy from sbmcheck.user_code.numba_cache import set_source_stamp

# sys.modules is shared by threads, so only one importer is active at a time.
_lock = threading.RLock()
_active_importer: SnapshotImporter | None = None

# Stored specs contain these names, so neither the prefix nor the suffix may change.
RETAINED_PREFIX = "_sbmcheck_retained_"


def retain_in_module[T](value: T, key: str) -> T:
    """Bind `value` in the user's module that is being imported, under a name derived from `key`.

    Every process can then load `value`, even if the module rebinds its name or never binds it.
    """
    frames = (frame for frame, _ in traceback.walk_stack(None))
    namespace = next(
        (frame.f_globals for frame in frames if frame.f_code.co_name == "<module>"), {}
    )
    if isinstance(namespace.get("__loader__"), SnapshotImporter):
        name = RETAINED_PREFIX + hash_bytes(key.encode())
        while name in namespace:
            name += "_"
        namespace[name] = value
    return value


def import_lazy_modules(sources: Mapping[str, Source]) -> bool:
    """Import the modules of `sources` that a `lazy import` has deferred, and return whether any.

    Otherwise their top-level code would run during each worker's first trial, where it could seed
    or create random generators. A failed import raises again when its name is used.
    """
    attempted: set[str] = set()
    while names := (sys.lazy_modules & sources.keys()) - attempted:
        attempted |= names
        for name in sorted(names):
            with suppress(Exception):
                importlib.import_module(name)
    return bool(attempted)


class SnapshotImporter:
    """A meta path finder and loader that imports from `sources` instead of from disk.

    While `key` is None, it adds each local module that is imported to `sources`. Afterwards,
    importing a local module that is not in `sources` raises ImportError. With a `revision`, the
    project's modules come from its commit, and their current versions cannot be imported.
    """

    serves_snapshot = True

    def __init__(
        self, sources: dict[str, Source], key: str | None = None, revision: Revision | None = None
    ) -> None:
        self.sources = sources
        self.key = key
        self.revision = revision
        self.find_local_spec = revision.find_local_spec if revision else find_local_spec
        self._library_names = {"__main__", "__mp_main__"}
        self._modules: dict[str, ModuleType] = {}
        self._hidden_modules: dict[str, ModuleType] = {}
        self._saved_path: list[str] = []
        self._restore_directory = ExitStack()

    @contextmanager
    def enter_scope(self) -> Iterator[None]:
        """Activate this importer, and restore the previous one on exit."""
        with _lock:
            previous, previous_path = _active_importer, sys.path[:]
            _set_active_importer(self)
            try:
                yield
            finally:
                _set_active_importer(previous)
                if previous is not self:  # `previous` may be mid-import, with its root on the path.
                    sys.path[:] = previous_path

    def hide_module(self, name: str) -> None:
        """Remove the module `name` from `sys.modules` until the scope ends."""
        if name in sys.modules:
            self._hidden_modules[name] = sys.modules.pop(name)

    def _list_scoped_names(self) -> list[str]:
        """Return the names in `sys.modules` whose modules must not enter or leave the scope."""
        names = {name for name in self.sources if name in sys.modules}
        if self.revision:
            # An import that finds its name in sys.modules never reaches `find_spec`.
            for name in sys.modules.keys() - self._library_names:
                if self.revision.is_project_module(name) or _is_local_module(sys.modules[name]):
                    names.add(name)
                else:
                    self._library_names.add(name)
        return list(names)

    @lru_cache  # noqa: B019  # Importers live as long as the process.
    def _insert_import_roots(self, path: tuple[str, ...]) -> list[str]:
        """Return `path` with the roots of `sources`, before any other local version of them.

        They come as late as that allows, so that their other files do not shadow a library.
        """
        roots = dict.fromkeys(
            str(Path(source.path).parents[name.count(".") + (source.directories is not None)])
            for name, source in self.sources.items()
            if source.path
        )

        def has_local_version(entry: str) -> bool:
            specs = (
                PathFinder.find_spec(name, [entry]) for name in self.sources if "." not in name
            )
            return any(spec and is_local(spec) for spec in specs)

        index = next((i for i, entry in enumerate(path) if has_local_version(entry)), len(path))
        return [*path[:index], *roots, *path[index:]]

    def _activate(self) -> None:
        for name in self._list_scoped_names():
            self.hide_module(name)
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        self._saved_path = sys.path[:]
        # multiprocessing passes sys.path to its children, which lack this finder.
        if self.revision:
            sys.path[:] = self.revision.build_search_path(tuple(sys.path))
            # Relative paths then name the commit's files. Another machine has no copy.
            if Path(directory := self.revision.map_to_copy(Path.cwd())).is_dir():
                self._restore_directory.enter_context(chdir(directory))
        elif self.key is not None:
            sys.path[:] = self._insert_import_roots(tuple(sys.path))

    def _deactivate(self) -> None:
        self._restore_directory.close()
        sys.path[:] = self._saved_path
        sys.meta_path.remove(self)
        self._modules = {name: sys.modules.pop(name) for name in self._list_scoped_names()}
        sys.modules.update(self._hidden_modules)
        self._hidden_modules = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.sources:
            if self.revision:
                spec = self.revision.find_spec(name, path)
                if not (spec and self.revision.is_local(spec)):
                    return spec  # The next finder would search the working tree.
            elif not (spec := find_local_spec(name, path)):
                return None
            if self.key is not None:
                raise ImportError(
                    f"{name!r} ({spec.origin}) was not found when the run began, so changes to it "
                    "would go unnoticed. Import it, or edit sys.path, at the top of the file, "
                    "and name a function as 'file.py:name'."
                )
            self.sources[name] = Source.from_spec(spec)
        return self._create_spec(name, self.sources[name])

    def _create_spec(self, name: str, source: Source) -> ModuleSpec | None:
        if source.path and not source.path.endswith(".py"):
            return importlib.util.spec_from_file_location(name, source.path)  # An extension module.
        spec = ModuleSpec(name, self, origin=source.path)  # type: ignore[arg-type]
        spec.has_location = source.path is not None
        spec.submodule_search_locations = (
            None if source.directories is None else list(source.directories)
        )
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def get_data(self, path: str) -> bytes:
        """Read a package's data file, for `pkgutil.get_data`."""
        return Path(path).read_bytes()

    def get_resource_reader(self, name: str) -> Any:
        """Return the reader of a package's data files, for `importlib.resources`."""
        source = self.sources[name]
        path = source.path or str(Path(*(source.directories or ())[:1], "__init__.py"))
        return SourceFileLoader(name, path).get_resource_reader(name)

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        if source.path is None:
            return
        code = compile(source.content, source.path, "exec", dont_inherit=True)
        # Tracebacks and `inspect` then show the executed source, even if the file is absent.
        text = importlib.util.decode_source(source.content)
        linecache.cache[source.path] = (len(text), None, text.splitlines(True), source.path)
        # numba's default cache is valid in a revision's copy, and is deleted with it.
        is_copy = self.revision and self.revision.contains_path(source.path)
        if "numba" in text and not (is_copy and Path(source.path).exists()):
            set_source_stamp(source.path, self.key or uuid.uuid4().hex)
        exec(code, vars(module))


def _is_local_module(module: object) -> bool:
    # getattr would trigger the import of a lazily loaded module.
    spec = inspect.getattr_static(module, "__spec__", None)
    with suppress(ModuleNotFoundError):  # A namespace package's parent is not imported.
        return isinstance(spec, ModuleSpec) and is_local(spec)
    return True


def get_active_importer() -> SnapshotImporter | None:
    return _active_importer


def _set_active_importer(importer: SnapshotImporter | None) -> None:
    global _active_importer
    if importer is not _active_importer:
        if _active_importer:
            _active_importer._deactivate()
        if importer:
            importer._activate()
        _active_importer = importer
