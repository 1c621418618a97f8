"""Load the results that `check`, `frontier`, `estimate_tail` or `compare` saved."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sbmcheck.errors import InputError, describe_validation_error
from sbmcheck.files import expand_path
from sbmcheck.results.files import REPORT_FILE, RESULTS_FILE
from sbmcheck.saved_runs.migration import withdraw_refutations
lazy from sbmcheck.checking.results import Results
lazy from sbmcheck.frontiers.results import Frontier
lazy from sbmcheck.rare_events.results import TailResults
lazy from sbmcheck.regression.results import Comparison


def load(folder: str | os.PathLike[str]) -> Results | TailResults | Comparison:
    """Load a saved run. No user code is imported.

    Args:
        folder: A run's directory, or the path of its results.json or report.html.

    Returns:
        The object that the run returned: `Results`, a `Frontier`, `TailResults` or a `Comparison`.

    Raises:
        InputError: The file is unreadable, is not a results file, or has a newer format.

    Example:
        >>> import sbmcheck, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     results = sbmcheck.check("corollary-3", n=20, a=10, b=2, out=directory)
        ...     sbmcheck.load(directory).rows == results.rows
        True
    """
    path = expand_path(folder)
    file = path / RESULTS_FILE if path.is_dir() else path
    file = file.with_name(RESULTS_FILE) if file.name == REPORT_FILE else file
    data = _read_results_file(file)
    try:
        run = _get_result_type(data).model_validate(data)
    except ValidationError as error:
        problem = describe_validation_error(error)
        raise InputError(f"{file} is not a results file: {problem}") from None
    if isinstance(run, Results):
        run = withdraw_refutations(run)
    # Replay commands name the directory, which may have moved since the run.
    study = run.study.model_copy(update={"folder": str(file.parent)})
    return run.model_copy(update={"study": study})


def _get_result_type(data: dict[str, Any]) -> type[Results | TailResults | Comparison]:
    if data.get("kind") == "tail":
        return TailResults
    # The other classes have no tag, so each is recognized by a key that only it has.
    return Comparison if "time_ratios" in data else Frontier if "over" in data else Results


def _read_results_file(file: Path) -> dict[str, Any]:
    try:
        data = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read results from {file}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{file} is not a results file: it is not JSON ({error}).") from None
    if not isinstance(data, dict):
        raise InputError(f"{file} is not a results file: expected a JSON object.")
    if data.get("format", 1) != 1:
        raise InputError(
            f"{file} has format {data['format']!r}, and this sbmcheck reads format 1. "
            "Upgrade sbmcheck."
        )
    if "cells" in data:
        raise InputError(f"{file} is a baseline, not a run. Pass it to `compare` as the base.")
    if data.get("kind") == "diff":
        raise InputError(f"{file} is a diff, not a run. To export it, pass --format to `diff`.")
    return data
