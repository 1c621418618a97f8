"""The results of `compare` and `replay_comparison`. Their field names are JSON keys."""

from collections.abc import Callable, Iterator
from typing import ClassVar, Literal

from pydantic import Field
lazy import pandas
lazy from rich.console import RenderableType

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.engine.options import MetricName
from sbmcheck.regression.metrics import Metric
from sbmcheck.reporting.exports.formats import EXPORT_FORMATS
from sbmcheck.reporting.results import BaseResults
from sbmcheck.results.base import Record, WithDefaultAxes
from sbmcheck.results.dataframe import build_dataframe
lazy from sbmcheck.regression.exports import TEXT_RENDERERS, iter_figure_renderers
lazy from sbmcheck.regression.page import render_comparison_page, render_notebook_table
lazy from sbmcheck.regression.replay_command import format_replay_command
lazy from sbmcheck.regression.terminal import render_comparison_summary, render_replay_summary

Verdict = Literal["worse", "same", "better", "inconclusive", "error"]
TimeVerdict = Literal["slower", "within", "inconclusive"]
PASSING_VERDICTS = ("same", "better")


class _CellAxes(Record):
    """The four axes of a Cell. They are None under a sampler that takes no cell."""

    n: int | None
    a: int | float | None
    b: int | float | None
    k: int | None


class CellRecord(WithDefaultAxes, _CellAxes):
    """A cell as it is stored in JSON."""

    vertices: int | None
    """Under a user's sampler, the vertex count of trial 0."""

    @property
    def coordinates(self) -> dict[str, int | float]:
        """The values of n, a, b and k, if it has them, and of the further axes that it shows."""
        main_axes = {name: getattr(self, name) for name in CELL_AXES if self.n is not None}
        return main_axes | self.displayed_axes


class AlgorithmInfo(Record):
    """The identity of the base, a candidate or a sampler."""

    name: str
    source: str | None
    """The argument that selects it from any directory, or None for a function without a file."""
    fingerprints: dict[str, str] = {}
    """The hash of each of its source files."""
    recorded: bool = False
    """Whether its scores come from a baseline file."""


class MetricPairs(Record):
    """The value of each metric for both algorithms, or None if it was not recorded."""

    base_error: float | None = None
    candidate_error: float | None = None
    base_gamma: float | None = None
    candidate_gamma: float | None = None
    base_nmi: float | None = None
    candidate_nmi: float | None = None
    base_ari: float | None = None
    candidate_ari: float | None = None

    def get_pair(self, metric: Metric) -> tuple[float | None, float | None]:
        """Return the base's and the candidate's value of `metric`."""
        return getattr(self, f"base_{metric.field}"), getattr(self, f"candidate_{metric.field}")


class Loss(MetricPairs):
    """A trial on which the candidate's score was worse than the base's."""

    trial: int


class ComparisonRow(MetricPairs, CellRecord):
    """One candidate's verdict and statistics at the cell given by `n`, `a`, `b`, `k` and `axes`.

    Attributes:
        candidate: The candidate's name.
        verdict: "worse", "same", "better", "inconclusive" or "error".
        reason: An explanation of an inconclusive row, or the error.
        trials: The number of graphs on which both algorithms were scored.
        base_error, candidate_error: Each algorithm's mean error rate.
        base_gamma, candidate_gamma: Each algorithm's mean γ.
        base_nmi, candidate_nmi, base_ari, candidate_ari: Each algorithm's mean NMI and ARI.
        base_gave_up, candidate_gave_up: The number of graphs for which each returned no partition.
        difference: The candidate's mean of the metric minus the base's.
        interval: The confidence interval for the expected difference.
        wins, losses: The number of graphs on which the candidate scored better than the base, and
            worse.
        unseen_collapse_rate: Only in results of release 0.1.0: a bound on the probability of a loss
            above all that were observed.
        trials_needed: For an inconclusive row, an estimate of the trial count that would decide it.
        worst_losses: The trials on which the candidate lost most.
        worst_trial: The index of the trial that failed, or else of the largest loss.
        replay: The command or Python expression that reruns `worst_trial`.

    Example:
        >>> import sbmcheck
        >>> (row,) = sbmcheck.compare("spectral", "spectral", n=20, a=10, b=3, margin=0.1)
        >>> row.verdict, row.difference, row.losses
        ('same', 0.0, 0)
    """

    mean_degree: float | None
    snr: float | None
    candidate: str | None = None
    verdict: Verdict
    reason: str | None = None
    trials: int = 0
    base_gave_up: int = 0
    candidate_gave_up: int = 0
    difference: float | None = None
    interval: tuple[float, float] | None = None
    wins: int = 0
    losses: int = 0
    unseen_collapse_rate: float | None = None
    trials_needed: int | None = None
    worst_losses: list[Loss] = []
    worst_trial: int | None = None
    replay: str | None = None
    pairs: list[tuple[float, float, int]] = Field([], exclude=True, repr=False)
    """For plots: bins of (base's value, candidate's value, graph count)."""
    differences: list[tuple[float, float, int]] = Field([], exclude=True, repr=False)
    """For plots: bins of the differences, as (lower edge, upper edge, graph count)."""


class Timing(Record):
    """The time of a row's candidate relative to the base's."""

    ratio: float | None
    """The median ratio, or None with fewer than two trials."""
    interval: tuple[float, float | None]
    """The confidence interval for the median ratio. None is infinity."""
    trials: int
    verdict: TimeVerdict | None
    """The position of `interval` relative to `max_slowdown`, or None if that was not given."""


class RankedAlgorithm(Record):
    """An algorithm's rank, and its mean of each metric over the cells."""

    name: str
    is_base: bool
    rank: int | None = None
    """Algorithms that the trials do not separate share a rank. None if a cell has no scores."""
    error: float | None = None
    gamma: float | None = None
    nmi: float | None = None
    ari: float | None = None


