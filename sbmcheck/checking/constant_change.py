"""Reusing stored trials for another working constant.

A record has the constant that its trial needs, which decides the trial at any other constant.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sbmcheck.checking.case import Case
from sbmcheck.checking.records import (
    BOUND,
    FLAGS,
    GAVE_UP,
    MAX_REQUIRED_CONSTANT,
    MET,
    MIN_REQUIRED_CONSTANT,
    STATISTIC,
    TIGHTNESS,
    VACUOUS,
    VIOLATED,
    compute_relation_tightness,
    estimate_required_constants,
    has_flag,
    has_other_relation,
    select_judged,
)
from sbmcheck.engine.batch import Outcomes, Records
from sbmcheck.engine.independence import TrialSelection
from sbmcheck.engine.session import Session
from sbmcheck.results.row import Relation

# A trial that needs a constant within this fraction of the working one may meet it by rounding.
TIE_TOLERANCE = 1e-6


def _get_fixed_constant(case: Case) -> float | None:
    """Return the constant of `case`, or None if it has none or the constant is an axis."""
    name = case.claim.constant_name
    return case.working_constant if name and name not in case.variables else None


def unify_constants(cases: Sequence[Case], stored: Sequence[Case]) -> list[Case]:
    """Return `stored` and then `cases`, with one constant for each claim that has one in each.

    It is the requested constant if that was given explicitly, and otherwise the stored one.
    """
    old, new = _group_constants(stored), _group_constants(cases)
    omitted_ids = {
        case.claim.id
        for case in cases
        if (name := case.claim.constant_name) and case.settings[name] is case.claim.settings[name]
    }

    def update_case(case: Case) -> Case:
        claim, current = case.claim, _get_fixed_constant(case)
        if current is None or not len(old[claim.id]) == len(new[claim.id]) == 1:
            return case
        (constant,) = (old if claim.id in omitted_ids else new)[claim.id]
        return case if constant == current else case.with_constant(constant)

    return list(map(update_case, [*stored, *cases]))


def _group_constants(cases: Sequence[Case]) -> dict[str, set[float]]:
    constants = defaultdict(set)
    for case in cases:
        if (constant := _get_fixed_constant(case)) is not None:
            constants[case.claim.id].add(constant)
    return constants


class _Source(NamedTuple):
    """The stored trials of a case that differs from `case` only in its constant."""

    case: Case
    constant: float
    chunks: list[Outcomes]

    def select_reference_trial(self) -> tuple[int, Records] | None:
        """Return the index and record of the judged trial that violates the new bound least.

        Rounding is likeliest to excuse that one. Without a violation, any judged trial serves.
        """
        indices = np.concatenate([np.arange(each.start, each.stop) for each in self.chunks])
        records = np.concatenate([each.records for each in self.chunks])
        if not len(judged := np.flatnonzero(has_flag(records, MET))):
            return None
        required = records[judged, MIN_REQUIRED_CONSTANT]
        is_violated = required > self.case.working_constant * (1 + TIE_TOLERANCE)
        position = judged[np.lexsort((required, ~is_violated))[0]]
        return int(indices[position]), records[position]


def derive_trials(cases: Sequence[Case], session: Session) -> set[Case]:
    """Give each case without trials those of another constant, and return the cases that got some.

    A trial that its record does not decide is left out, and is computed again if a row needs it.
    The trials of a replaced constant are kept until an upgrade, which they would pass unverified.
    """
    store = session.store
    candidates: dict[str, list[tuple[str, float]]] = defaultdict(list)
    stored_keys = dict.fromkeys(store.list_keys())
    constant_names = {case.claim.id: case.claim.constant_name for case in cases}
    for key in stored_keys:
        if name := constant_names.get(json.loads(key)["claim"]):
            family, constant = _split_key(key, name)
            candidates[family].append((key, constant))
    references = []
    for case in cases:
        if case.key in stored_keys or not (name := case.claim.constant_name):
            continue
        if relatives := candidates.get(_split_key(case.key, name)[0]):
            key, constant = relatives[0]
            chunks = [chunk for chunk in store.iter_chunks(key) if len(chunk.records)]
            source = _Source(case, constant, chunks)
            if reference := source.select_reference_trial():
                references.append((source, *reference))
    requests = [(TrialSelection(source.case, [index]), 1) for source, index, _ in references]
    derived = set()
    for (source, _, old), new in zip(references, session.compute_outcomes(requests), strict=True):
        if new.stop and has_flag(new.records, MET).all():
            for chunk in _iter_derived_chunks(source, old, new.records[0]):
                store.add_outcomes(source.case.key, chunk)
                derived.add(source.case)
    for key in stored_keys.keys() - {case.key for case in cases} if session.is_upgraded else ():
        store.discard_outcomes(key)
    return derived


def _split_key(key: str, constant_name: str) -> tuple[str, float]:
    """Return a store's key without its constant, and the constant."""
    fields = json.loads(key)
    constant = fields["settings"].pop(constant_name)
    return json.dumps(fields), constant


