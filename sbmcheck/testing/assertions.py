"""Assertions that fail unless the verdicts of `check` or `compare` pass."""

import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sbmcheck.authoring.algorithm import Algorithm, AlgorithmFunction
from sbmcheck.checking.check import check
from sbmcheck.checking.results import Results
from sbmcheck.checking.selection import ClaimSelector
from sbmcheck.engine.options import ExecutionOptions, Grid, SamplingOptions
from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.formatting import format_count
from sbmcheck.regression.baseline import read_existing_baseline, write_baseline
from sbmcheck.regression.compare import Base, compare, is_baseline_file, select_cells
from sbmcheck.regression.grid import GraphModel
from sbmcheck.regression.results import Comparison
from sbmcheck.regression.summary import format_conclusion
from sbmcheck.reporting.labels import format_claim_label, get_cell_key
from sbmcheck.reporting.sentences import describe_evidence
from sbmcheck.results.files import REPORT_FILE
from sbmcheck.testing.plugin import option_stack

MAX_LISTED_ROWS = 10
# File systems allow 255 bytes in a name.
MAX_DIRECTORY_NAME_LENGTH = 150


def assert_holds(*claims: ClaimSelector, **options: Any) -> Results:
    """Run `check`, and assert that some row holds and every other row is not applicable.

    A failing run's output directory is kept, so that its trials can be replayed.

    Args:
        *claims: Claim ids, globs, groups or files, or functions decorated with `@claim`.
        **options: The keyword arguments of `check`. pytest's `--sbm-seed` and `--sbm-report` give
            the defaults of `seed` and `out`.

    Returns:
        The results of `check`.

    Raises:
        AssertionError: Some row does not hold, or no row is applicable. The message lists those
            rows, with the commands that replay their worst trials.
        InputError: An argument is invalid.

    Example:
        >>> from sbmcheck.testing import assert_holds
        >>> assert_holds("eq-3.3", n=100, a=30, b=5)[0].verdict
        'holds'
    """
    __tracebackhide__ = True
    requested_directory = options.get("out") or _create_report_directory()
    directory = expand_path(requested_directory or tempfile.mkdtemp(prefix="sbmcheck-"))
    options = {"seed": option_stack[-1].seed, **options, "out": directory}
    has_failed = False
    try:
        results = check(*claims, **options)
        has_failed = not results.passed
    finally:
        if not requested_directory and not has_failed:
            shutil.rmtree(directory)
    if has_failed:
        lines = [*_describe_failed_rows(results), f"Report: {directory / REPORT_FILE}"]
        raise AssertionError("\n".join(lines))
    return results


def assert_no_regression(
    base: Base, candidate: str | AlgorithmFunction, **options: Any
) -> Comparison:
    """Run `compare`, and assert that it passed.

    With pytest's `--sbm-update-baselines`, a baseline file is first recorded from `candidate`.

    Args:
        base: An algorithm (a built-in name, `file.py:function`, `git:REVISION:file.py:function` or
            a function), or a baseline file.
        candidate: An algorithm.
        **options: The keyword arguments of `compare`. pytest's `--sbm-seed` and `--sbm-report`
            give the defaults of `seed` and `out`, but a baseline file keeps its own seed.

    Returns:
        The result of `compare`.

    Raises:
        AssertionError: Some cell does not pass, or the baseline file does not exist.
        InputError: An argument is invalid.

    Example:
        >>> from sbmcheck.testing import assert_no_regression
        >>> assert_no_regression("partition", "spectral", n=20, a=10, b=3, margin=0.1).passed
        True
    """
    __tracebackhide__ = True
    plugin_options = option_stack[-1]
    if not is_baseline_file(base):
        options = {"seed": plugin_options.seed} | options
    elif plugin_options.update_baselines:
        _update_baseline(expand_path(str(base)), candidate, options)
    elif not expand_path(str(base)).exists():
        raise AssertionError(
            f"The baseline {base} does not exist (working directory: {Path.cwd()}). "
            "If it is new, record it with: pytest --sbm-update-baselines"
        )
    options["out"] = options.get("out") or _create_report_directory()
    comparison = compare(base, candidate, **options)
    if not comparison.passed:
        # The conclusion comes first, since pytest's summary shows only the first line.
        raise AssertionError(f"{format_conclusion(comparison)}\n{comparison}")
    return comparison


def _update_baseline(
    path: Path, candidate: str | AlgorithmFunction, options: dict[str, Any]
) -> None:
    """Record `candidate` in `path`, keeping the cells and the trial count that other tests use."""
    existing = read_existing_baseline(path)
    recorded_cells = existing.cells if existing else {}
    axes = Grid.from_keywords(options).explicit_axes
    model = GraphModel.from_source(options.get("model"))
    if existing:
        existing.validate_model(model)
    try:
        requested_cells = select_cells(existing, model, axes)
    except InputError:
        requested_cells = model.build_grid(axes)  # The test uses cells that are not yet recorded.
    cells = list(dict.fromkeys([*recorded_cells, *requested_cells]))
    seed = options.get("seed", existing.baseline.seed if existing else option_stack[-1].seed)
    if trial_count := options.get("trials") or options.get("max_trials"):
        trial_count = max([trial_count, *(cell.trials for cell in recorded_cells.values())])
    sampling = SamplingOptions.from_fields(seed=seed, trials=trial_count)
    execution = ExecutionOptions.from_fields(
        **{name: options.get(name) for name in ("jobs", "timeout", "scheduler")}
    )
    write_baseline(Algorithm(candidate), model, cells, sampling, execution, path)


def _describe_failed_rows(results: Results) -> Iterator[str]:
    """Yield the lines of `assert_holds`'s failure message."""
    failed_rows = [row for row in results if row.verdict not in ("holds", "not-applicable")]
    if failed_rows:
        yield f"{len(failed_rows)} of {format_count(len(results), 'row')} did not hold."
    else:
        yield "No row is applicable."
    for row in (failed_rows or results.rows)[:MAX_LISTED_ROWS]:
        statement = results.statements[row.claim]
        cell_text = get_cell_key(row).format_with_vertices()
        yield f"{row.verdict}: {format_claim_label(row, statement)} at {cell_text}"
        yield f"  {describe_evidence(row, statement)}"
        if replay_command := results.get_replay_command(row):
            yield f"  Worst trial: {row.worst_trial}. Replay: {replay_command}"


def _create_report_directory() -> Path | None:
    """Create a directory named after the current test. Return None without `--sbm-report`."""
    if (parent := option_stack[-1].report_directory) is None:
        return None
    test_id = os.environ.get("PYTEST_CURRENT_TEST", "run").rsplit(" (", 1)[0]
    name = re.sub(r"[^\w.-]+", "-", test_id, flags=re.ASCII).strip("-.")
    name = name[-MAX_DIRECTORY_NAME_LENGTH:]
    parent.mkdir(parents=True, exist_ok=True)
    for suffix in itertools.count(1):
        directory = parent / (name if suffix == 1 else f"{name}-{suffix}")
        # mkdir is atomic, so two xdist workers never get the same directory.
        with suppress(FileExistsError):
            directory.mkdir()
            break
    return directory
