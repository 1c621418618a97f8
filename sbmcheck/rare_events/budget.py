"""Dividing a row's evaluations between the parts of its estimate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

from sbmcheck.errors import InputError

DEFAULT_EVALUATIONS = 200_000
# The minimum suffices for one level. The maximum takes hours on one core, even for a small graph.
MIN_EVALUATIONS, MAX_EVALUATIONS = 1000, 10**8
# Enough replicates for a t interval, and for their spread to reveal slow mixing.
MIN_REPLICATE_COUNT = 20
# Above this, more replicates are run rather than larger ones, which bounds memory and latency.
MAX_REPLICATE_EVALUATIONS = 50_000
CROSS_CHECK_BATCH_COUNT = 20
# A replicate's variance is proportional to its stage count over its stage size. To limit it, a
# stage has at least this multiple of the square root of the replicate's evaluations.
MIN_STAGE_SIZE_FACTOR = 2.5
# A typical stage gets at most this fraction of the budget, or of the default if that is larger,
# so that a shallow tail finishes early.
MAX_STAGE_SHARE = 0.1
# The weight of a stage in which 15% of the states survive, and of one in which nearly all do.
TYPICAL_STAGE_WEIGHT, MIN_STAGE_WEIGHT = 2.4, 0.5


@dataclass(frozen=True)
class Budget:
    """The sizes that follow from a row's `max_evaluations`, which they never exceed in total."""

    max_evaluations: int

    @classmethod
    def from_argument(cls, max_evaluations: object) -> Self:
        """Validate `max_evaluations`, which may be None for the default, or a float such as 1e6."""
        count = DEFAULT_EVALUATIONS if max_evaluations is None else max_evaluations
        if not (isinstance(count, Real) and MIN_EVALUATIONS <= float(count) <= MAX_EVALUATIONS):
            raise InputError(
                f"max_evaluations = {count!r}: expected a number from {MIN_EVALUATIONS:,} to "
                f"{MAX_EVALUATIONS:,}."
            )
        return cls(int(float(count)))

    @property
    def plain_trial_count(self) -> int:
        """Ordinary trials, which reveal errors early and verify the code of a resumed run."""
        return min(200, self.max_evaluations // 50)

    @property
    def cross_check_batch_size(self) -> int:
        return self.max_evaluations // 10 // CROSS_CHECK_BATCH_COUNT

    @property
    def pilot_size(self) -> int:
        """The evaluations in each stage of the pilot."""
        return min(max(100, self.max_evaluations // 300), 1000)

    @property
    def replicate_count(self) -> int:
        return max(MIN_REPLICATE_COUNT, -(-self.max_evaluations // MAX_REPLICATE_EVALUATIONS))

    @property
    def max_stage_count(self) -> int:
        replicates_size = MIN_STAGE_SIZE_FACTOR * math.sqrt(
            self.max_evaluations * self.replicate_count
        )
        return max(2, int(self._splitting_evaluations / (self.pilot_size + replicates_size)))

    @property
    def max_retained_state_count(self) -> int:
        """A bound on the distinct states that a pilot or a replicate holds at once."""
        return int(max(1.5 * self.pilot_size, self._max_stage_total / self.replicate_count / 2))

    @property
    def _max_stage_total(self) -> float:
        return MAX_STAGE_SHARE * max(self.max_evaluations, DEFAULT_EVALUATIONS)

    @property
    def _splitting_evaluations(self) -> int:
        cross_check_size = CROSS_CHECK_BATCH_COUNT * self.cross_check_batch_size
        return self.max_evaluations - self.plain_trial_count - cross_check_size

    def allocate_stages(self, survivor_fractions: Sequence[float], pilot_count: int) -> list[int]:
        """Return a replicate's evaluations in each stage, by Neyman allocation.

        `pilot_count` is the number of evaluations that the pilot used.
        """
        weights = [max(math.sqrt(1 / each - 1), MIN_STAGE_WEIGHT) for each in survivor_fractions]
        available = self._splitting_evaluations - pilot_count
        total_per_weight = min(
            available / sum(weights), self._max_stage_total / TYPICAL_STAGE_WEIGHT
        )
        return [int(weight * total_per_weight / self.replicate_count) for weight in weights]
