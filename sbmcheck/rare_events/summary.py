"""The tables and sentences that every report of `estimate_tail` shares."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from sbmcheck.checking.commands import RowRequest, find_location
from sbmcheck.formatting import (
    MISSING,
    format_axis_value,
    format_count,
    format_distinct_pair,
    format_interval,
    format_lower_bound,
    format_number,
)
from sbmcheck.reporting.constants import group_series_in_n
from sbmcheck.reporting.fields import Fields
from sbmcheck.reporting.labels import (
    OTHER_MODEL_MEANING,
    format_assignments,
    format_claim_label,
    format_row_title,
    get_cell_key,
)
from sbmcheck.reporting.summaries import PARTIAL_RUN_WARNING as PARTIAL_RUN_WARNING
from sbmcheck.results.run import format_replay_command
from sbmcheck.results.statement import Statement
lazy from sbmcheck.rare_events.results import Feature, TailResults, TailRow

type Interval = tuple[float, float]

# An estimate is rarely better than 5%, so more digits would be noise.
DIGITS = 2
GRAPH_FILE = "graph.mtx"
MAX_DESCRIBED_FEATURES = 2
GUARANTEE = (
    "A lower bound (“at least”) is rigorous. Estimates and intervals are approximate: they "
    "can miss a rare cause of violations, and never show that a claim holds."
)
_SINGLE_ROW_HEADLINES = frozendict(
    {
        "estimated": "{label} is violated with probability about {estimate}.",
        "unreliable": "The estimate for {label} is unreliable.",
        "not-reached": "The estimate for {label} did not reach the bound.",
    }
)


class FeatureText(NamedTuple):
    """The names of one kind of feature."""

    measurement: str
    template: str
    """Describes an unusual value."""


FEATURE_TEXTS = frozendict(
    {
        "hub": FeatureText("largest degree", "a hub of degree {}"),
        "low-degree": FeatureText("smallest degree", "a vertex of degree only {}"),
        "outward-vertex": FeatureText(
            "most neighbours outside a vertex's block, less those inside",
            "a vertex whose neighbours outside its block, less those inside, number {}",
        ),
        "dense-set": FeatureText(
            "most edges above expectation among 10 vertices",
            "a dense spot of 10 vertices with {} more edges than expected",
        ),
        "edges": FeatureText("edges", "{} edges"),
        "within-edges": FeatureText("edges within blocks", "{} edges within blocks"),
        "between-edges": FeatureText("edges between blocks", "{} edges between blocks"),
    }
)


@dataclass(frozen=True)
class RowGroup:
    """The rows of one claim with one choice of settings."""

    label: str
    statement: Statement
    rows: list[TailRow]

    @property
    def axis_title(self) -> str:
        """The title of the thresholds of the rows' curves, which may differ between rows."""
        titles = (self.get_axis_title(row) for row in self.rows if row.curve)
        return " or ".join(dict.fromkeys(titles))

    def get_axis_title(self, row: TailRow) -> str:
        if row.curve_axis == "constant":
            return self.statement.constant or ""
        return "excess over the bound" if row.curve_axis == "excess" else row.curve_axis or ""

    @cached_property
    def fixed_coordinates(self) -> dict[str, float]:
        """The coordinates other than n that all of the rows share."""
        first, *others = (get_cell_key(row).coordinates for row in self.rows)
        return {
            name: value
            for name, value in first.items()
            if name != "n" and all(cell.get(name) == value for cell in others)
        }

    @property
    def title(self) -> str:
        fixed = format_assignments(self.fixed_coordinates)
        name = format_row_title(self.rows[0], self.statement)
        return f"{name} at {fixed}" if fixed else name

    def get_own_coordinates(self, row: TailRow) -> dict[str, float]:
        coordinates = get_cell_key(row).coordinates
        return {
            name: coordinates[name] for name in coordinates if name not in self.fixed_coordinates
        }

    def format_row_name(self, row: TailRow) -> str:
        return format_assignments(self.get_own_coordinates(row)) or "no cell"

    def build_table(self) -> dict[str, list[str]]:
        """Return the text of each column, by title. Columns that would be empty are omitted."""
        cells = list(map(self.get_own_coordinates, self.rows))
        names = dict.fromkeys(name for cell in cells for name in cell)
        columns = {name: [format_axis_value(cell.get(name)) for cell in cells] for name in names}
        records = list(map(_format_columns, self.rows))
        columns |= {title: [record[title] for record in records] for title in records[0]}
        return {title: texts for title, texts in columns.items() if any(texts)}

    def iter_trends(self) -> Iterator[str]:
        """Say whether the probability falls as n grows, along each series of cells."""
        series = group_series_in_n([row for row in self.rows if _get_range(row)])
        for name, rows in series.items():
            if len(rows) > 1:
                is_named = len(series) > 1 or not {"a", "b"} <= self.fixed_coordinates.keys()
                subject = f"At {name}, the probability" if is_named else "The probability"
                yield f"{subject} {_describe_trend(rows, self.statement)}"

    def iter_notes(self, row: TailRow) -> Iterator[str]:
        """Say what the table does not show about `row`."""
        if row.reason:
            yield f"{'Note' if row.reliable else format_status(row).capitalize()}: {row.reason}."
        if row.curve and not row.reliable:
            point = row.curve[-1]
            position = f"{self.get_axis_title(row)} = {format_number(point.threshold)}"
            yield f"Its curve ends at {position}, at about {format_number(point.estimate, 1)}."
        if row.stated_probability is not None and row.lower_bound > row.stated_probability:
            yield _describe_excess(row, self.statement)
        if row.reliable and row.condition_probability is not None:
            probability = format_number(row.condition_probability, DIGITS)
            yield (
                f"The estimate is given the claim's condition, whose probability is {probability}. "
                "The lower bound is for the condition and a violation together."
            )
        if row.model and row.evaluations:
            yield f"The graphs are {row.model}."


