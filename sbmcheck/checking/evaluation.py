"""Evaluating cases: first by analysis, and then by sampling if the analysis does not decide.

The analysis of a case evaluates its premises, its stated probability, and its example or law.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.randomness import seed_generators
from sbmcheck.authoring.trial import Trial
from sbmcheck.checking.case import Case
from sbmcheck.checking.evidence import (
    add_constant_limit,
    combine_with_law,
    create_stopping_rule,
    summarize_example,
    summarize_law,
    summarize_trials,
)
from sbmcheck.checking.expectation import certify_mean_constants
from sbmcheck.checking.stopping import DecisionRule
from sbmcheck.core.sampling import estimate_trial_bytes
from sbmcheck.engine.batch import Batch, Metadata, describe_exception
from sbmcheck.engine.options import ExecutionOptions, Method, SamplingOptions
from sbmcheck.engine.session import Session, open_session
from sbmcheck.reporting.sentences import build_reason
from sbmcheck.resources import MemoryLimitError, fits_in_memory
from sbmcheck.results.base import Record
from sbmcheck.results.evidence import (
    AnalysisError,
    AnalysisEvidence,
    Evidence,
    InterruptedAnalysis,
    LawEvidence,
    MissingLaw,
    SampleEvidence,
    SamplingEvidence,
    UnmetPremise,
    VacuousProbability,
)
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Statement

# Each batch pickles all the cases of its task.
MAX_CASES_PER_TASK = 1000


class Analysis(Record):
    """What is known about a case without sampling."""

    evidence: AnalysisEvidence | None
    """The row's evidence, or None if the case must be sampled."""
    stated_probability: float | None = None
    law: LawEvidence | None = None
    unmet_requirement: str | None = None
    constant_limit: float | None = None


@dataclass(frozen=True, eq=False)
class AnalysisTask:
    """A `Measurable` whose trial i analyses `cases[i]`, and puts the `Analysis` in the metadata.

    The scheduler then batches cheap analyses, and bisects a batch that crashes or times out.
    """

    cases: Sequence[Case]
    rule: DecisionRule
    method: Method

    key = "analysis"
    cell = group_key = None
    is_built_in = False

    @property
    def sampler(self) -> None:
        """Load the claims, which must not count towards the timeout."""
        for case in self.cases:
            case.reference.get_object()

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        case = self.cases[trial.index]
        # The result must not depend on which tasks this worker ran before.
        seed_generators(case.create_trial(0, trial.seed).input.streams.derive_seed("analysis"))
        analysis = analyze_case(case, self.rule, self.method, trial.seed)
        # Unlike pydantic's JSON mode, this keeps NaN and infinities.
        metadata[str(trial.index)] = analysis.model_dump()
        return [0]


@dataclass(frozen=True)
class CaseEvaluation:
    """A case and its analysis, from which its row is built."""

    case: Case
    rule: DecisionRule
    """The run's rule, with the claim's stated probability."""
    analysis: Analysis

    @property
    def needs_trials(self) -> bool:
        return self.analysis.evidence is None

    def build_row(
        self, sample: SamplingEvidence | None, metadata: Metadata, statement: Statement
    ) -> Row:
        """Build the row from the analysis and any trials' `sample` and `metadata`."""
        case, law = self.case, self.analysis.law
        evidence: Evidence | None = sample or self.analysis.evidence
        assert evidence
        if sample and law:
            evidence = combine_with_law(sample, law)
        requirement = self.analysis.unmet_requirement
        finding = case.interpret_failure(requirement) if self._is_conclusive(evidence) else None
        row = Row(
            **case.identity,
            **case.describe_graphs(metadata),
            hub_event=case.compute_hub_event(),
            example=None if getattr(evidence, "counterexample", None) else case.example,
            refutes=finding == "refutation",
            shows=None if finding == "refutation" else finding,
            unmet_requirement=requirement,
            delta=self.rule.delta,
            stated_probability=self.rule.stated_probability,
            **vars(add_constant_limit(evidence, case, self.analysis.constant_limit)),
        )
        return row.model_copy(update={"reason": build_reason(evidence, row, statement)})

    def _is_conclusive(self, evidence: Evidence) -> bool:
        """Return whether `evidence` shows the claim to be false, and not only to fail at a cell."""
        case, rule, law = self.case, self.rule, self.analysis.law
        if evidence.verdict != "fails":
            return False
        if case.example is not None or (law and law.failure_refutes) or not case.claim.asymptotic:
            return True
        if (
            rule.stated_probability
            and isinstance(evidence, SampleEvidence)
            and evidence.judged < evidence.trials
        ):
            # "With probability 1 − p, if A then B" may bound only P(A and not B).
            return rule.decide_counts(evidence.failures, evidence.trials) == "fails"
        return rule.stated_probability is not None


