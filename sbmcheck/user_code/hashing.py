"""Fingerprints of objects in memory that are equal in every process.

A hash of the pickle would differ between processes: a pickle contains notebook cell numbers, line
numbers, random class ids and sets in hash order.
"""

import dataclasses
import dis
import importlib.util
import sys
from annotationlib import ForwardRef
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from operator import attrgetter
from types import CodeType, FunctionType, LazyImportType, MappingProxyType, ModuleType
from typing import Any

from pydantic import BaseModel

import sbmcheck.core
from sbmcheck.user_code.sources import hash_bytes

IN_MEMORY_PREFIX = "<code in memory"
# Hashes are comparable only under one key. Increase the version whenever `ObjectHasher` changes its
# output. The interpreter is part of the key because bytecode differs between Python versions.
IN_MEMORY_KEY = f"{IN_MEMORY_PREFIX}, v2, {sys.implementation.cache_tag}>"

# Attributes of a module or class that record where it was defined, or that Python adds later.
IGNORED_ATTRIBUTES = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"),
    *("__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__warningregistry__"),
    *("__weakref__", "_abc_impl", "__annotate_func__", "__annotations_cache__"),
}


def match_fingerprints(stored: Mapping[str, str], current: Mapping[str, str]) -> bool:
    """Return whether the `stored` fingerprints are consistent with the `current` ones.

    An in-memory hash from another hash version or Python version cannot be compared, so only the
    files are compared in that case. The caller must recompute stored trials before it uses them.
    """
    files = {key: digest for key, digest in stored.items() if not key.startswith(IN_MEMORY_PREFIX)}
    if files != stored and IN_MEMORY_KEY not in stored and IN_MEMORY_KEY in current:
        return {**files, IN_MEMORY_KEY: current[IN_MEMORY_KEY]} == current
    return stored == current


def get_import_name(lazy_import: LazyImportType) -> str:
    """Return the dotted name that `lazy_import` imports, which only its repr exposes."""
    return repr(lazy_import).split("'")[1]


class ObjectHasher:
    """Hashes a user's code and every value that it references.

    Library code is hashed by name. sbmcheck's code is hashed by its public name and its instances
    by their public content, so that a hash does not depend on the package's internal layout.

    Lazy imports are resolved in place, so that a hash is equal before and after their first use.

    Attributes:
        imported_names: The modules that the hashed code imports when it is called.
    """

    def __init__(self, local_modules: Container[str]) -> None:
        self.imported_names: set[str] = set()
        self._local_modules = local_modules
        self._visited: dict[int, tuple[object, str]] = {}

    def hash_value(self, value: Any) -> str:
        """Return the hash of `value`, or its repr if it is a scalar."""
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if type(value) in (bytes, bytearray):
            return hash_bytes(value)
        if id(value) not in self._visited:
            # The reference to `value` prevents the reuse of its id.
            self._visited[id(value)] = value, "cycle"
            parts = [type(value).__name__, *map(self.hash_value, self._get_parts(value))]
            self._visited[id(value)] = value, hash_bytes(repr(parts).encode())
        return self._visited[id(value)][1]

    def _get_parts(self, value: Any) -> list[Any]:
        """Return the values that determine the hash of `value`."""
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (set, frozenset):
            return sorted(map(self.hash_value, value))
        if type(value) in (dict, frozendict, MappingProxyType):
            return list(value.items())
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, FunctionType):
            return self._get_function_parts(value)
        if isinstance(value, ModuleType):
            return self._get_module_parts(value)
        if isinstance(value, type):
            return self._get_class_parts(value)
        if isinstance(value, LazyImportType):  # Its import failed, and may fail again when used.
            name = get_import_name(value)
            self.imported_names |= {name, name.rpartition(".")[0]}
            return [name]
        return _get_instance_parts(value)

    def _is_user_module(self, name: str | None) -> bool:
        return name == "__main__" or name in self._local_modules or name not in sys.modules

    def _get_module_parts(self, module: ModuleType) -> list[Any]:
        if not self._is_user_module(module.__name__):
            return [module.__name__]
        _import_lazy_submodules(module)
        names = _list_attributes(module)
        return [module.__name__, {name: _resolve_global(vars(module), name) for name in names}]

    def _get_class_parts(self, cls: type) -> list[Any]:
        if not self._is_user_module(cls.__module__):
            return [_get_public_name(cls)]
        members = {name: vars(cls)[name] for name in _list_attributes(cls)}
        return [cls.__qualname__, cls.__bases__, members]

    def _get_function_parts(self, function: FunctionType) -> list[Any]:
        closure = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not assigned yet.
                closure.append(cell.cell_contents)
        state = [closure, function.__defaults__, function.__kwdefaults__, vars(function)]
        module_name = function.__globals__.get("__name__")
        if self._is_user_module(module_name):
            return [function.__code__, state, self._scan_bytecode(function)]
        if is_sbmcheck_module(module_name) and hasattr(function, "__wrapped__"):
            return [function.__wrapped__]  # The closure of `per_trial`'s wrapper is internal.
        is_nested = "<locals>" in function.__code__.co_qualname
        return [_get_public_name(function), is_nested and state]

    def _scan_bytecode(self, function: FunctionType) -> dict[str, Any]:
        """Return the globals that `function` reads, and add its imports to `imported_names`."""
        namespace, used_globals, module_name = function.__globals__, {}, ""
        instructions = list(_iter_instructions(function.__code__))
        for index, instruction in enumerate(instructions):
            name = instruction.argval
            match instruction.opname:
                case "LOAD_GLOBAL" | "LOAD_NAME" if name in namespace:
                    used_globals[name] = _resolve_global(namespace, name)
                case "IMPORT_NAME":
                    level, package = instructions[index - 2].argval, namespace.get("__package__")
                    with suppress(ImportError):
                        module_name = importlib.util.resolve_name("." * level + name, package)
                        self.imported_names.add(module_name)
                case "IMPORT_FROM":
                    self.imported_names.add(f"{module_name}.{name}")
        attributes = {each.argval for each in instructions if each.opname == "LOAD_ATTR"}
        for value in used_globals.values():
            if isinstance(value, ModuleType):
                _import_lazy_submodules(value, attributes)
        return used_globals


