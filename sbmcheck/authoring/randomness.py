"""A trial's named random streams, and the reseeding of generators that outlive a trial.

A stream depends only on its name. Changing a name or the hashing changes every stored trial.

Every worker executes its own copy of a module-level `default_rng(0)` or `np.random.seed(0)`.
Without reseeding in each trial, the workers would repeat each other's random numbers.
"""

import gc
import hashlib
import pickle
import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence


def create_named_rng(name: bytes) -> np.random.Generator:
    """Return a generator whose initial state is a hash of `name`."""
    # SFC64 is twice as fast as NumPy's default, and the sampler spends half its time in it.
    return np.random.Generator(np.random.SFC64(_HashSeedSequence(name)))  # type: ignore[arg-type]


class TrialStreams(NamedTuple):
    """The streams of one trial, whose names all start with `prefix`."""

    prefix: bytes

    def create_rng(self, name: str) -> np.random.Generator:
        return create_named_rng(self.prefix + name.encode())

    def derive_seed(self, name: str) -> int:
        """Return a 32-bit seed for `name`, at a tenth of the cost of creating a stream."""
        return int.from_bytes(hashlib.blake2s(self.prefix + name.encode(), digest_size=4).digest())


class _HashSeedSequence(ISpawnableSeedSequence):
    """Seeds directly from a hash. `SeedSequence`'s mixing would add 10% to a small trial."""

    def __init__(self, name: bytes) -> None:
        self._name = name

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        word_dtype = _get_little_endian_dtype(dtype)
        digest = hashlib.shake_256(self._name).digest(n_words * word_dtype.itemsize)
        return np.frombuffer(digest, word_dtype).astype(dtype, copy=False)

    def spawn(self, n_children: int) -> Any:
        return self._parent.spawn(n_children)

    @cached_property
    def _parent(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.generate_state(8))


@cache
def _get_little_endian_dtype(dtype: Any) -> np.dtype[Any]:
    little_endian: np.dtype[Any] = np.dtype(dtype).newbyteorder("<")
    return little_endian


GENERATOR_TYPES = np.random.Generator, np.random.RandomState, random.Random


class _GeneratorAdapter(NamedTuple):
    """A common interface to the generators of NumPy and of the standard library."""

    seed: Callable[[int], object]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    seed_mask: int = 0
    """XORed into each seed, so that generators with different initial states stay distinct."""


def _adapt_generator(generator: Any) -> _GeneratorAdapter:
    if isinstance(generator, random.Random):
        return _GeneratorAdapter(generator.seed, generator.getstate, generator.setstate)
    if isinstance(generator, np.random.RandomState):
        return _GeneratorAdapter(
            generator.seed, partial(generator.get_state, legacy=False), generator.set_state
        )
    bit_generator = generator.bit_generator
    set_state = partial(setattr, bit_generator, "state")
    return _GeneratorAdapter(
        lambda seed: set_state(type(bit_generator)(seed).state),
        lambda: bit_generator.state,
        set_state,
    )


# Initially the two instances behind the functions of `random` and `numpy.random`.
_adapters: dict[object, _GeneratorAdapter] = {
    generator: _adapt_generator(generator)
    for generator in (random.random.__self__, np.random.random.__self__)  # type: ignore[attr-defined]
}


def register_live_generators() -> None:
    """Add every live generator to those that are reseeded. Call it in worker processes only."""
    for generator in gc.get_objects():
        if type(generator) in GENERATOR_TYPES and generator not in _adapters:
            adapter = _adapt_generator(generator)
            seed_mask = zlib.crc32(pickle.dumps(adapter.get_state()))
            _adapters[generator] = adapter._replace(seed_mask=seed_mask)


def is_reseeded(generator: object) -> bool:
    return generator in _adapters


def seed_generators(seed: int) -> None:
    """Seed the global and the registered generators from a 32-bit `seed`."""
    for adapter in _adapters.values():
        adapter.seed(seed ^ adapter.seed_mask)


@contextmanager
def seed_generators_temporarily(seed: int) -> Iterator[None]:
    """Seed the generators, and restore their states on exit.

    A cache hit and a cache miss then leave the generators in the same states.
    """
    states = [(adapter, adapter.get_state()) for adapter in _adapters.values()]
    seed_generators(seed)
    try:
        yield
    finally:
        for adapter, state in states:
            adapter.set_state(state)
