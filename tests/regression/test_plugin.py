import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sbmcheck import Trial, at_most, claim, suppose
from sbmcheck.testing import assert_holds, assert_no_regression

OPTIONS = {"n": 20, "a": 10, "b": 3, "jobs": 1}


@claim("edge-count")
def bound_edge_count(
    t: Trial, max_edges: float = 400, ceiling: float = 780, condition: bool = True
):
    """The graph has at most max_edges edges."""
    suppose(condition, "the condition setting")
    return at_most(t.graph.edge_count, max_edges, ceiling=ceiling)


@pytest.fixture(autouse=True)
def isolate_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@pytest.mark.usefixtures("no_workers")
def test_passing_assertion_removes_its_temporary_directory(tmp_path):
    assert assert_holds(bound_edge_count, **OPTIONS)[0].verdict == "holds"
    assert not list(tmp_path.glob("sbmcheck-*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"edge-count.ceiling": 10}}, "vacuous"),
        ({"settings": {"edge-count.condition": False}}, "No row is applicable"),
        ({"settings": {"edge-count.max_edges": 270}, "max_trials": 120}, "inconclusive"),
    ],
)
@pytest.mark.usefixtures("no_workers")
def test_verdicts_other_than_holds_fail(options, message):
    with pytest.raises(AssertionError, match=message):
        assert_holds(bound_edge_count, **OPTIONS, **options)


@pytest.mark.usefixtures("no_workers")
def test_assert_holds_message_has_interval_and_replay_command(cli):
    with pytest.raises(AssertionError, match=r"\[0\.\d+, 1\]") as failure:
        assert_holds(bound_edge_count, **OPTIONS, settings={"edge-count.max_edges": 100})
    command = re.search("Replay: sbmcheck (.*)", str(failure.value))[1]
    assert cli(f"{command} --json").json["violated"]


def test_assert_no_regression_message_has_interval_and_replay_command(cli):
    with pytest.raises(AssertionError, match=r"within \[0\.") as failure:
        assert_no_regression("spectral", "partition", **OPTIONS)
    command = re.search("Replay: sbmcheck (.*)", str(failure.value))[1]
    replayed = cli(f"{command} --json").json
    assert replayed["candidate"]["misplaced"] > replayed["base"]["misplaced"]


def test_missing_baseline_fails(tmp_path):
    with pytest.raises(AssertionError, match="--sbm-update-baselines"):
        assert_no_regression(tmp_path / "absent.json", "spectral")


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_plugin_options_apply_under_xdist(write_file):
    source = """
        import pytest
        from sbmcheck.testing import assert_no_regression

        @pytest.mark.parametrize("base", ["spectral", "baselines/base.json"])
        def test_example(base):
            assert_no_regression(base, "spectral", n=20, a=10, b=3, trials=40, margin=0.1)
    """
    write_file("test_example.py", source)
    process = run_pytest("-n1", "--sbm-seed=7", "--sbm-report=out", "--sbm-update-baselines")
    assert "2 passed" in process.stdout, process.stdout
    files = [Path("baselines/base.json"), *Path("out").glob("test_example*/results.json")]
    documents = [json.loads(file.read_text()) for file in files]
    assert [document.get("study", document)["seed"] for document in documents] == [7, 7, 7]


def test_loading_the_plugin_imports_no_heavy_module(write_file):
    source = """
        import sys

        def test_example():
            assert "sbmcheck.testing.plugin" in sys.modules
            assert not {"numpy", "pydantic", "rich", "sbmcheck.checking"} & set(sys.modules)
    """
    write_file("test_other.py", source)
    assert "1 passed" in run_pytest().stdout