def is_sbmcheck_module(name: str | None) -> bool:
    return (name or "").partition(".")[0] == "sbmcheck"


def _get_public_name(definition: type | FunctionType) -> str:
    """Return the name of a library's class or function, without an internal sbmcheck module."""
    module_name, name = definition.__module__, definition.__qualname__
    package = sbmcheck.core if (module_name or "").startswith("sbmcheck.core.") else sbmcheck
    if is_sbmcheck_module(module_name) and name.partition(".")[0] in package.__all__:
        module_name = package.__name__
    return f"{module_name}:{name}"


def _get_instance_parts(value: Any) -> list[Any]:
    cls = type(value)
    if is_sbmcheck_module(cls.__module__):
        # Default values are omitted, so that a new field does not change existing hashes.
        if hasattr(value, "__fingerprint__"):
            return [value.__fingerprint__()]
        if isinstance(value, BaseModel):
            return [value.model_dump(exclude_defaults=True)]
        if dataclasses.is_dataclass(value):
            return sorted(_iter_non_default_fields(value))
    if isinstance(value, ForwardRef):
        return [value.__forward_arg__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    # Compiled, cached and static functions: only the wrapped function is code, the rest is state.
    if cls.__module__.partition(".")[0] in ("numba", "functools", "builtins"):
        for attribute in ("py_func", "__wrapped__"):
            if hasattr(value, attribute):
                return [getattr(value, attribute)]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        return [cls]  # cloudpickle has its own reducers for some types, such as descriptors.
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _iter_non_default_fields(instance: Any) -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(instance):
        value = getattr(instance, field.name)
        if type(value) is not type(field.default) or value != field.default:
            yield field.name, value


def _list_attributes(owner: object) -> list[str]:
    return sorted(vars(owner).keys() - IGNORED_ATTRIBUTES)


def _resolve_global(namespace: dict[str, Any], name: str) -> Any:
    """Return `namespace[name]`. A lazy import is replaced by its value, unless it fails."""
    if isinstance(value := namespace[name], LazyImportType):
        with suppress(Exception):  # The code may never use it, as with an optional dependency.
            namespace[name] = value.resolve()
    return namespace[name]


def _import_lazy_submodules(package: ModuleType, attributes: set[str] | None = None) -> None:
    """Import each `b` that is pending from `lazy import package.b`, or only those in `attributes`.

    Resolving the name `package` imports the package alone.
    """
    prefix = f"{package.__name__}."
    for name in sorted(sys.lazy_modules):
        path = name.removeprefix(prefix)
        if name.startswith(prefix) and (attributes is None or attributes >= set(path.split("."))):
            with suppress(Exception):
                attrgetter(path)(package)


def _iter_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of `code` and of its nested code objects, except EXTENDED_ARG."""
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_instructions(constant)
