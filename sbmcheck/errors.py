"""The exceptions that users handle, and their messages."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

lazy from pydantic import ValidationError

# A longer list of choices would bury the message.
MAX_LISTED_CHOICES = 16


class InputError(ValueError):
    """An argument, option or input file is invalid.

    The message names the parameter, its value and what was expected.

    Example:
        >>> import sbmcheck
        >>> try:
        ...     sbmcheck.check("lemma-10", delta=2)
        ... except sbmcheck.InputError as error:
        ...     print(error)
        delta = 2: expected less than 1.
    """


class Interrupted(KeyboardInterrupt):
    """A run was stopped by Ctrl-C or SIGTERM. Its finished trials are saved, if it has `out`.

    Args:
        results: The partial results, which become the attribute `results`.

    Example:
        >>> import sbmcheck
        >>> def interrupt(fraction, outcome_count):
        ...     raise KeyboardInterrupt
        >>> try:
        ...     sbmcheck.check("corollary-3", n=50, a=20, b=4, progress=interrupt)
        ... except sbmcheck.Interrupted as interruption:
        ...     print(interruption.results.partial)
        True
    """

    def __init__(self, results: Any) -> None:
        self.results = results

    def __str__(self) -> str:
        return "the run was interrupted; its partial results are in .results"


def make_unknown_name_error(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not in `choices`, suggesting the closest one."""
    names = list(choices)
    message = f"unknown {kind} {name!r}."
    if nearest := get_close_matches(name.lower(), names, n=1):
        message += f" Did you mean {nearest[0]!r}?"
    if 0 < len(names) <= MAX_LISTED_CHOICES:
        message += f" Expected one of: {', '.join(names)}."
    return InputError(message)


def describe_validation_error(error: ValidationError) -> str:
    """Describe pydantic's first error by the field, its value and what was expected."""
    first = error.errors()[0]
    if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
        return str(cause)
    field = ".".join(map(str, first["loc"])) or "the content"
    value = "" if first["type"].startswith("missing") else f" = {reprlib.repr(first['input'])}"
    return f"{field}{value}: {first['msg'].replace('Input should be', 'expected')}."
