"""An example outside a statement's hypotheses must never refute it."""

import json
from contextlib import suppress

import pytest
from hypothesis import Phase, given, settings

from sbmcheck import InputError, falsify
from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.authoring.operands import UndefinedComparisonError
from sbmcheck.claims.catalogue import load_catalogue
from sbmcheck.falsification.search import isolate_hypothesis

CLAIMS = [entry.reference.get_object() for entry in load_catalogue().values()]
TRUE_CLAIMS = [
    claim for claim in CLAIMS if claim.search and (not claim.erratum or claim.id == "lemma-8")
]
# The deliberate rejections: an unmet hypothesis, a malformed example, and a side that is NaN.
VALIDATION_ERRORS = ConditionNotMet, InputError, UndefinedComparisonError

OUTSIDE_HYPOTHESES = [
    ("markov", {"values": [-10, 1], "weights": [1, 1], "t": 1}, "X ≥ 0"),
    ("markov", {"values": [0, 1], "weights": [-1, 3], "t": 1}, "weights ≥ 0"),
    ("chernoff-2", {"coins": [[100, 0.01]], "delta": 9}, "0 < δ ≤ 1"),
    ("bernstein", {"coins": [[9, 0.5]], "t": -5}, "t > 0"),
    ("eq-a.8-corrected", {"coins": [[100, 0.5]], "delta": -0.2}, "0 < δ ≤ 1"),
    ("eq-a.8-proof-corrected", {"delta": -0.5}, "0 < δ < 1"),
    ("corollary-7", {"body": "sphere", "n": 3, "epsilon": 1}, "least net is known"),
    ("proposition-2", {"K": [[0, 9], [0, 9]], "epsilon": 1}, "apart"),
    ("eq-4.14-corrected", {"a": 1, "b": 100, "k": 3}, "a > b > 0"),
    ("eq-4.24-corrected", {"n": 13, "a": 5, "b": 1, "k": 3}, "4k divides n"),
    ("lemma-10-corrected", {"a": 4, "b": 400}, "a > b > 0"),
    ("lemma-16", {"a": 400, "b": 4, "k": 2}, "k ≥ 3"),
    ("weyl", {"S": [[0, 1], [0, 0]], "T": [[0, 0], [0, 0]], "i": 1}, "symmetric"),
    ("weyl", {"S": [[0]], "T": [[0, 0], [0, 0]], "i": 1}, "same size"),
    ("eq-a.15", {"A": [[], [0]]}, "A is a matrix"),
    ("corollary-6", {"values": [3], "weights": [1], "t": 1e-200, "n": 4}, "range of a float"),
    ("eq-3.44-corrected", {"n": 2, "a": 1.9, "b": 0.1, "edges": [[0, 0]]}, "distinct vertices"),
    ("lemma-9", {"w": [1, 1, -1]}, "equal size"),
    ("lemma-3", {"edges": [], "x": [1, 1], "y": [1], "d": 1}, "the same"),
]
MALFORMED = [
    ("markov", {"values": [0.5], "weights": [1], "t": 0.5}, "values.0 = 0.5: .*integer"),
    ("chernoff-2", {"coins": [[100, 0.5]], "delta": 0.2, "c": 9}, "c, which is a setting"),
    ("lemma-10-corrected", {"a": 400, "b": 4, "exponent": 9}, "exponent, which is a setting"),
    ("chernoff-1", {"coins": [[10**9, 0.5]], "t": 1}, "too large"),
    ("chernoff-1", {"coins": [[9]], "t": 1}, "coins.0 = .*at least 2"),
    ("proposition-2", {"K": [[0, 1, 2]], "epsilon": 1}, "K.*at most 2"),
    ("eq-3.11", {"n": 9, "a": 4, "b": 1, "first": 0.5, "second": 2}, "first = 0.5: .*integer"),
    ("eq-4.31-corrected", {"n": 12, "a": 50, "b": 1, "k": 3}, "a = 50"),
]


def check_example(cli, write_file, claim_id, example):
    entries = ", ".join(f"{name} = {json.dumps(value)}" for name, value in example.items())
    study = write_file(
        "study.toml", f'[[counterexample]]\nclaim = "{claim_id}"\nexample = {{ {entries} }}'
    )
    [row] = cli(f"check {study} --json").json["rows"]
    return row


@pytest.mark.parametrize(("claim_id", "example", "cause"), OUTSIDE_HYPOTHESES + MALFORMED)
def test_falsify_reports_why_an_example_is_invalid(claim_id, example, cause):
    with pytest.raises(InputError, match=cause):
        falsify(claim_id, example=example)


@pytest.mark.parametrize(
    ("case", "verdict"), [(OUTSIDE_HYPOTHESES[0], "not-applicable"), (MALFORMED[1], "error")]
)
def test_an_invalid_example_in_a_study_does_not_refute(cli, write_file, case, verdict):
    row = check_example(cli, write_file, *case[:2])
    assert (row["verdict"], row["refutes"]) == (verdict, False)


def mutate_example(value):
    """Yield copies of `value`, each with one element changed."""
    if isinstance(value, dict):
        for name, old in value.items():
            yield from (value | {name: new} for new in mutate_example(old))
    elif isinstance(value, list):
        yield from ([], value[:-1], value[::-1], value + value[-1:])
        for index in {0, len(value) - 1} if value else ():
            for new in mutate_example(value[index]):
                yield [*value[:index], new, *value[index + 1 :]]
    elif isinstance(value, str):
        yield "other"
    else:
        yield from (0, -value, value + 1, value + 0.5, 9 * value, value * 1e-200)


def draw_examples(claim):
    examples = []

    @settings(max_examples=3, derandomize=True, database=None, phases=[Phase.generate])
    @given(claim.search.build_strategy(claim.settings))
    def collect_example(example):
        examples.append(example)

    with isolate_hypothesis():
        collect_example()
    return examples


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("claim", TRUE_CLAIMS, ids=lambda claim: claim.id)
def test_mutated_examples_are_rejected_or_satisfy_a_true_statement(claim):
    evaluated_count = 0
    for original in draw_examples(claim):
        for example in [original, *mutate_example(original)]:
            with suppress(*VALIDATION_ERRORS):
                assert not claim.search.evaluate_example(example, claim.settings).violated, example
                evaluated_count += 1
    assert evaluated_count > 0
