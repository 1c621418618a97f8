"""Recomputing stored trials, so that a resumed run never answers from stale ones.

A fingerprint covers source files only. An installed package, a data file or an environment
variable can change a result too, and only running the code shows that.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np

from sbmcheck.engine.batch import Measurement, Records
from sbmcheck.engine.independence import (
    PROBE_EVALUATION_COUNT,
    IndependenceProbe,
    TrialSelection,
    has_variation,
)
from sbmcheck.engine.session import Session
from sbmcheck.errors import InputError

# A change that removes rare violations shows only in the trials that had them.
SEVERE_TRIAL_COUNT = 10
# Enough repetitions of a trial to distinguish changed code from nondeterministic code.
REPETITION_COUNT = 20
NONDETERMINISM_CAUSE = "the same trial gives different values when it is repeated"
UPGRADE_CAUSE = "a trial gives different values since the upgrade"


def count_trials_to_detect(fraction: float, alpha: float) -> float:
    """Return how many trials reveal a change to `fraction` of them, with probability 1 − α."""
    return float(np.ceil(math.log(alpha) / math.log1p(-fraction))) if fraction else math.inf


def verify_stored_trials[M: Measurement](
    measurements: Sequence[M],
    session: Session,
    get_sample_size: Callable[[M, Records], float],
    derived: Collection[M] = (),
) -> None:
    """Recompute the first stored trials of each measurement, and its most severe ones.

    `get_sample_size` gives the number of first trials, from a measurement and its stored records.
    The trials of a measurement that is not reproducible cannot be verified, and are discarded.
    So are those of built-in code after an upgrade, and those of `derived`, which were inferred
    from other trials, if any of them differs.

    Raises:
        InputError: A reproducible trial gives other values than the stored ones, or now fails.
    """
    if session.is_verified:
        return
    selections = [_select_trials(each, session, get_sample_size) for each in measurements]
    samples = [(selection, stored) for selection, stored in selections if selection.indices]
    recomputed = session.compute_outcomes(
        [(selection, len(stored)) for selection, stored in samples]
    )
    discarded: dict[str, dict[str, None]] = defaultdict(dict)
    for (selection, stored), outcomes in zip(samples, recomputed, strict=True):
        measurement = selection.measurement
        if measurement in derived:
            if outcomes.failure or not measurement.match_records(stored, outcomes.records).all():
                session.store.discard_outcomes(measurement.key)
            continue
        if outcomes.failure is not None:
            index = selection.indices[outcomes.stop]
            symptom = f"now fails ({outcomes.failure})"
            raise create_stale_error(measurement, f"stored trial {index}", symptom)
        if len(changed := np.flatnonzero(~measurement.match_records(stored, outcomes.records))):
            index = selection.indices[changed[0]]
            # A change in the solver's rounding can move a vertex that is nearly tied.
            if measurement.is_built_in and session.is_upgraded:
                cause = UPGRADE_CAUSE
            elif _is_reproducible(measurement, index, outcomes.records[changed[0]], session):
                raise create_stale_error(measurement, f"stored trial {index}", "gives other values")
            else:
                cause = NONDETERMINISM_CAUSE
            session.store.discard_outcomes(measurement.key)
            discarded[cause][measurement.name] = None
    session.is_verified = True
    for cause, names in discarded.items():
        session.warn_once(
            f"{', '.join(names)}: {cause}, so the stored trials cannot be verified. "
            "They are computed again."
        )


def _select_trials[M: Measurement](
    measurement: M, session: Session, get_sample_size: Callable[[M, Records], float]
) -> tuple[TrialSelection, Records]:
    """Return the trials to recompute, and their stored records."""
    chunks = [chunk for chunk in session.store.iter_chunks(measurement.key) if len(chunk.records)]
    if not chunks:
        return TrialSelection(measurement, []), np.empty((0, 0))
    records = np.concatenate([chunk.records for chunk in chunks])
    indices = np.concatenate([np.arange(chunk.start, chunk.stop) for chunk in chunks])
    # Built-in code reads nothing but the libraries whose versions the store records.
    is_trusted = measurement.is_built_in and not session.is_upgraded
    first_count = 1 if is_trusted else get_sample_size(measurement, records)
    severe_count = 1 if is_trusted else SEVERE_TRIAL_COUNT
    severe = np.argsort(measurement.get_severity(records), kind="stable")[-severe_count:]
    # Trials are identically distributed, so the first ones are a random sample.
    positions = np.union1d(np.arange(int(min(first_count, len(records)))), severe)
    return TrialSelection(measurement, indices[positions].tolist()), records[positions]


def _is_reproducible(
    measurement: Measurement, index: int, record: Records, session: Session
) -> bool:
    if measurement.is_built_in:
        return True
    # Repetitions alone would miss unseeded code whose outcome is nearly always the same.
    (probe,) = session.compute_outcomes(
        [(IndependenceProbe(measurement), 1)], PROBE_EVALUATION_COUNT
    )
    if probe.metadata.get("uses_entropy"):
        return False
    repetitions = TrialSelection(measurement, [index] * REPETITION_COUNT)
    (repeated,) = session.compute_outcomes([(repetitions, REPETITION_COUNT)])
    return not has_variation(measurement, np.array([record, *repeated.records]))


def create_stale_error(measurement: Measurement, subject: str, symptom: str) -> InputError:
    location = f" at {measurement.cell}" if measurement.cell else ""
    return InputError(
        f"cannot resume: the code of {measurement.name} has changed, or a package, data file or "
        f"environment variable that it reads: {subject}{location} {symptom}. Use a new --out."
    )
