import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import sbmcheck
from sbmcheck.claims.chapter3 import noise
from sbmcheck.engine import session
from sbmcheck.stats.intervals import compute_confidence_sequence

RUN = "check corollary-3 -n 60 -a 20 -b 4 --out run --json"
LOGGING_CLAIM = """
    from helper import LIMIT
    from sbmcheck import at_most, claim

    @claim("counted")
    def counted(t):
        with open("calls", "a") as file:
            print(t.model.a, t.index, file=file)
        return at_most(t.rng().random(), LIMIT)
"""


def read_run_files():
    return {file.name: file.read_bytes() for file in Path("run").iterdir()}


def execute_sql(statement):
    with closing(sqlite3.connect("run/trials.sqlite")) as db, db:
        db.execute(statement)


def test_a_run_is_never_overwritten(cli):
    cli(RUN)
    before = read_run_files()
    cli_result = cli(RUN)
    assert (cli_result.status, read_run_files()) == (2, before)
    assert "--resume" in cli_result.err


@pytest.mark.usefixtures("no_workers")
def test_extension_computes_only_missing_trials_and_uses_the_confidence_sequence(cli, write_file):
    write_file("helper.py", "LIMIT = 2")
    line = f"check {write_file('counted.py', LOGGING_CLAIM)} -n 10 -b 1 --out run --json"
    first = cli(f"{line} -a 2 --trials 80").json
    assert cli(f"{line} -a 2 --trials 80 --resume").json["rows"] == first["rows"]
    assert cli("check --out run --resume --json").json["rows"] == first["rows"]
    extended = cli(f"{line} -a 3 --trials 100 --resume").json
    calls = Path("calls").read_text().splitlines()
    assert len(set(calls)) == 200
    # Only the trials that a resume verifies, and the two that the probe uses, are repeated.
    assert all(
        calls.count(f"3.0 {index}") + calls.count(f"3 {index}") == 1 for index in range(2, 100)
    )
    assert sum(count > 1 for count in Counter(calls).values()) <= 59 + 10 + 2
    assert extended["study"]["intervals"] == "confidence sequence"
    assert [(row["a"], *row["interval"]) for row in extended["rows"]] == [
        (a, *compute_confidence_sequence(0, 100, 0.025)) for a in (2, 3)
    ]

    write_file("helper.py", "LIMIT = 3")
    for request in (f"{line} -a 2 --resume", "check --out run --resume", "replay run counted -a 2"):
        cli_result = cli(request)
        assert cli_result.status == 2
        assert "helper.py" in cli_result.err


def test_an_extended_run_has_the_rows_of_a_fresh_one(cli):
    cli(RUN)
    extended_command = "check corollary-3 lemma-6 -n 60 -a 20,30 -b 4 --json"
    assert (
        cli(f"{extended_command} --out run --resume").json["rows"]
        == cli(extended_command).json["rows"]
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--seed 1", "the seed was 0 and is now 1"),
        ("--set corollary-3.factor=2", "corollary-3.factor was 20 and is now 2"),
    ],
)
def test_changed_run_is_rejected_and_unmodified(cli, change, cause):
    cli(RUN)
    before = read_run_files()
    cli_result = cli(f"{RUN} --resume {change}")
    assert (cli_result.status, read_run_files()) == (2, before)
    assert cause in cli_result.err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file.write_bytes(b"not a database" * 99), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:9000]), "is damaged"),
        (lambda file: file.write_bytes(b""), "missing or empty"),
        (
            lambda _: execute_sql("UPDATE outcomes SET records = zeroblob(length(records))"),
            "checksum",
        ),
        (lambda _: execute_sql("PRAGMA user_version = 2"), "has format 2"),
        (lambda _: execute_sql("PRAGMA application_id = 7"), "not a trial store"),
        (
            lambda _: execute_sql("UPDATE facts SET value = 0 WHERE name LIKE '%stream'"),
            "stream was 0",
        ),
    ],
)
def test_damaged_or_newer_store_is_reported_and_unmodified(cli, damage, cause):
    cli(RUN)
    damage(Path("run/trials.sqlite"))
    before = read_run_files()
    cli_result = cli(f"{RUN} --resume")
    assert (cli_result.status, read_run_files()) == (2, before)
    assert cause in cli_result.err


def test_run_keeps_its_trials_after_an_upgrade_only_if_they_match(cli, monkeypatch):
    rows = cli(RUN).json["rows"]
    monkeypatch.setattr(session, "describe_environment", lambda: {"numpy": "newer"})
    assert cli(f"{RUN} --resume").json["rows"] == rows
    monkeypatch.setattr(session, "describe_environment", lambda: {"numpy": "newest"})
    monkeypatch.setattr(noise, "noise_norm", lambda t, factor: 1.0)
    resumed = cli(f"{RUN} --resume")
    assert "different values since the upgrade" in " ".join(resumed.err.split())
    assert resumed.json["rows"][0]["statistic"]["max"] == 1
    monkeypatch.setattr(noise, "noise_norm", lambda t, factor: 2.0)
    assert "the code of corollary-3 has changed" in cli(f"{RUN} --resume").err


