"""Premises, stated probabilities, laws, examples and samplers run in worker processes."""

import json
import math
import os
import signal
import time
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck import Certificate, Exact, at_most, claim

CELL = {"n": 10, "a": 2, "b": 1}
FAULTY_CLAIMS = """
    import os, sys, time
    from sbmcheck import Search, at_most, claim

    def hang(*arguments, **keywords):
        time.sleep(600)

    def check_trial(t):
        return at_most(0, 1)

    valid = claim("valid", exact=True)(lambda m: at_most(m.a, 100))
    exact = claim("exact", exact=True)(hang)
    law = claim("law", law=hang)(check_trial)
    premise = claim("premise", premises={"a premise": hang})(check_trial)
    probability = claim("probability", failure_probability=hang)(check_trial)
    example = claim("example", search=Search(over={}, check=hang))(check_trial)
    crash = claim("crash", exact=True)(lambda m: os._exit(7))
    system_exit = claim("system-exit", exact=True)(lambda m: sys.exit(0))
"""


@pytest.mark.usefixtures("forked_workers")
def test_timeout_crash_or_exit_in_analysis_affects_only_its_row(write_file):
    write_file("claims.py", FAULTY_CLAIMS)
    write_file(
        "study.toml",
        """
        claims = [
            "claims.py:exact", "claims.py:law", "claims.py:premise", "claims.py:probability",
            "claims.py:crash", "claims.py:system-exit", "claims.py:valid",
        ]
        counterexample = {claim = "claims.py:example", example = {x = 1}}
        """,
    )
    results = sbmcheck.check("study.toml", timeout=0.5, **CELL)
    rows = {row.claim: row for row in results}
    assert rows.pop("valid").verdict == "holds"
    assert {row.verdict for row in rows.values()} == {"error"}
    assert "crashed (exit status 7)" in rows.pop("crash").reason
    assert "SystemExit: 0" in rows.pop("system-exit").reason
    assert set(rows) == {"exact", "law", "premise", "probability", "example"}
    assert all("timeout of 0.5 s" in row.reason for row in rows.values())


def test_interrupt_during_analysis_keeps_finished_rows_and_can_be_resumed(
    start_cli_process, write_file, no_workers
):
    write_file(
        "claims.py",
        """
        import pathlib, time
        from sbmcheck import at_most, claim

        @claim("slow", exact=True)
        def check_model(m):
            if m.a == 3 and not pathlib.Path("started").exists():
                time.sleep(0.5)
                pathlib.Path("started").touch()
                time.sleep(600)
            return at_most(m.a, 100)
        """,
    )
    process = start_cli_process("check claims.py -n 10 -a 2,3,4 -b 1 --jobs 1 --out run --json")
    while not Path("started").exists():
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    results = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, results["partial"]) == (130, True)
    assert [row["verdict"] for row in results["rows"]] == ["holds", *["inconclusive"] * 2]
    assert results["study"]["alpha_per_row"] == 0.05 / 2
    assert results["rows"][1]["reason"] == "interrupted before any trial"
    assert [row.verdict for row in sbmcheck.check(out="run", resume=True)] == ["holds"] * 3


def test_built_in_analysis_gives_equal_rows_in_workers():
    options = {"n": [10**6, 10**15], "a": 400, "b": 4, "method": "exact"}
    expected = sbmcheck.check("lemma-10*", **options).rows
    assert "exact" in {row.method for row in expected}
    assert sbmcheck.check("lemma-10*", jobs=1, timeout=600, **options).rows == expected


def test_nonfinite_values_survive_serialization_of_analysis(no_workers):
    certificate = Certificate(inequality="Test.", threshold=math.inf, tails={"tail": math.nan})
    law = claim("law", exact=True)(lambda m: Exact((0, 0), certificate, bound=math.inf))
    vacuous = claim("vacuous", failure_probability=lambda m: math.inf)(lambda t: at_most(0, 1))
    law_row, vacuous_row = sbmcheck.check(law, vacuous, **CELL)
    assert (law_row.verdict, law_row.bound) == ("holds", None)
    assert law_row.certificate.threshold == math.inf
    assert math.isnan(law_row.certificate.tails["tail"])
    assert vacuous_row.reason == "its stated probability is inf"


@pytest.mark.usefixtures("forked_workers")
def test_memory_validation_runs_user_code_in_worker():
    parent_id = os.getpid()

    @claim("large", premises={"a worker process": lambda m: os.getpid() != parent_id})
    def check_edge_count(t):
        assert os.getpid() != parent_id
        return at_most(t.adjacency.nnz, 1)

    with pytest.raises(sbmcheck.InputError, match="too large to sample"):
        sbmcheck.check(check_edge_count, n=1e15, a=2, b=1)


@pytest.mark.usefixtures("forked_workers")
def test_replay_applies_timeout_to_sampler_when_saving_graph(write_file):
    write_file(
        "claims.py",
        """
        import pathlib, time
        from sbmcheck import at_most, claim
        import numpy as np

        def sample_graph(cell, rng):
            if pathlib.Path("hang").exists():
                time.sleep(600)
            return 1 - np.eye(4), [0, 0, 1, 1]

        @claim("complete", model=sample_graph, deterministic=True)
        def check_edge_count(t):
            return at_most(t.adjacency.nnz, 1)
        """,
    )
    results = sbmcheck.check("claims.py", jobs=1, out="run", **CELL)
    Path("hang").touch()
    replayed = sbmcheck.replay(results, "complete", out="graph.csv", timeout=0.5)
    assert "timeout of 0.5 s" in replayed.error
    assert (replayed.files, Path("graph.csv").exists()) == ([], False)
