import pytest
from scipy import sparse


@pytest.fixture(scope="module")
def write_input(tmp_path_factory):
    """Return a function that writes text or bytes, unmodified, to a file and returns its path."""
    directory = tmp_path_factory.mktemp("inputs")

    def write_input(content, name="graph.txt"):
        path = directory / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_input


@pytest.fixture(scope="session")
def get_edge_set():
    """Return a function that gives a network's edges as unordered pairs of names."""

    def get_edge_set(network):
        names = [str(name) for name in network.names]
        upper = sparse.triu(network.adjacency)
        return {frozenset([names[u], names[v]]) for u, v in zip(*upper.coords, strict=True)}

    return get_edge_set
