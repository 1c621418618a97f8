"""A row of results: the verdict on one claim, with its settings, at one cell.

In the JSON, null replaces a number that is not finite.
"""

import math
from typing import Literal

from pydantic import Field, JsonValue

from sbmcheck.results.base import Record, WithDefaultAxes
from sbmcheck.results.hubs import HubEvent
from sbmcheck.results.statement import ProofFault, Setting

Verdict = Literal["holds", "fails", "inconclusive", "vacuous", "not-applicable", "error"]
Relation = Literal["≤", "≥", "="]
MeanInterval = tuple[float | None, float | None]


def convert_nonfinite_to_none(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


class Certificate(Record):
    """The derivation of an exact law's interval, which a reader can verify without sampling.

    Args:
        distributions: The distribution of each random variable in the derivation, by name.
        threshold: The value at which the tail probabilities are evaluated.
        tails: The tail probabilities and other computed values, by name.
        inequality: The argument from those values to the interval, in a sentence or two.
        limit: The behaviour as n grows, if it is known.
        snippet: Python code that recomputes the values with SciPy alone.

    Raises:
        ValueError: `inequality` is missing, or an argument has the wrong type.

    Example:
        >>> from sbmcheck import Certificate
        >>> certificate = Certificate(
        ...     distributions={"X": "Bin(10, 0.5)"},
        ...     threshold=10,
        ...     tails={"P(X ≥ 10)": 0.5**10},
        ...     inequality="The bound X ≤ 9 is violated only if X ≥ 10.",
        ... )
        >>> certificate.tails
        {'P(X ≥ 10)': 0.0009765625}
    """

    distributions: dict[str, str] = {}
    threshold: float | None = None
    tails: dict[str, float | None] = {}
    inequality: str
    limit: str | None = None
    snippet: str | None = None


class Counterexample(Record):
    """An example that violates a statement.

    Attributes:
        example: The keyword arguments of the claim's `Search.check`.
        statistic: The left side of the inequality.
        bound: The right side of the inequality.
        snippet: Python code that reproduces the violation.
    """

    example: dict[str, JsonValue]
    statistic: float | None
    bound: float | None
    snippet: str


class Statistic(Record):
    """The left side of the inequality, over the judged trials.

    Attributes:
        mean: The sample mean, or the value that a law or an example gives.
        se: The standard error of `mean`, which is 0 if nothing was sampled.
        max: The largest value observed.
        min: The smallest value observed.
    """

    mean: float | None
    se: float | None
    max: float | None
    min: float | None


class Histogram(Record):
    """The distribution of the statistic's finite values.

    Attributes:
        low: The lower edge of the first bin.
        high: The upper edge of the last bin.
        counts: The number of trials in each bin. The bins have equal widths.
    """

    low: float
    high: float
    counts: list[int]


class CurvePoint(Record):
    """The violation probability that a row would have with another constant or bound.

    Attributes:
        threshold: The value of the constant, or of the bound if the claim has no constant.
        estimate: The estimated violation probability at `threshold`.
        interval: An interval for that probability. It gives no verdict.
    """

    threshold: float
    estimate: float
    interval: tuple[float, float]


class CertifiedConstant(Record):
    """The values of a claim's `Constant` at which the row's verdict changes.

    Attributes:
        assumed: The working constant, for which the verdict was computed.
        low: Every smaller constant gives `fails`. None if there is no such finite value.
        high: This and every larger constant give `holds`. None if there is no such finite value.
        low_at_delta: If a stated probability below δ determines `low`, the value that δ gives.
        limit: A proven lower bound on the constant as n grows with a, b and k fixed, or None.
    """

    assumed: float
    low: float | None
    high: float | None
    low_at_delta: float | None = None
    limit: float | None = None


class RowIdentity(Record):
    """The fields that distinguish a row from the other rows of its run.

    Attributes:
        claim: The claim's id.
        n, a, b, k: The cell. They are None for a claim with cell=False, and for an example.
        axes: The cell's further axes, except those at their default value, and the claim's own.
        own_axes: The names in `axes` that are settings or free variables, and not the model's.
        settings: The values of the claim's settings.
    """

    claim: str
    n: int | None = None
    a: int | float | None = None
    b: int | float | None = None
    k: int | None = None
    axes: dict[str, int | float] = {}
    own_axes: list[str] = []
    settings: dict[str, Setting] = {}

    @property
    def cell_axes(self) -> dict[str, int | float]:
        """The items of `axes` that belong to the model."""
        return {name: value for name, value in self.axes.items() if name not in self.own_axes}

    @property
    def has_coordinates(self) -> bool:
        """Whether the row has a cell, or axes of its own."""
        return bool(self.n or self.own_axes)


class CellRow(WithDefaultAxes, RowIdentity):
    """A row's identity, and a description of its graphs. `Row` documents the fields."""

    vertices: int | None = None
    mean_degree: float | None = None
    snr: float | None = None
    model: str | None = None

    @property
    def displayed_axes(self) -> dict[str, int | float]:
        """The model's axes by name, including `default_axes`, and then the claim's own in order."""
        axes = super().displayed_axes
        own_axes = {name: axes.pop(name) for name in self.own_axes}
        return axes | own_axes

    @property
    def is_outside_model(self) -> bool:
        """Whether a further axis relaxes the built-in model. A sampler is its claim's own model."""
        return self.model is not None and self.snr is not None


class Row(CellRow):
    """The verdict on one claim at one cell, and its evidence.

    The fields of `RowIdentity` give the claim, the cell and the settings.

    Attributes:
        vertices: The number of vertices. With a custom sampler, it is that of trial 0.
        mean_degree: The expected degree. With a custom sampler, it is the mean in trial 0.
        snr: The signal-to-noise ratio, which is 1 at the Kesten-Stigum threshold.
        model: A description of the graphs, or None if they are the thesis's.
        hub_event: The probability of the hubs that `hub_degree` plants, if it is set.
        verdict: "holds", "fails", "inconclusive", "vacuous", "not-applicable" or "error".
        refutes: Whether the failure shows that the statement, as it is stated, is false.
        shows: "gap in a proof" or "unstated hypothesis", if the failure of a reading shows that.
        unmet_requirement: A requirement that the cell misses, so that a failure there does not
            count against the claim.
        reason: An explanation of the verdict, and any caveat.
        method: The source of the verdict, or None if nothing was computed.
        trials: The number of trials used.
        judged: The number of those trials that met the claim's condition.
        failures: The number of judged trials that violated the inequality.
        interval: Lower and upper bounds on the violation probability.
        mean_interval: For a claim about an expectation, lower and upper bounds on the mean. An end
            is None if the claim gives no `floor` or `ceiling` for it. Sampling gives such a row no
            `interval`, and its `failures` decide nothing.
        delta: The row holds if the upper end of `interval` is at most this.
        stated_probability: The violation probability that the statement allows, if it states one.
        condition_interval: Bounds on the probability of the claim's condition, if no trial met it.
        trials_needed: An estimate of the total trial count that would decide an inconclusive row.
        relation: The relation that the claim asserts between `statistic` and `bound`.
        bound: The right side of the inequality, or its mean over the judged trials if it varies.
            None if the trials assert different relations.
        statistic: The left side of the inequality.
        tightness: The ratio of the worst trial's two sides, which exceeds 1 for a violation. For
            an expectation, it is that of the sample mean and the bound.
        histogram: The distribution of the statistic.
        curve: The violation probability at other constants or bounds, by ascending threshold.
        worst_trial: The index of the tightest trial, or of the trial with an error.
        gave_up: The number of trials in which the algorithm returned no partition.
        never_exercised: Whether the statistic was zero in every trial under a nonzero bound, or a
            law shows that it almost surely is.
        constant: The certified constant, for a claim with a `Constant`.
        expected: The exact mean error rate, if a law gives it.
        certificate: The derivation of an exact interval, or of a refutation.
        counterexample: The example that violates the statement.
        example: The example that the row evaluates, if it is not a counterexample.

    Example:
        >>> import sbmcheck
        >>> (row,) = sbmcheck.check("lemma-10", n=1e15, a=400, b=4)
        >>> row.verdict, row.method, row.refutes
        ('fails', 'exact', True)
    """

    verdict: Verdict
    refutes: bool = False
    shows: ProofFault | None = None
    unmet_requirement: str | None = None
    reason: str | None = None
    method: Literal["sample", "exact", "counterexample"] | None = None

    trials: int = 0
    judged: int = 0
    failures: int = 0
    interval: tuple[float, float] | None = None
    mean_interval: MeanInterval | None = None
    delta: float
    stated_probability: float | None = None
    condition_interval: tuple[float, float] | None = None
    trials_needed: int | None = None

    relation: Relation = "≤"
    bound: float | None = None
    statistic: Statistic | None = None
    tightness: float | None = None
    histogram: Histogram | None = None
    curve: list[CurvePoint] | None = None
    worst_trial: int | None = None
    gave_up: int = 0
    never_exercised: bool = False
    constant: CertifiedConstant | None = None
    expected: float | None = None
    certificate: Certificate | None = None
    counterexample: Counterexample | None = None
    hub_event: HubEvent | None = None
    example: dict[str, JsonValue] | None = Field(
        default=None, exclude_if=lambda value: value is None
    )


def get_example(row: Row) -> dict[str, JsonValue] | None:
    """Return the example that `row` evaluates, whether or not it violates the statement."""
    return row.counterexample.example if row.counterexample else row.example