def group_rows(results: TailResults) -> list[RowGroup]:
    rows_by_label = defaultdict(list)
    for row in results.rows:
        rows_by_label[format_claim_label(row, results.statements[row.claim])].append(row)
    return [
        RowGroup(label, results.statements[rows[0].claim], sorted(rows, key=get_cell_key))
        for label, rows in rows_by_label.items()
    ]


def format_status(row: TailRow) -> str:
    return row.status.replace("-", " ")


def format_headline(results: TailResults) -> str:
    """Summarise the run in one or two sentences."""
    refuted = dict.fromkeys(row.claim for row in results.rows if row.refutes)
    prefix = f"Refuted: {', '.join(refuted)}. " if refuted else ""
    if len(results.rows) == 1:
        row = results.rows[0]
        label = format_row_title(row, results.statements[row.claim])
        template = _SINGLE_ROW_HEADLINES.get(row.status, "{label}: {estimate}.")
        return prefix + template.format(label=label, estimate=format_estimate(row))
    if all(row.reliable for row in results):
        low, *_, high = sorted(results, key=lambda row: row.estimate or 0)
        extremes = f"{format_estimate(low)} to {format_estimate(high)}"
        return f"{prefix}{len(results)} violation probabilities, from {extremes}."
    counts = Counter(map(format_status, results.rows))
    statuses = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"{prefix}Violation probabilities of {format_count(len(results), 'row')}: {statuses}."


def format_estimate(row: TailRow) -> str:
    """Format the estimate if it is reliable, and otherwise the status."""
    return format_number(row.estimate, DIGITS) if row.reliable else format_status(row)


def _format_columns(row: TailRow) -> dict[str, str]:
    # An unreliable run's lower bound is valid, but so far too low that it would mislead.
    has_lower_bound = row.lower_bound and row.status in ("estimated", "interrupted")
    stated = row.stated_probability
    return {
        "vertices": format_axis_value(row.vertices),
        "probability": format_estimate(row),
        "interval": format_interval(*row.interval, DIGITS) if row.reliable and row.interval else "",
        "at least": format_lower_bound(row.lower_bound, DIGITS) if has_lower_bound else "",
        "stated": "" if stated is None else format_number(stated, DIGITS),
        "exact law": format_interval(*row.law_interval, DIGITS) if row.law_interval else "",
    }


def _describe_excess(row: TailRow, statement: Statement) -> str:
    """Describe a lower bound above the stated probability."""
    bound, stated = format_lower_bound(row.lower_bound), format_number(row.stated_probability)
    finding = f"the probability is at least {bound}, where {stated} is stated"
    if row.refutes:
        return f"Refuted: {finding}."
    if statement.constant:
        cause = f"says only that some {statement.constant} exists"
    else:
        cause = f"is not about graphs {OTHER_MODEL_MEANING}" if row.model else "has other settings"
    return f"Here {finding}. That refutes nothing, as the statement {cause}."


