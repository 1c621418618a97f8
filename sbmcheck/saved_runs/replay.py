"""`replay`: evaluating one trial of a saved run again, and comparing it with the stored record."""

import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Unpack

import numpy as np

from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.settings import serialize_settings
from sbmcheck.checking.case import Case, format_row_key
from sbmcheck.checking.records import BOUND, FLAGS, STATISTIC, VIOLATED
from sbmcheck.checking.results import Results
from sbmcheck.checking.stored_cases import read_cases
from sbmcheck.core.sampling import STREAM_VERSION
from sbmcheck.engine.batch import DEPENDENT_TRIALS, Outcomes
from sbmcheck.engine.options import ExecutionOptions, Grid, ReplayKeywords, expand_options
from sbmcheck.engine.session import SEED_KEY, STREAM_VERSION_KEY, read_solver_tolerance
from sbmcheck.engine.store import STORE_FILE, Store, open_store
from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.rare_events.results import TailResults, TailRow
from sbmcheck.reporting.results import BaseResults
from sbmcheck.results.row import RowIdentity, convert_nonfinite_to_none
from sbmcheck.saved_runs.load import load
from sbmcheck.saved_runs.replay_results import Replay
from sbmcheck.saved_runs.replay_selection import select_case
from sbmcheck.saved_runs.replay_tasks import InspectionTask, TrialSource, inspect_trial


@expand_options
def replay(
    folder: str | os.PathLike[str] | Results | TailResults,
    claim: str | Claim,
    *,
    trial: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    **options: Unpack[ReplayKeywords],
) -> Replay:
    """Evaluate one trial of a saved run again, and compare it with the stored record.

    The axes, `settings` and `algorithm` select one of the claim's rows; give only enough of them
    to identify it. This runs the claim's code, if its files are unchanged since the run.

    Args:
        folder: The run's output directory, or the results of a run with `out`.
        claim: A claim id, or a function under `@claim`.
        trial: The trial's index (default: the row's worst trial, or for `estimate_tail` its
            typical violating graph).
        out: A file in which to save the graph. The true labels go to `NAME.labels.csv`.
        force: Overwrite those files if they exist.
        **options

    Returns:
        Both sides of the inequality, the trial's quantities, and whether they match the run. An
        exception, crash or timeout in the trial is reported in its `error` field.

    Raises:
        InputError: `folder` has no stored trials, the arguments do not select exactly one row,
            the claim's files have changed, or `out` cannot be written.

    Example:
        >>> import sbmcheck, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     results = sbmcheck.check("corollary-3", n=50, a=[20, 30], b=4, out=directory)
        ...     replayed = sbmcheck.replay(results, "corollary-3", a=30, trial=7)
        >>> replayed.a, replayed.trial, replayed.violated, replayed.matches
        (30, 7, False, True)
    """
    grid, timeout = Grid.from_keywords(options), ExecutionOptions.from_keywords(options).timeout
    algorithm = grid.get_single_algorithm("replay")
    if not isinstance(trial, Integral | None):
        raise InputError(f"trial = {trial!r}: expected an integer.")
    if trial is not None and trial < 0:
        raise InputError(f"trial = {trial}: expected 0 or more.")
    directory = _get_run_directory(folder)
    with open_store(directory / STORE_FILE, is_writer=False) as store:
        _validate_store(store, directory)
        key, case = select_case(read_cases(store), claim, grid, algorithm)
        seed, solver_tolerance = store.get_metadata(SEED_KEY), read_solver_tolerance(store)
        outcomes = store.read_outcomes(key)
    if case.claim.exact:
        raise InputError(f"{case.claim.id} is computed exactly, so it has no trials to replay.")
    source = _find_default_source(directory, case) if trial is None else int(trial)
    if out is not None and not (case.cell or case.claim.model):
        raise InputError(f"{case.claim.id} has cell=False, so it has no graph to save to {out}.")
    task = InspectionTask(case, source, seed, solver_tolerance)
    inspection, files = inspect_trial(task, timeout, out, force)
    statistic = bound = is_violated = None
    if (record := inspection.record) is not None and record[FLAGS]:
        statistic, bound = map(convert_nonfinite_to_none, (record[STATISTIC], record[BOUND]))
        is_violated = bool(int(record[FLAGS]) & VIOLATED)
    if isinstance(source, int):
        recorded, matches = _compare_with_store(case, outcomes, source, record)
    else:
        recorded, matches = source.statistic, bool(is_violated)
    return Replay(
        **case.identity,
        **vars(inspection),
        seed=seed,
        trial=source if isinstance(source, int) else None,
        model=case.describe_model(),
        statistic=statistic,
        bound=bound,
        violated=is_violated,
        expectation=case.claim.expectation,
        recorded=recorded,
        matches=matches,
        files=[str(file) for file in files],
    )


def _get_run_directory(run: str | os.PathLike[str] | Results | TailResults) -> Path:
    directory = run.study.folder if isinstance(run, BaseResults) else run
    if directory is None:
        raise InputError("these results have no stored trials. Run them again with out=DIRECTORY.")
    if not (store_file := expand_path(directory) / STORE_FILE).is_file():
        raise InputError(f"{directory} holds no run to replay: {store_file} does not exist.")
    return store_file.parent


def _validate_store(store: Store, directory: Path) -> None:
    if (version := store.get_metadata(STREAM_VERSION_KEY)) != STREAM_VERSION:
        raise InputError(
            f"{directory} was sampled with version {version} of the random stream, and this "
            f"sbmcheck has version {STREAM_VERSION}, which gives other graphs."
        )
    if store.get_metadata("the command") == "compare":
        raise InputError(f"{directory} holds a comparison: use `compare --replay TRIAL`.")


def _find_default_source(directory: Path, case: Case) -> TrialSource:
    """Return the index of the row's worst trial, or the violating graph of a tail's row."""
    results, default_settings = load(directory), serialize_settings(case.claim.settings)
    for row in results.rows:
        assert isinstance(row, RowIdentity)  # A comparison was rejected earlier.
        source = row.example if isinstance(row, TailRow) else row.worst_trial
        # A row lacks any setting that its claim has gained since the run.
        current_row = row.model_copy(update={"settings": default_settings | row.settings})
        if source is not None and format_row_key(current_row) == case.key:
            return source
    subject = "violating graph" if isinstance(results, TailResults) else "worst trial"
    raise InputError(f"that row of {case.claim.id} has no {subject}: give an index with --trial.")


def _compare_with_store(
    case: Case, outcomes: Outcomes, index: int, record: Sequence[float] | None
) -> tuple[float | None, bool | None]:
    """Return the stored statistic of trial `index`, and whether `record` matches the store.

    `record` is None for a trial that failed. Each result is None if the store does not have it.
    """
    if index < outcomes.stop:
        stored_record = outcomes.records[index]
        matches = record is not None and case.match_records(stored_record[None], np.array([record]))
        return convert_nonfinite_to_none(stored_record[STATISTIC]), bool(matches)
    has_failed_trial = outcomes.failure is not None and not outcomes.metadata.get(DEPENDENT_TRIALS)
    return None, (record is None) if has_failed_trial and index == outcomes.stop else None
