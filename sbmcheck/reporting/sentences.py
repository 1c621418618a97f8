"""The sentences about a row: its stored `reason`, and the text that every report format shows."""

import math
from collections.abc import Iterator
from typing import assert_never

from sbmcheck.formatting import (
    AXIS_DIGITS,
    format_count,
    format_distinct_pair,
    format_interval,
    format_lower_bound,
    format_number,
    round_up,
    typeset_numbers,
)
from sbmcheck.reporting.hubs import describe_hub_event
from sbmcheck.reporting.labels import get_status, has_no_finite_constant
from sbmcheck.reporting.row_values import (
    DEGENERATE_INTERVALS,
    format_certified_constant,
    format_mean_interval,
    get_constant_limit,
    get_decision_level,
    get_inequality_sides,
    has_only_error_rate,
)
from sbmcheck.results.evidence import (
    AnalysisError,
    CompleteSample,
    Evidence,
    ExampleEvidence,
    FailedSample,
    InterruptedAnalysis,
    InterruptedSample,
    LawEvidence,
    MissingLaw,
    OversizedSample,
    UnjudgedSample,
    UnmetPremise,
    VacuousProbability,
)
from sbmcheck.results.row import Row
from sbmcheck.results.run import format_replay_command
from sbmcheck.results.statement import Statement

CLAUSE_SEPARATOR = "; "
VACUOUS_CLAUSE = "no outcome could violate the bound"
BOUND_NAMES = frozendict({"≤": "bound", "≥": "lower bound", "=": "claimed value"})


def build_reason(evidence: Evidence, row: Row, statement: Statement) -> str | None:
    """Return the `reason` of `row`, whose other fields were built from `evidence`."""
    match evidence:
        case UnmetPremise(premise=premise):
            return f"needs {premise}"
        case VacuousProbability(probability=probability):
            return f"its stated probability is {probability:.3g}"
        case MissingLaw():
            return "no exact law is known here, and the method rules out sampling"
        case AnalysisError(message=message):
            return f"before any trial: {message}"
        case InterruptedAnalysis():
            return "interrupted before any trial"
        case InterruptedSample():
            return f"interrupted after {row.trials} trials"
        case UnjudgedSample(condition=condition, condition_interval=(_, high)):
            return (
                f"none of {row.trials} trials met the condition {condition}, "
                f"so its probability is at most {round_up(high):g}"
            )
        case OversizedSample(message=message) | FailedSample(message=message, worst_trial=None):
            return message
        case FailedSample(message=message):
            return f"trial {row.worst_trial}: {message}{_format_replay_suffix(row, statement)}"
        case LawEvidence(sampling_error=str(message)) if row.verdict == "inconclusive":
            return message
        case LawEvidence(interval=(_, high)):
            clauses = list(_iter_law_clauses(high, row, statement))
        case ExampleEvidence():
            clauses = [] if row.verdict == "fails" else ["the example does not violate it"]
        case CompleteSample():
            clauses = list(_iter_sample_clauses(evidence, row, statement))
        case _:
            assert_never(evidence)
    return CLAUSE_SEPARATOR.join([*_iter_leading_clauses(row, statement), *clauses]) or None


def _iter_leading_clauses(row: Row, statement: Statement) -> Iterator[str]:
    """Yield the first clauses of a `reason`, which only repeat other fields of the row."""
    if row.method == "counterexample":
        if row.verdict == "fails":
            yield "a counterexample"
        return
    if (constant := _get_assumed_constant(row, statement)) is not None:
        yield f"with {statement.constant} = {constant:g}"
    if row.trials and statement.kind == "deterministic" and row.verdict in ("holds", "fails"):
        opening = f"violated in {row.failures} of" if row.failures else "no counterexample in"
        yield f"{opening} {row.judged} trials"


def _iter_law_clauses(max_probability: float, row: Row, statement: Statement) -> Iterator[str]:
    stated = row.stated_probability
    if row.verdict == "vacuous":
        yield VACUOUS_CLAUSE
    elif row.verdict == "inconclusive":
        yield "the exact law does not decide it"
    elif row.verdict == "holds":
        if stated is not None and max_probability > stated:
            yield f"at δ = {row.delta:g}; the law does not certify {_describe_stated(stated)}"
        if statement.caveat:
            yield statement.caveat


