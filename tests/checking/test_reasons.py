"""Reports show each part of a row's `reason` once, and leave a user's text in it unchanged."""

from pathlib import Path

import pytest

import sbmcheck
from sbmcheck import Constant, at_most, claim
from sbmcheck.reporting.sentences import describe_evidence

pytestmark = pytest.mark.usefixtures("no_workers")

CELL = {"n": 10, "a": 2, "b": 1}
CAVEAT = "with eps = 0.1; other sets untested"
FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format-1"


def describe_row(declaration):
    results = sbmcheck.check(declaration, trials=100, **CELL)
    return results[0], describe_evidence(results[0], results.claims[0])


@pytest.mark.parametrize(
    "function", [lambda t: at_most(1, 2), lambda t, C=Constant(3): at_most(1, C * 2)]
)
def test_caveat_is_complete_in_terminal_html_and_markdown(function, tmp_path):
    sbmcheck.check(claim("partial", caveat=CAVEAT)(function), out=tmp_path, **CELL)
    outputs = {
        "terminal": str(sbmcheck.load(tmp_path)),
        "html": (tmp_path / "report.html").read_text(encoding="utf-8"),
        "markdown": sbmcheck.report(tmp_path, format="md").text,
    }
    # The capital letter distinguishes the row's evidence from the statement's copy of the caveat.
    for name, text in outputs.items():
        assert CAVEAT.capitalize() in " ".join(text.split()), name


@pytest.mark.parametrize("exact", [False, True])
def test_working_constant_is_described_once(exact):
    row, text = describe_row(claim("norm", exact=exact)(lambda t, C=Constant(3): at_most(7, C * 2)))
    assert (row.verdict, row.reason) == ("fails", "with C = 3")
    assert text.lower().count("with c = 3") == 1


@pytest.mark.parametrize(("settings", "expected"), [({}, "C=3"), ({"C": 4}, "C=4")])
def test_terminal_table_heading_has_working_constant_once(settings, expected):
    declaration = claim("norm", exact=True)(lambda m, C=Constant(3): at_most(1, C * 2))
    lines = str(sbmcheck.check(declaration, settings=settings, **CELL)).splitlines()
    (heading,) = [line for line in lines if "vertices=20" in line]
    assert (heading.count("C="), expected in heading) == (1, True)


@pytest.mark.parametrize(
    ("bound", "reason", "sentence"),
    [
        (2, "no counterexample in 100 trials", "No counterexample in 100 trials."),
        (0, "violated in 100 of 100 trials", "100 counterexamples in 100 trials."),
    ],
)
def test_counterexample_count_is_described_once(bound, reason, sentence):
    row, text = describe_row(claim("count", deterministic=True)(lambda t: at_most(1, bound)))
    assert row.reason == reason
    assert text == f"{sentence} The left side averages 1; the bound is {bound}."


@pytest.mark.parametrize(("bound", "level"), [(0, "0.001"), (2, "δ = 0.05")])
def test_decision_level_is_described_once(bound, level):
    _, text = describe_row(claim("rare", failure_probability=0.001)(lambda t: at_most(1, bound)))
    assert text.count(level) == 1


def test_confirmed_counterexample_is_described_once(write_file):
    write_file(
        "claims.py",
        """
        from sbmcheck import Search, at_most, claim

        search = Search(over={}, check=lambda x: at_most(x, 1))
        small = claim("small", search=search)(lambda t: at_most(0, 1))
        """,
    )
    write_file("study.toml", '[[counterexample]]\nclaim = "claims.py:small"\nexample = {x = 2}')
    results = sbmcheck.check("study.toml")
    assert (results[0].refutes, results[0].reason) == (True, "a counterexample")
    assert describe_evidence(results[0], results.claims[0]).count("counterexample") == 1


def test_error_message_that_resembles_replay_suffix_is_complete():
    message = "no data. Replay it: sbmcheck replay elsewhere"

    def raise_error(t):
        raise ValueError(message)

    row, text = describe_row(claim("raises")(raise_error))
    assert row.reason.endswith("--trial 0")
    assert message in text
    assert "--trial" not in text


@pytest.mark.parametrize("name", ["run", "frontier", "file-claim", "notebook-claim"])
def test_format_1_reasons_are_described_once(name):
    results = sbmcheck.load(FORMAT_1_DIRECTORY / name)
    for row in results:
        text = describe_evidence(row, results.statements[row.claim]).lower()
        for clause in row.reason.lower().split("; ") if row.reason else []:
            assert text.count(clause) == 1, (row.claim, clause)
