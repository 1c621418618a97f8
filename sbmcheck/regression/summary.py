"""The sentences and tables of a comparison, which the terminal, HTML and the exports share."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import geometric_mean

from sbmcheck.formatting import (
    MISSING,
    format_count,
    format_interval,
    format_lower_bound,
    format_number,
    format_upper_bound,
)
from sbmcheck.regression.metrics import METRICS, Metric
from sbmcheck.regression.results import (
    PASSING_VERDICTS,
    CellRecord,
    Comparison,
    ComparisonParameters,
    ComparisonRow,
    Timing,
)
from sbmcheck.reporting.labels import DisplayStatus, format_assignments
from sbmcheck.reporting.sweeps import select_shared_items

type Columns = dict[str, list[str]]
"""A table, as the values of each column by title."""

# In descending order of severity.
STATUS_BY_VERDICT = frozendict(
    error=DisplayStatus.ERROR,
    worse=DisplayStatus.FAILS,
    slower=DisplayStatus.FAILS,
    inconclusive=DisplayStatus.INCONCLUSIVE,
    better=DisplayStatus.HOLDS,
    same=DisplayStatus.HOLDS,
)
PARTIAL_RUN_WARNING = "The run was interrupted. Add --resume to the command to continue it."
TEXT_COLUMNS = "cell", "candidate", "verdict", "algorithm"
DIRECTORIES = re.compile(r"[^:(]*/(?=[^:/]*\.py:)")
RANKING_NOTE = (
    "Each value is a mean over the cells, on as many graphs as the algorithm's verdicts took. An "
    "algorithm ranks below those that lead it by over three standard errors on the graphs that "
    "both ran on. That is approximate, and decides no verdict."
)


@dataclass(frozen=True)
class RowView:
    """A row and its timing, with their values formatted for display."""

    study: ComparisonParameters
    row: ComparisonRow
    time_ratio: float | None
    timing: Timing | None

    @property
    def metric(self) -> Metric:
        return METRICS[self.study.metric]

    @property
    def verdict(self) -> str:
        """The more severe of the row's verdict and the speed gate's."""
        verdicts = self.row.verdict, self.timing and self.timing.verdict
        return next(verdict for verdict in STATUS_BY_VERDICT if verdict in verdicts)

    @property
    def status(self) -> DisplayStatus:
        return STATUS_BY_VERDICT[self.verdict]

    @property
    def is_passing(self) -> bool:
        return self.verdict in PASSING_VERDICTS

    @property
    def replay_command(self) -> str | None:
        """The command for the trial that shows why the row's accuracy does not pass."""
        return None if self.row.verdict in PASSING_VERDICTS else self.row.replay

    @property
    def candidate_name(self) -> str:
        return shorten_name(self.study.get_candidate(self.row).name, self.study)

    @property
    def title(self) -> str:
        """The cell, after the candidate if there are several."""
        prefix = f"{self.candidate_name} at " if self.study.other_candidates else ""
        return prefix + format_cell(self.row)

    @property
    def interval_text(self) -> str:
        return format_interval(*self.row.interval, digits=2) if self.row.interval else MISSING

    @property
    def time_ratio_text(self) -> str:
        return _format_ratio(self.time_ratio)

    def format_change(self, metric: Metric) -> str:
        pair = self.row.get_pair(metric)
        return " → ".join(map(format_number, pair)) if pair != (None, None) else MISSING

    @property
    def description(self) -> str:
        return " ".join(filter(None, [self.describe_accuracy(), self.describe_speed()]))

    def describe_accuracy(self) -> str:
        return " ".join(self._iter_accuracy_sentences())

    def describe_speed(self) -> str | None:
        """Return the speed gate's evidence, or None if there is no gate."""
        if not (self.timing and self.timing.verdict):
            return None
        low, high = self.timing.interval
        conclusions = {"slower": "above", "within": "at most", "inconclusive": "possibly above"}
        ends = format_lower_bound(low), "∞" if high is None else format_upper_bound(high)
        return (
            f"The time ratio is between {' and '.join(ends)} on "
            f"{format_count(self.timing.trials, 'graph')}: {conclusions[self.timing.verdict]} "
            f"the limit of {self.study.max_slowdown:g}."
        )

    def _iter_accuracy_sentences(self) -> Iterator[str]:
        row = self.row
        if row.reason:
            yield f"{row.reason[0].upper()}{row.reason[1:].rstrip('.')}."
        graphs = format_count(row.trials, "graph")
        if row.losses or row.wins:
            yield f"Of {graphs}, the candidate lost {row.losses:,} and won {row.wins:,}."
        elif row.interval:
            yield f"They tied on all {graphs}."
        if row.worst_losses:
            loss = row.worst_losses[0]
            base, candidate = map(format_number, loss.get_pair(self.metric))
            yield f"Its worst loss is trial {loss.trial}, with {candidate} against {base}."
        if row.base_gave_up or row.candidate_gave_up:
            yield (
                f"The candidate gave up on {row.candidate_gave_up:,}, "
                f"and the base on {row.base_gave_up:,}."
            )
        if self.is_passing and row.unseen_collapse_rate:
            percentage = format_upper_bound(100 * row.unseen_collapse_rate, 2)
            yield f"At most {percentage}% of graphs have a larger loss than any observed."