def _iter_sample_clauses(sample: CompleteSample, row: Row, statement: Statement) -> Iterator[str]:
    if row.verdict == "vacuous":
        yield VACUOUS_CLAUSE
    elif row.verdict == "inconclusive" and statement.expectation and row.relation == "=":
        yield "sampling can show that a mean differs from a value, but not that it equals it"
    elif row.trials_needed:
        yield f"about {row.trials_needed:,} trials would settle it"
    elif limit := sample.missing_limit:
        extreme = "smallest" if limit == "floor" else "largest"
        yield (
            f"no trial count can decide this mean without {limit}=, the statistic's {extreme} "
            "possible value"
        )
    elif row.verdict == "inconclusive" and statement.expectation:
        yield "the mean is too near the bound for any budget to settle it"
    elif row.verdict == "inconclusive":
        yield "violations come at the allowed rate itself, so no budget may settle it"
    elif clause := _describe_sampled_level(row, statement):
        yield clause
    low, high = sample.interval or sample.mean_interval or (None, None)
    if sample.target_width and (low is None or high is None or high - low > sample.target_width):
        yield f"the trials ran out before the width {sample.target_width:g} was reached"
    if row.verdict == "holds" and statement.caveat:
        yield statement.caveat
    if row.judged < row.trials:
        yield f"{row.judged} of {row.trials} trials met the condition {sample.condition}"


def _describe_sampled_level(row: Row, statement: Statement) -> str | None:
    """Return the clause that compares a sampled row with its stated probability, if it has one."""
    stated = row.stated_probability
    if stated is None or row.method != "sample" or statement.kind == "deterministic":
        return None
    if row.verdict == "fails":
        return f"violated more often than {_describe_stated(stated)}"
    if row.verdict == "holds" and stated < row.delta:
        return f"at δ = {row.delta:g}; sampling cannot certify {_describe_stated(stated)}"
    return None


def _format_replay_suffix(row: Row, statement: Statement) -> str:
    return f". Replay it: {format_replay_command('DIR', row, statement, trial=row.worst_trial)}"


def _describe_stated(probability: float) -> str:
    if probability:
        return f"the stated probability {probability:.3g}"
    # A formula such as 4exp(−2n) underflows to 0, which is not what the claim states.
    return "a stated probability below 1e-300"


def _get_assumed_constant(row: Row, statement: Statement) -> float | None:
    if row.constant:
        return row.constant.assumed
    value = row.settings.get(statement.constant or "")
    return value if isinstance(value, int | float) else None


def describe_evidence(row: Row, statement: Statement) -> str:
    """Return all of the row's evidence as sentences, without its replay command."""
    if row.verdict == "error":
        reason = (row.reason or "error").removesuffix(_format_replay_suffix(row, statement))
        return _format_sentence(reason)
    return _join_sentences(
        _describe_violations(row, statement),
        _describe_inequality_sides(row, statement),
        _describe_certified_constant(row, statement),
        describe_constant_limit(statement.constant, get_constant_limit(row)),
        row.certificate.limit if get_status(row).is_finding and row.certificate else None,
        describe_remarks(row, statement),
    )


def typeset_evidence(row: Row, statement: Statement) -> str:
    """Return `describe_evidence` with typeset numbers, unless it quotes an error message."""
    text = describe_evidence(row, statement)
    return text if row.verdict == "error" else typeset_numbers(text)


