"""A claim's settings: the parameters of its function that have defaults."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from sbmcheck.authoring.algorithm import Algorithm, ensure_algorithm
from sbmcheck.authoring.constant import Constant
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.results.statement import Setting
from sbmcheck.user_code import get_parameter_defaults, get_signature

type Settings = Mapping[str, Any]


def get_default_settings(function: Callable[..., object]) -> Settings:
    """Return the defaults of `function`. Raise InputError if one has an unsupported type."""
    defaults = get_parameter_defaults(function)
    for name, value in defaults.items():
        if not isinstance(value, Setting | Constant | Algorithm):
            raise InputError(
                f"the setting {name} defaults to {value!r}; "
                "expected a number, a string, a boolean, a Constant or an Algorithm"
            )
    return defaults


def is_numeric_setting(value: object) -> bool:
    return isinstance(value, int | float | Constant) and not isinstance(value, bool)


def select_settings(function: Callable[..., object], settings: Settings, start: int) -> Settings:
    """Return those `settings` for which `function` has parameters, from the position `start`."""
    parameters = [*get_signature(function).parameters][start:]
    return {name: value for name, value in settings.items() if name in parameters}


def bind_settings[T](function: Callable[..., T], settings: Settings) -> Callable[..., T]:
    """Return `function` with those `settings` bound for which it has parameters."""
    return partial(function, **select_settings(function, settings, 0))


def call_with_model[T](function: Callable[..., T], model: object, settings: Settings) -> T:
    """Call `function` with `model`, and with those `settings` for which it has further parameters.

    A claim with cell=False has the model None, which a function of settings alone need not take.
    """
    first_name = next(iter(get_signature(function).parameters), None)
    if model is None and (first_name is None or first_name in settings):
        return bind_settings(function, settings)()
    return function(model, **select_settings(function, settings, 1))


def serialize_settings(settings: Settings) -> dict[str, Setting]:
    """Return `settings` as the JSON scalars that rows and stores contain."""
    return {name: _serialize_setting(value) for name, value in settings.items()}


def _serialize_setting(value: Setting | Constant | Algorithm) -> Setting:
    if isinstance(value, Constant):
        return float(value.value)
    return value.name if isinstance(value, Algorithm) else value


def override_settings(claim_id: str, defaults: Settings, overrides: Settings) -> Settings:
    """Return `defaults` updated with `overrides`, each parsed as the type of its default.

    Raises:
        InputError: An override has an unknown name or an invalid value.
    """
    settings = dict(defaults)
    for name, value in overrides.items():
        if name not in defaults:
            raise make_unknown_name_error(f"setting of {claim_id}:", name, defaults)
        settings[name] = _parse_setting(f"{claim_id}.{name}", value, defaults[name])
    return settings


def _parse_setting(name: str, value: Any, default: object) -> object:
    if isinstance(default, Algorithm):
        return ensure_algorithm(value)
    if isinstance(default, str):
        return str(value)
    expected = "true or false" if isinstance(default, bool) else "a finite number"
    try:
        parsed = TypeAdapter(bool if isinstance(default, bool) else float).validate_python(value)
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise InputError(f"the setting {name} is {value!r}, expected {expected}")
    if isinstance(default, Constant):
        if parsed <= 0:
            raise InputError(f"the constant {name} is {value!r}, expected a positive number")
        return Constant(parsed)
    if parsed == default:
        return default  # 20 and 20.0 must give the same row key.
    return int(parsed) if type(default) is int and float(parsed).is_integer() else parsed
