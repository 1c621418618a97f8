"""Every declared claim runs, and each keyword of `@claim` is applied or rejected."""

import itertools
import json
import math
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import sbmcheck
from sbmcheck import Certificate, Constant, Exact, InputError, at_most, claim, equal_to, suppose

pytestmark = pytest.mark.usefixtures("forked_workers", "no_workers")
CELL = {"n": 10, "a": 6, "b": 2, "jobs": 1}


def check_function(function, options=None, **keywords):
    (row,) = sbmcheck.check(claim("custom", **keywords)(function), **CELL, **options or {})
    return row


def test_shadowed_stacked_and_unnamed_claims_run_and_replay(cli, write_file):
    write_file(
        "claims.py",
        """
        from sbmcheck import at_most, claim

        @claim("shadowed")
        def check_bound(t):
            return at_most(2, 1)

        @claim("stacked-outer")
        @claim("stacked-inner")
        def check_bound(t, limit=1):
            return at_most(0.5, limit)

        for value in 0, 3:
            claim(f"unnamed-{value}")(lambda t, value=value: at_most(value, 1))
        """,
    )
    rows = cli("check claims.py --out run --json").json["rows"]
    assert [(row["claim"], row["verdict"], row["settings"]) for row in rows] == [
        ("shadowed", "fails", {}),
        ("stacked-inner", "holds", {"limit": 1}),
        ("stacked-outer", "holds", {"limit": 1}),
        ("unnamed-0", "holds", {"value": 0}),
        ("unnamed-3", "fails", {"value": 3}),
    ]
    assert cli("check --out run --resume --json").json["rows"] == rows
    assert cli("replay run shadowed --json").json["matches"]


@pytest.mark.usefixtures("no_workers")
def test_importing_a_library_of_claims_declares_none_of_them(start_cli_process, write_file):
    write_file(
        "claims.py",
        """
        from sbmcheck import at_most, claim
        import sbmcheck.claims.chapter2.degrees

        for id in {"false-1", "false-2", "false-3"}:
            @claim(id)
            def check_bound(t, id=id):
                return at_most(int(id[-1]), 0)
        """,
    )
    rows = json.loads(start_cli_process("check claims.py --json --jobs 1").communicate()[0])["rows"]
    assert {row["claim"]: row["statistic"]["max"] for row in rows} == {
        f"false-{value}": value for value in (1, 2, 3)
    }


def test_duplicate_id_is_rejected_with_one_function_name(cli, write_file):
    text = "@claim('same')\ndef check_bound(t): return at_most(0, 1)\n"
    write_file("claims.py", "from sbmcheck import at_most, claim\n" + text * 2)
    assert "two claims with the id 'same'" in cli("check claims.py").err


def test_no_built_in_claim_is_shadowed():
    files = (Path(sbmcheck.__file__).parent / "claims").rglob("*.py")
    declared_count = sum(file.read_text(encoding="utf-8").count("\n@claim(") for file in files)
    assert declared_count == len(sbmcheck.list_claims())


def check_uniform(t, C=Constant(0.9)):
    return at_most(t.rng().random(), C)


@pytest.mark.parametrize("stated", [0.25, Fraction(1, 4), Decimal("0.25"), np.float32(0.25)])
def test_stated_probability_applies_with_a_constant(stated):
    row = check_function(check_uniform, failure_probability=stated)
    assert (row.verdict, row.delta, row.stated_probability) == ("holds", 0.25, 0.25)


def test_failure_at_a_working_constant_does_not_refute():
    options = {"settings": {"C": 0.98}, "trials": 2000}
    row = check_function(check_uniform, options, failure_probability=lambda m: Fraction(1, 10**4))
    assert (row.verdict, row.refutes) == ("fails", False)
    assert row.constant.low_at_delta < 0.95 < 0.98 < row.constant.low <= row.constant.high


def test_deterministic_applies_with_a_constant():
    def check_rare_infinity(t, C=Constant(1)):
        return at_most(math.inf if t.index % 100 == 5 else 0.5, C)

    assert check_function(check_rare_infinity, deterministic=True).verdict == "fails"


@pytest.mark.usefixtures("no_workers")
def test_stated_probability_gives_a_constant_no_false_trend():
    uniform = claim("uniform", deterministic=True)(check_uniform)
    for sizes in [10, 20], [10, 30], [20, 30]:
        text = str(sbmcheck.check(uniform, **CELL | {"n": sizes}))
        assert "no trend shown" in text


def sample_empty(cell, rng):
    """An empty graph."""
    return np.zeros((3, 3)), [0, 1, 1]


def compute_law(*model):
    return Exact((0.0, 0.0), Certificate(inequality="Nothing is random."))


KEYWORDS = {
    "deterministic": True,
    "failure_probability": 0.3,
    "law": compute_law,
    "exact": True,
    "cell": False,
    "model": sample_empty,
    "caveat": "for even n only",
    "premises": {"never": lambda m: False},
}
CONFLICTS = [{"deterministic", "failure_probability"}, {"exact", "law"}, {"cell", "model"}]


