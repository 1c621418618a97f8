"""Summarize a run's rows by claim, and its claims by statement."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from sbmcheck.formatting import format_count, format_number
from sbmcheck.reporting.labels import (
    OTHER_MODEL_MEANING,
    OTHER_MODEL_SYMBOL,
    DisplayStatus,
    describe_other_model,
    format_changed_settings,
    format_claim_title,
    get_cell_key,
    get_status,
    sort_statuses,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.statements import StatementSummary, get_status_predicate
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Role, Statement
lazy from sbmcheck.reporting.answer import format_headline

PARTIAL_RUN_WARNING = "Partial run: it was interrupted, so some rows are unfinished."


@dataclass(frozen=True, eq=False)
class ClaimSummary:
    """A claim's rows under one choice of settings, either in the thesis's model or outside it."""

    statement: Statement
    changed_settings: str
    is_other_model: bool
    rows: list[Row]
    has_several_algorithms: bool = False
    """Whether the run has rows of this claim for more than one algorithm."""

    @property
    def label(self) -> str:
        """The claim id, followed by any changed settings and the symbol for another model."""
        return self.statement.id + self._name_suffix

    @property
    def title(self) -> str:
        """Like `label`, with the source's name in place of the id."""
        return format_claim_title(self.statement) + self._name_suffix

    @property
    def _name_suffix(self) -> str:
        """`variation_suffix`, or the default algorithm if it must be told apart from others."""
        if self.has_several_algorithms and not self.variation_suffix:
            return f" (algorithm={self.rows[0].settings.get('algorithm')})"
        return self.variation_suffix

    @property
    def variation_suffix(self) -> str:
        """The text that marks changed settings and another model, or an empty string."""
        settings = f" ({self.changed_settings})" if self.changed_settings else ""
        return f"{settings} {OTHER_MODEL_SYMBOL}" if self.is_other_model else settings

    def describe_variation(self) -> str:
        """Name the changed settings and the other model in words, or return an empty string."""
        model = f"graphs {OTHER_MODEL_MEANING}" if self.is_other_model else ""
        return " and ".join(filter(None, (self.changed_settings, model)))

    @cached_property
    def rows_by_status(self) -> dict[DisplayStatus, list[Row]]:
        """The rows grouped by status, in order of precedence."""
        groups = defaultdict(list)
        for row in self.rows:
            groups[get_status(row)].append(row)
        return {status: groups[status] for status in sort_statuses(groups)}

    @property
    def status(self) -> DisplayStatus:
        """The status with the highest precedence among the rows."""
        return next(iter(self.rows_by_status))

    @cached_property
    def worst_row(self) -> Row:
        """The row with the strongest evidence of a violation, among those that have `status`."""
        return max(self.rows_by_status[self.status], key=_get_severity)

    @property
    def is_never_exercised(self) -> bool:
        """Whether the claim holds, but its statistic was zero in every trial."""
        rows = self.rows_by_status[self.status]
        return self.status is DisplayStatus.HOLDS and all(row.never_exercised for row in rows)

    def format_cell_count(self) -> str:
        """Format how many cells have the verdict of `worst_row`, as in "at 3 of 5 cells"."""
        count = sum(row.verdict == self.worst_row.verdict for row in self.rows)
        row_count = len(self.rows)
        if not all(row.has_coordinates for row in self.rows):
            return ""
        if count < row_count:
            return f"at {count:,} of {row_count:,} cells"
        return f"at {format_all_cells(count)}"

    def describe_cells(self) -> str:
        """Say at how many cells the claim has its verdict, as in "fails at 3 of 5 cells"."""
        if self.status is DisplayStatus.CONSTANT_TOO_SMALL:
            return f"fails with its working constant {self.format_cell_count()}".rstrip()
        if self.status is DisplayStatus.BELOW_REQUIREMENT:
            return f"fails {self.format_cell_count()}, where it promises nothing"
        predicate = "fails" if self.status.counts_against else get_status_predicate(self.status, 1)
        return f"{predicate} {self.format_cell_count()}".rstrip()

    @property
    def is_settled(self) -> bool:
        """Whether the claim holds, and no cell that it covers is left inconclusive."""
        undecided = self.rows_by_status.get(DisplayStatus.INCONCLUSIVE, ())
        # An example that does not violate the claim is inconclusive too.
        return self.status is DisplayStatus.HOLDS and all(
            row.unmet_requirement or row.method == "counterexample" for row in undecided
        )

    @property
    def holds_with_caveat(self) -> bool:
        return self.status is DisplayStatus.HOLDS and self.statement.caveat is not None

    @property
    def refutation_method(self) -> str:
        """The kind of evidence that refutes the claim, as a noun phrase."""
        row = self.worst_row
        if row.counterexample:
            return "a counterexample"
        if row.certificate:
            return "a limiting law" if row.certificate.limit else "calculation"
        if row.method == "exact":
            return "calculation"
        return "a counterexample" if self.statement.kind == "deterministic" else "sampling"


