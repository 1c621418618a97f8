import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sbmcheck
from sbmcheck import Algorithm, Cell, Trial
from sbmcheck.core import spectral
from sbmcheck.stats.intervals import BoundedSample
from sbmcheck.stats.paired import PairedRule

pytestmark = pytest.mark.usefixtures("forked_workers")

CLI_OPTIONS = "-n 20 -a 10 -b 3 -j 1"
OPTIONS = {"n": 20, "a": 10, "b": 3, "jobs": 1}


def test_row_statistics_match_individually_run_trials():
    (row,) = sbmcheck.compare("spectral", "partition", trials=40, seed=3, **OPTIONS)
    trials = [Trial(Cell(20, 10, 3), index, 3) for index in range(40)]
    base, candidate = (
        np.array([trial.run(Algorithm(name)).score[:2] for trial in trials])
        for name in ("spectral", "partition")
    )
    assert (row.base_gamma, row.base_error) == pytest.approx(base.mean(axis=0))
    assert (row.candidate_gamma, row.candidate_error) == pytest.approx(candidate.mean(axis=0))
    differences = (candidate - base)[:, 1]
    expected = PairedRule(0.002, 0.05, 1).compute_interval(
        BoundedSample.from_observations(differences)
    )
    assert row.interval == pytest.approx(expected)
    assert differences[row.worst_trial] == pytest.approx(differences.max())
    assert (row.wins, row.losses) == ((differences < 0).sum(), (differences > 0).sum())
    assert sum(count for *_, count in row.pairs) == 40
    assert sum(count for *_, count in row.differences) == 40


@pytest.mark.parametrize(
    ("arguments", "verdict", "status"),
    [
        ("spectral spectral", "same", 0),
        ("partition partition --trials 50", "inconclusive", 1),
        ("partition spectral", "better", 0),
        ("spectral algorithms.py:label_randomly", "worse", 1),
        ("spectral partition --max-trials 2", "inconclusive", 1),
        ("spectral partition --margin 0.5", "same", 0),
    ],
)
def test_verdicts_and_exit_statuses(cli, algorithm_file, arguments, verdict, status):
    result = cli(f"compare {arguments} {CLI_OPTIONS} --json --out run")
    assert (result.status, result.json["rows"][0]["verdict"]) == (status, verdict)
    assert result.json == json.loads(Path("run/results.json").read_text())
    assert Path("run/report.html").exists()


def test_inconclusive_row_reports_certifiable_margin_and_trials_needed(cli):
    command = f"compare spectral spectral {CLI_OPTIONS} --json"
    (row,) = cli(f"{command} --trials 50").json["rows"]
    pattern = r"50 trials can certify a margin of ([\d.]+), but not 0.002"
    margin = re.search(pattern, row["reason"])[1]
    assert cli(f"{command} --trials 50 --margin {margin}").status == 0
    assert cli(f"{command} --trials 50 --margin {float(margin) - 0.0002}").status == 1
    assert f"about {row['trials_needed']:,} trials" in row["reason"]
    assert cli(f"{command} --trials {row['trials_needed']}").status == 0


def test_default_axis_value_is_shown_if_the_axis_varies():
    result = sbmcheck.compare(
        "spectral", "partition", axes={"imbalance": [1, 2]}, trials=5, **OPTIONS
    )
    assert result.to_dataframe()["axes.imbalance"].tolist() == [1, 2]
    assert "imbalance=1 (40 vertices)" in str(result)
    assert "--axis imbalance=1 " in result[0].replay


@pytest.mark.usefixtures("no_workers")
def test_exception_affects_only_its_row_and_is_replayable(
    cli, algorithm_file, monkeypatch, tmp_path
):
    options = "-n 20,21 -a 10 -b 3 --margin 0.1 --seed 4 -j 1"
    result = cli(f"compare spectral algorithms.py:raise_sometimes {options}")
    assert result.status == 3
    assert "1 error, 1 same" in result.out
    assert "in algorithms.py:raise_sometimes: KeyError" in " ".join(result.out.split())
    (command,) = [line for line in result.out.splitlines() if "Replay: " in line]
    monkeypatch.chdir(tmp_path / "reports")
    replayed = cli(command.partition("Replay: sbmcheck ")[2] + " --out graph.mtx")
    assert replayed.status == 3
    assert 'raise KeyError("missing")' in replayed.out
    assert Path("graph.mtx").exists()


def test_crash_gives_a_replayable_error_row(cli, algorithm_file):
    (row,) = cli(f"compare spectral algorithms.py:exit_process {CLI_OPTIONS} --json").json["rows"]
    assert (row["verdict"], row["worst_trial"]) == ("error", 0)
    replayed = cli(row["replay"].removeprefix("sbmcheck") + " --json").json
    assert replayed["base"]["error"] is None
    assert "exit status 7" in replayed["candidate"]["error"]


def test_timeout_gives_an_error_row(algorithm_file):
    (row,) = sbmcheck.compare(
        "algorithms.py:cluster", "algorithms.py:block_indefinitely", timeout=0.5, **OPTIONS
    )
    assert row.verdict == "error"
    assert "--timeout 0.5" in row.replay


