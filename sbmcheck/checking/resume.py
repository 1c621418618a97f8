"""Extending a stored run of claims, without mixing trials of different code or settings."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sbmcheck.authoring.settings import serialize_settings
from sbmcheck.checking.case import Case
from sbmcheck.checking.constant_change import unify_constants
from sbmcheck.checking.expectation import MeanTest
from sbmcheck.checking.records import MET, VIOLATED, has_flag, select_judged
from sbmcheck.checking.request import Request
from sbmcheck.checking.stored_cases import CaseRestorer, StoredCase, migrate_cases, write_cases
from sbmcheck.engine.batch import Records
from sbmcheck.engine.options import SamplingOptions
from sbmcheck.engine.session import Session
from sbmcheck.engine.verification import count_trials_to_detect, verify_stored_trials
from sbmcheck.errors import InputError


def extend_stored_run(
    request: Request,
    new_cases: Sequence[Case],
    options: SamplingOptions,
    command: str,
    session: Session,
    *,
    replaces_constants: bool = False,
) -> tuple[list[Case], list[str]]:
    """Add `new_cases` to the session's run, which may be empty.

    With `replaces_constants`, a new working constant changes a claim's rows, and adds none.

    Returns:
        All of the run's cases, and the commands that started it and changed it since.
    """
    store = session.store
    if new_cases:
        store.set_metadata("request", request.to_json())
    # A store lacks any option that was added after it was written.
    stored_options = store.get_metadata("options")
    stored_options = stored_options and SamplingOptions().model_dump() | stored_options
    stored = migrate_cases(store)
    cases = merge_cases(stored, new_cases, replaces_constants=replaces_constants)
    write_cases(store, cases)
    commands = store.get_metadata("commands", [])
    has_new_cases = {case.key for case in stored} != {case.key for case in cases}
    if has_new_cases or stored_options != options.model_dump():
        commands.append(command)
    store.set_metadata("commands", commands)
    store.set_metadata("options", options.model_dump())
    return cases, commands


def join_commands(commands: Sequence[str]) -> str:
    """Return one command line that runs the first of `commands`, and extends it by the others."""
    first, *extensions = commands
    steps = [f"{first} --out again", *(f"{command} --out again --resume" for command in extensions)]
    return " && ".join(steps) if extensions else first


def merge_cases(
    stored: Sequence[StoredCase], cases: Sequence[Case], *, replaces_constants: bool = False
) -> list[Case]:
    """Return the cases of `stored` and then `cases`. No cell is ever dropped."""
    _validate_settings_unchanged(stored, cases)
    requested = {case.key: case for case in cases}
    setting_values = {value for case in cases for value in case.settings.values()}
    restorer = CaseRestorer((case.reference for case in cases), setting_values)
    restored = [requested.get(each.key) or restorer.restore_case(each) for each in stored]
    merged = unify_constants(cases, restored) if replaces_constants else [*restored, *cases]
    # Of equal cases, the last one stays, in its own position.
    last_indices = {case.key: index for index, case in enumerate(merged)}
    return _share_setting_axes([merged[index] for index in sorted(last_indices.values())])


def _share_setting_axes(cases: Sequence[Case]) -> list[Case]:
    """Return `cases`, in which a setting that is an axis in some of a claim's cases is in all."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for case in cases:
        names[case.claim.id] |= dict.fromkeys(case.variables)

    def update_case(case: Case) -> Case:
        if case.example is not None or names[case.claim.id].keys() == case.variables.keys():
            return case
        values: dict[str, Any] = {**serialize_settings(case.settings), **case.variables}
        return replace(case, variables={k: values[k] for k in names[case.claim.id] if k in values})

    return list(map(update_case, cases))


def verify_cases(
    cases: Sequence[Case],
    session: Session,
    delta: float,
    alpha: float,
    derived: Collection[Case] = (),
) -> None:
    """Recompute enough stored trials to detect a change that could alter a verdict.

    The trials of `derived` come from another constant, and are discarded if they do not match.
    """

    def get_sample_size(case: Case, records: Records) -> float:
        if case.claim.expectation and len(judged := select_judged(records)):
            gap = MeanTest(judged, alpha).get_relative_gap() * len(judged) / len(records)
            return count_trials_to_detect(min(gap, delta), alpha)
        stated = 0 if case.claim.deterministic else case.claim.failure_probability
        level = delta if stated is None else 0 if callable(stated) else float(stated)
        met_fraction, violated_fraction = (
            has_flag(records, flag).mean() for flag in (MET, VIOLATED)
        )
        # The fraction of all trials that separates the stored violation rate from the level.
        gap = abs(level * met_fraction - violated_fraction) if met_fraction else level
        return count_trials_to_detect(min(gap, level, delta), alpha)

    verify_stored_trials(cases, session, get_sample_size, derived)


def _validate_settings_unchanged(stored_cases: Sequence[StoredCase], cases: Sequence[Case]) -> None:
    """Allow settings that add to a claim's stored ones, and reject those that replace them.

    A working constant and an axis may take any new value.
    """
    free_names: dict[str, set[str | None]] = defaultdict(set)
    for case in cases:
        claim = case.claim
        free_names[claim.id] |= {claim.constant_name, *claim.parameters, *case.variables}
    for each in stored_cases:
        free_names[each.claim_id].update(each.variables)

    def group_settings(keys: Iterable[str]) -> dict[str, dict[str, dict[str, Any]]]:
        groups: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
        for fields in map(json.loads, keys):
            names = free_names[fields["claim"]]
            settings = {k: value for k, value in fields["settings"].items() if k not in names}
            groups[fields["claim"]][str(settings)] = settings
        return groups

    stored = group_settings(case.key for case in stored_cases)
    for claim_id, requested in group_settings(case.key for case in cases).items():
        old = next((each for text, each in stored[claim_id].items() if text not in requested), None)
        new = next((each for text, each in requested.items() if text not in stored[claim_id]), None)
        if old is not None and new is not None:
            name = next(name for name in old | new if str(old.get(name)) != str(new.get(name)))
            raise InputError(
                f"cannot resume: the setting {claim_id}.{name} was {old.get(name)} "
                f"and is now {new.get(name)}. Use a new --out."
            )