class RunSummary:
    """A run's claim summaries, and the sentences that open every report.

    Attributes:
        section: The feature's own overview, if it has one.
        by_claim: The summaries of each claim id, with the primary one first.
        primary: For each claim id, the summary that is closest to the claim as declared.
        statements: The primary summaries, grouped by the statement to which they belong.
        variations: The other summaries, which have changed settings or another model.
        claim_summaries: All summaries, in display order.
        statuses: The statuses that occur in the run, in order of precedence.
        other_models: The further axes by which rows are outside the thesis's model.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.section = run.build_section()
        self.by_claim = _summarize_claims(run)
        groups = self.by_claim.values()
        self.primary = {claim_id: group[0] for claim_id, group in self.by_claim.items()}
        self.statements = _summarize_statements(self.primary.values())
        self._statement_by_claim_id = {
            claim.statement.id: each for each in self.statements for claim in each.claims
        }
        self.variations = [claim for group in groups for claim in group[1:]]
        self.claim_summaries = [claim for group in groups for claim in group]
        self.statuses = sort_statuses(
            status for claim in self.claim_summaries for status in claim.rows_by_status
        )
        self.other_models = list(dict.fromkeys(filter(None, map(describe_other_model, run.rows))))

    @property
    def has_probabilities(self) -> bool:
        """Whether δ applies, which it does unless every claim bounds a mean."""
        return not (self.run.claims and all(claim.expectation for claim in self.run.claims))

    def get_statement_summary(self, claim: ClaimSummary) -> StatementSummary:
        """Return the summary of the statement to which `claim` belongs."""
        return self._statement_by_claim_id[claim.statement.id]

    def find_correction(self, statement: Statement) -> ClaimSummary | None:
        """Return the summary of the claim that corrects `statement`, if the run has one."""
        repairs = (claim for claim in self.primary.values() if claim.statement.role == "repair")
        return next((claim for claim in repairs if claim.statement.corrects == statement.id), None)

    def format_headline(self) -> str:
        """Format the run's outcome as one sentence."""
        if self.section:
            return self.section.headline
        headline = format_headline(self.statements)
        # The omitted rows may contradict what these show.
        return f"In the selected rows: {headline}" if self.run.study.selection else headline

    def format_scope(self) -> str:
        """Format the row and cell counts, δ and α."""
        rows, study = self.run.rows, self.run.study
        cells = {get_cell_key(row) for row in rows if row.has_coordinates}
        min_delta, *larger_deltas = sorted({row.delta for row in rows} or {study.delta})
        delta = format_number(min_delta)
        if larger_deltas:
            qualifier = "up to " if len(larger_deltas) > 1 else ""
            delta += f", or {qualifier}{format_number(larger_deltas[-1])} where a claim states it"
        scope = format_count(len(rows), "row")
        scope += f" at {format_count(len(cells), 'cell')}" if cells else ""
        scope += f", with δ = {delta}" if self.has_probabilities else ""
        return (
            f"This report has {scope}. The chance that any verdict is wrong is "
            f"at most α = {format_number(study.alpha)}."
        )


def get_statement_sort_key(statement: Statement) -> tuple[bool, bool, str, str]:
    """Return a sort key: the introduction and chapters lead, and lemma-2 precedes lemma-10."""
    group, claim_id = (
        re.sub(r"\d+", lambda digits: digits[0].zfill(6), text)
        for text in (statement.group or "", statement.id)
    )
    return group != "introduction", not group.startswith("chapter"), group, claim_id


def format_all_cells(count: int) -> str:
    """Format a reference to every one of `count` cells, as in "both cells"."""
    return {1: "the one cell", 2: "both cells"}.get(count, f"all {count:,} cells")


def _summarize_claims(run: Run) -> dict[str, list[ClaimSummary]]:
    statements = run.statements
    rows_by_claim: dict[str, dict[tuple[str, bool], list[Row]]] = {
        claim.id: defaultdict(list) for claim in sorted(run.claims, key=get_statement_sort_key)
    }
    algorithms = defaultdict(set)
    for row in sorted(run.rows, key=get_cell_key):
        algorithms[row.claim].add(row.settings.get("algorithm"))
        variant = format_changed_settings(row, statements[row.claim]), row.is_outside_model
        rows_by_claim[row.claim][variant].append(row)
    return {
        claim_id: sorted(
            (
                ClaimSummary(statements[claim_id], *key, rows, len(algorithms[claim_id]) > 1)
                for key, rows in variants.items()
            ),
            key=lambda claim: (
                claim.is_other_model,
                bool(claim.changed_settings),
                claim.status.rank,
            ),
        )
        for claim_id, variants in rows_by_claim.items()
        if variants
    }


def _summarize_statements(claims: Iterable[ClaimSummary]) -> list[StatementSummary]:
    """Group `claims` by statement. In each, the printed form comes first and repairs last."""
    groups = defaultdict(list)
    for claim in claims:
        statement = claim.statement
        groups[statement.work, statement.group, statement.parent_name].append(claim)
    roles = get_args(Role)
    return [
        StatementSummary(sorted(group, key=lambda claim: roles.index(claim.statement.role)))
        for group in groups.values()
    ]


def _get_severity(row: Row) -> tuple[bool, float, float]:
    min_probability = row.interval[0] if row.interval else 0
    return row.counterexample is not None, min_probability, row.tightness or 0
