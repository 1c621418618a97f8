"""`check`, and the steps that it shares with the features that are built on it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Unpack

from sbmcheck.checking.case import Case
from sbmcheck.checking.commands import locate_user_code
from sbmcheck.checking.constant_change import derive_trials
from sbmcheck.checking.evaluation import (
    CaseEvaluation,
    build_rows,
    evaluate_cases,
    sample_cases,
    split_alpha,
    validate_memory,
)
from sbmcheck.checking.planning import plan_cases
from sbmcheck.checking.request import Request
from sbmcheck.checking.results import Results
from sbmcheck.checking.resume import extend_stored_run, join_commands, verify_cases
from sbmcheck.checking.selection import ClaimSelector, get_statement
from sbmcheck.checking.stopping import DecisionRule, count_trials_to_hold
from sbmcheck.engine.grid import get_varying_defaults
from sbmcheck.engine.options import (
    CheckKeywords,
    ExecutionOptions,
    SamplingOptions,
    expand_options,
)
from sbmcheck.engine.provenance import describe_environment
from sbmcheck.engine.session import Session, execute_run, read_stored_metadata
from sbmcheck.results.row import CellRow, Row
from sbmcheck.results.run import RunParameters
from sbmcheck.results.statement import Statement


@expand_options
def check(
    *claims: ClaimSelector | Iterable[ClaimSelector], **options: Unpack[CheckKeywords]
) -> Results:
    """Test, at every cell of a grid, whether each claim's violation probability is at most `delta`.

    With no axis given, the cells are those of the built-in study.

    Args:
        *claims: Claim ids, globs, groups, `file.py`, `study.toml`, functions under `@claim`, or
            lists of these (default: all built-in claims).
        **options

    Returns:
        The results, with one row for each claim and cell.

    Raises:
        InputError: An argument is invalid, or the run in `out` cannot be resumed.
        Interrupted: Ctrl-C or SIGTERM stopped the run. The exception has the partial results.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=50, a=[20, 30], b="a/5")
        >>> [(row.a, row.b, row.verdict) for row in results]
        [(20, 4, 'holds'), (30, 6, 'holds')]
    """
    request = Request.from_arguments(claims, options)
    explicit_options = SamplingOptions.from_keywords(options)
    execution = ExecutionOptions.from_keywords(options)
    request, cases, sampling = plan_run(request, explicit_options, execution)
    validate_memory(cases, sampling, execution)
    command = request.format_command("check", **explicit_options.get_explicit_fields())

    def compute_results(session: Session) -> Results:
        all_cases, commands = extend_stored_run(
            request, cases, sampling, command, session, replaces_constants=True
        )
        return _compute_results(all_cases, sampling, commands, session)

    return execute_run("check", sampling, execution, compute_results)


def plan_run(
    request: Request, options: SamplingOptions, execution: ExecutionOptions
) -> tuple[Request, list[Case], SamplingOptions]:
    """Complete the request and options from the run being resumed, and list the cases to add."""
    stored_fields = read_stored_metadata(execution, "options")
    stored_options = SamplingOptions.from_fields(**stored_fields or {})
    if stored_fields and not request.claims and not request.grid.get_explicit_fields():
        return request, [], stored_options.override_with(options)
    if stored_request := read_stored_metadata(execution, "request"):
        request = request.with_defaults(stored_request)
    cases, options = plan_cases(*request, options)
    return request, cases, stored_options.get_resumable_options().override_with(options)


def _compute_results(
    cases: Sequence[Case], options: SamplingOptions, commands: list[str], session: Session
) -> Results:
    # Extending a run is optional stopping, which invalidates Clopper-Pearson intervals.
    rule = build_decision_rule(options, is_extended=len(commands) > 1)
    rule, evaluations = split_alpha(rule, evaluate_cases(cases, rule, options.method, session))
    derived: Collection[Case] = ()
    if not (session.is_verified or session.is_interrupted):
        with session.catch_interrupt():
            derived = derive_trials(cases, session)
    rows = compute_rows(evaluations, cases, options, session, derived)
    return Results(
        study=build_run_parameters(options, rule, commands, cases, session),
        environment=describe_environment(),
        partial=session.is_interrupted,
        claims=list_statements(cases),
        rows=add_default_axes(rows, cases),
    ).retain_trials(session.store)


def build_decision_rule(options: SamplingOptions, *, is_extended: bool = False) -> DecisionRule:
    """Return the rule that `options` give, with the whole run's α."""
    is_sequential = is_extended or options.sequential or options.trials is None
    budget = options.trials, options.max_trials, options.precision
    return DecisionRule(options.alpha, options.delta, *budget, is_sequential)


def compute_rows(
    evaluations: Sequence[CaseEvaluation],
    stored_cases: Sequence[Case],
    options: SamplingOptions,
    session: Session,
    derived: Collection[Case] = (),
) -> list[Row]:
    """Verify the trials of `stored_cases` if the session has not yet, and sample `evaluations`."""
    _warn_if_budget_too_small(evaluations, session)
    if not session.is_interrupted:
        with session.catch_interrupt():
            verify_cases(stored_cases, session, options.delta, options.alpha, derived)
            sample_cases(evaluations, session)
    return build_rows(evaluations, session)


def _warn_if_budget_too_small(evaluations: Sequence[CaseEvaluation], session: Session) -> None:
    sampled = (each for each in evaluations if each.needs_trials)
    for rule in {each.rule for each in sampled if not each.case.claim.expectation}:
        if rule.budget < (required_count := count_trials_to_hold(rule)):
            session.warn_once(
                f"{rule.budget} trials cannot certify δ = {rule.delta:g}: "
                f"a row needs at least {required_count} to hold, though it can fail sooner.",
            )
            return


def build_run_parameters(
    options: SamplingOptions,
    rule: DecisionRule,
    commands: list[str],
    cases: Sequence[Case],
    session: Session,
) -> RunParameters:
    return RunParameters(
        **options.model_dump(exclude={"solver_tolerance"}),
        solver_tolerance=session.solver_tolerance,
        alpha_per_row=rule.alpha,
        intervals="confidence sequence" if rule.sequential else "Clopper-Pearson",
        command=join_commands(commands),
        folder=session.execution.out,
        timeout=session.execution.timeout,
        user_code=locate_user_code(cases),
    )


def list_statements(cases: Sequence[Case]) -> list[Statement]:
    """Return the statement of each distinct claim."""
    references = {case.claim.id: case.reference for case in cases}
    return [get_statement(reference) for reference in references.values()]


def add_default_axes[R: CellRow](rows: Sequence[R], cases: Sequence[Case]) -> list[R]:
    """Return `rows`, each with its default value of the axes that other rows of the same n set."""
    cells_by_n = defaultdict(set)
    for case in cases:
        if case.cell and case.cell.axes:
            cells_by_n[case.cell.n].add(case.cell)
    claims = {case.claim.id: case.claim for case in cases}

    @cache
    def get_defaults(claim_id: str, n: int) -> dict[str, float]:
        return get_varying_defaults(cells_by_n[n], claims[claim_id].default_axes)

    return [
        row.with_default_axes(get_defaults(row.claim, row.n)) if row.n in cells_by_n else row
        for row in rows
    ]
