"""Ranking the base and several candidates by their mean score over the cells."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from sbmcheck.regression.metrics import METRICS, Metric, Scores, compute_means
from sbmcheck.regression.results import RankedAlgorithm

# A smaller lead is a tie. By the normal approximation, chance exceeds it in 0.3% of pairs.
MIN_LEAD_STANDARD_ERRORS = 3


def rank_algorithms(
    names: Sequence[str], scores: Sequence[Sequence[Scores | None]], metric: Metric
) -> list[RankedAlgorithm]:
    """Rank the algorithms, of which the first is the base. Each has its scores at every cell.

    A rank is 1 plus the number of algorithms with a clear lead on the graphs that both ran on. An
    algorithm that lacks the scores of some cell has no rank, and comes last.
    """
    complete = {
        index: [each for each in cell_scores if each]
        for index, cell_scores in enumerate(scores)
        if all(cell_scores)
    }

    def rank_algorithm(index: int) -> RankedAlgorithm:
        entry = RankedAlgorithm(name=names[index], is_base=index == 0)
        if not (own := complete.get(index)):
            return entry
        rank = 1 + sum(_has_clear_lead(other, own, metric) for other in complete.values())
        return entry.model_copy(update={"rank": rank, **_average_cells(own)})

    return sorted(
        map(rank_algorithm, range(len(names))),
        key=lambda each: (each.rank or np.inf, metric.sign * (getattr(each, metric.field) or 0)),
    )


def _has_clear_lead(leader: Sequence[Scores], other: Sequence[Scores], metric: Metric) -> bool:
    leads = [metric.compute_losses(*pair) for pair in zip(leader, other, strict=True)]
    if min(map(len, leads)) < 2:
        return False
    variance = sum(each.var(ddof=1) / len(each) for each in leads)
    return bool(sum(each.mean() for each in leads) > MIN_LEAD_STANDARD_ERRORS * np.sqrt(variance))


def _average_cells(cell_scores: Sequence[Scores]) -> dict[str, float | None]:
    cell_means = list(map(compute_means, cell_scores))
    columns = {each.field: [means[each.field] for means in cell_means] for each in METRICS.values()}
    return {
        field: None if None in values else fmean(value or 0 for value in values)
        for field, values in columns.items()
    }
