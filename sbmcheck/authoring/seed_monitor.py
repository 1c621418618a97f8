"""Monitoring of how running code seeds and uses random generators."""

import gc
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from types import CodeType

import numpy as np

from sbmcheck.authoring import randomness
from sbmcheck.authoring.randomness import GENERATOR_TYPES
from sbmcheck.user_code.monitoring import SEED_TOOL_ID, monitor_event

# Functions of NumPy, PyTorch and JAX whose first argument is a seed.
SEEDING_FUNCTIONS = {
    *("seed", "default_rng", "RandomState", "SeedSequence", "manual_seed", "PRNGKey"),
    *("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"),
}
# NumPy seeds an unseeded generator with 128 random bits.
MIN_SYSTEM_ENTROPY = 2**100


@dataclass
class SeedLog:
    """The seeding calls and the generator use that were observed during one evaluation."""

    seeds: set[tuple[str, str]] = field(default_factory=set)
    """Each seeding function's name, with the seed as text."""
    uses_entropy: bool = False
    uses_reseeded_generator: bool = False

    def get_fixed_seed(self, other: SeedLog) -> str | None:
        """Return a seed that gives this evaluation and `other` equal random numbers, or None."""
        if not self.seeds or self.seeds != other.seeds or self.uses_entropy:
            return None
        overrides_reseeding = any(function == "seed" for function, _ in self.seeds)
        if self.uses_reseeded_generator and not overrides_reseeding:
            return None
        return min(seed for _, seed in self.seeds)

    def record_call(self, code: CodeType, _: int, function: object, argument: object) -> object:
        """Handle a `sys.monitoring` CALL event. For a method, `argument` may be its `self`."""
        name, frame = str(getattr(function, "__name__", "")), sys._getframe(1)
        if code is random.Random.seed.__code__:
            name, argument, code = "seed", frame.f_locals["a"], sys._getframe(2).f_code
        if code.co_filename == randomness.__file__ or "state" in name:
            return None
        if name in SEEDING_FUNCTIONS:
            self.uses_entropy |= argument is None or argument is sys.monitoring.MISSING
            if isinstance(argument, Integral | str | bytes | list | tuple):
                self.seeds.add((name, str(argument)))
        elif type(owner := getattr(function, "__self__", argument)) in GENERATOR_TYPES:
            self.uses_reseeded_generator |= randomness.is_reseeded(owner)
        else:
            return sys.monitoring.DISABLE
        return None


@contextmanager
def log_seeds() -> Iterator[SeedLog]:
    """Yield a log of the seeding calls that are made inside the block."""
    log = SeedLog()
    with monitor_event(SEED_TOOL_ID, sys.monitoring.events.CALL, log.record_call):
        yield log


def snapshot_seeded_states() -> dict[object, bytes]:
    """Return the state of each live, seeded NumPy generator or sequence that is not reseeded."""
    states: dict[object, bytes] = {}
    sequence: object
    state: object
    for instance in gc.get_objects():
        if type(instance) is np.random.SeedSequence:
            sequence, state = instance, instance.n_children_spawned
        elif type(instance) is np.random.Generator and not randomness.is_reseeded(instance):
            sequence, state = instance.bit_generator.seed_seq, instance.bit_generator.state
        else:
            continue
        entropy = getattr(sequence, "entropy", None)
        if entropy is not None and not (isinstance(entropy, int) and entropy > MIN_SYSTEM_ENTROPY):
            states[instance] = pickle.dumps(state)
    return states
