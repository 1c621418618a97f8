"""The commands that compute one row of a run again, from any directory."""

import json
import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.formatting import format_axis_value, format_command
from sbmcheck.results.row import CellRow, Row, get_example
from sbmcheck.results.run import CodeLocation, RunParameters, format_claim_replay
from sbmcheck.results.statement import Setting, Statement
lazy from sbmcheck.checking.case import Case
lazy from sbmcheck.engine.options import DEFAULT_MAX_TRIALS, SamplingOptions
lazy from sbmcheck.user_code.sources import hash_bytes

OPTION_NAMES = frozendict(axes="axis", settings="set")
DIRECTORY_HASH_LENGTH = 8


def locate_user_code(cases: Iterable[Case]) -> dict[str, CodeLocation]:
    """Return the location of each claim that is a user's, or that runs a user's algorithm."""
    first_cases: dict[str, Case] = {}
    algorithms: dict[str, dict[str, str | None]] = {}
    for case in cases:
        if not case.is_built_in:
            first_cases.setdefault(case.claim.id, case)
            algorithms.setdefault(case.claim.id, {}).update(
                (case.settings[name].name, reference.spec)
                for name, reference in case.user_code.items()
                if name and case.settings[name] is not case.claim.settings[name]
            )
    return {
        claim_id: CodeLocation(
            claim=_get_selector(case),
            function=getattr(case.claim.function, "__name__", None),
            algorithms=algorithms[claim_id],
        )
        for claim_id, case in first_cases.items()
    }


def _get_selector(case: Case) -> str | None:
    if case.reference.is_built_in:
        return case.claim.id
    location = (case.reference.spec or "").rpartition(":")[0]
    # The spec of an installed claim names its module, and the command line needs a file.
    file = getattr(sys.modules.get(location), "__file__", None) or location
    return f"{file}:{case.claim.id}" if file.endswith(".py") else None


def find_location(
    statement: Statement, user_code: dict[str, CodeLocation] | None, command: str
) -> CodeLocation | None:
    """Return the location of a claim's code, or None if it is unknown.

    Results without `user_code` name their files only in `command`, relative to where it ran.
    """
    claim_id = statement.id
    if user_code is not None or statement.group:
        return (user_code or {}).get(claim_id) or CodeLocation(claim=claim_id)
    selectors = list(takewhile(lambda text: text[:1] != "-", shlex.split(command)[2:]))
    if claim_id in selectors:
        return CodeLocation(claim=None)
    files = {match[0] for text in selectors if (match := re.match(r".+\.(py\b|toml$)", text))}
    if not files:
        return CodeLocation(claim=claim_id)
    file = files.pop()
    return None if files or file.endswith(".toml") else CodeLocation(claim=f"{file}:{claim_id}")


@dataclass(frozen=True)
class Identifier:
    """A Python variable, which stands for code that has no file."""

    name: str

    def __repr__(self) -> str:
        return re.sub(r"\W+|^(?=\d)", "_", self.name)


