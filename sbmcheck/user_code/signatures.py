"""The signatures of users' functions, whose annotations may not be evaluable."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

_inspect_signature = functools.partial(inspect.signature, annotation_format=Format.STRING)
# Inspection costs up to 0.1 ms, and is needed in every trial.
_get_cached_signature = functools.lru_cache(maxsize=1024)(_inspect_signature)


def get_signature(function: Callable[..., object]) -> inspect.Signature:
    """Return the signature of `function` without evaluating its annotations.

    An annotation may name a lazy import, or a name that exists only under TYPE_CHECKING.
    """
    # Other callables may be unhashable.
    is_cacheable = isinstance(function, FunctionType | MethodType)
    return (_get_cached_signature if is_cacheable else _inspect_signature)(function)


def get_parameter_defaults(function: Callable[..., object]) -> dict[str, Any]:
    """Return the default value of each parameter of `function` that has one."""
    return {
        name: parameter.default
        for name, parameter in get_signature(function).parameters.items()
        if parameter.default is not parameter.empty
    }