def describe_remarks(row: Row, statement: Statement) -> str:
    """Return the part of the row's evidence that a table of its numbers does not show."""
    if row.verdict == "error":
        return ""
    # A reason may quote a user's text, so remove only the exact prefix of `build_reason`.
    reason = row.reason or ""
    for clause in _iter_leading_clauses(row, statement):
        reason = "" if reason == clause else reason.removeprefix(clause + CLAUSE_SEPARATOR)
    remarks = [reason]
    if row.verdict == "holds" and row.expected and row.expected > (row.bound or math.inf):
        remarks.append("The mean error rate exceeds the bound, but at this n a violation is rare")
    if row.verdict == "fails" and row.unmet_requirement:
        remarks.append(
            f"This does not count against the claim, which requires {row.unmet_requirement}"
        )
    if row.shows:
        remarks.append(f"{row.shows}: this refutes nothing that the source asserts")
    if row.refutes and (erratum := statement.erratum) and erratum.caveat:
        remarks += f"Erratum: {erratum.kind}", erratum.caveat
    if row.gave_up:
        remarks.append(f"The algorithm gave up in {format_count(row.gave_up, 'trial')}")
    if row.never_exercised:
        frequency = "was zero in every trial" if row.trials else "is almost surely zero"
        remarks.append(f"Never exercised: {statement.quantity_name} {frequency}")
    if row.hub_event and row.trials:
        remarks.append(describe_hub_event(row.hub_event, int(row.axes["hub_degree"]), row.k or 0))
    return _join_sentences(*remarks)


def describe_constant_limit(name: str | None, limit: float | None) -> str:
    """Return the sentence for a lower bound `limit` on the constant `name` as n grows."""
    if not limit:
        return ""
    return f"As n grows with a, b and k fixed, {name} must be at least {format_lower_bound(limit)}."


def _describe_level(row: Row, statement: Statement) -> str:
    """Describe the row's decision level, as in "δ = 0.05" or "the stated probability 0.01"."""
    level = get_decision_level(row)
    if level == row.delta:
        return f"δ = {format_number(level)}"
    if statement.kind == "deterministic":
        return "the stated probability 0"
    return _describe_stated(level)


def _describe_violations(row: Row, statement: Statement) -> str:
    if row.counterexample and row.verdict == "fails":
        return "A counterexample is confirmed"
    constant, trials = _get_assumed_constant(row, statement), format_count(row.judged, "trial")
    if interval := format_mean_interval(row):
        return _qualify_with_constant(
            f"from {trials}, the mean lies in {interval}", constant, statement
        )
    if row.interval is None:
        return ""
    probability = f"probability {format_interval(*row.interval)}"
    is_level_in_reason = row.reason and _describe_sampled_level(row, statement)
    if not is_level_in_reason:
        probability += f", against {_describe_level(row, statement)}"
    if row.method == "exact":
        is_certain = row.interval in DEGENERATE_INTERVALS
        text = "computed exactly" if is_certain else f"exact law: violation {probability}"
    elif statement.kind == "deterministic" and constant is None:
        count = (
            format_count(row.failures, "counterexample") if row.failures else "no counterexample"
        )
        text = f"{count} in {trials}"
    else:
        text = f"violated in {row.failures:,} of {trials}: {probability}"
    return _qualify_with_constant(text, constant, statement)


def _qualify_with_constant(text: str, constant: float | None, statement: Statement) -> str:
    if constant is None:
        return text
    return f"With {statement.constant} = {format_number(constant, AXIS_DIGITS)}, {text}"


def _describe_inequality_sides(row: Row, statement: Statement) -> str:
    sides = get_inequality_sides(row)
    if None in sides:
        return ""
    statistic, bound = format_distinct_pair(*sides)
    if has_only_error_rate(row):
        return f"The mean error rate is {statistic}, and the bound is {bound}"
    is_mean = statement.expectation or row.trials or row.expected is not None
    verb = "averages" if is_mean else "is"
    bound_name = BOUND_NAMES[row.relation]
    return f"{statement.quantity_name} {verb} {statistic}; the {bound_name} is {bound}"


def _describe_certified_constant(row: Row, statement: Statement) -> str:
    if has_no_finite_constant(row):
        return f"No finite {statement.constant} serves"
    interval = format_certified_constant(row)
    return interval and f"Certified {statement.constant}: {interval}"


def _join_sentences(*texts: str | None) -> str:
    return " ".join(_format_sentence(text) for text in texts if text)


def _format_sentence(text: str) -> str:
    """Add a full stop, and capitalise the first word unless it is a symbol, as `a` or `sin` is."""
    word = text.split(" ", 1)[0].rstrip(":,")
    if word.isascii() and word.isalpha() and len(word) > 1 and word not in ("sin", "log", "exp"):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else text + "."