def select_row_views(comparison: Comparison, max_count: int | None = None) -> list[RowView]:
    """Return the `max_count` most severe rows (by default, all of them) in the grid's order."""
    # Results of release 0.1.0 have no `timings`.
    items = zip_longest(comparison.rows, comparison.time_ratios, comparison.timings)
    views = [RowView(comparison.study, *item) for item in items]
    severity_order = list(STATUS_BY_VERDICT)
    indices = sorted(range(len(views)), key=lambda i: severity_order.index(views[i].verdict))
    return [views[index] for index in sorted(indices[:max_count])]


def shorten_name(name: str, study: ComparisonParameters) -> str:
    """Remove the directories from an algorithm's `name`, unless another differs only in them."""
    names = {info.name for info in (study.base, *study.candidates)}
    is_ambiguous = len({DIRECTORIES.sub("", each) for each in names}) < len(names)
    return name if is_ambiguous else DIRECTORIES.sub("", name)


def format_cell(cell: CellRecord) -> str:
    size = f"{cell.vertices:,} vertices" if cell.vertices else ""
    axes = format_assignments(cell.coordinates)
    return f"{axes} ({size})" if axes and size else axes or size or "the sampler's graphs"


def format_title(study: ComparisonParameters) -> str:
    count = len(study.candidates)
    candidates = study.candidate.name if count == 1 else f"{count} candidates"
    return f"{candidates} against {study.base.name}" + (
        f", on {study.model.name}" if study.model else ""
    )


def format_conclusion(comparison: Comparison) -> str:
    """State whether `comparison` passed, and the number of rows with each verdict."""
    study = comparison.study
    counts = Counter(view.verdict for view in select_row_views(comparison))
    verdicts = ", ".join(f"{counts[each]:,} {each}" for each in STATUS_BY_VERDICT if each in counts)
    status = "Passed" if comparison.passed else "Not passed"
    rows = format_count(len(comparison.rows), "row" if study.other_candidates else "cell")
    metric = "" if study.metric == "error-rate" else f" in {METRICS[study.metric].label}"
    speed = f" and a slowdown of at most {study.max_slowdown:g}" if study.max_slowdown else ""
    return (
        f"{'Interrupted' if comparison.partial else status}. "
        f"Of {rows}: {verdicts}, "
        f"at a margin of {study.margin:g}{metric}{speed}."
    )


def _format_ratio(ratio: float | None) -> str:
    return MISSING if ratio is None else f"×{ratio:.2f}"