def test_replay_rebuilds_the_worst_trial_and_saves_its_graph(cli, monkeypatch):
    (row,) = cli(RUN).json["rows"]
    replayed = cli("replay run corollary-3 -n 60 -a 20 -b a/5 --out worst.mtx --json").json
    assert (replayed["trial"], replayed["statistic"]) == (
        row["worst_trial"],
        row["statistic"]["max"],
    )
    assert (replayed["matches"], replayed["violated"]) == (True, False)
    mean = np.kron([[20, 4], [4, 20]], np.ones((60, 60))) / 60 - np.eye(120) / 3
    deviation = scipy.io.mmread("worst.mtx", spmatrix=False).toarray() - mean
    assert np.linalg.norm(deviation, 2) == pytest.approx(replayed["statistic"], rel=1e-3)
    assert "noise_norm(20)" in cli("replay run corollary-3").out
    assert cli("replay run corollary-3 --trial 99999 --json").json["matches"] is None
    assert "no row of corollary-3 matches" in cli("replay run corollary-3 -a 21").err

    monkeypatch.setattr(noise, "noise_norm", lambda t, factor: 1.0)
    assert cli("replay run corollary-3 --trial 3").status == 1


def test_an_extension_keeps_the_options_that_it_does_not_name(cli):
    cli(f"{RUN} --delta 0.2 --alpha 0.01 --seed 4 --trials 5")
    extended_command = "check corollary-3 -n 60 -a 20,10 -b 4,a/3 --json"
    fresh = cli(f"{extended_command} --delta 0.2 --alpha 0.01 --seed 4").json["rows"]
    assert cli(f"{extended_command} --out run --resume").json["rows"] == fresh
    assert cli("replay run corollary-3 -a 10 -b a/3").status == 0


@pytest.mark.usefixtures("forked_workers")
def test_an_algorithm_with_no_file_is_replayed_when_it_is_passed_again(tmp_path):
    def assign_randomly(adjacency, k, *, rng):
        return rng.integers(k, size=adjacency.shape[0])

    sbmcheck.check("recovery", n=20, a=9, b=1, algorithm=assign_randomly, jobs=1, out=tmp_path)
    assert sbmcheck.replay(tmp_path, "recovery", algorithm=assign_randomly).matches
    with pytest.raises(sbmcheck.InputError, match="assign_randomly has no file"):
        sbmcheck.replay(tmp_path, "recovery")


def test_an_extension_keeps_the_claims_and_axes_that_it_does_not_name(cli):
    def extend_run(line):
        rows = cli(f"check {line} --out run --resume --trials 3 --json").json["rows"]
        return sorted((row["claim"], row["n"], row["a"], row["settings"]["C"]) for row in rows)

    first = extend_run("lemma-6 -n 30 -a 20 -b 4 --set C=7")
    assert extend_run("-n 40") == [*first, ("lemma-6", 40, 20, 7)]
    assert extend_run("corollary-3")[:2] == [("corollary-3", 40, 20, 3), *first]
    assert "was 20 and is now 2" in cli("check --out run --resume --set factor=2").err


@pytest.mark.filterwarnings("ignore:.*cannot certify")
@pytest.mark.usefixtures("no_workers")
def test_calling_a_claim_directly_does_not_change_its_fingerprint(tmp_path):
    spectral = sbmcheck.Algorithm("spectral")

    @sbmcheck.claim("mine")
    def check_recovery(t, algorithm=spectral):
        return sbmcheck.at_most(t.run(algorithm).score.gamma, 0.5)

    run = {"n": 50, "a": 30, "b": 2, "jobs": 1, "out": tmp_path / "run"}
    sbmcheck.check(check_recovery, trials=2, **run)
    check_recovery(sbmcheck.Trial(sbmcheck.Cell(50, 30, 2)))
    (row,) = sbmcheck.check(check_recovery, trials=3, resume=True, **run)
    assert row.trials == 3


def test_replay_takes_only_an_integer_trial(tmp_path):
    sbmcheck.check("corollary-3", n=20, a=10, b=2, jobs=1, out=tmp_path)
    assert sbmcheck.replay(tmp_path, "corollary-3", trial=np.int64(3)).matches
    for trial in (1.5, "3"):
        with pytest.raises(sbmcheck.InputError, match="expected an integer"):
            sbmcheck.replay(tmp_path, "corollary-3", trial=trial)


def test_setting_axes_are_kept_when_a_claim_gains_a_setting(tmp_path):
    options = {"n": 20, "a": 10, "b": 2, "axes": {"C": [3, 4]}, "jobs": 1, "out": tmp_path}
    expected = sbmcheck.check("corollary-3", **options)
    with closing(sqlite3.connect(tmp_path / "trials.sqlite")) as store, store:
        store.execute("DELETE FROM outcomes")
        store.execute(
            "UPDATE facts SET value = replace(value, ?, '') WHERE name IN ('cases', 'variables')",
            [r", \"factor\": 20"],
        )
        assert "factor" not in str(store.execute("SELECT value FROM facts").fetchall())
    assert sbmcheck.check(out=tmp_path, resume=True, jobs=1).rows == expected.rows


def test_replay_names_a_function_argument_without_its_address(cli):
    cli("check lemma-10 -n 50 -a 30 -b 2 --method sample --trials 2 --out run")
    quantities = cli("replay run lemma-10 --json").json["quantities"]
    assert "correction_score(make_balanced_partition)" in quantities
