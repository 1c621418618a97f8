"""The layout of the record that a store holds for each trial of a claim."""

import math

import numpy as np
from numpy.typing import NDArray

from sbmcheck.authoring.bounds import compute_tightness
from sbmcheck.engine.batch import Records
from sbmcheck.results.row import Relation

# The columns of a trial's record, and the bits of its FLAGS column. Both are part of format 1.
FLAGS, STATISTIC, BOUND, TIGHTNESS, MIN_REQUIRED_CONSTANT, MAX_REQUIRED_CONSTANT = range(6)
# The records of a claim about an expectation have two further columns.
FLOOR, CEILING = 6, 7
MET, VIOLATED, VACUOUS, GAVE_UP = 1, 2, 4, 8
UNMET_RECORD = (0.0, *[math.nan] * 5)


def has_flag(records: Records, flag: int) -> NDArray[np.bool]:
    """Return, for each record, whether the bit `flag` is set."""
    return records[:, FLAGS].astype(np.int8) & flag > 0


def select_judged(records: Records) -> Records:
    """Return the records of the trials that met the claim's condition."""
    return records[has_flag(records, MET)]


def compute_relation_tightness(statistic: float, bound: float, relation: Relation) -> float:
    """Return the TIGHTNESS of `statistic ≥ bound` for the relation "≥", and otherwise of "≤"."""
    sides = (bound, statistic) if relation == "≥" else (statistic, bound)
    return compute_tightness(*sides)


def has_other_relation(records: Records, relation: Relation) -> bool:
    """Return whether some trial asserts another relation than `relation`.

    A record omits its relation, but its tightness exceeds 1 only on the side that violates it.
    """
    statistics, bounds, tightness = records[:, [STATISTIC, BOUND, TIGHTNESS]].T
    if relation == "=":
        return bool(((tightness < 1) & (statistics != bounds)).any())
    smaller, larger = (bounds, statistics) if relation == "≥" else (statistics, bounds)
    is_reversed = ((tightness > 1) & (smaller < larger)) | ((tightness < 1) & (smaller > larger))
    return bool(is_reversed.any())


def estimate_required_constants(records: Records, working_constant: float) -> Records:
    """Return a value within each trial's range of required constants, which need not be central."""
    low, high = records[:, MIN_REQUIRED_CONSTANT], records[:, MAX_REQUIRED_CONSTANT]
    # This is the solver's own estimate if the bound is proportional to the constant.
    proportional = working_constant * records[:, TIGHTNESS]
    return np.where(
        (low <= proportional) & (proportional <= high), proportional, low / 2 + high / 2
    )
