"""An algorithm's scores on a sequence of graphs, and the metrics that a comparison can test."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbmcheck.stats.intervals import BoundedSample

type Values = NDArray[np.float64]


class Scores(NamedTuple):
    """One algorithm's results, with one entry for each trial. An unrecorded value is NaN."""

    misplaced: Values
    gamma: Values
    seconds: Values
    nmi: Values
    ari: Values
    vertices: Values

    @property
    def error(self) -> Values:
        return self.misplaced / self.vertices


class Metric(NamedTuple):
    label: str
    field: str
    """The attribute of `Scores`, which is also the suffix of the fields of a row."""
    sign: int
    """1 if a higher value is worse, and −1 if it is better."""
    span: float
    """The length of the range of its values."""
    default_margin: float

    def get_values(self, scores: Scores) -> Values:
        values: Values = getattr(scores, self.field)
        return values

    def compute_losses(self, base: Scores, candidate: Scores) -> Values:
        """Return by how much `candidate` is worse than `base`, on each graph that both have."""
        base_values, values = self.get_values(base), self.get_values(candidate)
        return self.sign * (values[: len(base_values)] - base_values[: len(values)])

    def create_sample(self, losses: Values) -> BoundedSample:
        return BoundedSample.from_observations(losses, floor=-self.span, ceiling=self.span)


# With two equal blocks and 1% of the vertices misplaced, raising the error rate by 0.002 costs up
# to 0.004 in γ, 0.013 in NMI and 0.008 in ARI. The margins are thus about equally strict.
METRICS = frozendict(
    {
        "error-rate": Metric("error rate", "error", sign=1, span=1, default_margin=0.002),
        "gamma": Metric("γ", "gamma", sign=1, span=1, default_margin=0.004),
        "nmi": Metric("NMI", "nmi", sign=-1, span=1, default_margin=0.01),
        # The ARI is at least −0.5.
        "ari": Metric("ARI", "ari", sign=-1, span=1.5, default_margin=0.01),
    }
)


def compute_means(scores: Scores, prefix: str = "") -> dict[str, Any]:
    """Return each metric's mean by its field name, or None if some trial did not record it."""
    means = {metric.field: float(metric.get_values(scores).mean()) for metric in METRICS.values()}
    return {prefix + field: None if np.isnan(mean) else mean for field, mean in means.items()}
