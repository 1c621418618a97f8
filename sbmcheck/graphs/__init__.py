"""Read and write graph files and their true labels."""

# Lazy, so that writing a graph does not import pandas.
lazy from sbmcheck.graphs.network import Network
lazy from sbmcheck.graphs.read import read_graph
lazy from sbmcheck.graphs.write import write_graph

__all__ = ["Network", "read_graph", "write_graph"]
