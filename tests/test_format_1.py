"""Files written in format 1, which every release must open. Never regenerate them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck.checking.stopping import DecisionRule, count_trials_to_hold

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"
CHECK_RUNS = ["run", "frontier", "file-claim", "notebook-claim"]
CELL = {"n": 50, "a": 20, "b": 4}
TRIALS_TO_HOLD = count_trials_to_hold(DecisionRule(alpha=0.05))

pytestmark = pytest.mark.usefixtures("forked_workers", "copied_fixtures")


@pytest.fixture
def copied_fixtures(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    # A store names a user's file by its absolute path.
    with closing(sqlite3.connect("file-claim/trials.sqlite")) as store, store:
        directory = json.dumps(str(tmp_path.resolve()))[1:-1]
        store.execute("UPDATE facts SET value = replace(value, '/tmp/project', ?)", [directory])


def read_results(directory):
    return json.loads((FIXTURES / directory / "results.json").read_bytes())


def run_notebook(old="", new=""):
    """Return the globals of notebook.py, executed as a notebook's cell, with `old` replaced."""
    namespace = {"__name__": "__main__"}
    exec(Path("notebook.py").read_text(encoding="utf-8").replace(old, new), namespace)
    return namespace


def is_subset(old, new):
    """Return whether all of `old` is in `new`, which may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and is_subset(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_subset, old, new, strict=True))
    return old == new


def assert_rows_unchanged(directory, resumed, fields=("verdict", "trials", "failures")):
    expected = [[row[field] for field in fields] for row in read_results(directory)["rows"]]
    assert [[getattr(row, field) for field in fields] for row in resumed.rows] == expected


def assert_verdicts_unchanged(directory, resumed):
    """Check a run of claims, whose rows now stop early after fewer trials than were stored."""
    assert_rows_unchanged(directory, resumed, ("verdict", "failures"))
    expected_count = read_results(directory)["study"]["trials"] or TRIALS_TO_HOLD
    assert [row.trials for row in resumed.rows if row.trials] == [expected_count]


@pytest.mark.parametrize("directory", [*CHECK_RUNS, "comparison", "notebook-comparison"])
def test_results_load_with_every_value(directory):
    assert is_subset(read_results(directory), json.loads(sbmcheck.load(directory).to_json()))
    assert "<html" in sbmcheck.report(directory, "html").text


def test_only_withdrawn_refutations_change_on_loading():
    stored, results = read_results("withdrawn"), sbmcheck.load("withdrawn")
    assert all(row["refutes"] for row in stored["rows"])
    assert {row.claim: (row.refutes, row.shows) for row in results} == {
        "lemma-10": (True, None),
        "eq-3.8": (False, None),
        **dict.fromkeys(["eq-3.44", "eq-4.14"], (False, "gap in a proof")),
        **{f"lemma-{n}-unbalanced": (False, "unstated hypothesis") for n in (10, 16, 17)},
    }
    expected_rows = [row | {"refutes": row["claim"] == "lemma-10"} for row in stored["rows"]]
    assert is_subset(expected_rows, json.loads(results.to_json())["rows"])
    assert "1 is refuted" in sbmcheck.report(results, "errata").text


@pytest.mark.parametrize("format", ["html", "md", "tex", "csv", "junit"])
@pytest.mark.parametrize("directory", CHECK_RUNS)
def test_results_render_every_claim(directory, format):
    text = sbmcheck.report(directory, format).text
    assert all(claim["id"] in text for claim in read_results(directory)["claims"])


@pytest.mark.parametrize(
    ("directory", "claim"), [("run", "corollary-3"), ("file-claim", "max-degree")]
)
def test_check_store_replays_resumes_and_extends(directory, claim):
    assert sbmcheck.replay(directory, claim).matches
    assert_verdicts_unchanged(directory, sbmcheck.check(out=directory, resume=True))
    assert sbmcheck.check(out=directory, resume=True, trials=200).rows[0].trials == 200


def test_store_resumes_after_its_claim_gains_a_setting():
    claim, directory = "algorithm-8-corrected", "earlier-settings"
    request = {"n": 240, "a": 200, "b": 10, "k": 3, "trials": 100, "out": directory, "jobs": 1}
    assert sbmcheck.replay(directory, claim).matches
    resumed = sbmcheck.check(claim, **request, resume=True)
    assert_rows_unchanged(directory, resumed)
    assert resumed.study.intervals == "Clopper-Pearson"
    with closing(sqlite3.connect(f"{directory}/trials.sqlite")) as store:
        [(key,)] = store.execute("SELECT DISTINCT key FROM outcomes")
    assert json.loads(key)["settings"]["delete_at_20a"] is True


def test_frontier_store_resumes():
    options = {"over": "a=10:40", "n": 1000, "b": "a/5", "max_cells": 12}
    resumed = sbmcheck.frontier("lemma-10", **options, out="frontier", resume=True)
    assert_rows_unchanged("frontier", resumed)


def test_notebook_claim_replays_and_resumes():
    claim = run_notebook()["norm"]
    assert sbmcheck.replay("notebook-claim", claim).matches
    resumed = sbmcheck.check(claim, **CELL, out="notebook-claim", resume=True)
    assert_verdicts_unchanged("notebook-claim", resumed)


def test_changed_notebook_claim_does_not_resume():
    claim = run_notebook("axis=1)", "axis=1) + 1")["norm"]
    with pytest.raises(sbmcheck.InputError, match="cannot resume"):
        sbmcheck.check(claim, **CELL, out="notebook-claim", resume=True)


@pytest.mark.parametrize("directory", ["comparison", "notebook-comparison"])
def test_comparison_store_resumes(directory):
    candidate = "partition" if directory == "comparison" else run_notebook()["cluster"]
    resumed = sbmcheck.compare("spectral", candidate, out=directory, resume=True)
    assert_rows_unchanged(directory, resumed, ("trials", "base_error", "candidate_error"))


def test_baseline_passes_its_own_algorithm():
    assert sbmcheck.compare("baseline.json", "spectral").passed
