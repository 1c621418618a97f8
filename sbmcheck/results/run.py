"""A run's parameters and replay commands."""

import shlex
from typing import Literal

from sbmcheck.formatting import format_command
from sbmcheck.results.base import Record
from sbmcheck.results.row import CellRow
from sbmcheck.results.statement import Statement


class CodeLocation(Record):
    """The arguments that load a claim and its algorithms from any directory."""

    claim: str | None
    """A built-in id or `/path/file.py:ID`, or None if the claim has no file."""
    function: str | None = None
    """The name of the claim's function."""
    algorithms: dict[str, str | None] = {}
    """By name, `/path/file.py:function` or None for users' algorithms that replace a default."""


class RunParameters(Record):
    """The parameters with which a run's verdicts were decided."""

    seed: int
    alpha: float
    delta: float
    alpha_per_row: float
    """The share of `alpha` that each sampled row gets."""
    trials: int | None
    max_trials: int | None
    precision: float | None
    method: Literal["auto", "sample", "exact"]
    intervals: Literal["confidence sequence", "Clopper-Pearson"]
    command: str
    """A command line that reproduces the rows."""
    solver_tolerance: float | None = 1e-3
    """None for the default. A file that lacks it was written at 1e-3."""
    folder: str | None = None
    """The output directory, or None if the run was not saved."""
    timeout: float | None = None
    user_code: dict[str, CodeLocation] | None = None
    """By id, the claims that run users' code. None in a file that does not record them."""
    selection: str | None = None
    """The conditions of `select_rows`, such as "verdict = holds, n = 200", or None for all rows."""


def format_replay_command(
    directory: str, row: CellRow, statement: Statement, **options: object
) -> str:
    """Format the command that replays `row` with `options`, from the run in `directory`."""
    cell = {"n": row.n, "a": row.a, "b": row.b, "k": row.k, "axis": row.cell_axes}
    settings = {
        f"{row.claim}.{name}": value
        for name, value in statement.select_changed_settings(row.settings).items()
    }
    return format_claim_replay(directory, row.claim, **cell, set=settings, **options)


def format_claim_replay(directory: str, claim_id: str, **options: object) -> str:
    """Format a `replay` command, in which neither argument can be parsed as an option."""
    if directory.startswith("-") or claim_id.startswith("-"):
        return f"{format_command('replay', **options)} -- {shlex.join([directory, claim_id])}"
    return format_command("replay", directory, claim_id, **options)
