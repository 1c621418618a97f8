"""Each row's command is run from another directory, and must give that row."""

import json
import shlex
from collections import Counter
from pathlib import Path

import pytest
from scipy.io import mmread

import sbmcheck
from sbmcheck import at_most, claim
from sbmcheck.checking.planning import plan_cases
from sbmcheck.cli.app import run_cli
from sbmcheck.engine.options import Grid, SamplingOptions
from sbmcheck.rare_events.summary import format_portable_save_command

pytestmark = pytest.mark.usefixtures("no_workers")

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
CELL = {"n": 20, "a": 10, "b": 2}
CLAIMS = """
    from sbmcheck import Algorithm, Constant, Search, at_most, claim

    def assign_labels(adjacency, k, *, rng):
        return rng.integers(k, size=adjacency.shape[0])

    @claim("-odd [id]*, it's x=1.toml")
    @claim("uniform")
    def uniform(t, C=Constant(0.5), label="x"):
        return at_most(t.rng("x").random(), C)

    @claim("clusters")
    def clusters(t, method=Algorithm("spectral")):
        return at_most(t.run(method).score.error_rate, 0.4)

    @claim("small", cell=False, search=Search({}, lambda x: at_most(x, 1)))
    def small(t):
        return at_most(t.rng("x").random(), 2)

    @claim("raises")
    def raises(t):
        return at_most(1 / (3 - t.index), 2)
"""


@pytest.fixture(autouse=True)
def skip_reports_and_replay_workers(monkeypatch):
    monkeypatch.setattr(sbmcheck.Results, "render_html", lambda _: "")
    monkeypatch.setattr(sbmcheck.TailResults, "render_html", lambda _: "")
    monkeypatch.setattr(
        "sbmcheck.saved_runs.replay_tasks.run_isolated", lambda task, *_, **__: task()
    )


@pytest.fixture
def assert_reproduced(cli, tmp_path, monkeypatch):
    def assert_reproduced(results, ignore=()):
        (directory := tmp_path / "elsewhere").mkdir(exist_ok=True)
        monkeypatch.chdir(directory)
        commands = [results.get_check_command(row) for row in results]
        for row, command in zip(results, commands, strict=True):
            [actual] = cli(f"{command.removeprefix('sbmcheck ')} --json").json["rows"]
            omitted = dict.fromkeys(["default_axes", *ignore])
            assert actual | omitted == json.loads(row.to_json()) | omitted
        return commands

    return assert_reproduced


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3, "alpha": 0.1, "delta": 0.3, "axes": {"imbalance": [1, 1.5]}},
        {"trials": 7, "k": [2, 4], "a": "10/3", "b": "a/7"},
        {"delta": 0.3, "precision": 0.2, "max_trials": 30, "settings": {"C": 0.1 + 1.8}},
    ],
)
def test_sampled_rows(assert_reproduced, options, recwarn):
    assert_reproduced(sbmcheck.check("corollary-3", **CELL | options))


def test_exact_rows_omit_sampling_options(assert_reproduced):
    n = [10**18, 123456789 * 10**9 + 10**2]
    results = sbmcheck.check("lemma-10", "eq-3.23", n=n, a=400, b=4, seed=1, alpha=0.01)
    assert assert_reproduced(results) == [
        "sbmcheck check lemma-10 -n 1e18 -a 400 -b 4",
        "sbmcheck check lemma-10 -n 123456789000000100 -a 400 -b 4",
        "sbmcheck check eq-3.23",
    ]


@pytest.mark.parametrize("method", ["sample", "exact"])
def test_method(assert_reproduced, method):
    results = sbmcheck.check("lemma-10", "corollary-3", **CELL, delta=0.4, method=method)
    assert_reproduced(results)


def test_extended_run_keeps_its_sequential_interval(assert_reproduced, tmp_path):
    options = {"out": tmp_path / "run", "delta": 0.5}
    sbmcheck.check("corollary-3", **CELL, trials=10, **options)
    results = sbmcheck.check(trials=20, resume=True, **options)
    assert results.study.intervals == "confidence sequence"
    assert_reproduced(results)


def test_frontier_rows(assert_reproduced):
    options = {"b": 4, "max_cells": 3, "delta": 0.4}
    assert_reproduced(sbmcheck.frontier("corollary-3", over="a=10:20", n=20, **options))
    assert_reproduced(sbmcheck.frontier("lemma-10", over="n=1e5:1e12", a=400, **options))


def test_built_in_claims_without_a_cell_have_one_default_row():
    """Their commands give only an id, and so run the claim's rows of the built-in study."""
    cases, _ = plan_cases([], Grid(), SamplingOptions())
    cases = [case for case in cases if not case.claim.cell]
    assert set(Counter(case.claim.id for case in cases).values()) == {1}
    assert all(case.settings == case.claim.settings and not case.example for case in cases)


