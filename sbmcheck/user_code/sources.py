"""Finding the user's local modules, and reading their source at the start of a run."""

import ast
import hashlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGE_DIRECTORY = Path(__file__).parents[1]
INSTALL_DIRECTORIES = {"site-packages", "dist-packages"}
IMPORT_FUNCTIONS = {"import_module", "__import__"}

type SpecFinder = Callable[[str, Iterable[str] | None], ModuleSpec | None]


def hash_bytes(content: bytes) -> str:
    """Return a 64-bit hash: long enough to detect accidental changes, and short enough to read."""
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    """A local module's source.

    Attributes:
        path: The file, or None for a namespace package.
        content: The bytes of the file.
        directories: A package's submodule search path, or None for a plain module.
    """

    path: str | None
    content: bytes
    directories: tuple[str, ...] | None = None

    @classmethod
    def from_spec(cls, spec: ModuleSpec) -> Source:
        directories = spec.submodule_search_locations
        content = Path(spec.origin).read_bytes() if spec.origin else b""
        return cls(spec.origin, content, None if directories is None else tuple(directories))


def hash_files(sources: Mapping[str, Source], root: Path) -> dict[str, str]:
    """Return each file's hash by its path relative to `root`, so that a project can be moved."""
    files = {source.path: source.content for source in sources.values() if source.path}
    contents = {
        Path(os.path.relpath(path, root)).as_posix(): content for path, content in files.items()
    }
    return {name: hash_bytes(contents[name]) for name in sorted(contents)}


def hash_sources(sources: Mapping[str, Source]) -> str:
    """Return one hash of the names, paths and contents of `sources`."""
    parts = [(name, source.path, hash_bytes(source.content)) for name, source in sources.items()]
    return hash_bytes(repr(sorted(parts)).encode())


@cache
def _get_library_directories() -> list[Path]:
    numpy = importlib.util.find_spec("numpy")
    assert numpy is not None
    assert numpy.origin is not None
    standard_library = Path(os.__file__).resolve().parent
    site_packages = Path(numpy.origin).resolve().parents[1]
    extensions = standard_library.with_name("DLLs")
    return [PACKAGE_DIRECTORY.resolve(), standard_library, extensions, site_packages]


@cache
def is_local_path(path: str) -> bool:
    """Return whether `path` is outside every installed library. An editable install is local."""
    resolved_path = Path(path).resolve()
    is_installed = INSTALL_DIRECTORIES.intersection(resolved_path.parts)
    return not is_installed and not any(
        map(resolved_path.is_relative_to, _get_library_directories())
    )


def is_local(spec: ModuleSpec) -> bool:
    """Return whether `spec` describes a local module or namespace package."""
    if spec.origin:
        return spec.has_location and is_local_path(spec.origin) and Path(spec.origin).is_file()
    directories = list(spec.submodule_search_locations or [])
    return bool(directories) and all(map(is_local_path, directories))


def get_local_modules() -> dict[str, ModuleType]:
    """Return the imported local modules by name, excluding `__main__`."""
    modules = {}
    for name, module in list(sys.modules.items()):
        # getattr would trigger the import of a lazily loaded module.
        spec = vars(module).get("__spec__") if type(module) is ModuleType else None
        if spec and spec.name == name != "__main__":
            with suppress(ModuleNotFoundError):  # A namespace package's parent is not imported.
                if is_local(spec):
                    modules[name] = module
    return modules


def find_module_spec(
    name: str, directories: Iterable[str] | None = None, finders: Iterable[Any] | None = None
) -> ModuleSpec | None:
    """Return the spec that an import would find on disk, without running any module."""
    path = None if directories is None else list(directories)
    for finder in finders or sys.meta_path:
        if not getattr(finder, "serves_snapshot", False):
            with suppress(ModuleNotFoundError):  # A namespace package's parent is not imported.
                if spec := finder.find_spec(name, path):
                    return spec
    candidates = [str(Path(parent, name.rpartition(".")[2])) for parent in path or []]
    if existing := [candidate for candidate in candidates if Path(candidate).is_dir()]:
        spec = ModuleSpec(name, None)
        spec.submodule_search_locations = existing
        return spec
    return None


def find_local_spec(name: str, directories: Iterable[str] | None) -> ModuleSpec | None:
    spec = find_module_spec(name, directories)
    return spec if spec and is_local(spec) else None


def collect_sources(
    names: Iterable[str], sources: dict[str, Source], find_spec: SpecFinder = find_local_spec
) -> None:
    """Add to `sources` the local modules in `names`, and those that they import transitively."""
    pending, visited = list(names), set()
    while pending:
        name = pending.pop()
        if name not in visited:
            visited.add(name)
            if source := _add_source(name, sources, find_spec):
                pending += [name.rpartition(".")[0], *iter_imported_names(name, source, find_spec)]


def _add_source(name: str, sources: dict[str, Source], find_spec: SpecFinder) -> Source | None:
    """Add the module `name` and its parents to `sources`. Return its source if it is local."""
    if name and name not in sources and name != "__main__":
        parent_name = name.rpartition(".")[0]
        parent = _add_source(parent_name, sources, find_spec)
        if parent_name and not (parent and parent.directories):
            return None
        if spec := find_spec(name, parent.directories if parent else None):
            sources[name] = Source.from_spec(spec)
    return sources.get(name)


def iter_imported_names(name: str, source: Source, find_spec: SpecFinder) -> Iterator[str]:
    """Yield the name of every module that `source` may import, including inside functions."""
    if not (source.path and source.path.endswith(".py")):
        return
    try:
        tree = ast.parse(source.content)
    except SyntaxError, ValueError:
        return  # The error is reported if the module is imported.
    package = name if source.directories else name.rpartition(".")[0]
    for node in ast.walk(tree):
        for target in _get_import_targets(node):
            with suppress(ImportError):
                absolute_name = importlib.util.resolve_name(target, package)
                yield from _expand_wildcard(absolute_name, source, find_spec)


def _get_import_targets(node: ast.AST) -> list[str]:
    """Return the names that `node` imports. A trailing * denotes a suffix computed at run time."""
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            base = "." * level + (module or "")
            return [base, *(f"{base}{'.' * bool(module)}{alias.name}" for alias in names)]
        case ast.Call(
            ast.Name(function_name) | ast.Attribute(_, function_name), [argument, *_]
        ) if function_name in IMPORT_FUNCTIONS:
            match argument:
                case ast.Constant(str(target)):
                    return [target]
                case ast.JoinedStr([ast.Constant(str(prefix)), *_]) | ast.BinOp(
                    ast.Constant(str(prefix))
                ):
                    return [f"{prefix}*"]
            return ["*"]
    return []


def _expand_wildcard(target: str, importer: Source, find_spec: SpecFinder) -> list[str]:
    """Return the module names that match `target`, which may end in *."""
    if not target.endswith("*"):
        return [target]
    parent, dot, prefix = target[:-1].rpartition(".")
    package = _add_source(parent, {}, find_spec)
    directories = (
        (package and package.directories) if parent else [str(Path(importer.path or "").parent)]
    )
    modules = pkgutil.iter_modules(directories or [])
    return [f"{parent}{dot}{module.name}" for module in modules if module.name.startswith(prefix)]
