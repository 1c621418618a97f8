"""Calling a public function with a command's options, and exiting if its run is incomplete."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from typer import Exit

import sbmcheck
from sbmcheck.cli.output import ExitStatus, show_progress
lazy from sbmcheck.files import get_default_output_directory


def omit_none(options: Mapping[str, object]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def execute_with_progress(
    title: str, run: Callable[..., Any], options: Mapping[str, object]
) -> Any:
    """Call `run` with a progress bar and an output directory, and return even partial results."""
    defaults = {} if options["resume"] else {"out": get_default_output_directory()}
    try:
        with show_progress(title) as progress:
            return run(**defaults | omit_none(options), progress=progress)
    except sbmcheck.Interrupted as interruption:
        return interruption.results


def exit_if_incomplete(results: Any, resume_instruction: str) -> None:
    """Exit with a non-zero status if the run was interrupted or has an `error` row."""
    if results.partial:
        print(f"Interrupted. To continue: {resume_instruction}", file=sys.stderr)
        raise Exit(ExitStatus.INTERRUPTED)
    if results.has_errors:
        raise Exit(ExitStatus.TRIAL_ERROR)
