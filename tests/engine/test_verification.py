"""A resumed run never uses stale trials."""

from pathlib import Path

import pytest

import sbmcheck
from sbmcheck import InputError

pytestmark = pytest.mark.usefixtures("no_workers")

USER_FILE = """
    import os
    from pathlib import Path
    import numpy as np
    from sbmcheck import Algorithm, at_most, claim
    from sbmcheck.core import spectral

    FILE_FRACTION = float(Path("fraction.txt").read_text())

    def cluster(adjacency, k, *, rng):
        labels = spectral(adjacency, k, rng=rng)
        fraction = FILE_FRACTION + float(os.environ["COLLAPSE_FRACTION"])
        return rng.permutation(labels) if rng.random() < fraction else labels

    @claim("exact", exact=True)
    def check_exact(model):
        return at_most(FILE_FRACTION, 0.05)

    @claim("rare", deterministic=True)
    def check_rare(t):
        return at_most(t.index == 400 and FILE_FRACTION, 0)

    @claim("unseeded")
    def check_unseeded(t):
        is_violated = np.random.default_rng().random() < 2 and t.index == 0 and not FILE_FRACTION
        return at_most(int(is_violated), 0)

    @claim("timing")
    def check_timing(t, algorithm=Algorithm("spectral")):
        return at_most(t.run(algorithm).seconds, float(os.environ.get("TIME_LIMIT", 99)))
"""
RUN = {"n": 20, "a": 18, "b": 1, "jobs": 1, "out": "run"}
COMMANDS = {
    "check": lambda **options: sbmcheck.check(
        "recovery", algorithm="mine.py:cluster", **RUN, **options
    ),
    "frontier": lambda **options: sbmcheck.frontier(
        "recovery", over="a=17:19:1", algorithm="mine.py:cluster", **RUN | {"a": None}, **options
    ),
    "compare": lambda **options: sbmcheck.compare(
        "spectral", "mine.py:cluster", margin=0.02, **RUN, **options
    ),
}


@pytest.fixture(autouse=True)
def _create_project(write_file, monkeypatch):
    write_file("mine.py", USER_FILE)
    write_file("fraction.txt", "0")
    monkeypatch.setenv("COLLAPSE_FRACTION", "0")


def read_run():
    return {file.name: file.read_bytes() for file in Path("run").iterdir()}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_changed_input_is_detected_and_the_run_is_unchanged(command, monkeypatch):
    run = COMMANDS[command]
    first = run()
    assert first.passed
    assert run(resume=True).rows == first.rows
    saved = read_run()
    for file_fraction, variable_fraction in ("0.1", "0"), ("0", "0.1"), ("0", "not a number"):
        Path("fraction.txt").write_text(file_fraction)
        monkeypatch.setenv("COLLAPSE_FRACTION", variable_fraction)
        with pytest.raises(InputError, match=r"mine\.py:cluster has changed.*stored trial \d+"):
            run(resume=True)
        assert read_run() == saved


def test_every_trial_is_verified_where_one_violation_decides():
    assert sbmcheck.check("mine.py:rare", trials=500, **RUN).passed
    Path("fraction.txt").write_text("0.1")
    with pytest.raises(InputError, match="stored trial 400"):
        sbmcheck.check("mine.py:rare", trials=500, resume=True, **RUN)


def test_unseeded_code_is_computed_again_even_if_its_repetitions_agree():
    assert sbmcheck.check("mine.py:unseeded", **RUN)[0].failures == 1
    Path("fraction.txt").write_text("0.1")
    with pytest.warns(UserWarning, match="cannot be verified"):
        assert sbmcheck.check(out="run", resume=True)[0].failures == 0


def test_a_resume_keeps_an_edited_report():
    sbmcheck.check("mine.py:exact", **RUN)
    sbmcheck.check(out="run", resume=True)
    Path("run/report.html").write_text("My notes")
    with pytest.warns(UserWarning, match="may have been edited"):
        sbmcheck.check(out="run", resume=True)
    assert [file.read_text() for file in Path("run").glob("report-*.html")] == ["My notes"]


def test_a_second_run_in_one_process_reads_a_changed_data_file():
    assert sbmcheck.check("mine.py:exact").passed
    Path("fraction.txt").write_text("0.1")
    assert not sbmcheck.check("mine.py:exact").passed


def test_trials_that_cannot_be_verified_are_computed_again(monkeypatch):
    # Distinguishing a clock from hidden state starts processes, and has its own test.
    monkeypatch.setattr("sbmcheck.engine.independence.has_hidden_state", lambda *_: False)
    assert sbmcheck.check("mine.py:timing", **RUN).passed
    monkeypatch.setenv("TIME_LIMIT", "0")
    with pytest.warns(UserWarning, match="cannot be verified"):
        assert sbmcheck.check(out="run", resume=True)[0].verdict == "fails"


def test_an_interrupted_verification_gives_no_verdict_and_keeps_the_results(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    COMMANDS["check"]()
    saved = read_run()
    monkeypatch.setattr("sbmcheck.engine.session.Session.compute_outcomes", interrupt)
    with pytest.raises(sbmcheck.Interrupted) as interruption:
        COMMANDS["check"](resume=True)
    assert (interruption.value.results[0].verdict, read_run()) == ("inconclusive", saved)
