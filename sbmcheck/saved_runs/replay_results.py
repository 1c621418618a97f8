"""The result of `replay`."""

from collections.abc import Mapping

lazy from rich.console import Group, RenderableType
lazy from rich.table import Table

from sbmcheck.formatting import format_number
from sbmcheck.results.row import Relation, RowIdentity
lazy from sbmcheck.reporting.console import make_text, render_to_string

DISPLAY_DIGITS = 6


class Replay(RowIdentity):
    """One trial, evaluated again. Printing it gives the output of `sbmcheck replay`.

    Attributes:
        seed: The run's seed.
        trial: The trial's index, or None for the violating graph that `estimate_tail` found.
        model: A description of the graphs, or None if they are the thesis's.
        vertices: The graph's vertex count, or None if the claim sampled no graph.
        edges: The graph's edge count, or None if the claim sampled no graph.
        statistic: The left side of the inequality.
        relation: The relation that the claim asserts between the two sides.
        bound: The right side of the inequality.
        violated: Whether the inequality is false, or None after `unmet` or `error`.
        expectation: Whether the claim bounds the statistic's mean, which one trial cannot violate.
        unmet: The text of the claim's condition, if the trial did not meet it.
        error: The exception, crash or timeout that ended the trial.
        traceback: The traceback of that exception.
        recorded: The statistic that the run stored.
        matches: Whether the result equals the stored one, or None if the run stored none.
        quantities: The value of each `per_trial` quantity that the claim computed, as text.
        files: The paths of the saved graph and labels.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2, out="run")
        >>> replayed = sbmcheck.replay(results, "corollary-3", trial=7)
        >>> replayed.vertices, replayed.violated, replayed.matches
        (40, False, True)
    """

    seed: int
    trial: int | None
    model: str | None = None
    vertices: int | None = None
    edges: int | None = None

    statistic: float | None = None
    relation: Relation = "≤"
    bound: float | None = None
    violated: bool | None = None
    expectation: bool = False
    unmet: str | None = None
    error: str | None = None
    traceback: str | None = None

    recorded: float | None = None
    matches: bool | None = None
    quantities: dict[str, str] = {}
    files: list[str] = []

    def render_summary(self) -> RenderableType:
        """Render the trial's cell, quantities and outcome for a terminal."""
        cell = {"n": self.n, "a": self.a, "b": self.b, "k": self.k} if self.n else {}
        fields = {
            "cell": _format_assignments(cell | self.axes),
            "settings": _format_assignments(self.settings),
            "model": self.model,
            "graph": self.vertices and f"{self.vertices:,} vertices, {self.edges:,} edges",
            **self.quantities,
            "saved": ", ".join(self.files),
        }
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", overflow="fold")
        table.add_column(overflow="fold")
        for name, value in fields.items():
            if value:
                table.add_row(make_text(name), make_text(value))
        subject = "its violating graph" if self.trial is None else f"trial {self.trial}"
        return Group(
            make_text(f"{self.claim}, {subject}, seed {self.seed}", style="bold"),
            table,
            make_text(""),
            *map(make_text, (self.traceback or "").splitlines()),
            make_text(self._describe_outcome(), style="bold"),
            make_text(self._describe_match()),
        )

    def _describe_outcome(self) -> str:
        if self.error:
            return f"Error: {self.error}"
        if self.violated is None:
            return f"Not judged: the trial does not meet the condition {self.unmet}."
        left, right = (format_number(side, DISPLAY_DIGITS) for side in (self.statistic, self.bound))
        if self.expectation:
            return (
                f"The statistic is {left}. The claim is that its mean is {self.relation} {right}."
            )
        inequality = f"{left} {self.relation} {right}"
        return f"Violated: {inequality} is false." if self.violated else f"Met: {inequality}."

    def _describe_match(self) -> str:
        if self.matches is None:
            return "The run stored nothing for this trial."
        if self.matches:
            return "The run recorded the same."
        if self.recorded is None:
            return "This differs from the run, which recorded no finite statistic."
        recorded = format_number(self.recorded, DISPLAY_DIGITS)
        return f"This differs from the run, which recorded {recorded}."

    def __repr__(self) -> str:
        return render_to_string(self.render_summary())

    __str__ = __repr__


def _format_assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
