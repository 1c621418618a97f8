"""The random input of one trial: its streams, and a graph from the built-in or a custom model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from sbmcheck.authoring.algorithm import encode_labels
from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.randomness import TrialStreams, seed_generators_temporarily
from sbmcheck.core import sampling
from sbmcheck.core.graph import Graph, Pattern, to_canonical_csr
from sbmcheck.core.metrics import UNLABELLED
from sbmcheck.core.model import Model
from sbmcheck.resources import require_memory
from sbmcheck.user_code import get_parameter_defaults, get_signature

if TYPE_CHECKING:  # NamedTuple evaluates its annotations, which would resolve a lazy import.
    from scipy.sparse import csr_array

type Sampler = Callable[..., tuple[Any, Any]]
"""`(cell, rng, *, axis=default, ...) -> (adjacency, labels)`. Defaults declare its axes."""


@dataclass(frozen=True)
class BoundSampler:
    """A `Sampler` made from a function that takes no cell. Equal ones share their graphs."""

    function: Sampler
    arguments: frozendict[str, Any]

    def __call__(self, cell: None, rng: np.random.Generator) -> tuple[Any, Any]:
        return self.function(rng, **self.arguments)


class SampledGraph(NamedTuple):
    """The validated output of a custom sampler."""

    adjacency: csr_array
    """The matrix as returned, in float64, with its weights, signs and diagonal."""
    pattern: Graph
    """The nonzero off-diagonal entries, without weights."""
    labels: NDArray[np.intp]

    @property
    def block_count(self) -> int:
        return len(set(self.labels.tolist()) - {UNLABELLED})

    def compute_edge_densities(self) -> tuple[float, float]:
        """Return the fractions of pairs that are edges: within a block, and between blocks."""
        sizes = np.bincount(self.labels - UNLABELLED)
        pairs_within = int(sizes @ (sizes - 1)) // 2
        pairs_between = math.comb(len(self.labels), 2) - pairs_within
        edges_within = int(np.equal(*self.labels[self.pattern.pairs].T).sum())
        edges_between = self.pattern.edge_count - edges_within
        return edges_within / max(pairs_within, 1), edges_between / max(pairs_between, 1)

    def require_unweighted(self, consumer: str) -> None:
        """Raise ValueError if an entry off the diagonal is neither 0 nor 1."""
        entries = self.adjacency.tocoo()
        weights = entries.data[(entries.data != 1) & (entries.row != entries.col)]
        if len(weights):
            raise ValueError(
                f"{consumer} cannot take edge weights, and the sampler returned the weight "
                f"{weights[0]:g}. Use t.adjacency or your own algorithm, or return "
                "`adjacency != 0` from the sampler"
            )


@dataclass(frozen=True, eq=False)
class CustomModel:
    """The value of `t.model` for a custom sampler. Its size and degree are those of the graph."""

    sampler: Sampler
    cell: Cell | None
    streams: TrialStreams

    n = property(lambda self: _require_cell(self.cell).n)
    a = property(lambda self: _require_cell(self.cell).a)
    b = property(lambda self: _require_cell(self.cell).b)
    k = property(lambda self: _require_cell(self.cell).k)
    p = property(lambda self: self.a / self.n)
    q = property(lambda self: self.b / self.n)

    @property
    def axes(self) -> dict[str, float]:
        return get_parameter_defaults(self.sampler) | dict(self.cell.axes) if self.cell else {}

    @cached_property
    def sampled(self) -> SampledGraph:
        rng = self.streams.create_rng("sbmcheck/graph")
        with seed_generators_temporarily(self.streams.derive_seed("sampler")):
            matrix, labels = self.sampler(self.cell, rng, **self.axes)
        adjacency = to_canonical_csr(matrix.to_csr() if isinstance(matrix, Pattern) else matrix)
        if np.iscomplexobj(adjacency) or not np.isfinite(adjacency.data).all():
            raise ValueError("the sampler returned a complex, infinite or NaN weight")
        pattern = Graph.from_matrix(adjacency)
        labels = encode_labels(labels, pattern.vertices, "the sampler")
        return SampledGraph(adjacency.astype(np.float64), pattern, labels)

    @property
    def labels(self) -> NDArray[np.intp]:
        return self.sampled.labels.copy()

    @property
    def vertices(self) -> int:
        return self.sampled.pattern.vertices

    @property
    def mean_degree(self) -> float:
        return self.sampled.pattern.entry_count / self.vertices


def takes_only_rng(sampler: Sampler) -> bool:
    parameters = get_signature(sampler).parameters.values()
    return sum(each.default is each.empty for each in parameters) == 1


def _require_cell(cell: Cell | None) -> Cell:
    if cell is None:
        raise TypeError(
            "this claim is declared with cell=False, so its trials have no model of n, a, b and k"
        )
    return cell


class TrialInput:
    """A trial's streams, model and graph, sampled on first use and shared by all of its views."""

    def __init__(self, cell: Cell | None, index: int, seed: int, sampler: Sampler | None) -> None:
        self.cell, self.sampler = cell, sampler
        self.streams = TrialStreams(b"%b/%d/%d/" % (cell.digest if cell else b"", seed, index))
        self.has_used_streams = False
        """Whether `Trial.rng` was called, or the built-in model's graph was sampled."""
        self.has_estimates = self.has_norm_estimates = False

    @cached_property
    def model(self) -> Model:
        if self.sampler is None:
            return _require_cell(self.cell).model
        return cast(Model, CustomModel(self.sampler, self.cell, self.streams))

    @property
    def sampler_output(self) -> SampledGraph | None:
        """The output of the custom sampler, or None for the built-in model."""
        return self.model.sampled if isinstance(self.model, CustomModel) else None

    @cached_property
    def graph(self) -> Graph:
        if output := self.sampler_output:
            output.require_unweighted("t.graph")
            return output.pattern
        require_memory(sampling.estimate_trial_bytes(self.model), self.cell)
        self.has_used_streams = True
        return sampling.sample(self.model, self.streams.create_rng("sbmcheck/graph"))

    @cached_property
    def adjacency(self) -> csr_array:
        output = self.sampler_output
        return output.adjacency if output else self.graph.to_csr()

    def permute_adjacency(self, order: np.ndarray) -> csr_array:
        """Return a new adjacency matrix whose vertex i is vertex `order[i]`."""
        if output := self.sampler_output:
            return output.adjacency[order][:, order].sorted_indices()
        return self.graph.permuted(order).to_csr()

    def get_sampled_graph(self) -> Graph | None:
        """Return the graph without its weights, or None if it has not been sampled."""
        model = vars(self).get("model")
        if isinstance(model, CustomModel) and "sampled" in vars(model):
            return model.sampled.pattern
        return vars(self).get("graph")