def _iter_derived_chunks(source: _Source, old: Records, new: Records) -> Iterator[Outcomes]:
    """Yield the trials that `source` decides, given one trial's `old` and `new` records."""
    judged_bounds = (select_judged(each.records)[:, BOUND] for each in source.chunks)
    is_bound_fixed = all((bounds == old[BOUND]).all() for bounds in judged_bounds)
    relation = next(
        each.metadata["relation"] for each in source.chunks if "relation" in each.metadata
    )
    if any(has_other_relation(each.records, relation) for each in source.chunks):
        return  # A trial's relation may depend on the constant.

    def derive_records(records: Records) -> Records:
        return _derive_records(records, source, new, is_bound_fixed, relation)

    (predicted,) = derive_records(old[None])
    if not (np.isnan(predicted[FLAGS]) or source.case.match_records(predicted[None], new[None])[0]):
        return
    for chunk in source.chunks:
        records = derive_records(chunk.records)
        edges = np.flatnonzero(np.diff(~np.isnan(records[:, FLAGS]), prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2).tolist():
            yield Outcomes(chunk.start + start, records[start:stop], chunk.metadata)


def _derive_records(
    records: Records, source: _Source, reference: Records, is_bound_fixed: bool, relation: Relation
) -> Records:
    """Return `records` at the new constant, with NaN flags for the trials that are undecided."""
    statistics, old_bounds = records[:, STATISTIC], records[:, BOUND]
    low, high = records[:, MIN_REQUIRED_CONSTANT], records[:, MAX_REQUIRED_CONSTANT]
    constant, is_vacuous = source.case.working_constant, bool(int(reference[FLAGS]) & VACUOUS)
    is_violated = low > constant * (1 + TIE_TOLERANCE)
    is_decided = (is_violated & (not is_vacuous)) | (high < constant * (1 - TIE_TOLERANCE))
    if source.case.claim.states_probability:  # An estimate's violation must be confirmed.
        is_decided &= ~is_violated | (low == high)
    bounds = np.full(len(records), reference[BOUND])
    with np.errstate(all="ignore"):
        if not is_bound_fixed:
            # A bound that is linear in the constant passes through two known points.
            distances = estimate_required_constants(records, source.constant) - source.constant
            slopes = (statistics - old_bounds) / distances
            bounds = old_bounds + slopes * (constant - source.constant)
            is_decided &= (low > 0) & (high < np.inf) & (not is_vacuous)
            is_decided &= abs(distances) > TIE_TOLERANCE * source.constant
        is_decided &= np.isfinite(statistics - bounds)
        tightness = np.vectorize(compute_relation_tightness, [float])(statistics, bounds, relation)
    flags = (
        MET + VIOLATED * is_violated + VACUOUS * is_vacuous + GAVE_UP * has_flag(records, GAVE_UP)
    )
    derived = records.copy()
    derived[:, FLAGS] = np.where(is_decided, flags, np.nan)
    derived[:, BOUND], derived[:, TIGHTNESS] = bounds, tightness
    return np.where(has_flag(records, MET)[:, None], derived, records)