def build_row_table(views: Sequence[RowView]) -> Columns:
    """Return each row's verdict and statistics. `describe_row_table` completes it."""
    shared = _select_shared_axes(views)
    cells = [
        {name: value for name, value in view.row.coordinates.items() if name not in shared}
        for view in views
    ]
    candidates = [view.candidate_name for view in views]
    columns = {
        "cell": [format_assignments(cell) or MISSING for cell in cells],
        "candidate": candidates if views[0].study.other_candidates else [],
        "verdict": [view.verdict for view in views],
        f"difference in {views[0].metric.label}": [view.interval_text for view in views],
        "trials": [f"{view.row.trials:,}" for view in views],
        **{each.label: [view.format_change(each) for view in views] for each in METRICS.values()},
        "time": [view.time_ratio_text for view in views],
    }
    return _omit_empty_columns(columns)


def describe_row_table(views: Sequence[RowView]) -> str:
    shared = format_assignments(_select_shared_axes(views))
    note = "Each metric shows the base's mean, and then the candidate's."
    return f"{note} Every row has {shared}." if shared else note


def _select_shared_axes(views: Sequence[RowView]) -> Mapping[str, float]:
    """Return the coordinates that all rows have, or none if they are at a single cell."""
    cells = [view.row.coordinates for view in views]
    shared = select_shared_items(cells)
    return {} if all(cell == shared for cell in cells) else shared


def build_ranking_table(comparison: Comparison) -> Columns:
    """Return the ranking, with each candidate's time and passing cells against the base."""
    ranking = comparison.ranking
    views: dict[str | None, list[RowView]] = {}
    for view in select_row_views(comparison):
        views.setdefault(view.row.candidate, []).append(view)

    candidate_views = [[] if each.is_base else views[each.name] for each in ranking]
    columns = {
        "rank": [str(each.rank or MISSING) for each in ranking],
        "algorithm": [shorten_name(each.name, comparison.study) for each in ranking],
        **{
            metric.label: [format_number(getattr(each, metric.field)) for each in ranking]
            for metric in METRICS.values()
        },
        "time": list(map(_format_mean_ratio, candidate_views)),
        "passes": list(map(_format_pass_count, candidate_views)),
    }
    return _omit_empty_columns(columns)


def _format_mean_ratio(views: Sequence[RowView]) -> str:
    ratios = [view.time_ratio for view in views if view.time_ratio]
    return _format_ratio(geometric_mean(ratios) if ratios else None)


def _format_pass_count(views: Sequence[RowView]) -> str:
    return f"{sum(view.is_passing for view in views)}/{len(views)}" if views else "base"


def _omit_empty_columns(columns: Columns) -> Columns:
    return {title: values for title, values in columns.items() if set(values) - {MISSING}}


def list_method_fields(study: ComparisonParameters) -> list[tuple[str, str]]:
    """Return the titles and the sentences that say how the verdicts were reached."""
    intervals = (
        "Betting confidence sequences (Waudby-Smith and Ramdas, arXiv:2010.09686), valid for any "
        "distribution and whenever the trials stop. A candidate that is worse by more than the "
        f"margin in some cell passes with probability at most α = {study.alpha}. The probability "
        "that any cell is wrongly called worse is also at most α."
    )
    if study.intervals == "paired t":
        intervals = (
            f"Paired t intervals, with α = {study.alpha} split over the cells and the interim "
            "analyses. They are approximate, and can pass a candidate that has large errors on a "
            "few graphs: run the comparison again for a rigorous verdict."
        )
    time = "The median ratio of the candidate's wall-clock time to the base's, on one thread."
    if study.base.recorded:
        time = "Not compared, as a baseline may come from another machine."
    elif study.max_slowdown:
        time += " The order of the two alternates, and the interval is a sequential sign test's."
    pairing = (
        "The algorithms get the same graphs, with the same permutation of the vertices and the "
        f"same random numbers, from seed {study.seed}."
    )
    return [("Pairing", pairing), ("Intervals", intervals), ("Time", time)]