@pytest.mark.usefixtures("no_workers")
@pytest.mark.parametrize("has_constant", [False, True])
def test_every_keyword_combination_is_applied_or_rejected(has_constant):
    def check_plain(*t):
        return at_most(0.5, 1)

    def check_constant(*t, C=Constant(1)):
        return at_most(0.5, C)

    claims = {}
    for flags in itertools.product([False, True], repeat=len(KEYWORDS)):
        keywords = dict(itertools.compress(KEYWORDS.items(), flags))
        declare = claim(f"claim-{len(claims)}", **keywords)
        if any(conflict <= keywords.keys() for conflict in CONFLICTS):
            with pytest.raises(InputError, match="so omit it or"):
                declare(check_plain)
        else:
            claims[declare(check_constant if has_constant else check_plain)] = keywords
    rows = sbmcheck.check(list(claims), delta=0.2, **CELL)
    assert len(rows) == 3**3 * 4
    for row, keywords in zip(rows, claims.values(), strict=True):
        assert (row.n is None, row.model is None) == ("cell" in keywords, "model" not in keywords)
        assert row.verdict == ("not-applicable" if "premises" in keywords else "holds")
        if row.verdict == "holds":
            stated = 0 if "deterministic" in keywords else keywords.get("failure_probability")
            assert (row.stated_probability, row.delta) == (stated, stated or 0.2)
            assert (row.method == "exact") == bool({"exact", "law"} & keywords.keys())
            assert ("for even n only" in (row.reason or "")) == ("caveat" in keywords)
            assert ("with C = 1" in (row.reason or "")) == has_constant


@pytest.mark.parametrize(
    "keywords",
    [
        {"failure_probability": "1/4"},
        {"failure_probability": Fraction(5, 4)},
        {"failure_probability": math.nan},
        {"deterministic": "no"},
        {"rests_on": "lemma-1"},
        {"premises": {"a > b": True}},
        {"premises": [lambda m: True]},
        {"law": 0.1},
        {"search": {}},
        {"erratum": "a typo"},
        {"caveat": 1},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_keyword_of_the_wrong_type_is_rejected(keywords):
    with pytest.raises(InputError, match=f"custom: {next(iter(keywords))} is .* expected"):
        claim("custom", **keywords)(check_uniform)


@pytest.mark.parametrize(
    "law",
    [lambda m: None, lambda m: True, lambda m: Exact((0.5, 0.01), Certificate(inequality=""))],
)
def test_invalid_law_is_an_error(law):
    assert check_function(law, exact=True).verdict == "error"


def test_falsify_checks_the_premises_of_a_claim_without_a_cell():
    @claim("custom", cell=False, deterministic=True, premises={"x > 0": lambda m, x: x > 0})
    def check_positive(t, x=-1):
        return at_most(-x, 0)

    with pytest.raises(InputError, match="needs x > 0"):
        sbmcheck.falsify(check_positive)


@pytest.mark.parametrize("format", ["md", "tex", "html"])
def test_output_shows_the_delta_that_a_row_used(format):
    results = sbmcheck.check(claim("custom", failure_probability=0.25)(check_uniform), **CELL)
    for text in str(results), sbmcheck.report(results, format).text:
        assert re.search(r"= 0\.25\$?\. The chance", " ".join(text.split()))


def test_condition_that_is_never_met_gets_a_bound_on_its_probability():
    def check_impossible(t):
        suppose(t.index < 0, "a negative index")

    row = check_function(check_impossible, {"trials": 100})
    assert row.condition_interval == pytest.approx((0, 1 - 0.025 ** (1 / 100)))
    assert row.reason.endswith("its probability is at most 0.0363")


def test_zero_statistic_exercises_only_a_zero_bound():
    assert not check_function(lambda t: equal_to(0, 0)).never_exercised
    assert check_function(lambda t: at_most(0, 1)).never_exercised


@pytest.mark.usefixtures("no_workers")
def test_axis_at_its_default_appears_where_it_varies(cli):
    def sample_sized(cell, rng, *, m=100, d=10, unused=1):
        return sample_empty(cell, rng)

    custom_claim = claim("custom", model=sample_sized)(lambda t: at_most(t.model.axes["d"], 99))
    results = sbmcheck.check(custom_claim, axes={"m": [50, 200], "d": "m/5"}, out="run", **CELL)
    assert results.to_dataframe()["axes.d"].tolist() == [10, 40]
    assert ["10", "50"] in [line.split()[1:3] for line in str(results).splitlines()]
    for format in "md", "junit":
        assert "d=10, m=50" in sbmcheck.report("run", format).text
    assert "d = 10, m = 50" in sbmcheck.report(results.select_rows(m=50), "html").text
    assert re.search(r"\b10\$? & \$?50\b", sbmcheck.report("run", "tex").text)
    assert "custom,10,6,2,2,10,50," in sbmcheck.report("run", "csv").text
    assert "unused" not in results.to_json()
    assert sbmcheck.replay("run", custom_claim, axes={"d": 10}).statistic == 10
    with pytest.raises(InputError, match="no row"):
        sbmcheck.replay("run", custom_claim, axes={"d": 11})


@pytest.mark.parametrize("field", [{"relation": "<="}, {"certificate": "text"}])
def test_invalid_exact_field_is_named(field):
    fields = {"certificate": Certificate(inequality="")} | field
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(field))} must be"):
        Exact((0, 1), **fields)
