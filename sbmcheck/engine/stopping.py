"""The rules that decide when a measurement has enough trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sbmcheck.engine.batch import Measurable, Records


class StoppingRule[M: Measurable = Measurable](Protocol):
    """Receives a measurement's records in index order, and decides how many it needs."""

    @property
    def measurement(self) -> M: ...

    @property
    def trial_count(self) -> int:
        """The number of trials used, which excludes any after the stopping index."""

    @property
    def target_trial_count(self) -> int:
        """The number of trials currently requested. It equals `trial_count` once stopped."""

    def add_records(self, records: Records) -> None:
        """Process the records of the next trials."""


@dataclass
class FixedCountRule[M: Measurable = Measurable]:
    """Requests exactly `target_trial_count` trials."""

    measurement: M
    target_trial_count: int
    trial_count: int = 0

    def add_records(self, records: Records) -> None:
        self.trial_count += len(records)


class GroupSequentialRule[M: Measurable = Measurable]:
    """Stops at the first of `sample_sizes` at which `should_stop(records)`, or at the last."""

    def __init__(
        self,
        measurement: M,
        sample_sizes: Sequence[int],
        should_stop: Callable[[Records], bool],
    ) -> None:
        self.measurement = measurement
        self.trial_count = 0
        self.target_trial_count = sample_sizes[0]
        self._remaining_sizes = iter(sample_sizes[1:])
        self._should_stop = should_stop
        self._chunks: list[Records] = []

    @property
    def is_stopped(self) -> bool:
        return self.trial_count == self.target_trial_count

    def add_records(self, records: Records) -> None:
        if self.is_stopped:
            return
        self._chunks.append(records)
        self.trial_count += len(records)
        while self._chunks and self.trial_count >= self.target_trial_count:
            sample = np.concatenate(self._chunks)[: self.target_trial_count]
            next_size = None if self._should_stop(sample) else next(self._remaining_sizes, None)
            if next_size is None:
                self.trial_count, self._chunks = self.target_trial_count, []
            else:
                self.target_trial_count = next_size
