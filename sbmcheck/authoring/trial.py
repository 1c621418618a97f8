"""One trial: a random graph, and the cache of the quantities that claims compute from it."""

import copy
import re
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial, wraps
from typing import Any, Concatenate, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from sbmcheck.authoring.algorithm import Algorithm
from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.precision import Estimate, get_value
from sbmcheck.authoring.randomness import seed_generators_temporarily
from sbmcheck.authoring.trial_input import Sampler, TrialInput
from sbmcheck.core import metrics
from sbmcheck.core.arrays import make_read_only
from sbmcheck.core.graph import Graph, Pattern
from sbmcheck.core.mean import BlockMean
from sbmcheck.core.model import Model
from sbmcheck.core.sampling import BYTES_PER_VERTEX
from sbmcheck.core.spectra import NORM_ERROR, bound_noise_norm
from sbmcheck.resources import require_memory
from sbmcheck.user_code.hashing import is_sbmcheck_module
from sbmcheck.user_code.shared_state import bypass_shared_state

MEMORY_ADDRESS = re.compile(r" at 0x\w+")

type QuantityKey = tuple[Any, ...]
"""A quantity's token, its positional arguments, and then its keyword arguments as pairs."""


class AlgorithmResult(NamedTuple):
    """The result of `Trial.run`.

    Attributes:
        labels: The integer label of each vertex, in the trial's vertex order.
        score: The comparison of `labels` with the true blocks.
        seconds: The algorithm's running time.
    """

    labels: NDArray[np.intp]
    score: metrics.Score
    seconds: float


