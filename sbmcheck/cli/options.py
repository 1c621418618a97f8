"""Deriving a command's shared options from the models in `engine.options`."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import BadParameter, Option

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.engine.options import OptionSpec, list_options
from sbmcheck.errors import InputError

# Importing CELL_AXES would load NumPy for `--help`.
AXIS_FLAGS = frozendict({name: [f"-{name}"] for name in CELL_AXES})
# Where an option's flags are not `--its-name`.
FLAGS = frozendict(
    AXIS_FLAGS,
    axes=["--axis"],
    settings=["--set"],
    jobs=["--jobs", "-j"],
)
# The options that are repeated, to give a dictionary.
ASSIGNMENT_METAVARS = frozendict(axes="NAME=AXIS", settings="ID.NAME=VALUE")
PYTHON_ONLY_OPTIONS = frozenset({"progress"})


def add_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace `command`'s `**options: Unpack[...]` by one typer parameter for each keyword."""
    own_parameters = dict(inspect.signature(command).parameters)
    if not own_parameters.pop("options", None):
        return command
    specs = [spec for spec in list_options(command) if spec.name not in PYTHON_ONLY_OPTIONS]

    @wraps(command)
    def call_command(**arguments: Any) -> None:
        for name in arguments.keys() & ASSIGNMENT_METAVARS:
            arguments[name] = _parse_assignments(FLAGS[name][0], arguments[name])
        command(**arguments)

    parameters = [*map(_build_parameter, specs), *own_parameters.values()]
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    vars(call_command)["__signature__"] = signature
    return call_command


def _build_parameter(spec: OptionSpec) -> inspect.Parameter:
    name, types = spec.name, get_args(spec.annotation) or [spec.annotation]
    value_type: Any = str
    details: dict[str, Any] = {"metavar": "TEXT"}
    if name in ASSIGNMENT_METAVARS:
        value_type, details = list[str], {"metavar": ASSIGNMENT_METAVARS[name]}
    elif name in AXIS_FLAGS:
        # A short option would keep the "=" of -n=100.
        details = {"metavar": "AXIS", "parser": lambda text: text.removeprefix("=")}
    elif name == "algorithm":
        value_type, details = list[str], {"metavar": "NAME"}
    elif name == "example":
        details = {"metavar": "JSON"}
    elif name == "out":
        value_type, details = Path, {"metavar": "DIR"}
    elif int in types:
        details = {"metavar": "N", "parser": parse_integer}
    elif types[0] in (bool, float):
        value_type, details = types[0], {}
    flags = FLAGS.get(name, [f"--{name.replace('_', '-')}"])
    annotation = Annotated[value_type | None, Option(*flags, help=spec.description, **details)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def parse_integer(text: str) -> int:
    """Parse an integer, which may be written as 1e4, as on an axis."""
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise BadParameter(f"{text!r} is not an integer.")


def _parse_assignments(flag: str, assignments: Sequence[str] | None) -> dict[str, str] | None:
    """Parse the NAME=VALUE arguments of a repeated option."""
    values: dict[str, str] = {}
    for assignment in assignments or ():
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals and value):
            raise InputError(f"{flag} {assignment!r}: expected NAME=VALUE.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name} twice: {values[name]} and {value}.")
    return values or None
