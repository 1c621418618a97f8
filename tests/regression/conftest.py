import pytest

ALGORITHM_SOURCE = """
    import os, time
    import numpy as np

    def cluster(adjacency, k, *, rng):
        return np.linalg.eigh(adjacency.toarray())[1][:, -2] > 0

    def label_randomly(adjacency, k, *, rng):
        print("debug output")
        return rng.integers(k, size=adjacency.shape[0])

    def raise_sometimes(adjacency, k, *, rng):
        if adjacency.shape[0] == 40 and rng.random() < 0.2:
            raise KeyError("missing")
        return cluster(adjacency, k, rng=rng)

    def exit_process(adjacency, k, *, rng):
        os._exit(7)

    def block_indefinitely(adjacency, k, *, rng):
        time.sleep(60)
"""


@pytest.fixture
def algorithm_file(write_file):
    """Write algorithms.py, with one accurate algorithm and several faulty ones."""
    return write_file("algorithms.py", ALGORITHM_SOURCE)