class ComparisonParameters(Record):
    """The algorithms and the options of a comparison."""

    base: AlgorithmInfo
    candidate: AlgorithmInfo
    other_candidates: list[AlgorithmInfo] = []
    model: AlgorithmInfo | None = None
    """The user's sampler, or None for the block model."""
    seed: int
    alpha: float
    metric: MetricName = "error-rate"
    margin: float
    max_slowdown: float | None = None
    intervals: Literal["confidence sequence", "paired t"] = "paired t"
    """The default applies to results of release 0.1.0, which lack this key."""
    timeout: float | None = None
    folder: str | None = None
    """The output directory."""

    @property
    def candidates(self) -> list[AlgorithmInfo]:
        return [self.candidate, *self.other_candidates]

    def get_candidate(self, row: ComparisonRow) -> AlgorithmInfo:
        """Return the candidate of `row`. The rows of release 0.1.0 do not name theirs."""
        others = (info for info in self.other_candidates if info.name == row.candidate)
        return next(others, self.candidate)

    def get_replay_command(self, row: ComparisonRow, trial_index: int) -> str:
        """Return the command that reruns one trial of `row`."""
        functions = self.base, self.get_candidate(row), self.model
        return format_replay_command(*functions, row, trial_index, self.seed, self.timeout)


class Comparison(BaseResults[ComparisonRow]):
    """The result of `compare`: a sequence of rows, one for each cell and candidate.

    Printing it gives the terminal summary, and a notebook displays it as a table.

    Attributes:
        study: The algorithms, the model and the options.
        environment: The versions of Python and the libraries.
        partial: Whether the run was interrupted.
        rows: Each has a `verdict`, `trials`, both algorithms' means, the `difference` in the metric
            and its `interval`, and the `replay` command for its `worst_trial`.
        time_ratios: For each row, the median of the candidate's time divided by the base's. They
            are separate so that `rows` is reproducible. A ratio is None against a baseline file,
            which may come from another machine.
        timings: For each row, the `ratio` with its `interval`, `trials` and `verdict`, or None.
        ranking: With several candidates, each algorithm's `name`, `rank` and means, best first.

    Example:
        >>> import sbmcheck
        >>> comparison = sbmcheck.compare("spectral", "spectral", n=20, a=10, b=3, margin=0.1)
        >>> comparison.passed
        True
        >>> [(row.verdict, row.difference) for row in comparison]
        [('same', 0.0)]
    """

    export_formats: ClassVar = tuple(name for name in EXPORT_FORMATS if name != "errata")

    format: Literal[1] = 1
    study: ComparisonParameters
    environment: dict[str, str]
    partial: bool = False
    rows: list[ComparisonRow]
    time_ratios: list[float | None]
    timings: list[Timing | None] = []
    ranking: list[RankedAlgorithm] = []

    @property
    def has_errors(self) -> bool:
        """Whether some row's verdict is `error`."""
        return any(row.verdict == "error" for row in self.rows)

    @property
    def passed(self) -> bool:
        """Whether the run finished, and each row is `same` or `better`, and fast enough."""
        is_fast = all(each.verdict in (None, "within") for each in self.timings if each)
        is_accurate = all(row.verdict in PASSING_VERDICTS for row in self.rows)
        return not self.partial and is_accurate and is_fast

    def to_dataframe(self) -> pandas.DataFrame:
        """Return a DataFrame with the fields of each row, and its `time_ratio`."""
        frame = build_dataframe(
            ComparisonRow, self.rows, without=("worst_losses", "pairs", "differences")
        )
        return frame.assign(time_ratio=self.time_ratios).astype({"time_ratio": "float64"})

    def render_summary(self, details: bool = False) -> RenderableType:
        """Return the terminal summary. With `details`, it lists every cell of a large grid."""
        return render_comparison_summary(self, details)

    def render_html(self) -> str:
        """Return the report as a self-contained HTML page."""
        return render_comparison_page(self)

    def render_export(self, format: str) -> str:
        """Render the results in one of the text formats of `export_formats`."""
        return TEXT_RENDERERS[format](self)

    def iter_svg_renderers(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """Yield the name of each figure, and a function that renders it."""
        return iter_figure_renderers(self)

    def _repr_html_(self) -> str:
        return render_notebook_table(self)


class AlgorithmOutcome(Record):
    """One algorithm's scores on a replayed trial, or its error if it failed."""

    name: str
    misplaced: int | None = None
    error_rate: float | None = None
    gamma: float | None = None
    nmi: float | None = None
    ari: float | None = None
    error: str | None = None
    traceback: str | None = None


class ComparisonReplay(CellRecord):
    """The result of `replay_comparison`: a cell's `n`, `a`, `b`, `k` and `axes`, and one trial.

    Attributes:
        seed: The seed of the run.
        trial: The index of the trial.
        edges: The number of edges in the trial's graph, or None if the sampler failed.
        base: The base's `misplaced`, `error_rate`, `gamma`, `nmi` and `ari`, or its `error` and
            `traceback`.
        candidate: The same for the candidate.
        files: The files to which the graph and its labels were written.

    Example:
        >>> import sbmcheck
        >>> replay = sbmcheck.replay_comparison("spectral", "spectral", 3, n=20, a=10, b=3)
        >>> replay.trial, replay.vertices, replay.base == replay.candidate
        (3, 40, True)
    """

    seed: int
    trial: int
    edges: int | None
    base: AlgorithmOutcome
    candidate: AlgorithmOutcome
    files: list[str] = []

    def render_summary(self) -> RenderableType:
        """Return the terminal summary, preceded by any traceback."""
        return render_replay_summary(self)
