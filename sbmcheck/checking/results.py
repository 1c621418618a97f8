"""The results of `check`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import PrivateAttr
lazy import pandas
lazy from rich.console import RenderableType

from sbmcheck.checking.commands import RowRequest, find_location, select_row_options
from sbmcheck.errors import InputError
from sbmcheck.reporting.results import ClaimResults, Section
from sbmcheck.results.dataframe import build_dataframe
from sbmcheck.results.row import Row
from sbmcheck.results.run import CodeLocation, RunParameters, format_replay_command
from sbmcheck.results.statement import Statement
lazy from sbmcheck.authoring.claim import Claim
lazy from sbmcheck.checking.row_filter import filter_rows
lazy from sbmcheck.checking.trials import build_trial_frame, retain_records
lazy from sbmcheck.engine.store import Store
lazy from sbmcheck.reporting.exports.claim_figures import ClaimFigures, plot_claim_figures
lazy from sbmcheck.reporting.exports.images import iter_run_renderers
lazy from sbmcheck.reporting.html import render_html_report, render_notebook_summary
lazy from sbmcheck.reporting.terminal import render_run_summary

type OneOrMany[T] = T | Iterable[T]


@dataclass(frozen=True)
class _RetainedTrials:
    """A run's records by store key. They do not affect whether two results are equal."""

    records: Mapping[str, Any] = field(default_factory=dict, compare=False)


