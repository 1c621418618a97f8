"""Importance sampling of graphs with one unusual vertex or edge count, as a cross-check.

Splitting follows its score, and can miss violations that have another cause. This estimator is
unbiased too, but sees only its own causes, so it gives only a lower bound. Each tilt multiplies the
odds of some edges by one factor within blocks, and by another between them.
"""

import math
from functools import lru_cache

import numpy as np

from sbmcheck.core.arrays import Floats
from sbmcheck.core.graph import Graph
from sbmcheck.core.model import BlockModel, Model
from sbmcheck.engine.batch import describe_exception
from sbmcheck.rare_events.scoring import VIOLATION, Scorer
from sbmcheck.rare_events.splitting import Replicate
from sbmcheck.rare_events.states import State, draw_state, replace_neighbours
from sbmcheck.stats.bounds import safe_log

VERTEX_TILTS = np.array(
    [
        *((factor, factor) for factor in (1, 1.5, 2, 3, 4.5, 7, 10)),  # A hub.
        *((0.5, 3), (0.25, 6), (0.1, 10)),  # A vertex that resembles another block.
        *((0.3, 0.3), (0.05, 0.05)),  # A nearly isolated vertex.
    ]
)
# A graph tilt shifts the edge counts within and between blocks, by some standard deviations.
GRAPH_TILT_DIRECTIONS = np.array([(1, 1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1), (-1, 1)])
GRAPH_TILT_DEVIATIONS = 4.0, 5.5, 7.0
GRAPH_TILT_PROBABILITY = 0.25
# The shift of a count that hardly varies would otherwise overflow.
MIN_COUNT_VARIANCE = 1.0


def estimate_by_tilting(scorer: Scorer, sample_count: int, rng: np.random.Generator) -> Replicate:
    """Estimate the violation probability without bias, and draw a violation by its weight."""
    mixture, total, violation, message = get_tilt_mixture(scorer.model), 0.0, None, None
    for _ in range(sample_count):
        state = mixture.draw_state(rng)
        try:
            particle = scorer.score_state(state)
        except Exception as error:
            # Tilted graphs can be far rarer than any violation, as when a degree is 0. Counting
            # them as not violating keeps the lower bound valid.
            message = message or describe_exception(error)
            continue
        if particle.rank == VIOLATION:
            total += (weight := mixture.compute_likelihood_ratio(state))
            if rng.random() * total <= weight:
                violation = particle
    return Replicate([total / sample_count], math.nan, violation, message)


class TiltMixture:
    """The mixture of all tilts of a model, at all of its vertices."""

    def __init__(self, model: BlockModel) -> None:
        self.model = model
        # Without weights, the vertices of a block are exchangeable.
        classes = model.labels if model.weights is None else np.arange(model.vertices)
        _, representatives, inverse = np.unique(classes, return_index=True, return_inverse=True)
        log_normalizers, variances = [], []
        for vertex in representatives:
            probabilities, is_between = self._get_vertex_pairs(vertex)
            factors = VERTEX_TILTS[:, is_between]
            log_normalizers.append(np.log1p((factors - 1) * probabilities).sum(axis=1))
            variances.append(np.bincount(is_between, probabilities * (1 - probabilities), 2))
        self.vertex_log_normalizers = np.array(log_normalizers)[inverse]
        count_variances = np.maximum(
            np.array(variances)[inverse].sum(axis=0) / 2, MIN_COUNT_VARIANCE
        )
        steps = GRAPH_TILT_DIRECTIONS / np.sqrt(GRAPH_TILT_DIRECTIONS**2 @ count_variances)[:, None]
        self.graph_tilts = np.exp(np.concatenate([each * steps for each in GRAPH_TILT_DEVIATIONS]))
        # With weights, tilted odds are no longer those of a block model, which the sampler needs.
        self.graph_tilt_probability = GRAPH_TILT_PROBABILITY if model.weights is None else 0.0
        sizes, is_within = np.array(model.sizes), np.eye(len(model.sizes), dtype=int)
        self.block_factors = self.graph_tilts[:, 1 - is_within]
        pair_counts = (np.outer(sizes, sizes) - np.diag(sizes)) / 2
        log_terms = np.log1p((self.block_factors - 1) * model.probabilities)
        self.graph_log_normalizers = (pair_counts * log_terms).sum(axis=(1, 2))

    def _get_vertex_pairs(self, vertex: int) -> tuple[Floats, np.ndarray]:
        """Return the edge probability from `vertex` to each vertex, and 1 for other blocks."""
        labels = self.model.labels
        return self.model.compute_edge_probabilities(vertex), (labels != labels[vertex]).astype(int)

    def draw_state(self, rng: np.random.Generator) -> State:
        model = self.model
        if rng.random() < self.graph_tilt_probability:
            factors = self.block_factors[rng.integers(len(self.block_factors))]
            return draw_state(
                BlockModel(model.sizes, _tilt_odds(model.probabilities, factors)), rng
            )
        vertex = int(rng.integers(model.vertices))
        probabilities, is_between = self._get_vertex_pairs(vertex)
        factors = VERTEX_TILTS[rng.integers(len(VERTEX_TILTS)), is_between]
        neighbours = np.flatnonzero(rng.random(model.vertices) < _tilt_odds(probabilities, factors))
        return replace_neighbours(draw_state(model, rng), vertex, neighbours, rng)

    def compute_likelihood_ratio(self, state: State) -> float:
        """Return the probability of the state's graph in the model, over that in the mixture."""
        degrees = count_degrees_by_block(Graph(state.pairs, self.model.vertices), self.model)
        vertex_terms = degrees @ np.log(VERTEX_TILTS).T - self.vertex_log_normalizers
        graph_terms = (
            np.log(self.graph_tilts) @ degrees.sum(axis=0) / 2 - self.graph_log_normalizers
        )
        probability = self.graph_tilt_probability
        vertex_terms = vertex_terms.ravel() + math.log((1 - probability) / vertex_terms.size)
        graph_terms = graph_terms + safe_log(probability / graph_terms.size)
        terms = np.concatenate([vertex_terms, graph_terms])
        return float(np.exp(-terms.max()) / np.exp(terms - terms.max()).sum())


@lru_cache(maxsize=1)
def get_tilt_mixture(model: Model) -> TiltMixture:
    return TiltMixture(model.blocks)


def count_degrees_by_block(graph: Graph, model: BlockModel) -> np.ndarray:
    """Return two columns: each vertex's neighbour count in its own block, and in the others."""
    labels = model.labels
    within = graph.count_neighbours(labels, len(model.sizes))[np.arange(len(labels)), labels]
    return np.column_stack([within, graph.degrees - within])


def _tilt_odds(probabilities: Floats, factors: Floats) -> Floats:
    tilted: Floats = factors * probabilities / (1 - probabilities + factors * probabilities)
    return tilted