def evaluate_cases(
    cases: Sequence[Case], rule: DecisionRule, method: Method, session: Session
) -> list[CaseEvaluation]:
    """Analyse `cases`, in the session's workers where their code must be isolated.

    An exception, crash or timeout affects only its own case. An interrupt sets
    `session.is_interrupted`, and keeps the analyses that have finished.
    """
    analyses: dict[Case, Analysis] = {}
    with session.catch_interrupt():
        for case in cases:
            is_trusted = case.reference.is_built_in and session.execution.timeout is None
            if is_trusted or not _has_analysis_code(case):
                analyses[case] = analyze_case(case, rule, method, session.seed)
        pending = [case for case in cases if case not in analyses]
        if len(pending) > 1:
            session.start_workers(len(pending))
        while pending and not session.is_interrupted:
            finished = _run_task(AnalysisTask(pending[:MAX_CASES_PER_TASK], rule, method), session)
            analyses |= zip(pending, finished, strict=False)
            del pending[: len(finished)]
    get_rule = cache(rule.with_stated_probability)
    evaluations = []
    for case in cases:
        analysis = analyses.get(case) or Analysis(evidence=InterruptedAnalysis())
        evaluations.append(CaseEvaluation(case, get_rule(analysis.stated_probability), analysis))
    return evaluations


def split_alpha(
    rule: DecisionRule, evaluations: Sequence[CaseEvaluation]
) -> tuple[DecisionRule, list[CaseEvaluation]]:
    """Return `rule` and `evaluations`, with α divided by the number of rows that may be sampled.

    An analysis depends on neither α nor the trials, so this number is fixed before any sampling.
    """
    sampled_count = sum(
        each.needs_trials or isinstance(each.analysis.evidence, InterruptedAnalysis)
        for each in evaluations
    )
    row_rule = rule.divide_alpha(sampled_count)
    get_rule = cache(row_rule.with_stated_probability)
    return row_rule, [
        replace(each, rule=get_rule(each.analysis.stated_probability)) for each in evaluations
    ]


def _has_analysis_code(case: Case) -> bool:
    """Return whether `analyze_case` would call any function of the claim."""
    claim = case.claim
    functions = claim.premises, claim.requirements, claim.law, claim.exact, claim.constant_limit
    return any(functions) or callable(claim.failure_probability) or case.example is not None


def _run_task(task: AnalysisTask, session: Session) -> list[Analysis]:
    """Return the analyses of the task's cases, up to the first crash, timeout or interrupt."""
    (outcomes,) = session.compute_outcomes([(task, len(task.cases))], allow_partial=True)
    indices = range(outcomes.stop)
    analyses = [Analysis.model_validate(outcomes.metadata[str(index)]) for index in indices]
    if outcomes.failure is not None:
        analyses.append(Analysis(evidence=AnalysisError(message=outcomes.failure)))
    return analyses