def test_examples(assert_reproduced, write_file):
    write_file("claims.py", CLAIMS)
    study = """
        counterexample = [
            {claim = "lemma-9-proof", example = {w = [7, 7, 7, 1, -11, -11]}},
            {claim = "claims.py:small", example = {x = 2}},
            {claim = "claims.py:small", example = {x = 0.5}},
        ]
    """
    results = sbmcheck.check(Path(write_file("study.toml", study)).absolute())
    assert [row.verdict for row in results] == ["fails", "fails", "inconclusive"]
    assert_reproduced(results)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lemma-9-proof --example w=1", "expected a JSON object"),
        ("lemma-9-proof --example [1]", "dictionary"),
        ("lemma-9-proof --example {} -n 5", "omit --example or the axis n"),
        ("corollary-3 --example {}", "has no search"),
    ],
)
def test_invalid_example(cli, arguments, message):
    result = cli(f"check {arguments}")
    assert result.status == 2
    assert message in result.err


def test_users_files(assert_reproduced, write_file):
    file = write_file("my project, 1/claims.py", CLAIMS)
    settings = {"clusters.method": f"{file}:assign_labels", "uniform.label": "a b='c'"}
    sbmcheck.check(file, **CELL, delta=0.3, seed=2, settings=settings, out="run")
    results = sbmcheck.load("run")
    assert len(results) == 5
    # An algorithm's name is its path as given, which is absolute in the command.
    assert_reproduced(results.select_rows("clusters"), ignore=["settings"])
    assert_reproduced(results.select_rows(["-odd*", "uniform", "small", "raises"]))


def test_built_in_claims_record_no_path():
    assert sbmcheck.check("recovery", **CELL, algorithm="spectral", delta=0.5).study.user_code == {}


def test_portable_replay(write_file, capfd):
    results = sbmcheck.check(write_file("claims.py", CLAIMS), **CELL, delta=0.3)
    results = results.select_rows(["-odd*", "small", "raises"])
    assert len(results) == 3
    # A command can be repeated, and does not conflict with another row's.
    for row in [*results, results[0]]:
        command = results.get_portable_replay_command(row)
        separator = "; " if row.verdict == "error" else " && "
        statuses = [run_cli(shlex.split(step)[1:]) for step in command.split(separator)]
        assert statuses == ([3, 3] if row.verdict == "error" else [0, 0])
        output = capfd.readouterr().out
        assert f"trial {row.worst_trial}, seed 0" in output
        assert "The run recorded the same." in output


def test_portable_command_saves_the_violating_graph_of_a_tail(cli):
    request = {"n": 10, "a": [2, 3], "b": 1, "settings": {"factor": 2}, "seed": 3}
    results = sbmcheck.estimate_tail("lemma-1", **request, max_evaluations=1000)
    for step in format_portable_save_command(results, results[1]).split(" && "):
        assert cli(step.removeprefix("sbmcheck ")).status == 0
    assert (mmread("graph.mtx", spmatrix=False) != results[1].example.adjacency).nnz == 0


def test_both_steps_of_an_error_row_have_the_timeout(write_file):
    results = sbmcheck.check(f"{write_file('claims.py', CLAIMS)}:raises", **CELL)
    study = results.study.model_copy(update={"timeout": 5.0})
    command = results.model_copy(update={"study": study}).get_portable_replay_command(results[0])
    assert ["--timeout 5.0" in step for step in command.split("; ")] == [True, True]


def test_csv_ends_with_the_command():
    results = sbmcheck.check("eq-3.23", "eq-3.25")
    header, first, _ = sbmcheck.report(results, "csv").text.splitlines()
    assert header.endswith(",command,checksum")
    assert first.endswith(",sbmcheck check eq-3.23,")


def test_code_without_a_file_gives_a_python_call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    @claim("in memory")
    def uniform(t, label="x"):
        return at_most(t.rng(label).random(), 0.5)

    def assign_labels(adjacency, k, *, rng):
        return rng.integers(k, size=adjacency.shape[0])

    options = {"delta": 0.3, "algorithm": assign_labels, "settings": {"in memory.label": " y"}}
    results = sbmcheck.check(uniform, "recovery", **CELL, **options)
    names = {"sbmcheck": sbmcheck, "uniform": uniform, "assign_labels": assign_labels}
    for row in results:
        assert eval(results.get_check_command(row), names).rows == [row]
        replayed = eval(results.get_portable_replay_command(row), names)
        assert (replayed.trial, replayed.matches) == (row.worst_trial, True)


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        (
            "file-claim",
            "sbmcheck check claims.py:max-degree -n 50 -a 20 -b 4 --solver-tolerance 0.001",
        ),
        ("notebook-claim", "sbmcheck.check(norm, n=50, a=20, b=4, solver_tolerance=0.001)"),
    ],
)
def test_format_1_results_use_the_run_command(directory, expected):
    results = sbmcheck.load(FIXTURES / directory)
    assert results.get_check_command(results[0]) == expected
