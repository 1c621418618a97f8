"""One calling convention for built-in and user-defined clustering algorithms."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Set
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sbmcheck.core.algorithms import BUILT_IN, TWO_BLOCKS_ONLY
from sbmcheck.core.metrics import UNLABELLED
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.user_code import CodeReference, create_reference, get_signature, load_reference

type AlgorithmFunction = Callable[..., Any]


class Algorithm:
    """A clustering algorithm, for `Trial.run` or as the default of a claim's setting.

    An algorithm is a function `(adjacency, k, *, rng) -> labels` that returns one hashable label
    per vertex, or None for an unlabelled vertex. It also receives the edge probabilities `p` and
    `q` if it has parameters with those names.

    Args:
        source: A built-in name such as `"spectral"`, a spec `"file.py:function"`,
            `"module:function"` or `"git:REVISION:file.py:function"`, or the function itself.
        name: The name in results. Defaults to `source`, or to the function's name.

    Raises:
        InputError: `source` is unknown, cannot be loaded or pickled, or has another signature.

    Example:
        >>> from sbmcheck import Algorithm, Cell, Trial
        >>> def split_randomly(adjacency, k, *, rng):
        ...     return rng.integers(k, size=adjacency.shape[0])
        >>> algorithm = Algorithm(split_randomly)
        >>> algorithm
        Algorithm('split_randomly')
        >>> Trial(Cell(50, 30, 2)).run(algorithm).score.error_rate > 0.3
        True
    """

    def __init__(
        self,
        source: str | AlgorithmFunction | CodeReference[AlgorithmFunction],
        name: str | None = None,
    ) -> None:
        self._source = source
        if not (isinstance(source, str | CodeReference) or callable(source)):
            raise InputError(
                f"expected one algorithm, as a name or a function, got {reprlib.repr(source)}."
            )
        if isinstance(source, str) and source.endswith(".py"):
            raise InputError(f"{source} is a file: name its function too, as {source}:FUNCTION.")
        if isinstance(source, str) and source not in BUILT_IN and ":" not in source:
            raise make_unknown_name_error("algorithm", source, [*BUILT_IN, "file.py:function"])
        self.is_built_in = isinstance(source, str) and source in BUILT_IN
        self.name: str = name or (source if isinstance(source, str) else self.reference.name)
        if not self.is_built_in:
            self._validate_signature()

    @cached_property
    def reference(self) -> CodeReference[AlgorithmFunction]:
        """The reference to the function. A built-in algorithm is imported on first use."""
        if isinstance(self._source, CodeReference):
            return self._source
        if isinstance(self._source, str):
            return load_reference(BUILT_IN.get(self._source, self._source))
        return create_reference(self._source)

    @cached_property
    def rate_parameters(self) -> tuple[str, ...]:
        """The edge probabilities, of `p` and `q`, that the function has parameters for."""
        parameters = get_signature(self.reference.get_object()).parameters
        return tuple(name for name in "pq" if name in parameters)

    @property
    def requires_two_blocks(self) -> bool:
        return self.is_built_in and self._source in TWO_BLOCKS_ONLY

    def _validate_signature(self) -> None:
        """Raise InputError unless the function accepts `(adjacency, k, *, rng)`."""
        function = self.reference.get_object()
        try:
            get_signature(function).bind(None, 2, **self._build_keywords(None, 0, 0))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.name} cannot be called as (adjacency, k, *, rng): {error}"
            ) from None

    def __call__(
        self, adjacency: Any, k: int | None, *, rng: np.random.Generator, p: float, q: float
    ) -> NDArray[np.intp]:
        """Run the function, and return its labels as validated integer codes."""
        vertex_count = adjacency.shape[0]  # The function may modify the matrix.
        with self.reference.enter_scope():
            labels = self.reference.get_object()(adjacency, k, **self._build_keywords(rng, p, q))
            if self.is_built_in:
                return np.asarray(labels)
            return encode_labels(labels, vertex_count, self.name, k)

    def _build_keywords(
        self, rng: np.random.Generator | None, p: float, q: float
    ) -> dict[str, Any]:
        rates = {"p": p, "q": q}
        return {"rng": rng} | {name: rates[name] for name in self.rate_parameters}

    def __getstate__(self) -> dict[str, Any]:
        # Only the reference can send a user's function to another process.
        return vars(self) if self.is_built_in else vars(self) | {"_source": self.reference}

    def __fingerprint__(self) -> object:
        """Return the content to hash for a claim that uses this algorithm."""
        if self.is_built_in:
            return self.name, self._source
        # Several functions share a file's hash, and the file's directory may change.
        attribute = (self.reference.spec or "").rpartition(":")[2]
        return self.name, attribute, self.reference.fingerprints

    def __repr__(self) -> str:
        return f"Algorithm({self.name!r})"


def ensure_algorithm(source: str | AlgorithmFunction) -> Algorithm:
    return source if isinstance(source, Algorithm) else Algorithm(source)


def encode_labels(
    labels: Any, vertex_count: int, producer: str, k: int | None = None
) -> NDArray[np.intp]:
    """Return `labels` as integer codes from 0, with UNLABELLED for None.

    Args:
        labels: One hashable value per vertex, as an iterable or a mapping from vertex index. The
            value -1 is an ordinary label, unless every vertex has it.
        vertex_count: The expected number of labels.
        producer: The name of the function that returned `labels`, for error messages.
        k: The expected number of groups. Integer and text labels may form more.

    Raises:
        TypeError: `labels` is a set, or is not iterable.
        ValueError: `labels` has the wrong shape, contains NaN, or has over `k` fractional values.
    """
    is_series = getattr(labels, "ndim", 0) == 1 and hasattr(labels, "items")
    if isinstance(labels, Mapping) or is_series:
        labels = dict(labels.items())
        labels = [labels[vertex] for vertex in range(vertex_count) if vertex in labels]
    elif isinstance(labels, Set) or not isinstance(labels, Iterable):
        raise TypeError(
            f"{producer} returned {type(labels).__name__}, expected one label per vertex"
        )
    values = np.asarray(labels) if hasattr(labels, "__array__") else np.fromiter(labels, object)
    if values.shape not in {(vertex_count,), (vertex_count, 1)}:
        shape = " × ".join(map(str, values.shape))
        raise ValueError(f"{producer} returned {shape} labels for {vertex_count} vertices")
    values = values.ravel()
    if (values != values).any():
        raise ValueError(f"{producer} returned NaN among its labels")
    # A user's algorithm may forward this result of a built-in one that found no partition.
    if (values == UNLABELLED).all():
        return np.full(vertex_count, UNLABELLED)
    if values.dtype == object and all(isinstance(value, Real | np.bool) for value in values):
        values = np.array(values.tolist())  # A list is then numbered in order, as an array is.
    distinct_values: Any
    if values.dtype != object:
        distinct_values, codes = np.unique(values, return_inverse=True)
    else:
        distinct_values = {None: UNLABELLED}
        codes = np.array(
            [distinct_values.setdefault(each, len(distinct_values) - 1) for each in values], np.intp
        )
    if k and (count := sum(map(_is_fractional, distinct_values))) > k:
        raise ValueError(
            f"{producer} returned {count} different fractional values, expected labels of {k} "
            "groups. Convert a vector v to labels, as with v > 0"
        )
    return codes


def _is_fractional(value: object) -> bool:
    return isinstance(value, float | np.inexact) and bool(value != np.round(value))
