"""Concentration of the adjacency matrix around its mean.

J. Lei and A. Rinaldo, "Consistency of spectral clustering in stochastic block models", Ann.
Statist. 43 (2015), Theorem 5.2. Its graph has N vertices, and d is N times the largest edge
probability.
"""

from math import log, sqrt

from sbmcheck import Constant, at_most, claim
from sbmcheck.core import BlockMean


def compute_d(model):
    return model.vertices * max(model.p, model.q)


@claim(
    "adjacency-concentration",
    work="Lei and Rinaldo (2015)",
    source="Theorem 5.2",
    quantity="‖A − P‖",
    for_all=["r", "c0"],
    premises={"d ≥ c₀ log N": lambda m, c0: compute_d(m) >= c0 * log(m.vertices)},
    failure_probability=lambda m, r: m.vertices**-r,
)
def check_concentration(t, C=Constant(2), r=1, c0=1):
    """For all r and c₀ there is a C with which ‖A − P‖ ≤ C√d with probability 1 − N^(−r).

    Here P has p on its diagonal, which changes the norm by at most p.
    """
    P = BlockMean.from_model(t.model)
    return at_most(t.estimate_norm(t.graph, P), C * sqrt(compute_d(t.model)))