class Results(ClaimResults[Row]):
    """The results of `sbmcheck.check`: a sequence of rows, one for each claim and cell.

    Printing it gives the terminal summary, and a notebook displays it as a table.

    Attributes:
        study: The run's parameters, such as `seed`, `alpha`, `delta` and `command`.
        environment: The versions of Python and the libraries.
        partial: Whether the run was interrupted, so that some rows are unfinished.
        claims: The `Statement` of each claim that was checked.
        rows: The verdict and its evidence, for each claim and cell.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=[20, 40], a=10, b=2)
        >>> [(row.n, row.verdict) for row in results]
        [(20, 'holds'), (40, 'holds')]
        >>> results.passed
        True
    """

    format: Literal[1] = 1
    study: RunParameters
    environment: dict[str, str]
    partial: bool = False
    claims: list[Statement]
    rows: list[Row]
    _trials: _RetainedTrials = PrivateAttr(default_factory=_RetainedTrials)

    @property
    def passed(self) -> bool:
        """Whether some row holds and every row holds or is not applicable, as `--strict` needs."""
        return {row.verdict for row in self.rows} - {"not-applicable"} == {"holds"}

    @property
    def has_errors(self) -> bool:
        """Whether some row's verdict is `error`."""
        return any(row.verdict == "error" for row in self.rows)

    def to_dataframe(self) -> pandas.DataFrame:
        """Convert the rows to a table.

        Returns:
            A DataFrame with one row for each claim and cell. Nested fields become columns such
            as `statistic.mean`. Histograms, curves, certificates and counterexamples are omitted.

        Example:
            >>> import sbmcheck
            >>> frame = sbmcheck.check("corollary-3", n=20, a=10, b=2).to_dataframe()
            >>> frame[["n", "verdict"]].to_dict("records")
            [{'n': 20, 'verdict': 'holds'}]
        """
        omitted_fields = "histogram", "curve", "certificate", "counterexample", "example"
        return build_dataframe(Row, self.rows, without=omitted_fields)

    def select_rows(
        self,
        claim: OneOrMany[str | Claim] | None = None,
        *,
        verdict: OneOrMany[str] | None = None,
        axes: Mapping[str, OneOrMany[float]] | None = None,
        **cell: OneOrMany[float] | None,
    ) -> Results:
        """Select the rows that meet every condition. Each is a value, or a list of alternatives.

        Args:
            claim: An id, a glob, a group, a function under `@claim`, or a source's name such as
                "Lemma 10", which includes that statement's readings and repairs.
            verdict: A verdict, or a status that reports show, such as "refuted". The verdict
                "fails" includes every kind of failure.
            axes: Values of further axes, by name.
            **cell: Values of n, a, b, k or further axes.

        Returns:
            Results with those rows, if any, and their statements. The verdicts and α are those of
            the whole run, and `study.selection` records the conditions.

        Raises:
            InputError: A verdict is unknown, or no row has a given claim, axis or axis value.

        Example:
            >>> import sbmcheck
            >>> results = sbmcheck.check("lemma-10*", n=[1e9, 1e15], a=400, b=4)
            >>> selection = results.select_rows("Lemma 10", verdict="refuted", n=1e15)
            >>> [row.claim for row in selection]
            ['lemma-10']
            >>> selection.study.selection
            'claim = Lemma 10, verdict = refuted, n = 1e15'
        """
        criteria = {"claim": claim, "verdict": verdict, **cell, **(axes or {})}
        rows, descriptions = filter_rows(self.rows, self.claims, criteria)
        selection = ", ".join(filter(None, [self.study.selection, *descriptions])) or None
        claim_ids = {row.claim for row in rows}
        # Not `model_copy`, which would keep the cached properties and a frontier's row indices.
        results = Results(
            study=self.study.model_copy(update={"selection": selection}),
            environment=self.environment,
            partial=self.partial,
            claims=[statement for statement in self.claims if statement.id in claim_ids],
            rows=rows,
        )
        results._trials = self._trials
        return results

    def get_trials(self, claim: OneOrMany[str | Claim]) -> pandas.DataFrame:
        """Return the values of each trial that a claim's sampled rows used. No claim is run.

        Args:
            claim: The claim or claims, as for `select_rows`.

        Returns:
            A DataFrame with one row for each trial. After the claim, cell, axes and settings, its
            columns are `trial`, `statistic`, `bound`, `violated`, `judged` (whether the claim's
            condition was met), `gave_up` and `required_constant`.

        Raises:
            InputError: The claim is unknown or has no sampled row, or its trials are not stored.

        Example:
            >>> import sbmcheck
            >>> results = sbmcheck.check("corollary-3", n=20, a=[10, 15], b=2, trials=100)
            >>> results.get_trials("corollary-3").groupby("a").size().to_dict()
            {10.0: 100, 15.0: 100}
        """
        selection = self.select_rows(claim)
        if not (rows := [row for row in selection if row.trials]):
            has_law = any({"sample", "exact"} <= {*each.methods} for each in selection.claims)
            hint = ' To sample instead of using a law, run with method="sample".' * has_law
            names = ", ".join(selection.statements) or "these results"
            raise InputError(f"no row of {names} was sampled, so there are no trials.{hint}")
        return build_trial_frame(rows, self._trials.records, self.study.folder)

    def plot_claim(self, claim: str | Claim) -> ClaimFigures:
        """Return the figures that the report shows for one claim. Each is drawn on first use.

        Args:
            claim: An id, a function under `@claim`, or a source's name such as "Lemma 10", which
                selects that statement's claim with the shortest id.

        Returns:
            The figures by name. They display in a notebook, and can be saved.

        Raises:
            InputError: `claim` is unknown, selects several statements, or has no figure.

        Example:
            >>> import sbmcheck
            >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2)
            >>> results.plot_claim("corollary-3")["constant"].save("constant.pdf").name
            'constant.pdf'
        """
        statements = self.select_rows(claim).claims
        if len(names := {statement.parent_name for statement in statements}) != 1:
            raise InputError(f"claim = {claim!r} selects {len(names)} statements; expected one.")
        return plot_claim_figures(self, min((statement.id for statement in statements), key=len))

    def retain_trials(self, store: Store) -> Self:
        self._trials = _RetainedTrials(retain_records(self.rows, store))
        return self

    def get_check_command(self, row: Row) -> str:
        """Return the command that computes `row` again, from any directory.

        Args:
            row: One of `rows`. If the run was interrupted, the command finishes that row.

        Returns:
            A `sbmcheck check` command line with the row's share of α. If the claim or an algorithm
            has no file, as in a notebook, it is the equivalent call of `sbmcheck.check`.

        Example:
            >>> import sbmcheck
            >>> results = sbmcheck.check("corollary-3", n=20, a=[10, 15], b="a/5")
            >>> results.get_check_command(results[1])
            'sbmcheck check corollary-3 -n 20 -a 15 -b 3 --alpha 0.025'
        """
        request = self._build_request(row)
        return request.format_call("check", "check") if request else self.study.command

    def get_portable_replay_command(self, row: Row) -> str | None:
        """Like `get_replay_command`, but compute `row` first, so that no saved run is needed."""
        if row.worst_trial is None or not (request := self._build_request(row)):
            return self.get_replay_command(row)
        return request.format_replay(
            "check", "check", exits_with_error=row.verdict == "error", trial=row.worst_trial
        )

    def _build_request(self, row: Row) -> RowRequest | None:
        """Return the arguments that give `row`, or None if an older file does not record them."""
        statement, location = self.statements[row.claim], self._locations[row.claim]
        options = select_row_options(row, statement, self.study)
        if location is None or (row.method == "counterexample" and options["example"] is None):
            return None
        return RowRequest.from_row(row, statement, location, options)

    @cached_property
    def _locations(self) -> dict[str, CodeLocation | None]:
        user_code, command = self.study.user_code, self.study.command
        return {each.id: find_location(each, user_code, command) for each in self.claims}

    def get_replay_command(self, row: Row) -> str | None:
        """Return the command that replays the worst trial of `row`, or None if it has none."""
        if row.worst_trial is None:
            return None
        directory, statement = self.study.folder or "DIR", self.statements[row.claim]
        return format_replay_command(directory, row, statement, trial=row.worst_trial)

    def build_section(self) -> Section | None:
        """Return the overview that opens the reports, or None for the overview by claim."""
        return None

    def render_summary(self, details: bool = False) -> RenderableType:
        """Return the terminal summary. With `details`, it includes the numbers of every row."""
        return render_run_summary(self, details)

    def render_html(self) -> str:
        """Return the report as a self-contained HTML page."""
        return render_html_report(self)

    def iter_svg_renderers(self) -> Iterator[tuple[str, Callable[[], str]]]:
        return iter_run_renderers(self)

    def _repr_html_(self) -> str:
        return render_notebook_summary(self)
