"""Loading results, converting them to a DataFrame, and displaying them in a notebook."""

import json
from pathlib import Path

import pytest

import sbmcheck

CELL = {"n": 20, "a": 10, "b": 2, "jobs": 1}


def test_a_frontier_keeps_its_crossings(tmp_path):
    frontier = sbmcheck.frontier(
        "lemma-10", over="a=1:200", n=1000, b="a/5", method="exact", out=tmp_path
    )
    assert [(each.below, each.above) for each in frontier.crossings] == [("vacuous", "holds")]
    assert sbmcheck.load(tmp_path) == frontier


def test_a_comparison_loads_and_prints_but_has_no_errata(cli):
    comparison = sbmcheck.compare("spectral", "partition", trials=25, out="run", **CELL)
    assert sbmcheck.load("run").to_dataframe().equals(comparison.to_dataframe())
    assert "partition against spectral" in cli("report run").out
    assert cli("report run/report.html --json").json == json.loads(comparison.to_json())
    for line, message in [
        ("report run --format errata", "a comparison renders as html"),
        ("replay run recovery", "compare --replay"),
    ]:
        cli_result = cli(line)
        assert (cli_result.status, message in cli_result.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 1, "stu', "not JSON"),
        ("[]", "expected a JSON object"),
        ('{"format": 2}', "Upgrade sbmcheck"),
        ('{"format": 1, "cells": []}', "is a baseline"),
        ('{"format": 1}', "study: Field required"),
    ],
)
def test_load_error_describes_a_file_of_another_kind(write_file, text, message):
    with pytest.raises(sbmcheck.InputError, match=message):
        sbmcheck.load(write_file("some.json", text))


def test_a_data_frame_has_the_same_columns_whatever_its_rows():
    sampled = sbmcheck.check("corollary-3", **CELL)
    others = [
        sbmcheck.check("corollary-3", k=3, **CELL),
        sbmcheck.check("lemma-10", n=1e15, a=400, b=4),
        sampled.model_copy(update={"rows": []}),
    ]
    expected = sampled.to_dataframe().filter(regex=r"^(?!settings\.)")
    assert expected["constant.high"][0] == sampled[0].constant.high
    for results in others:
        frame = results.to_dataframe()
        assert list(frame)[: expected.shape[1]] == list(expected)
        assert frame["constant.high"].dtype == float


def test_dataframe_keeps_a_large_n_exact_when_another_is_null():
    results = sbmcheck.check("lemma-10", n=10**17 + 1, a=400, b=4)
    rows = [results[0], results[0].model_copy(update={"n": None})]
    assert results.model_copy(update={"rows": rows}).to_dataframe()["n"][0] == 10**17 + 1


def test_what_a_notebook_prints_is_plain_text(monkeypatch, tmp_path):
    monkeypatch.setenv("FORCE_COLOR", "1")  # As ipykernel does.
    results = sbmcheck.check("corollary-3", out=tmp_path, **CELL)
    texts = repr(results), repr(sbmcheck.replay(results, "corollary-3"))
    assert "\x1b" not in "".join(texts)
    assert "The run recorded the same." in texts[1]
    assert repr(sbmcheck.list_claims("lemma-6")).startswith("Lemma 6 (our reading) [lemma-6]\n")


def test_unsaved_results_say_how_to_get_a_replay():
    with pytest.raises(sbmcheck.InputError, match="out=DIRECTORY"):
        sbmcheck.replay(sbmcheck.check("corollary-3", **CELL), "corollary-3")


def test_moved_run_uses_its_new_directory(write_file):
    sbmcheck.check("corollary-3", out="old", **CELL)
    moved = sbmcheck.load(Path("old").rename("new"))
    assert moved.get_replay_command(moved[0]).startswith("sbmcheck replay new ")
