"""Find what changed between two runs of `check`."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from sbmcheck.checking.results import Results
from sbmcheck.errors import InputError
from sbmcheck.formatting import format_truncated_series
from sbmcheck.reporting.labels import get_cell_key, get_status
from sbmcheck.results.row import CellRow, Row
from sbmcheck.saved_runs.diff_results import Change, ChangeKind, Diff, Quantity
from sbmcheck.saved_runs.diff_summary import format_transition, get_interval
from sbmcheck.saved_runs.load import load
from sbmcheck.saved_runs.row_matching import RELATIVE_TOLERANCE, Match, format_example, match_rows
lazy from sbmcheck.engine.store import STORE_FILE, open_store
lazy from sbmcheck.user_code import match_fingerprints

type RunSource = Results | str | os.PathLike[str]

KINDS = get_args(ChangeKind)
OPTION_LABELS = frozendict(
    seed="seed",
    alpha="α",
    alpha_per_row="α per row",
    delta="δ",
    trials="trials",
    max_trials="max trials",
    precision="precision",
    method="method",
    solver_tolerance="solver tolerance",
    intervals="intervals",
    timeout="timeout",
    selection="selected rows",
)
STATEMENT_FIELDS = "statement", "latex", "premises", "requirements", "settings", "kind", "role"


def diff_runs(old: RunSource, new: RunSource) -> Diff:
    """Find the rows that changed between two runs of `check` or `frontier`. No user code runs.

    Rows are matched by claim and cell, so another setting or algorithm is a change of that row.

    Args:
        old: The earlier run: its results, its directory, or the path of its results.json.
        new: The later run, in any of those forms.

    Returns:
        The changed verdicts, the intervals that no longer overlap, the changed settings, and the
        rows that were added or removed.

    Raises:
        InputError: `old` or `new` cannot be loaded, or is not a run of `check` or `frontier`.

    Example:
        >>> import sbmcheck
        >>> cell = {"n": 1e15, "a": 400, "b": 4}
        >>> old = sbmcheck.check("lemma-10", **cell, settings={"exponent": 0.053})
        >>> diff = sbmcheck.diff_runs(old, sbmcheck.check("lemma-10", **cell))
        >>> diff.passed, diff[0].old.verdict, diff[0].new.verdict
        (False, 'holds', 'fails')
    """
    old, new = _load_run("old", old), _load_run("new", new)
    matches = list(match_rows(old, new))
    matched_count = sum(bool(match.old and match.new) for match in matches)
    changes = sorted(filter(None, map(_build_change, matches)), key=_get_sort_key)
    partial_runs = [name for name, run in (("old", old), ("new", new)) if run.partial]
    has_regression = any(change.is_regression for change in changes)
    statements = old.statements | new.statements
    return Diff(
        passed=matched_count > 0 and not (partial_runs or has_regression),
        matched_count=matched_count,
        partial_runs=partial_runs,
        run_differences=dict(_iter_run_differences(old, new)),
        old_study=old.study,
        new_study=new.study,
        claims=[statements[claim_id] for claim_id in sorted({change.claim for change in changes})],
        changes=changes,
    )


def _load_run(parameter: str, source: object) -> Results:
    run = source
    if isinstance(source, str | os.PathLike):
        run, parameter = load(source), f"{parameter} = {source}"
    if not isinstance(run, Results):
        raise InputError(
            f"{parameter} is a {type(run).__name__}; expected a run of `check` or `frontier`."
        )
    if unknown_ids := {row.claim for row in run.rows} - run.statements.keys():
        raise InputError(f"{parameter} has rows of {min(unknown_ids)}, which its `claims` lacks.")
    return run


def _build_change(match: Match) -> Change | None:
    """Return the change between the rows of `match`, or None if they agree."""
    old, new, is_replaced = match
    settings, quantities = {}, []
    kind: ChangeKind = "added" if new else "removed"
    if old and new:
        settings = {
            name: (old.settings[name], value)
            for name, value in new.settings.items()
            if old.settings.get(name, value) != value
        }
        quantities = [each for each in get_args(Quantity) if _are_disjoint(old, new, each)]
        if get_status(old) is not get_status(new):
            kind = "verdict"
        elif quantities or settings:
            kind = "interval" if quantities else "setting"
        else:
            return None
    has_held = old is not None and old.verdict == "holds"
    return Change(
        **{name: getattr(new or old, name) for name in CellRow.model_fields},
        kind=kind,
        is_regression=has_held and (kind == "verdict" or is_replaced),
        changed_settings=settings,
        disjoint_intervals=quantities,
        old=old,
        new=new,
    )


def _are_disjoint(old: Row, new: Row, quantity: Quantity) -> bool:
    old_interval, new_interval = get_interval(old, quantity), get_interval(new, quantity)
    if not (old_interval and new_interval):
        return False
    (_, gap_start), (gap_end, _) = sorted([old_interval, new_interval])
    return gap_start < gap_end and not math.isclose(gap_start, gap_end, rel_tol=RELATIVE_TOLERANCE)


def _get_sort_key(change: Change) -> tuple[Any, ...]:
    row = change.row
    severity = not change.is_regression, KINDS.index(change.kind), get_status(row).rank
    return *severity, row.claim, get_cell_key(row), str(row.settings), format_example(row)


def _iter_run_differences(old: Results, new: Results) -> Iterator[tuple[str, str]]:
    """Yield the name and a description of each difference that can explain a changed row."""
    for name, label in OPTION_LABELS.items():
        values = getattr(old.study, name), getattr(new.study, name)
        if values[0] != values[1]:
            yield label, format_transition(*values)
    versions = [
        f"{name} {format_transition(old.environment[name], version)}"
        for name, version in new.environment.items()
        if name != "source" and old.environment.get(name, version) != version
    ]
    if versions:
        yield "versions", ", ".join(versions)
    if old.environment.get("source") != new.environment.get("source"):
        yield "built-in code", "sbmcheck's source differs, which includes the built-in claims"
    restated_ids = [
        each.id
        for each in new.claims
        if (previous := old.statements.get(each.id))
        and any(getattr(previous, name) != getattr(each, name) for name in STATEMENT_FIELDS)
    ]
    if restated_ids:
        yield "statements", f"changed for {format_truncated_series(sorted(restated_ids))}"
    if description := _compare_user_code(old, new):
        yield "your code", description


def _compare_user_code(old: Results, new: Results) -> str:
    """Describe the users' claims and algorithms whose files changed, or cannot be compared."""
    names = _find_user_code(old) & _find_user_code(new)
    if not names or old is new:
        return ""
    old_hashes, new_hashes = _read_fingerprints(old, names), _read_fingerprints(new, names)
    known_names = old_hashes.keys() & new_hashes.keys()
    if known_names and Path(old.study.folder or "").samefile(new.study.folder or ""):
        known_names = set()  # The store describes only one of the runs.
    changed = [
        name for name in known_names if not match_fingerprints(old_hashes[name], new_hashes[name])
    ]
    clauses = [f"changed for {format_truncated_series(sorted(changed))}"] if changed else []
    if unknown := sorted(names - known_names):
        series = format_truncated_series(unknown)
        clauses.append(f"may differ for {series} (needs each run's {STORE_FILE})")
    return "; ".join(clauses)


def _find_user_code(run: Results) -> set[str]:
    """Return the names of the users' claims and algorithms. Only built-in claims have a group."""
    claim_ids = {statement.id for statement in run.claims if not statement.group}
    if run.study.user_code is not None:
        return claim_ids | {*location.algorithms for location in run.study.user_code.values()}
    algorithms = {str(row.settings.get("algorithm")) for row in run.rows}
    return claim_ids | {name for name in algorithms if ":" in name}


def _read_fingerprints(run: Results, names: set[str]) -> dict[str, dict[str, str]]:
    """Return the hashes of the files of each of `names`, if the run has a readable store."""
    if run.study.folder:
        file = Path(run.study.folder, STORE_FILE)
        with suppress(InputError), open_store(file, is_writer=False) as store:
            hashes = {name: store.get_metadata(f"the code of {name}") for name in names}
            return {name: each for name, each in hashes.items() if each is not None}
    return {}
