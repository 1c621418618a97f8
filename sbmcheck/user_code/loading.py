"""Importing `file.py:name`, `module:name` or a git revision of either, as a `CodeReference`."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.files import expand_path
from sbmcheck.user_code.hashing import is_sbmcheck_module
from sbmcheck.user_code.importer import RETAINED_PREFIX, SnapshotImporter, import_lazy_modules
from sbmcheck.user_code.reference import (
    CodeReference,
    create_installed_reference,
    guard_import,
    register_importer,
)
from sbmcheck.user_code.revision import Revision, load_revision, split_location
from sbmcheck.user_code.sources import (
    Source,
    collect_sources,
    find_module_spec,
    get_local_modules,
    hash_bytes,
    hash_files,
    hash_sources,
    is_local,
    is_local_path,
    iter_imported_names,
)


def load_reference(spec: str, expect: Mapping[str, str] | None = None) -> CodeReference[Any]:
    """Import `file.py:name` or `module:name` from disk, and return a reference to the object.

    Args:
        spec: The file or module, a colon, and the object's dotted name. After a prefix
            `git:REVISION:`, the modules of the file's repository come from that commit.
        expect: The fingerprints of an earlier reference. They are verified before any code runs.

    Raises:
        InputError: `spec` is invalid, a file differs from `expect`, or the import failed.
    """
    location, _, attribute = spec.strip().rpartition(":")
    if not location or not all(part.isidentifier() for part in attribute.split(".")):
        raise InputError(f"expected file.py:name or module:name, got {spec!r}.")
    if location.startswith("git:") and not split_location(location)[0]:
        raise InputError(f"expected git:REVISION:file.py:name, got {spec!r}.")
    loaded_module = _load_module(location, expect or {})
    reference = loaded_module.create_reference(attribute)
    # The lookup may resolve a lazy import.
    with (
        reference.enter_scope(),
        guard_import(location, reference.sources),
        suppress(AttributeError),
    ):
        attrgetter(attribute)(loaded_module.module)
        return reference
    names = _list_public_names(loaded_module.module)
    raise make_unknown_name_error(f"name in {location}:", attribute, names)


def load_instances[T](path: str | Path, cls: type[T]) -> list[CodeReference[T]]:
    """Return one reference to each global instance of `cls` in a file, in order of definition.

    Instances that were passed to `retain_in_module` are included.
    """
    loaded_module = _load_module(str(path), {})
    instance_ids = {
        name: id(value)
        for name, value in vars(loaded_module.module).items()
        if isinstance(value, cls)
    }
    # A reused name may refer to another instance in another process, so prefer the retained name.
    retained_names = {
        instance_id: name
        for name, instance_id in instance_ids.items()
        if name.startswith(RETAINED_PREFIX)
    }
    names: dict[int, str] = {}
    for name, instance_id in instance_ids.items():
        if name == retained_names.get(instance_id, name):
            names.setdefault(instance_id, name)
    return [loaded_module.create_reference(name) for name in names.values()]


@dataclass(frozen=True)
class _LoadedModule:
    """An imported module. `importer` is None if the module is installed."""

    location: str
    absolute_location: str
    path: Path
    module: ModuleType
    importer: SnapshotImporter | None

    def create_reference(self, attribute: str) -> CodeReference[Any]:
        if self.importer is None:
            return create_installed_reference(self.module, attribute)
        sources, root = self.importer.sources, self.path.parent
        if revision := self.importer.revision:  # The copy's path differs in every process.
            root = revision.map_to_working_tree(root)
            sources = {
                name: replace(source, path=str(revision.map_to_working_tree(source.path)))
                for name, source in sources.items()
                if source.path
            }
        return CodeReference(
            name=f"{self.location}:{attribute}",
            spec=f"{self.absolute_location}:{attribute}",
            fingerprints=hash_files(sources, root),
            target=(self.module.__name__, attribute),
            sources=self.importer.sources,
            key=self.importer.key or "",
            revision=revision,
        )


def _load_module(location: str, expect: Mapping[str, str]) -> _LoadedModule:
    """Import `location`: a file path, or a module name after an optional directory to search."""
    if split_location(location)[0]:
        return _load_revision_module(location, expect)
    path = expand_path(location)
    is_file = _is_python_file(path)
    if is_file and not path.is_file():
        raise InputError(f"no such file: {location}")
    path = path.resolve() if is_file else path.parent.resolve() / path.name
    _validate_unchanged(location, expect, path.parent.joinpath)
    name, _ = _get_module_name(path)
    is_installed = is_file and "." in name and not is_local_path(str(path))
    if is_installed or name.startswith("sbmcheck."):
        with guard_import(location, {}):
            return _LoadedModule(location, str(path), path, importlib.import_module(name), None)
    return _LoadedModule(location, str(path), path, *_import_module(location, path))


def _load_revision_module(location: str, expect: Mapping[str, str]) -> _LoadedModule:
    """Import `git:REVISION:file.py` or `git:REVISION:module` from a copy of that commit."""
    prefix, file = split_location(location)
    revision_name = prefix.removeprefix("git:").removesuffix(":")
    current_path = Path(os.path.normpath(expand_path(file).absolute()))
    revision = load_revision(revision_name, current_path)
    path = Path(revision.map_to_copy(current_path))
    absolute_location = f"git:{revision.commit}:{revision.map_to_working_tree(path)}"
    path = path.resolve() if (is_file := _is_python_file(path)) else path
    if not revision.contains_path(path) or (is_file and not path.is_file()):
        raise InputError(f"no such file at the revision {revision_name}: {current_path}")
    if is_sbmcheck_module(_get_module_name(path)[0]):
        raise InputError(f"cannot load {location}: sbmcheck cannot import a revision of itself.")
    root = revision.map_to_working_tree(path.parent)
    _validate_unchanged(location, expect, lambda name: Path(revision.map_to_copy(root / name)))
    module, importer = _import_module(location, path, revision)
    if not (importer and revision.contains_path(getattr(module, "__file__", None) or "")):
        raise InputError(f"no such module at the revision {revision_name}: {path.name}")
    return _LoadedModule(location, absolute_location, path, module, importer)


def _import_module(
    location: str, path: Path, revision: Revision | None = None
) -> tuple[ModuleType, SnapshotImporter | None]:
    """Return the module at `path` and its registered importer, which is None if it is installed."""
    name, root = _get_module_name(path)
    importer = SnapshotImporter({}, revision=revision)
    with importer.enter_scope(), guard_import(location, importer.sources):
        module = _import_and_snapshot(importer, name, root, path if _is_python_file(path) else None)
    if module.__name__ not in importer.sources:
        return module, None
    importer.key = hash_sources(importer.sources)
    register_importer(importer)
    return module, importer


def _validate_unchanged(
    location: str, expect: Mapping[str, str], get_path: Callable[[str], Path]
) -> None:
    """Raise InputError if a file of `expect` is missing or differs from its hash."""
    changed_files = [
        name
        for name, digest in expect.items()
        if not name.startswith("<")
        and not (get_path(name).is_file() and hash_bytes(get_path(name).read_bytes()) == digest)
    ]
    if changed_files:
        raise InputError(
            f"{location} differs from the stored run: {', '.join(changed_files)} changed."
        )


def _is_python_file(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def _get_module_name(file: Path) -> tuple[str, Path]:
    """Return the module name of `file` and its import root, such that relative imports work."""
    if not _is_python_file(file):
        return file.name, file.parent
    parts, root = [file.stem.replace(".", "_")], file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        parts, root = [root.name, *parts], root.parent
    return ".".join(parts).removesuffix(".__init__"), root


def _import_and_snapshot(
    importer: SnapshotImporter, name: str, root: Path, file: Path | None
) -> ModuleType:
    """Import the module `name` from `root`, and add each local source it may need to `importer`."""
    importlib.invalidate_caches()
    for module_name in get_local_modules():
        importer.hide_module(module_name)
    if file and "." not in name and (spec := find_module_spec(name)) and not is_local(spec):
        name = f"_{name}_file"  # A user's random.py must not shadow the standard library's.
    sys.path.insert(0, str(root))
    if file and file.parent != root:
        sys.path.append(str(file.parent))
    if file and file.name != "__init__.py":
        importer.hide_module(name)
        importer.sources[name] = Source(str(file), file.read_bytes())
        _hide_shadowed_modules(importer, name, file)
    module = importlib.import_module(name)
    collect_sources(list(importer.sources), importer.sources, importer.find_local_spec)
    if import_lazy_modules(importer.sources):  # They may have extended sys.path.
        collect_sources(list(importer.sources), importer.sources, importer.find_local_spec)
    return module


def _hide_shadowed_modules(importer: SnapshotImporter, name: str, file: Path) -> None:
    """Hide each imported module that a sibling of `file`, such as statistics.py, shadows."""
    imported_names = iter_imported_names(name, importer.sources[name], importer.find_local_spec)
    for helper in set(imported_names) - {file.stem}:
        if "." not in name and helper and file.with_name(f"{helper}.py").is_file():
            importer.hide_module(helper)


def _list_public_names(module: ModuleType) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and not inspect.ismodule(value)
    ]