@dataclass(frozen=True)
class RowRequest:
    """The arguments with which a public function computes one row, and no other."""

    claim_id: str
    selector: str | Identifier
    options: dict[str, Any]

    @classmethod
    def from_row(
        cls, row: CellRow, statement: Statement, location: CodeLocation, options: dict[str, Any]
    ) -> RowRequest:
        """Return the request for the claim, cell and settings of `row`, with `options`."""
        function = location.function or ""
        selector = location.claim or Identifier(function if function.isidentifier() else row.claim)
        # A free variable has no effect here, since the axes that use it are given as numbers.
        setting_axes = [
            name for name in row.own_axes if name in row.settings and name not in CELL_AXES
        ]
        axes = row.cell_axes | {name: row.axes[name] for name in setting_axes}
        changed_names = {*statement.select_changed_settings(row.settings), *row.cell_axes}
        settings: dict[str, Setting | Identifier] = {}
        for name, value in row.settings.items():
            if name in changed_names and name not in setting_axes:
                settings[name] = value
            if isinstance(value, str) and value in location.algorithms:
                settings[name] = location.algorithms[value] or Identifier(value)
        cell = {"n": row.n, "a": row.a, "b": row.b, "k": None if row.k == 2 else row.k}
        options = cell | {"axes": axes or None, "settings": settings or None} | options
        return cls(row.claim, selector, {k: v for k, v in options.items() if v is not None})

    @property
    def needs_python(self) -> bool:
        """Whether an argument is code without a file, or text that `--set` would strip."""
        return isinstance(self.selector, Identifier) or any(
            isinstance(value, Identifier) or not str(value) or str(value) != str(value).strip()
            for value in self.options.get("settings", {}).values()
        )

    def format_call(self, command: str, function: str, **extra_options: object) -> str:
        """Format the command line `command`, or else a call of the Python `function`."""
        options = self.options | extra_options
        if self.needs_python:
            return _format_python_call(function, repr(self.selector), **options)
        arguments = {
            OPTION_NAMES.get(name, name): _format_option(name, value)
            for name, value in options.items()
        }
        return format_command(command, self.selector, **arguments)

    def format_replay(
        self, command: str, function: str, *, exits_with_error: bool = False, **options: object
    ) -> str:
        """Format the call that saves the row in a directory, and then replays it with `options`."""
        # Each row has its own directory, in which a repeated command finds the trials.
        digest = hash_bytes(ascii(self).encode())[:DIRECTORY_HASH_LENGTH]
        directory = f"row-{digest}"
        call = self.format_call(command, function, out=directory, resume=True)
        if timeout := self.options.get("timeout"):
            options["timeout"] = timeout
        if self.needs_python:
            claim = self.selector if isinstance(self.selector, Identifier) else self.claim_id
            settings = self.options.get("settings", {}).items()
            if algorithms := {k: v for k, v in settings if isinstance(v, Identifier)}:
                options["settings"] = algorithms
            return _format_python_call("replay", call, repr(claim), **options)
        separator = "; " if exits_with_error else " && "
        return f"{call}{separator}{format_claim_replay(directory, self.claim_id, **options)}"


def _format_python_call(function: str, *arguments: str, **options: object) -> str:
    keywords = (f"{name}={value!r}" for name, value in options.items())
    return f"sbmcheck.{function}({', '.join([*arguments, *keywords])})"


def _format_option(name: str, value: Any) -> object:
    if name == "example":
        return json.dumps(value, separators=(",", ":"))
    # 1e18 is easier to read than its digits, but it is parsed as a float.
    is_exact_float = name == "n" and float(value) == value
    return format_axis_value(value) if is_exact_float else value


def select_row_options(row: Row, statement: Statement, study: RunParameters) -> dict[str, Any]:
    """Return the run's options that can affect `row`, with None for those at their default."""
    # A row without a method has no verdict if it was interrupted, or if it needed a law.
    is_undecided = row.method is None and row.verdict == "inconclusive"
    may_sample = row.method == "sample" or is_undecided
    options: dict[str, Any] = {}
    # The premises of a custom model, which has no SNR, read the graph of trial 0.
    if may_sample or (row.n and row.snr is None):
        options["seed"] = study.seed
    if may_sample or row.method == "exact":
        options |= {"delta": study.delta, "method": _select_method(row, statement, study)}
    if may_sample:
        is_default_budget = study.max_trials == DEFAULT_MAX_TRIALS and not study.precision
        options |= {
            "alpha": study.alpha_per_row,
            "trials": study.trials,
            "max_trials": None if is_default_budget else study.max_trials,
            "precision": study.precision,
            "solver_tolerance": study.solver_tolerance,
            "sequential": bool(study.trials) and study.intervals == "confidence sequence",
        }
    fields = SamplingOptions.model_fields
    return {name: value for name, value in options.items() if value != fields[name].default} | {
        "example": get_example(row),
        "timeout": study.timeout if row.verdict == "error" else None,
    }


def _select_method(row: Row, statement: Statement, study: RunParameters) -> str:
    if row.method and not {"sample", "exact"} <= set(statement.methods):
        return "auto"
    # A frontier over n leaves its large cells to the law, even where `check` would sample them.
    is_left_to_law = row.method != "sample" and re.search(r" --over '?\s*n\s*=", study.command)
    return "exact" if is_left_to_law else study.method