def per_trial[**P, T](
    quantity: Callable[Concatenate[Trial, P], T],
) -> Callable[Concatenate[Trial, P], T]:
    """Cache a function of a trial, so that claims which share it compute it once per trial.

    Each claim receives its own deep copy of the result, and returned arrays are read-only. A result
    that cannot be copied, such as an iterator, is computed again for each claim.

    Args:
        quantity: A function of a `Trial` and any further hashable arguments.

    Returns:
        A function with the same signature, cached by trial and arguments.

    Example:
        >>> from sbmcheck import Cell, Trial, per_trial
        >>> @per_trial
        ... def get_degrees(t):
        ...     return t.adjacency.sum(axis=1)
        >>> t = Trial(Cell(50, 20, 4))
        >>> get_degrees(t) is get_degrees(t)
        True
    """
    # A notebook's claims are pickled separately, each with its own copy of `quantity`, so the
    # cache key cannot be the function object.
    token = f"{quantity.__name__}#{uuid.uuid4()}"

    @wraps(quantity)
    def get_cached(t: Trial, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return _get_quantity(t, quantity, (token, args, *kwargs.items()))

    return get_cached


def _get_quantity(t: Trial, quantity: Callable[..., Any], key: QuantityKey) -> Any:
    """Return the value of `quantity` from the cache of `t`. A view copies the shared value."""
    if key not in t.quantities:
        if t.shared is None:
            value = _compute_quantity(t, quantity, key)
        else:
            value = _get_quantity(t.shared, quantity, key)
            try:
                value = copy.deepcopy(value)
            except Exception:  # An iterator or an LU factorisation cannot be copied.
                value = _compute_quantity(t.shared, quantity, key)
        t.quantities[key] = _make_read_only(value)
    return t.quantities[key]


def _compute_quantity(t: Trial, quantity: Callable[..., Any], key: QuantityKey) -> Any:
    """Call `quantity`. A user's function gets an isolated trial and reseeded global generators."""
    _, args, *kwargs = key
    if is_sbmcheck_module(quantity.__module__):
        return quantity(t, *args, **dict(kwargs))
    # Quantities with equal names, as from a factory, still need distinct streams.
    name = MEMORY_ADDRESS.sub("", f"{quantity.__qualname__}{key[1:]}")
    keys = t.keys_by_name.setdefault(name, {})
    seed = t.input.streams.derive_seed(f"quantity/{name}/{keys.setdefault(key, len(keys))}")
    with seed_generators_temporarily(seed):
        return quantity(t.create_isolated_view(), *args, **dict(kwargs))


def _make_read_only[T](value: T) -> T:
    """Mark the arrays in `value` read-only, since built-in claims share them without copying."""
    for part in value if isinstance(value, tuple) else (value,):
        if isinstance(part, np.ndarray):
            make_read_only(part)
    return value


class Trial:
    """One random graph, which is the argument of a claim. It is sampled on first use.

    `check` creates trials itself. Create one directly to call a claim or inspect a graph: equal
    `cell`, `index` and `seed` give the same graph as in a run.

    Args:
        cell: The model's parameters, or None for a claim with `cell=False`.
        index: The trial's number within its row, from 0.
        seed: The seed of the run.
        sampler: A custom sampler, as in `claim(model=...)`. Defaults to the block model.
        precise: Whether spectra must have float64 accuracy. If False, they may be estimates.
        solver_tolerance: The certified relative error of estimated norms, as for `check`.

    Example:
        >>> from sbmcheck import Cell, Trial
        >>> t = Trial(Cell(50, 20, 4), index=3)
        >>> t.adjacency.shape, t.model.mean_degree > 20
        ((100, 100), True)
    """

    def __init__(
        self,
        cell: Cell | None,
        index: int = 0,
        seed: int = 0,
        *,
        sampler: Sampler | None = None,
        precise: bool = True,
        solver_tolerance: float | None = None,
    ) -> None:
        self.cell, self.index, self.seed, self.sampler = cell, index, seed, sampler
        self.precise, self.solver_tolerance = precise, solver_tolerance
        self.shared: Trial | None = None
        """For a view from `create_isolated_view`, the trial whose values it copies."""
        self.quantities: dict[QuantityKey, Any] = {}
        self.keys_by_name: dict[str, dict[QuantityKey, int]] = {}

    @cached_property
    def input(self) -> TrialInput:
        """The streams, model and graph. It is lazy because a sibling shares the original's."""
        return TrialInput(self.cell, self.index, self.seed, self.sampler)

    def rng(self, stream: str = "") -> np.random.Generator:
        """Return a new generator at the start of a named random stream.

        Args:
            stream: The name. Different names give independent numbers, and equal names give equal
                numbers, so keep the generator in a variable to continue its stream.

        Returns:
            A generator that depends only on the cell, the index, the seed and `stream`.

        Example:
            >>> from sbmcheck import Trial
            >>> t = Trial(None)
            >>> t.rng("x").random() == t.rng("x").random() != t.rng("y").random()
            True
        """
        self.input.has_used_streams = True
        return self.input.streams.create_rng(stream)

    @property
    def model(self) -> Model:
        """The model's parameters, such as `n`, `a`, `b`, `k`, `p`, `q` and `mean_degree`."""
        return self.input.model

    @property
    def graph(self) -> Graph:
        """The unweighted graph, in the form that `sbmcheck.core` takes."""
        return self.input.graph

    @cached_property
    def labels(self) -> NDArray[np.integer]:
        """The true block of each vertex, read-only."""
        # A claim may derive several arrays from them before sampling checks the memory limit.
        self.require_memory(BYTES_PER_VERTEX * self.model.vertices)
        return _make_read_only(self.model.labels.copy() if self.shared else self.model.labels)

    @property
    def adjacency(self) -> csr_array:
        """The float64 adjacency matrix, read-only."""
        # Methods such as `setdiag` replace a matrix's arrays, so each caller gets a shallow copy.
        return copy.copy(self._adjacency)

    @cached_property
    def _adjacency(self) -> csr_array:
        matrix = self.input.adjacency.copy() if self.shared else self.input.adjacency
        _make_read_only((matrix.data, matrix.indices, matrix.indptr))
        return matrix

    def require_memory(self, byte_count: float) -> None:
        """Raise InputError if `byte_count` exceeds the memory limit. Call it before allocating."""
        require_memory(byte_count, self.cell)

    def estimate(self, value: float, error: float) -> float:
        """Attach an error bound to a value that was computed with `precise=t.precise`.

        The error propagates through `+ - * / **` and `abs`. If it could change a comparison, or a
        function such as `math.sqrt` would discard it, the trial is measured again precisely.

        Args:
            value: The computed value.
            error: A bound on its absolute error when the trial is not precise.

        Returns:
            `value` as a float if the trial is precise, and otherwise a number that carries `error`.

        Example:
            >>> from sbmcheck import Trial
            >>> Trial(None, precise=False).estimate(4.0, 0.01) ** 0.5 < 2.1
            True
        """
        value, error = get_value(value), abs(get_value(error))
        return self._create_estimate(value, value - error, value + error)

    def estimate_norm(self, pattern: Pattern, mean: BlockMean, stream: str = "norm") -> float:
        """Compute the spectral norm ‖pattern − mean‖, only as precisely as the trial needs it.

        Args:
            pattern: A graph or a rectangular 0/1 matrix.
            mean: The matrix to subtract.
            stream: The name of the random stream for the solver's start vector.

        Returns:
            A number that carries its certified error, as from `estimate`.

        Example:
            >>> from sbmcheck import Cell, Trial
            >>> from sbmcheck.core import BlockMean
            >>> t = Trial(Cell(50, 20, 4), precise=False)
            >>> t.estimate_norm(t.graph, BlockMean.from_model(t.model)) < 12
            True
        """
        tolerance = 0.0 if self.precise else self.solver_tolerance
        low, value, high = bound_noise_norm(pattern, mean, tolerance, self.rng(stream))
        self.input.has_norm_estimates = True
        return self._create_estimate(value, low, high)

    def _create_estimate(self, value: float, low: float, high: float) -> float:
        self.input.has_estimates |= not self.precise
        return value if self.precise else cast(float, Estimate(value, low, high))

    def create_isolated_view(self) -> Trial:
        """Return a view of this trial, in which changes to values affect no other caller.

        The view copies values, since the read-only flag does not stop SciPy's `overwrite_a`.
        """
        view = self._create_sibling(self.precise, self.solver_tolerance)
        view.shared = self.shared or self
        return view

    @cached_property
    def precise_trial(self) -> Trial:
        """This trial with `precise=True`. It shares the graph, but no cached quantity."""
        if self.shared:
            return self.shared.precise_trial.create_isolated_view()
        return self._create_sibling(precise=True)

    def get_refined_trial(self) -> Trial:
        """Return this trial at the next precision: norms within NORM_ERROR, and then float64."""
        is_wide = self.solver_tolerance is None or self.solver_tolerance > NORM_ERROR
        return (
            self._tight_trial if is_wide and self.input.has_norm_estimates else self.precise_trial
        )

    @cached_property
    def _tight_trial(self) -> Trial:
        trial = self._create_sibling(self.precise, NORM_ERROR)
        trial.precise_trial = self.precise_trial
        return trial

    def collect_quantities(self) -> dict[QuantityKey, Any]:
        """Return each cached quantity, at the highest precision at which it was computed."""
        trials = self, vars(self).get("_tight_trial"), vars(self).get("precise_trial")
        return {**each.quantities for each in trials if each}

    def _create_sibling(self, precise: bool, solver_tolerance: float | None = None) -> Trial:
        """Return a trial with the same input and an empty cache."""
        sibling = Trial(
            self.cell,
            self.index,
            self.seed,
            sampler=self.sampler,
            precise=precise,
            solver_tolerance=solver_tolerance,
        )
        sibling.input = self.input
        return sibling

    def __deepcopy__(self, _: object) -> Trial:
        return self.create_isolated_view()

    @per_trial
    def run(self, algorithm: Algorithm, stream: str = "algorithm") -> AlgorithmResult:
        """Run an algorithm on a copy of the graph with shuffled vertices, and score its labels.

        The result is cached, as by `per_trial`.

        Args:
            algorithm: The algorithm to run.
            stream: The name of the random stream for its `rng`. Use another for an independent run.

        Returns:
            The `labels` in the trial's vertex order, the running time in `seconds`, and the
            `score`, which has `gamma`, `error_rate`, `misplaced` and `gave_up`.

        Raises:
            ValueError: The labels are invalid, or a built-in algorithm is given a weighted graph.

        Example:
            >>> from sbmcheck import Algorithm, Cell, Trial
            >>> Trial(Cell(50, 30, 2)).run(Algorithm("spectral")).score.misplaced
            0
        """
        if not isinstance(algorithm, Algorithm):
            raise TypeError(f"t.run got {algorithm!r}, expected an Algorithm(...) of it")
        model, output = self.model, self.input.sampler_output
        k = output.block_count if output else model.k
        if output and algorithm.requires_two_blocks and k != 2:
            raise ConditionNotMet(f"k = 2, as {algorithm.name} finds two blocks")
        if output and algorithm.reference.is_built_in:
            output.require_unweighted(algorithm.name)
        # Sample before allocating the permutation, since sampling checks the memory limit.
        vertex_count = model.vertices if output else self.graph.vertices
        order = self.rng("sbmcheck/shuffle").permutation(vertex_count)
        p, q = output.compute_edge_densities() if output and not self.cell else (model.p, model.q)
        run_algorithm = partial(algorithm, self.input.permute_adjacency(order), k, p=p, q=q)
        rng = self.rng(f"sbmcheck/{stream}")
        # Libraries such as scikit-learn fall back on the global generators.
        seeding = nullcontext() if algorithm.is_built_in else self._seed_global_generators(stream)
        isolation = nullcontext() if algorithm.is_built_in else bypass_shared_state()
        # Entering the scope takes time for each of the user's modules, so it precedes the timer.
        with seeding, isolation, algorithm.reference.enter_scope():
            start = time.perf_counter()
            shuffled_labels = run_algorithm(rng=rng)
            seconds = time.perf_counter() - start
        labels = np.empty_like(shuffled_labels)
        labels[order] = shuffled_labels
        return AlgorithmResult(labels, metrics.score(self.labels, labels), seconds)

    def _seed_global_generators(self, stream: str) -> AbstractContextManager[None]:
        seed = int(self.rng(f"sbmcheck/global/{stream}").integers(2**32))
        return seed_generators_temporarily(seed)


def create_fast_trial(
    cell: Cell | None, index: int, seed: int, sampler: Sampler | None, tolerance: float | None
) -> Trial:
    """Return a trial as a run evaluates it first, with estimated spectra."""
    return Trial(cell, index, seed, sampler=sampler, precise=False, solver_tolerance=tolerance)
