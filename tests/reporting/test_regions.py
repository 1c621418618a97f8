"""The clause that says where a claim holds, checked by parsing it and applying it to each row."""

import random
import re
from fractions import Fraction

import pytest

from sbmcheck.reporting.regions import describe_region
from sbmcheck.reporting.summaries import ClaimSummary, RunSummary
from sbmcheck.results.row import CertifiedConstant
from sbmcheck.results.statement import Statement

VERDICTS = {
    "holds": "holds",
    "fails": "fails",
    "gives no verdict": "error",
    "inconclusive": "inconclusive",
    "vacuous": "vacuous",
    "does not apply": "not-applicable",
}
CLAUSE = re.compile(rf"({'|'.join(VERDICTS)}) (.*?)(?: \(([^=]*)\))?")
TOO_SMALL = {"constant": CertifiedConstant(assumed=3, low=4, high=5)}
BELOW_REQUIREMENT = {"unmet_requirement": "s ≥ 10"}


def describe_rows(rows):
    return describe_region(ClaimSummary(Statement(id="lemma", statement="."), "", False, rows))


def get_coordinate(row, name):
    a, b = Fraction(str(row.a)), Fraction(str(row.b))
    if name == "s":
        return (a - b) ** 2 / (a + b)
    return Fraction(str(row.axes[name] if name in row.axes else getattr(row, name)))


def is_in_range(row, scope):
    if thresholds := re.findall(r"(\S+) \(k = (\d+)\)", scope):
        return get_coordinate(row, "s") >= {int(k): Fraction(s) for s, k in thresholds}[row.k]
    if match := re.fullmatch(r"for (\S+) ≤ (\w+) ≤ (\S+)", scope):
        return Fraction(match[1]) <= get_coordinate(row, match[2]) <= Fraction(match[3])
    preposition, name, limit = re.fullmatch(
        r"(from|up to|at) (\w+) = (\S+)(?: up)?", scope
    ).groups()
    difference = get_coordinate(row, name) - Fraction(limit)
    return {"from": difference >= 0, "up to": difference <= 0, "at": difference == 0}[preposition]


def assert_description_is_true(description, rows):
    mentioned = []
    for clause in description.split("; "):
        main_clause, _, minima = clause.partition(", all with ")
        predicate, scope, qualifier = CLAUSE.fullmatch(main_clause.removeprefix("is ")).groups()
        members = [row for row in rows if row.verdict == VERDICTS[predicate]]
        for name, minimum in re.findall(r"(\w) ≥ (\S+)", minima):
            assert all(get_coordinate(row, name) >= Fraction(minimum) for row in members)
        if scope == "elsewhere":
            assert members == [row for row in rows if row.verdict not in mentioned]
        elif "=" in scope or "≤" in scope:
            assert members == [row for row in rows if is_in_range(row, scope)]
        else:
            count, total = len(members), len(rows)
            phrases = {1: "at the one cell", 2: "at both cells"}
            expected = [f"at {count} of {total} cells", f"at {count}"]
            if count == total:
                expected = [phrases.get(total, f"at all {total} cells")]
            assert scope in expected
        if predicate == "fails":
            is_qualified = all(row.constant or row.unmet_requirement for row in members)
            assert is_qualified == bool(qualifier and not qualifier[0].isdigit())
            has_unmet_requirement = any(row.unmet_requirement for row in members)
            assert has_unmet_requirement == ("below requirement" in (qualifier or ""))
        mentioned.append(VERDICTS[predicate])
    assert ("fails" in mentioned) == any(row.verdict == "fails" for row in rows)


def build_random_grid(generator, make_row):
    """Build rows whose verdicts follow thresholds on one coordinate, with optional noise."""

    def sample_axis(*values):
        return generator.sample(values, generator.randint(1, min(3, len(values))))

    axes = [
        sample_axis(200, 500, 1234567, 10**12, 10**18),
        sample_axis(5, 12, 24.86, 24.87, 100 / 3, 400, 3.6e7),
        sample_axis(0, 0.48, 1, 4, 5),
        sample_axis(2, 3, 6),
        sample_axis(60, 240)[:2],
    ]
    rows = [
        make_row(n=n, a=a, b=b, k=k, axes={"hub_degree": hub_degree})
        for n in axes[0]
        for a in axes[1]
        for b in axes[2]
        for k in axes[3]
        for hub_degree in axes[4]
    ]
    rows = generator.sample(rows, min(len(rows), 24))
    name, exponent = generator.choice([*"sssnabk", "hub_degree"]), generator.choice([0, 0, 2])
    values = [get_coordinate(row, name) / row.k**exponent for row in rows]
    thresholds = generator.choices(values, k=generator.randint(1, 3))
    verdicts = generator.choices([*VERDICTS.values(), "holds", "holds", "fails"], k=4)
    failure_fields = generator.sample([{}, TOO_SMALL, BELOW_REQUIREMENT], generator.randint(1, 2))
    noise = generator.choice([0, 0, 0.1])
    return [
        row.model_copy(
            update=generator.choice(failure_fields)
            | {
                "verdict": "inconclusive"
                if generator.random() < noise
                else verdicts[sum(value >= threshold for threshold in thresholds)]
            }
        )
        for row, value in zip(rows, values, strict=True)
    ]


def test_description_is_true_of_every_row_of_random_grids(make_row):
    generator, descriptions = random.Random(0), []
    for _ in range(500):
        rows = build_random_grid(generator, make_row)
        descriptions.append(describe_rows(rows))
        assert_description_is_true(descriptions[-1], rows)
    assert max(map(len, descriptions)) <= 70
    for phrase in ("from s", "up to n", "≤ s ≤", "(k = ", "at hub_degree", "elsewhere", "≥"):
        assert any(phrase in description for description in descriptions), phrase


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([{"a": 10}, {"a": 20}, {"a": 30}], "holds at all 3 cells"),
        (
            [{"a": 14, "verdict": "vacuous"}, {"a": 30, "b": 2}, {"a": 60}],
            "holds from s = 24 up; vacuous elsewhere",
        ),
        (
            [{"n": 10**9}, {"n": 10**12}, {"n": 10**18, "verdict": "fails"}],
            "holds up to n = 1e12; fails at n = 1e18",
        ),
        (
            [{"a": 20}, {"a": 30, "verdict": "inconclusive"}, {"a": 40}],
            "holds at 2 of 3 cells; inconclusive elsewhere",
        ),
        (
            [{"verdict": "fails", **TOO_SMALL}],
            "fails at the one cell (constant too small)",
        ),
        ([{}, {"n": None, "verdict": "fails"}], "holds at the one cell; fails on an example"),
        ([{"n": None}], ""),
    ],
)
def test_description_of_known_grid(make_row, cells, expected):
    assert describe_rows([make_row(**cell) for cell in cells]) == expected


@pytest.mark.parametrize("verdict", ["vacuous", "inconclusive"])
def test_first_clause_has_a_verb(make_row, make_run, verdict):
    [claim] = RunSummary(make_run([make_row(verdict=verdict)])).claim_summaries
    assert describe_region(claim) == f"is {verdict} at the one cell"
