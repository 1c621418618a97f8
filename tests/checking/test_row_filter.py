import numpy as np
import pytest

import sbmcheck
from sbmcheck import InputError, Results


@pytest.fixture(scope="module")
def results():
    return sbmcheck.check(
        "lemma-10", "lemma-10-corrected", "eq-3.23", n=[1e9, 1e15], a=[1 / 3, 400], b=0.1
    )


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("lemma-10", {"lemma-10"}),
        ("Lemma 10", {"lemma-10", "lemma-10-corrected"}),
        ("*-corrected", {"lemma-10-corrected"}),
        ("Chapter 3", {"lemma-10", "lemma-10-corrected", "eq-3.23"}),
        (["eq-3.23", "lemma-10"], {"eq-3.23", "lemma-10"}),
        (sbmcheck.claim("eq-3.23")(lambda t: None), {"eq-3.23"}),
    ],
)
def test_claim_selects_its_rows_and_statements(results, claim, expected):
    assert len(results.statements) == 3
    selection = results.select_rows(claim)
    assert selection.rows == [row for row in results if row.claim in expected]
    assert set(selection.statements) == expected


def test_conditions_combine_and_are_recorded(results):
    selection = results.select_rows(verdict=["Fails", "holds"], n=np.array([1e15]))
    assert selection.rows == [
        row for row in results if row.n == 10**15 and row.verdict in ("holds", "fails")
    ]
    assert selection.select_rows(a=400).study == results.study.model_copy(
        update={"selection": "verdict = fails or holds, n = 1e15, a = 400"}
    )
    assert results.select_rows(verdict="refuted").rows == [row for row in results if row.refutes]
    assert len(results.select_rows(a=1 / 3)) == 4
    assert results.select_rows() == results


def test_further_axis_matches_rows_at_its_default():
    results = sbmcheck.check("corollary-3", n=20, a=1, b=2, axes={"imbalance": [1, 2]})
    assert results.select_rows(imbalance=1, verdict="not applicable").rows == [results[0]]
    assert results.select_rows(axes={"imbalance": 2}).rows == [results[1]]


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"claim": "lema-10"}, "Did you mean 'lemma-10'"),
        ({"claim": 10}, "claim = 10: expected a name"),
        ({"verdict": "refutd"}, "Did you mean 'refuted'"),
        ({"verdicts": "holds"}, "Did you mean 'verdict'"),
        ({"a": 40}, "no row has a = 40. The nearest values are 0.33333333333333, 400"),
        ({"b": "a/5"}, "expected a number"),
        ({"n": []}, "expected a value"),
    ],
)
def test_invalid_criteria(results, criteria, message):
    with pytest.raises(InputError, match=message):
        results.select_rows(**criteria)


@pytest.mark.parametrize("verdict", ["holds", "error"])
def test_selection_prints_saves_and_exports(results, verdict, tmp_path):
    selection = results.select_rows(verdict=verdict)
    assert bool(selection) == (verdict == "holds")
    assert str(selection)
    selection.save(tmp_path)
    loaded = sbmcheck.load(tmp_path)
    assert (loaded.rows, loaded.study.selection) == (selection.rows, f"verdict = {verdict}")
    for format in "md", "tex", "csv", "junit":
        text = sbmcheck.report(selection, format).text
        assert "3.23" not in text.replace(results.study.command, "")


def test_selection_of_a_frontier_has_no_crossings():
    frontier = sbmcheck.frontier("lemma-10", over="a=10:30:10", n=1000, b="a/5")
    selection = frontier.select_rows(verdict="vacuous")
    assert type(selection) is Results
    assert [row.a for row in selection] == [10]