def _get_range(row: TailRow) -> Interval | None:
    """Return an approximate interval, which is one-sided if the curve ends before the bound."""
    if row.status == "not-reached" and row.curve and row.curve_axis != "importance":
        return 0.0, row.curve[-1].interval[1]
    return row.interval if row.reliable else None


def _list_directions(steps: Iterable[tuple[Interval, Interval]]) -> list[str]:
    """Return the direction of each run of steps between disjoint intervals."""
    directions = (
        "falls" if after[1] < before[0] else "rises"
        for before, after in steps
        if after[1] < before[0] or after[0] > before[1]
    )
    return [direction for direction, _ in groupby(directions)]


def _describe_trend(rows: Sequence[TailRow], statement: Statement) -> str:
    ranges = list(filter(None, map(_get_range, rows)))
    # A slow trend shows only between the ends.
    directions = _list_directions(pairwise(ranges)) or _list_directions([(ranges[0], ranges[-1])])
    trend = (
        f"{' and then '.join(directions)} as n grows" if directions else "has no clear trend in n"
    )
    values = ", ".join(f"{format_estimate(row)} at n={format_axis_value(row.n)}" for row in rows)
    text = f"{trend}: {values}."
    if statement.kind != "asymptotic" or directions[-1:] == ["falls"]:
        return text
    remedy = f" or a larger {statement.constant}" if statement.constant else ""
    return f"{text} That does not refute 1 − o(1), which may need a larger n{remedy}."


def describe_example(row: TailRow, statement: Statement) -> str:
    """Say how the typical violating graph violates the claim, and what sets it apart."""
    assert row.example
    sides = format_distinct_pair(row.example.statistic, row.example.bound)
    statistic, bound = ("infinite" if side == MISSING else side for side in sides)
    subject = "a typical violating graph" if row.reliable else "one violating graph"
    opening = f"In {subject}, {statement.quantity_name} is {statistic} and the bound is {bound}."
    unusual = [feature for feature in row.example.features if feature.is_unusual]
    if not unusual:
        return f"{opening} No single vertex, dense spot or edge count stands out."
    causes = " and ".join(map(_describe_feature, unusual[:MAX_DESCRIBED_FEATURES]))
    return f"{opening} It has {causes}."


def _describe_feature(feature: Feature) -> str:
    text = FEATURE_TEXTS[feature.kind].template.format(format_number(feature.value))
    layer = f" in the {feature.colour} graph" if feature.colour else ""
    return f"{text}{layer} (normally {format_normal_range(feature)})"


def format_normal_range(feature: Feature) -> str:
    return " to ".join(dict.fromkeys(map(format_number, feature.normal_range)))


def format_save_command(results: TailResults, row: TailRow) -> str:
    """Format the command that evaluates the row's violating graph again, and saves it."""
    directory, statement = results.study.folder or "DIR", results.statements[row.claim]
    return format_replay_command(directory, row, statement, out=GRAPH_FILE)


def format_portable_save_command(results: TailResults, row: TailRow) -> str:
    """Like `format_save_command`, but compute `row` first, so that no saved run is needed."""
    study, statement = results.study, results.statements[row.claim]
    if not (location := find_location(statement, None, study.command)):
        return format_save_command(results, row)
    options = {
        "seed": study.seed or None,
        "max_evaluations": study.max_evaluations,
        "solver_tolerance": study.solver_tolerance,
    }
    request = RowRequest.from_row(row, statement, location, options)
    return request.format_replay("tail", "estimate_tail", out=GRAPH_FILE)


def list_method_fields(results: TailResults) -> Fields:
    study = results.study
    fields = {
        "Estimates": "Multilevel splitting. A pilot run fixes the levels, and the estimate is the "
        "mean of independent, unbiased replicates.",
        "Intervals": f"Approximate, at {1 - study.alpha:.6g} for each row, from the spread of the "
        "replicates. They can be too low if violations have a cause that the score does not track.",
        "Lower bounds": "Rigorous, however the chains mix. The chance that any is wrong is at most "
        f"α = {format_number(study.alpha)}.",
        "Trends": "A probability rises or falls where intervals are disjoint. A trend over these "
        "sizes does not decide the limit, in which hubs that are rare here can dominate.",
        "Budget": f"At most {study.max_evaluations:,} evaluations for each row, and "
        f"{sum(row.evaluations for row in results):,} used in all.",
        "Seed": str(study.seed),
        "Versions": ", ".join(f"{name} {version}" for name, version in results.environment.items()),
    }
    return list(fields.items())
