"""References to objects in memory, such as a notebook's functions, which are pickled by value."""

import functools
import io
import linecache
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType, LazyImportType, ModuleType
from typing import Any

import cloudpickle

from sbmcheck.errors import InputError
from sbmcheck.user_code.hashing import IN_MEMORY_KEY, ObjectHasher, get_import_name
from sbmcheck.user_code.reference import CodeReference, create_installed_reference
from sbmcheck.user_code.sources import (
    Source,
    collect_sources,
    get_local_modules,
    hash_files,
    hash_sources,
)


def create_reference[T](value: T) -> CodeReference[T]:
    """Return a reference to `value` and the globals that it uses, in their current state.

    Raises:
        InputError: `value`, or an object that it references, cannot be pickled.
    """
    local_modules = get_local_modules()
    module, attribute = _find_defining_module(value, local_modules)
    if module and module.__name__ not in local_modules:
        return create_installed_reference(module, attribute)
    name = attribute or _format_name(value)
    hasher = ObjectHasher(local_modules)
    digest = hasher.hash_value(value)
    payload, cell_lines = _pickle_by_value(value, name, local_modules.values())
    if get_local_modules().keys() > local_modules.keys():
        # A lazy import loaded further local modules, which both steps treated as libraries.
        return create_reference(value)
    sources: dict[str, Source] = {}
    collect_sources(hasher.imported_names, sources)
    if module and module.__file__:
        file, all_sources = Path(module.__file__).resolve(), dict(sources)
        if file.is_file():
            all_sources[module.__name__] = Source(str(file), file.read_bytes())
            collect_sources([module.__name__], all_sources)
        spec, fingerprints = f"{file}:{attribute}", hash_files(all_sources, file.parent)
    else:
        spec, fingerprints = None, hash_files(sources, Path.cwd())
    fingerprints[IN_MEMORY_KEY] = digest
    return CodeReference(
        name, spec, fingerprints, payload, sources, hash_sources(sources), cell_lines
    )


def _find_defining_module(
    value: object, local_modules: Iterable[str]
) -> tuple[ModuleType | None, str]:
    """Return a module that has `value` as a global and that global's name, or `(None, "")`."""
    declared_module = getattr(value, "__module__", None) or ""
    sbmcheck_modules = [name for name in list(sys.modules) if name.startswith("sbmcheck.")]
    for module_name in [declared_module, *sbmcheck_modules, *local_modules]:
        if module_name != "__main__" and (module := sys.modules.get(module_name)):
            for name, member in vars(module).items():
                if member is value:
                    return module, name
    return None, ""


def _format_name(value: object) -> str:
    if isinstance(value, functools.partial):
        keywords = (f"{name}={argument!r}" for name, argument in value.keywords.items())
        return f"{_format_name(value.func)}({', '.join([*map(repr, value.args), *keywords])})"
    return str(getattr(value, "__name__", type(value).__name__))


def _pickle_by_value(
    value: object, name: str, local_modules: Iterable[ModuleType]
) -> tuple[bytes, dict[str, list[str]]]:
    """Return a pickle of `value` that includes `local_modules`, and the source of its cells."""
    registered_names = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in local_modules if module.__name__ not in registered_names]
    pickler = _Pickler(buffer := io.BytesIO())
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickler.dump(value)
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to a worker process: {error}. Create that object inside the "
            "function, or pass the function as 'file.py:name'."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue(), pickler.cell_lines


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Extends cloudpickle to cached functions, lazy imports and unresolvable annotations."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.cell_lines: dict[str, list[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._reduce_function(value)
        # By default it pickles as its name, which a worker cannot look up in a notebook.
        if isinstance(value, functools._lru_cache_wrapper):
            return _restore_lru_cache, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, LazyImportType):
            return _restore_lazy_import, (get_import_name(value),)
        # A dataclass field's unresolved type references the whole namespace of the notebook.
        if isinstance(value, ForwardRef):
            return ForwardRef, (value.__forward_arg__,)
        return super().reducer_override(value)

    def _reduce_function(self, function: FunctionType) -> Any:
        if function.__module__ == "__main__":
            file = function.__code__.co_filename
            self.cell_lines[file] = linecache.getlines(file)
        try:
            return super().reducer_override(function)
        except NameError, ImportError:
            # cloudpickle evaluates annotations, whose names may exist only under TYPE_CHECKING.
            return super().reducer_override(_copy_with_string_annotations(function))


def _copy_with_string_annotations(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
        function.__kwdefaults__,
    )
    for attribute in "__module__", "__qualname__", "__doc__", "__dict__":
        setattr(copy, attribute, getattr(function, attribute))
    copy.__annotations__ = get_annotations(function, format=Format.STRING)
    return copy


def _restore_lru_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _restore_lazy_import(name: str) -> Any:
    """Return an unresolved lazy import of the dotted `name`. Only a statement can create one."""
    parent, _, attribute = name.rpartition(".")
    namespace: dict[str, Any] = {}
    exec(f"lazy from {parent} import {attribute}" if parent else f"lazy import {name}", namespace)
    return namespace[attribute]
