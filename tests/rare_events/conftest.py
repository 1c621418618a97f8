"""A model that is small enough to enumerate."""

from itertools import combinations, product

import numpy as np
import pytest


class Enumeration:
    """Every graph of a block model, as a vector of indicators over its vertex pairs."""

    def __init__(self, blocks):
        weights = np.ones(blocks.vertices) if blocks.weights is None else blocks.weights
        self.pairs = list(combinations(range(blocks.vertices), 2))
        self.edge_probabilities = np.array(
            [
                min(1, weights[u] * weights[v] * blocks.probabilities[*blocks.labels[[u, v]]])
                for u, v in self.pairs
            ]
        )
        self.graphs = np.array(list(product([0, 1], repeat=len(self.pairs))))
        self.probabilities = self.compute_distribution(self.edge_probabilities)

    def compute_distribution(self, edge_probabilities):
        return np.where(self.graphs, edge_probabilities, 1 - edge_probabilities).prod(axis=1)

    def get_index(self, state):
        edges = set(map(tuple, state.pairs.tolist()))
        return int("".join(str(int(pair in edges)) for pair in self.pairs), 2)

    def count_states(self, states):
        return np.bincount(list(map(self.get_index, states)), minlength=len(self.graphs))


@pytest.fixture
def enumerate_graphs():
    return Enumeration