@pytest.mark.usefixtures("no_workers")
def test_function_without_a_file_gets_a_python_replay_expression():
    def drop_label_sometimes(adjacency, k, *, rng):
        return np.zeros(adjacency.shape[0] - (rng.random() < 0.2))

    result = sbmcheck.compare("spectral", drop_label_sometimes, **OPTIONS)
    assert "39 labels" in result[0].reason
    with pytest.raises(ValueError, match="39 labels"):
        eval(result[0].replay, {"sbmcheck": sbmcheck, "drop_label_sometimes": drop_label_sometimes})
    assert result.to_dataframe().verdict.tolist() == ["error"]


def test_helper_modules_are_isolated_and_editing_one_prevents_resume(
    cli, algorithm_file, write_file
):
    source = """
        def cluster(adjacency, k, *, rng):
            import helper
            return helper.implementation(adjacency, k, rng=rng)
    """
    for directory, name in {"old": "cluster", "new": "label_randomly"}.items():
        helper_source = f"{Path(algorithm_file).read_text()}\nimplementation = {name}"
        write_file(f"{directory}/helper.py", helper_source)
        write_file(f"{directory}/main.py", source)
    command = f"compare old/main.py:cluster new/main.py:cluster {CLI_OPTIONS} --out run --json"
    assert cli(command).json["rows"][0]["verdict"] == "worse"
    write_file("new/helper.py", Path("old/helper.py").read_text())
    resumed = cli(f"{command} --resume")
    assert (resumed.status, "helper.py" in resumed.err) == (2, True)


def test_resumed_run_equals_an_uninterrupted_run(tmp_path):
    def raise_interrupt(fraction, outcome_count):
        if outcome_count > 1:
            raise KeyboardInterrupt

    algorithms, options = ("spectral", "partition"), {"trials": 80, "seed": 2, **OPTIONS}
    with pytest.raises(sbmcheck.Interrupted) as interruption:
        sbmcheck.compare(*algorithms, out=tmp_path, progress=raise_interrupt, **options)
    assert interruption.value.results[0].verdict == "inconclusive"
    assert "partial" in (tmp_path / "report.html").read_text()
    resumed = sbmcheck.compare(*algorithms, out=tmp_path, resume=True)
    assert resumed.rows == sbmcheck.compare(*algorithms, **options).rows


def test_run_extended_after_an_upgrade_equals_a_fresh_run(tmp_path, monkeypatch):
    algorithms = "spectral", "partition"
    sbmcheck.compare(*algorithms, trials=10, out=tmp_path, **OPTIONS)
    monkeypatch.setattr("sbmcheck.engine.provenance.hash_package_source", lambda: "upgraded")
    (extended,) = sbmcheck.compare(*algorithms, trials=20, out=tmp_path, resume=True)
    assert extended == sbmcheck.compare(*algorithms, trials=20, **OPTIONS)[0]


@pytest.mark.parametrize(
    ("options", "cells"),
    [
        ("", [(400, 8, 1, 2), (250, 20, 6, 2), (200, 60, 30, 2)]),
        ("-a 30 -b a/5", [(400, 30, 6, 2), (250, 30, 6, 2), (200, 30, 6, 2)]),
        ("-k 3", [(1200, 24, 3, 3), (750, 60, 18, 3), (600, 180, 90, 3)]),
        ("-n 30 -a 9 -b 1 --axis imbalance=1,2", [(30, 9, 1, 2)] * 2),
    ],
)
def test_omitted_axes_come_from_the_default_cells(cli, options, cells):
    rows = cli(f"compare auto auto --trials 1 --json -j 1 {options}").json["rows"]
    assert [tuple(row[name] for name in "nabk") for row in rows] == cells


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("spectral spectrl", "Did you mean 'spectral'"),
        ("spectral base.json", "put a baseline first"),
        ("absent.json spectral", "cannot read the baseline"),
        ("spectral spectral --margin -1", "margin"),
        ("spectral spectral --margin nan", "margin"),
        ("spectral spectral --trials 0", "trials"),
        ("spectral spectral --axis colour=1", "unknown axis"),
        ("spectral spectral -n 1e12", "too large"),
        ("spectral spectral -n 10 -a 20 -b 1", "a = 20"),
        ("spectral spectral --replay 3", "exactly one cell to replay, got 3"),
        ("spectral spectral -n 20 -a 10 -b 3 --replay -1", "trial = -1"),
        ("spectral spectral -n 20 -a 10 -b 3 --axis colour=1 --replay 3", "unknown axis"),
    ],
)
def test_invalid_input_is_rejected_before_writing_output(cli, arguments, message):
    result = cli(f"compare {arguments}")
    assert (result.status, message in result.err) == (2, True), result.err
    assert not Path("reports").exists()


def test_label_series_is_aligned_by_its_index():
    def return_sorted_series(adjacency, k, *, rng):
        return pd.Series(spectral(adjacency, k, rng=rng)).sort_values()

    trial = Trial(Cell(20, 10, 3))
    expected_score = trial.run(Algorithm("spectral")).score
    assert trial.run(Algorithm(return_sorted_series)).score == expected_score
