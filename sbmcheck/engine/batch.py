"""Measurements, and the batch of trials that a worker executes."""

import time
import traceback
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.trial import Trial, create_fast_trial
from sbmcheck.authoring.trial_input import Sampler
from sbmcheck.core.sampling import estimate_trial_bytes
from sbmcheck.resources import MemoryLimitError
from sbmcheck.user_code.sources import is_local_path

Metadata = dict[str, Any]
"""JSON values that a measurement stores beside its records."""
Records = NDArray[np.float64]
"""A matrix with one row for each trial."""

MAX_MESSAGE_LENGTH = 400
# Each measurement runs on a group of small trials in turn, which keeps its code in the CPU cache.
MAX_GROUP_TRIALS, MAX_GROUP_BYTES = 16, 2**25
# The metadata key for a failure of the whole measurement, which no single trial reproduces.
DEPENDENT_TRIALS = "dependent_trials"


class Measurable(Protocol):
    """A picklable computation that a worker applies to each trial."""

    @property
    def key(self) -> str:
        """The identifier of its outcomes in the store."""

    @property
    def cell(self) -> Cell | None: ...

    @property
    def group_key(self) -> Hashable:
        """Measurables with equal keys have the same cell, and run together to share each trial."""

    @property
    def sampler(self) -> Sampler | None:
        """The user's sampler, if any. Workers read it first, so it should load all user code."""

    @property
    def is_built_in(self) -> bool:
        """Whether it runs no user code, and so needs no worker process to isolate it."""

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        """Return the trial's record. Values common to all trials may be put in `metadata`."""


class Measurement(Measurable, Protocol):
    """A Measurable whose records a run stores, such as a claim at a cell."""

    @property
    def name(self) -> str:
        """The name of its code in messages."""

    def enter_scope(self) -> AbstractContextManager[None]:
        """Return the context in which to call its sampler."""

    def match_records(self, first: Records, second: Records) -> NDArray[np.bool]:
        """Return, for each trial, whether the records agree up to numerical error."""

    def get_severity(self, records: Records) -> Records:
        """Return, for each trial, a score that is higher the more it counts against passing."""


@dataclass(frozen=True, eq=False)
class MeasurementWrapper:
    """Base class of the Measurables that delegate to a Measurement."""

    measurement: Measurement

    key = property(lambda self: self.measurement.key)
    cell = property(lambda self: self.measurement.cell)
    group_key = property(lambda self: self.measurement.group_key)
    sampler = property(lambda self: self.measurement.sampler)
    is_built_in = property(lambda self: self.measurement.is_built_in)


class Simulation:
    """Base class of the Measurables in which each trial evaluates many graphs of its own.

    Such trials are long, so they run in workers, share no batch with other measurements, and call
    `restart_timeout` before each evaluation. Their code must be probed on ordinary trials.
    """

    is_built_in = False
    group_key = property(lambda self: self)

    @property
    def peak_bytes(self) -> float:
        """The memory that one trial needs."""
        raise NotImplementedError


@dataclass
class Outcomes:
    """The records of consecutive trials from `start`, up to the first failure if any."""

    start: int = 0
    records: Records = field(default_factory=lambda: np.empty((0, 0)))
    metadata: Metadata = field(default_factory=dict)
    failure: str | None = None
    """The error message of trial `stop`."""

    @property
    def stop(self) -> int:
        return self.start + len(self.records)


@dataclass(frozen=True)
class Batch:
    """A task that applies several measurements to a range of trials."""

    measurements: Sequence[Measurable]
    """They all have the same cell."""
    indices: range
    seed: int
    solver_tolerance: float | None = None

    def load_code(self) -> list[Sampler | None]:
        """Load the user code, which does not count towards the timeout."""
        return [measurement.sampler for measurement in self.measurements]

    def __call__(self) -> tuple[list[Outcomes], float]:
        """Return each measurement's outcomes, and the elapsed seconds."""
        samplers, cell = self.load_code(), self.measurements[0].cell
        start = time.perf_counter()
        outcomes = [Outcomes(self.indices.start) for _ in self.measurements]
        records: list[list[Sequence[float]]] = [[] for _ in self.measurements]
        tasks = list(zip(self.measurements, samplers, outcomes, records, strict=True))
        # Freeing a block of this size stops glibc from unmapping each trial's arrays. The page
        # faults would otherwise take up to a quarter of the next trial's time.
        np.empty(2**25 - 2**16, np.uint8)
        for indices in batched(self.indices, self._choose_group_size(), strict=False):
            trials: dict[Sampler | None, list[Trial]] = {}
            for measurement, sampler, chunk, measurement_records in tasks:
                if chunk.failure is not None:
                    continue
                if sampler not in trials:
                    arguments = self.seed, sampler, self.solver_tolerance
                    trials[sampler] = [create_fast_trial(cell, i, *arguments) for i in indices]
                try:
                    for trial in trials[sampler]:
                        measurement_records.append(measurement.measure_trial(trial, chunk.metadata))
                except MemoryLimitError as error:
                    chunk.failure, chunk.metadata["too_large"] = str(error), True
                except (Exception, SystemExit) as error:
                    chunk.failure = describe_exception(error)
        for chunk, measurement_records in zip(outcomes, records, strict=True):
            chunk.records = np.array(measurement_records, np.float64)
        return outcomes, time.perf_counter() - start

    def _choose_group_size(self) -> int:
        """Return the number of trials in memory together. User code may keep arrays of any size."""
        cell = self.measurements[0].cell
        if not (cell and all(each.is_built_in and not each.sampler for each in self.measurements)):
            return 1
        return max(1, min(MAX_GROUP_TRIALS, MAX_GROUP_BYTES // estimate_trial_bytes(cell.model)))


def describe_exception(error: BaseException) -> str:
    """Format `error` on one line, with its innermost location in user code."""
    message = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_MESSAGE_LENGTH]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.is_absolute() and is_local_path(frame.filename):
            return f"{message} ({file.name}, line {frame.lineno})"
    return message
