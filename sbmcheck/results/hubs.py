"""The rarity of the graphs at a cell with `hub_degree`."""

from sbmcheck.results.base import Record


class HubEvent(Record):
    """How rare vertices of degree D = `hub_degree` are in the unconditioned model.

    Each value is a base-10 logarithm, since it can be outside the range of a float.

    Attributes:
        log10_probability: The probability of the event on which the graphs are conditioned: the
            first vertex of each block has degree exactly D and, if k > 6, no two are adjacent.
        log10_occurrence_bound: An upper bound on the probability that every block has some vertex
            of degree D or more. It is a union bound, and is tight where such vertices are rare.
        log10_onset_n: The n from which every block expects such a vertex, with a, b, k and the
            blocks' proportions fixed. It uses the Poisson limit of the degrees, so it is accurate
            only if that n is much larger than D².
    """

    log10_probability: float
    log10_occurrence_bound: float
    log10_onset_n: float
