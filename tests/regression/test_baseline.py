import json
import re
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck.core import sampling

GRID_OPTIONS = "-n 20 -a 10,12 -b 3 -j 1"


@pytest.fixture
def baseline_path(cli):
    result = cli(f"baseline partition {GRID_OPTIONS} --trials 30 --seed 5 --out base.json")
    assert result.status == 0
    return Path("base.json")


def test_baseline_gives_the_same_rows_as_its_algorithm(cli, baseline_path):
    recorded = cli("compare base.json spectral --trials 30 --json").json
    live = cli(f"compare partition spectral {GRID_OPTIONS} --trials 30 --seed 5 --json").json
    for recorded_row, live_row in zip(recorded["rows"], live["rows"], strict=True):
        assert recorded_row.pop("base_gamma") == pytest.approx(live_row.pop("base_gamma"))
        for name in "base_nmi", "candidate_nmi", "base_ari", "candidate_ari":
            assert recorded_row.pop(name) == pytest.approx(live_row.pop(name), abs=5e-5)
        assert (recorded_row.pop("reason") or "").startswith(live_row.pop("reason") or "")
        assert recorded_row | {"replay": None} == live_row | {"replay": None}


def test_replay_reads_the_recorded_trial(cli, baseline_path):
    replayed = cli("compare base.json partition -a 10 --replay 17 --json").json
    assert replayed["base"]["misplaced"] == replayed["candidate"]["misplaced"] > 0


def test_more_accurate_candidate_is_better_than_the_baseline(cli, baseline_path):
    assert cli("compare base.json spectral --json").json["rows"][0]["verdict"] == "better"


def test_rerecording_is_byte_identical(cli, baseline_path):
    original_bytes = baseline_path.read_bytes()
    assert cli("baseline partition --trials 30 --out base.json").status == 0
    assert baseline_path.read_bytes() == original_bytes


def test_hash_mismatch_error_names_the_cell_and_trials(cli, baseline_path, monkeypatch):
    original_sample = sampling.sample
    monkeypatch.setattr(
        sampling, "sample", lambda model, rng: original_sample(model, rng.spawn(1)[0])
    )
    result = cli("compare base.json partition -j 1")
    assert result.status == 2
    assert "graphs have changed" in result.err
    assert "n=20" in result.err
    assert "trials 0, 1, 2" in result.err


@pytest.mark.usefixtures("no_workers")
def test_inconclusive_reason_reports_too_few_recorded_trials(cli, baseline_path):
    result = cli("compare base.json sbmcheck.regression.zoo:other_random_choices -a 10 --json -j 1")
    assert "the baseline holds only 30" in result.json["rows"][0]["reason"]


@pytest.mark.usefixtures("no_workers")
def test_zero_variance_algorithm_gets_the_minimum_trial_count(tmp_path):
    def assign_one_block(adjacency, k, *, rng):
        return [0] * adjacency.shape[0]

    path = tmp_path / "base.json"
    (cell,) = sbmcheck.baseline(assign_one_block, n=5, a=2, b=1, out=path, jobs=1).cells
    assert (cell.trials, cell.error) == (1600, 0.5)
    assert path.stat().st_size < 20_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seed 1", "seed 5"),
        ("--trials 31", "contains 30"),
        ("-a 10,11", "does not contain the cell"),
    ],
)
def test_options_that_conflict_with_the_baseline_are_rejected(cli, baseline_path, options, message):
    result = cli(f"compare base.json partition {options}")
    assert (result.status, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:-40], "corrupt"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade"),
        (lambda text: text.replace('"misplaced": "', '"misplaced": "1 '), "30 trials"),
        (lambda text: text.replace('"error": 0.', '"error": 0.9'), "not the mean error rate"),
        (lambda text: text.replace('"vertices": 40', '"vertices": 0'), "corrupt"),
        (lambda text: re.sub(r'(nmis": ")\d+', r"\g<1>10001", text), "at most 10000"),
        (lambda text: re.sub(r'"a": \d+', '"a": null', text), "all of n, a, b and k"),
        (lambda text: "{}", "not a baseline"),
    ],
)
def test_corrupt_baseline_is_rejected_and_not_overwritten(cli, baseline_path, corrupt, message):
    baseline_path.write_text(text := corrupt(baseline_path.read_text()))
    for command in ("compare base.json partition", "baseline partition --out base.json"):
        result = cli(command)
        assert (result.status, message in result.err) == (2, True), result.err
    assert baseline_path.read_text() == text


def test_baseline_with_bom_and_crlf_is_accepted(cli, baseline_path):
    text = json.dumps(json.loads(baseline_path.read_text()), indent=4, sort_keys=True)
    baseline_path.write_text(text, "utf-8-sig", newline="\r\n")
    assert cli("compare base.json partition --margin 0.15").status == 0


@pytest.mark.usefixtures("no_workers")
def test_failed_trial_leaves_the_baseline_unchanged(cli, baseline_path, algorithm_file):
    original_bytes = baseline_path.read_bytes()
    result = cli("baseline algorithms.py:raise_sometimes --out base.json -j 1")
    assert result.status == 3
    assert "--replay" in result.err
    assert baseline_path.read_bytes() == original_bytes