def analyze_case(case: Case, rule: DecisionRule, method: Method, seed: int) -> Analysis:
    """Analyse `case` in this process. An exception in its code becomes an `AnalysisError`."""
    stated_probability = law = unmet_requirement = constant_limit = None
    evidence: AnalysisEvidence | None
    try:
        model = case.create_trial(0, seed).model if case.cell else None
        case.validate_premises(model)
        unmet_requirement = case.find_unmet_requirement(model)
        if case.example is not None:
            evidence = summarize_example(*case.evaluate_example())
            return Analysis(evidence=evidence, unmet_requirement=unmet_requirement)
        constant_limit = case.compute_constant_limit(model)
        stated_probability = case.get_stated_probability(model)
        if stated_probability is not None and stated_probability >= 1:
            return Analysis(evidence=VacuousProbability(probability=stated_probability))
        if exact := case.evaluate_law(model):
            law = summarize_law(
                case, model, exact, rule.with_stated_probability(stated_probability)
            )
            prefers_sample = exact.is_fallback and not _is_too_large(case)
            is_final = case.claim.exact or not _needs_sample(law, prefers_sample, rule, method)
            evidence = law if is_final else None
        else:
            evidence = MissingLaw() if method == "exact" else None
    except ConditionNotMet as condition:
        evidence = UnmetPremise(premise=str(condition))
    except Exception as error:
        evidence = AnalysisError(message=describe_exception(error))
    return Analysis(
        evidence=evidence,
        stated_probability=stated_probability,
        law=law,
        unmet_requirement=unmet_requirement,
        constant_limit=constant_limit,
    )


def _needs_sample(
    law: LawEvidence, prefers_sample: bool, rule: DecisionRule, method: Method
) -> bool:
    if method != "auto":
        return method == "sample"
    is_decided = law.verdict != "inconclusive" and not (law.verdict == "vacuous" and rule.trials)
    return prefers_sample or not is_decided


def sample_cases(evaluations: Sequence[CaseEvaluation], session: Session) -> None:
    """Run and store the trials of each case that its analysis does not decide."""
    undecided = [evaluation for evaluation in evaluations if evaluation.needs_trials]
    session.run([create_stopping_rule(each.case, each.rule) for each in undecided])


def build_rows(evaluations: Sequence[CaseEvaluation], session: Session) -> list[Row]:
    """Build the rows from the store alone, so that they cannot depend on the trials' scheduling."""
    samples: dict[Case, SamplingEvidence] = {}
    metadata: dict[Case, Metadata] = {}
    for each in evaluations:
        if each.needs_trials:
            outcomes = session.read_outcomes(each.case.key)
            samples[each.case] = summarize_trials(each.case, outcomes, each.rule)
            metadata[each.case] = outcomes.metadata
    samples |= certify_mean_constants(samples, session)
    build_statement = cache(Claim.build_statement)
    return [
        each.build_row(
            samples.get(each.case), metadata.get(each.case, {}), build_statement(each.case.claim)
        )
        for each in evaluations
    ]


def validate_memory(
    cases: Iterable[Case], options: SamplingOptions, execution: ExecutionOptions
) -> None:
    """Raise MemoryLimitError for a case that must be sampled on this machine and cannot fit.

    A claim may not use its graph, so each case whose graph is too large runs one trial.
    """
    oversized_cases = [case for case in cases if _may_exceed_memory(case, options.method)]
    if not oversized_cases or execution.scheduler is not None:
        return
    # A temporary session, so that invalid input creates no output directory.
    probe_execution = ExecutionOptions(jobs=1, timeout=execution.timeout)
    with open_session("check", options.seed, probe_execution) as session:
        evaluations = evaluate_cases(oversized_cases, DecisionRule(alpha=1), "sample", session)
        if session.is_interrupted:
            raise KeyboardInterrupt
        for case in (evaluation.case for evaluation in evaluations if evaluation.needs_trials):
            if case.is_built_in and execution.timeout is None:
                (outcomes,), _ = Batch([case], range(1), options.seed)()
            else:
                (outcomes,) = session.compute_outcomes([(case, 1)])
            if outcomes.metadata.get("too_large"):
                raise MemoryLimitError(f"{case.claim.id}: {outcomes.failure}.")


def _may_exceed_memory(case: Case, method: Method) -> bool:
    """Return whether `case` has a built-in model that is too large, and no law to use instead."""
    claim = case.claim
    has_law = method == "auto" and claim.law and case.is_in_thesis_model
    return not (has_law or claim.exact or method == "exact") and _is_too_large(case)


def _is_too_large(case: Case) -> bool:
    """Return whether `case` has a built-in model whose trials do not fit in memory."""
    if case.cell is None or case.claim.model:
        return False
    return not fits_in_memory(estimate_trial_bytes(case.cell.model))
