"""Cluster a real graph and fit a block model to it, or sample a graph from a block model."""
