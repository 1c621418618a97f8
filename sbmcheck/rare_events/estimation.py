"""`estimate_tail`, and the phases of its run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Unpack

from sbmcheck.checking.case import Case
from sbmcheck.checking.check import add_default_axes, list_statements, plan_run
from sbmcheck.checking.evaluation import Analysis, evaluate_cases
from sbmcheck.checking.planning import is_study_file
from sbmcheck.checking.request import Request
from sbmcheck.checking.resume import extend_stored_run, join_commands, verify_cases
from sbmcheck.checking.selection import ClaimSelector
from sbmcheck.checking.stopping import DecisionRule
from sbmcheck.engine.batch import Outcomes, Records
from sbmcheck.engine.options import (
    ExecutionOptions,
    Grid,
    ProgressCallback,
    SamplingOptions,
    TailKeywords,
    expand_options,
)
from sbmcheck.engine.provenance import describe_environment
from sbmcheck.engine.session import Session, execute_run, read_stored_metadata
from sbmcheck.engine.stopping import FixedCountRule
from sbmcheck.errors import InputError
from sbmcheck.rare_events.budget import Budget
from sbmcheck.rare_events.diagnosis import (
    Diagnosis,
    diagnose_before_splitting,
    find_unsupported_cause,
)
from sbmcheck.rare_events.results import TailParameters, TailResults
from sbmcheck.rare_events.rows import RowBuilder, create_row
from sbmcheck.rare_events.simulations import (
    EVALUATIONS,
    CrossCheck,
    Pilot,
    Replicates,
    TailSimulation,
    read_plan,
    verify_simulations,
)
from sbmcheck.resources import require_memory

# The cells of `check`'s built-in study would take an hour for each claim.
DEFAULT_GRID = frozendict(n=50, a=20, b=4)
BUDGET_KEY = "--max-evaluations"
# The completed fraction of the run at which the pilots end.
PILOT_PROGRESS = 0.2


@expand_options
def estimate_tail(
    *claims: ClaimSelector | Iterable[ClaimSelector],
    max_evaluations: int | None = None,
    **options: Unpack[TailKeywords],
) -> TailResults:
    """Estimate each claim's violation probability, however small, by multilevel splitting.

    Omitted axes default to n = 50, a = 20 and b = 4. The lower bounds are rigorous, and can refute
    a stated probability. The intervals are approximate, so nothing here shows that a claim holds.

    Args:
        *claims: Sampled claims over the built-in models, selected as for `check`.
        max_evaluations: The most graphs on which to evaluate the claim, for each row (default:
            200,000, which is enough for a probability of about 1e-12).
        **options

    Returns:
        The results, with one row for each claim and cell.

    Raises:
        InputError: An argument is invalid, no claim can be estimated, or the run in `out` cannot
            be resumed.
        Interrupted: Ctrl-C or SIGTERM stopped the run. The exception has the partial results.

    Example:
        >>> import sbmcheck
        >>> @sbmcheck.claim("few-edges")
        ... def few_edges(t):
        ...     return sbmcheck.at_most(t.graph.edge_count, 50)
        >>> (row,) = sbmcheck.estimate_tail(few_edges, n=10, a=3, b=1, max_evaluations=5000)
        >>> row.reliable, 1e-3 < row.estimate < 1e-2
        (True, True)
    """
    request = Request.from_arguments(claims, options)
    explicit_options = SamplingOptions.from_keywords(options)
    execution = ExecutionOptions.from_keywords(options)
    stored_budget = read_stored_metadata(execution, BUDGET_KEY)
    budget = Budget.from_argument(stored_budget if max_evaluations is None else max_evaluations)
    if stored_budget is None:
        request = _complete_request(request)
    request, cases, sampling = plan_run(request, explicit_options, execution)
    cases = [case for case in cases if case.example is None]
    if not cases and stored_budget is None:
        raise InputError("the study has only counterexamples, and tail needs a claim at a cell.")
    _validate_cases(cases, budget, execution)
    command = request.format_command(
        "tail", **explicit_options.get_explicit_fields(), max_evaluations=budget.max_evaluations
    )
    progress = _Progress(execution.progress)

    def compute_results(session: Session) -> TailResults:
        # The budget determines the levels and the replicates' sizes, so none could be kept.
        session.store.set_or_verify_metadata({BUDGET_KEY: budget.max_evaluations})
        all_cases, commands = extend_stored_run(request, cases, sampling, command, session)
        return _TailRun(budget, sampling, session, progress).compute_results(all_cases, commands)

    execution = execution.model_copy(update={"progress": progress})
    return execute_run("tail", sampling, execution, compute_results)


def _complete_request(request: Request) -> Request:
    if not request.claims:
        raise InputError("tail needs a claim, as in `sbmcheck tail corollary-3 -n 50 -a 10 -b 2`.")
    if any(map(is_study_file, request.claims)):
        return request
    return Request(request.claims, request.grid.with_defaults(Grid.from_fields(**DEFAULT_GRID)))


def _validate_cases(cases: Sequence[Case], budget: Budget, execution: ExecutionOptions) -> None:
    supported = [case for case in cases if not find_unsupported_cause(case)]
    if cases and not supported:
        raise InputError(
            f"cannot estimate the tail of {cases[0].claim.id}: {find_unsupported_cause(cases[0])}. "
            "Use `sbmcheck check`."
        )
    for case in supported if execution.scheduler is None else ():
        require_memory(Pilot(case, budget).peak_bytes, case.cell)


@dataclass
class _CountingRule(FixedCountRule):
    evaluation_count: int = 0

    def add_records(self, records: Records) -> None:
        super().add_records(records)
        self.evaluation_count += int(records[:, EVALUATIONS].sum())


@dataclass
class _Progress:
    """Converts the progress of each phase to that of the run, and counts evaluations."""

    callback: ProgressCallback | None
    phase_range: tuple[float, float] = (0, 0)
    rules: list[_CountingRule] = field(default_factory=list)

    def __call__(self, fraction: float, _: int) -> None:
        if self.callback:
            start, stop = self.phase_range
            evaluation_count = sum(rule.evaluation_count for rule in self.rules)
            self.callback(start + fraction * (stop - start), evaluation_count)


@dataclass
class _TailRun:
    budget: Budget
    options: SamplingOptions
    session: Session
    progress: _Progress

    def compute_results(self, cases: Sequence[Case], commands: Sequence[str]) -> TailResults:
        session, alpha = self.session, self.options.alpha
        supported = [case for case in cases if not find_unsupported_cause(case)]
        evaluations = evaluate_cases(supported, DecisionRule(alpha), "sample", session)
        analyses = {each.case: each.analysis for each in evaluations}
        applicable = {
            case: analysis
            for case, analysis in analyses.items()
            if not diagnose_before_splitting(analysis, Outcomes())
        }
        if not session.is_interrupted:
            with session.catch_interrupt():
                self._run_simulations(self._run_plain_trials(applicable))
        alpha_per_row = alpha / max(1, len(applicable))
        rows = [
            RowBuilder(case, analyses[case], self.budget, alpha, alpha_per_row, session).build_row()
            if case in analyses
            else create_row(case, Diagnosis("not-applicable", find_unsupported_cause(case)))
            for case in cases
        ]
        return TailResults(
            study=TailParameters(
                seed=self.options.seed,
                alpha=alpha,
                alpha_per_row=alpha_per_row,
                max_evaluations=self.budget.max_evaluations,
                command=join_commands(commands),
                solver_tolerance=session.solver_tolerance,
                folder=session.execution.out,
            ),
            environment=describe_environment(),
            partial=session.is_interrupted,
            claims=list_statements(cases),
            rows=add_default_axes(rows, cases),
        )

    def _run_plain_trials(self, analyses: dict[Case, Analysis]) -> list[Case]:
        """Verify and probe the code as `check` does. Return the cases that need splitting."""
        session = self.session
        verify_cases(list(analyses), session, self.options.delta, self.options.alpha)
        verify_simulations(list(analyses), self.budget, session)
        session.run([FixedCountRule(case, self.budget.plain_trial_count) for case in analyses])
        return [
            case
            for case, analysis in analyses.items()
            if not diagnose_before_splitting(analysis, session.read_outcomes(case.key))
        ]

    def _run_simulations(self, cases: Sequence[Case]) -> None:
        budget = self.budget
        pilots = [Pilot(case, budget) for case in cases]
        self._run_phase([*pilots, *(CrossCheck(case, budget) for case in cases)], 0, PILOT_PROGRESS)
        replicates = [
            Replicates(pilot.case, budget, plan)
            for pilot in pilots
            if (plan := read_plan(self.session.read_outcomes(pilot.key)))
        ]
        self._run_phase(replicates, PILOT_PROGRESS, 1)

    def _run_phase(self, simulations: Sequence[TailSimulation], start: float, stop: float) -> None:
        rules = [_CountingRule(each, each.trial_count) for each in simulations]
        self.progress.phase_range = start, stop
        self.progress.rules += rules
        self.session.run_unprobed(rules)
