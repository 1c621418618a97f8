"""The results of `estimate_tail`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, override

import numpy as np
lazy import pandas
lazy from rich.console import RenderableType
lazy from scipy.sparse import csr_array

from sbmcheck.errors import InputError
from sbmcheck.reporting.results import ClaimResults
from sbmcheck.results.base import Record
from sbmcheck.results.dataframe import build_dataframe
from sbmcheck.results.row import CellRow, CurvePoint, Relation
from sbmcheck.results.statement import Statement
lazy from sbmcheck.core.graph import Graph
lazy from sbmcheck.graphs import write_graph
lazy from sbmcheck.rare_events.exports import TEXT_RENDERERS
lazy from sbmcheck.rare_events.page import iter_svg_renderers, render_notebook_table, render_report
lazy from sbmcheck.rare_events.states import Snapshot
lazy from sbmcheck.rare_events.terminal import render_tail_summary

type CurveAxis = Literal["constant", "bound", "excess", "importance"]
type FeatureKind = Literal[
    "hub", "low-degree", "outward-vertex", "dense-set", "edges", "within-edges", "between-edges"
]
type TailStatus = Literal[
    "estimated", "not-reached", "unreliable", "vacuous", "not-applicable", "error", "interrupted"
]


class Feature(Record):
    """One measurement of a violating graph, beside its values in the model's graphs.

    Attributes:
        kind: "hub" and "low-degree" are the largest and the smallest degree. "outward-vertex" is
            the most by which a vertex's neighbours in other blocks outnumber those in its own.
            "dense-set" is the number of edges above expectation in the densest ten vertices that
            a greedy search finds. "edges", "within-edges" and "between-edges" are edge counts.
        colour: "Red" or "Blue" if only the edges of that colour are measured.
        value: The value in the violating graph.
        vertices: The vertices that attain it.
        normal_range: The smallest and the largest value in 50 graphs from the model.
        deviation: The distance from normal, in standard deviations: that of `value` or of the mean
            over all replicates' violations, whichever is smaller.
        is_unusual: Whether `deviation` is at least 3 in magnitude.
    """

    kind: FeatureKind
    colour: str | None
    value: float
    vertices: list[int]
    normal_range: tuple[float, float]
    deviation: float
    is_unusual: bool


class ViolatingGraph(Record):
    """A graph on which the claim is violated, and which is typical of such graphs.

    Attributes:
        statistic: The left side of the inequality.
        bound: The right side of the inequality.
        block_sizes: The size of each block. Vertices are numbered block by block, from 0.
        edge_count: The number of edges.
        features: Its measurements, the most unusual first.
        snapshot: The graph and the trial's other randomness, encoded for `replay`.
    """

    statistic: float | None
    bound: float | None
    block_sizes: list[int]
    edge_count: int
    features: list[Feature]
    snapshot: str

    @property
    def adjacency(self) -> csr_array:
        """The adjacency matrix."""
        return Graph(Snapshot.from_text(self.snapshot).state.pairs, sum(self.block_sizes)).to_csr()

    @property
    def labels(self) -> np.ndarray:
        """The block of each vertex."""
        return np.repeat(np.arange(len(self.block_sizes)), self.block_sizes)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        """Write the graph and its labels as `write_graph` does, and return their paths."""
        return write_graph(path, self.adjacency, self.labels, force=force)


class TailRow(CellRow):
    """The violation probability of one claim at one cell.

    The claim, the cell and the settings are in the same fields as in `Row`.

    Attributes:
        status: "estimated", "not-reached" (the budget ran out before the bound), "unreliable",
            "vacuous", "not-applicable", "error" or "interrupted".
        reliable: Whether the status is "estimated". Otherwise do not use `estimate`.
        reason: Why there is no reliable estimate, and any caveat.
        estimate: The violation probability, given the claim's condition if it has one. None if the
            bound was not reached.
        interval: An approximate interval for it, at level 1 − α. It gives no verdict.
        lower_bound: A rigorous lower bound. All of a run's are valid with probability 1 − α.
        stated_probability: The violation probability that the statement allows, if it states one.
        refutes: Whether `lower_bound` exceeds that probability, for the statement as it is stated.
        law_interval: The bounds that the claim's exact law gives, if it has one.
        condition_probability: The estimated probability of the claim's condition, if it is below 1.
        relation: The relation that the claim asserts between its statistic and `bound`.
        bound: The right side of the inequality, if it is the same in every trial.
        curve_axis: What the thresholds of `curve` are values of: the claim's "constant", its
            "bound", the "excess" of the statistic over a random bound, or its "importance".
        curve: The probability of passing each level, for the levels that are estimated reliably.
        effective_replicates: (ΣZ)²/ΣZ² for the replicates' estimates Z. It must be at least 8.
        evaluations: The number of graphs on which the claim was evaluated.
        example: A typical violating graph, if one was found.

    Example:
        >>> import sbmcheck
        >>> (row,) = sbmcheck.estimate_tail("corollary-3", n=8, a=1, b=2, max_evaluations=1000)
        >>> row.status, row.reason, row.estimate
        ('not-applicable', 'needs a > b > 0', None)
    """

    status: TailStatus
    reliable: bool = False
    reason: str | None = None

    estimate: float | None = None
    interval: tuple[float, float] | None = None
    lower_bound: float = 0.0
    stated_probability: float | None = None
    refutes: bool = False
    law_interval: tuple[float, float] | None = None
    condition_probability: float | None = None

    relation: Relation = "≤"
    bound: float | None = None
    curve_axis: CurveAxis | None = None
    curve: list[CurvePoint] = []
    effective_replicates: float | None = None
    evaluations: int = 0
    example: ViolatingGraph | None = None


class TailParameters(Record):
    """The parameters of a run of `estimate_tail`."""

    seed: int
    alpha: float
    alpha_per_row: float
    max_evaluations: int
    command: str
    """A command line that reproduces the rows."""
    solver_tolerance: float | None = 1e-3
    """As in `RunParameters`."""
    folder: str | None = None
    """The output directory, or None if the run was not saved."""


class TailResults(ClaimResults[TailRow]):
    """The results of `sbmcheck.estimate_tail`: a sequence of rows, one for each claim and cell.

    Printing it gives the terminal summary, and a notebook displays it as a table.

    Attributes:
        study: The run's `seed`, `alpha`, `max_evaluations` and `command`.
        environment: The versions of Python and the libraries.
        partial: Whether the run was interrupted, so that some rows are unfinished.
        claims: The `Statement` of each claim.
        rows: The estimate and its diagnostics, for each claim and cell.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.estimate_tail("lemma-11", n=20, a=10, b=2, max_evaluations=1000)
        >>> results.to_dataframe()[["n", "status"]].to_dict("records")
        [{'n': 20, 'status': 'not-applicable'}]
    """

    format: Literal[1] = 1
    kind: Literal["tail"] = "tail"
    study: TailParameters
    environment: dict[str, str]
    partial: bool = False
    claims: list[Statement]
    rows: list[TailRow]

    @property
    @override
    def has_errors(self) -> bool:
        return any(row.status == "error" for row in self.rows)

    def to_dataframe(self) -> pandas.DataFrame:
        """Convert the rows to a table, without their curves and examples."""
        return build_dataframe(TailRow, self.rows, without=("curve", "example"))

    @override
    def render_summary(self, details: bool = False) -> RenderableType:
        """Return the terminal summary. With `details`, it includes every curve."""
        return render_tail_summary(self, details)

    @override
    def render_html(self) -> str:
        """Return the report as a self-contained HTML page."""
        return render_report(self)

    @override
    def render_export(self, format: str) -> str:
        if format == "errata":
            raise InputError(
                "format = 'errata' needs the verdicts of `check` or `frontier`, but these are the "
                "estimates of `tail`. For a LaTeX table of them, use the format 'tex'."
            )
        return TEXT_RENDERERS[format](self)

    @override
    def iter_svg_renderers(self) -> Iterator[tuple[str, Callable[[], str]]]:
        return iter_svg_renderers(self)

    def _repr_html_(self) -> str:
        return render_notebook_table(self)
