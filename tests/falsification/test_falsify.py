import json
import os
import subprocess
import sys
from math import sqrt

import numpy as np
import pytest
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.configuration import storage_directory
from hypothesis.extra.numpy import arrays

from sbmcheck import InputError, Search, at_most, claim, falsify, suppose
from sbmcheck.cli.app import run_cli
from sbmcheck.falsification.results import Falsification
from sbmcheck.falsification.search import isolate_hypothesis

SEARCH_CLAIM_SOURCE = '''
from hypothesis import strategies as st
from sbmcheck import Search, at_most, claim

@claim("squares", search=Search({"x": st.integers(0, 99)}, lambda x, limit: at_most(x * x, limit)))
def squares(t, limit=50):
    """Squares are small."""
'''
DETERMINISTIC_CLAIM_SOURCE = '''
@claim("few-edges", deterministic=True)
def few_edges(t):
    """No graph has more edges than vertices."""
    print("debug output")
    return at_most(t.graph.edge_count, t.model.vertices)
'''


def make_search_claim(over, check):
    return claim("example", search=Search(over, check))(lambda t: None)


def run_snippet(result, **namespace):
    exec(result.counterexample.snippet, namespace)
    return namespace["result"]


@pytest.mark.parametrize(
    "claim_id", ["lemma-9-proof", "eq-3.44", "eq-3.8", "eq-4.14", "eq-a.8", "lemma-10"]
)
def test_erratum_is_refuted_with_a_reproducing_snippet(claim_id):
    result = falsify(claim_id)
    assert result.found
    assert result.tightness > 1
    assert run_snippet(result).counterexample == result.counterexample
    assert Falsification.model_validate_json(result.to_json()) == result


def test_hill_climbing_finds_the_single_violation_in_a_large_space():
    def check(x, y):
        return at_most(10**7 - abs(x - 31_337) - abs(y - 77_001), 10**7 - 1)

    result = falsify(make_search_claim({name: st.integers(0, 10**5) for name in "xy"}, check))
    assert result.counterexample.example == {"x": 31_337, "y": 77_001}


def test_search_without_violation_reports_the_closest_example():
    def check(x):
        suppose(x % 2, "x is odd")
        return at_most(x, 20)

    result = falsify(make_search_claim({"x": st.integers(0, 10)}, check))
    assert (result.found, result.counterexample) == (False, None)
    assert (result.examples, result.judged, result.unmet) == (11, 5, {"x is odd": 6})
    assert (result.closest.example, result.tightness) == ({"x": 9}, 0.45)
    assert "9 ≤ 20 is true" in str(result)


def test_rounding_overflow_and_nan_are_not_counterexamples():
    def check(x):
        return at_most(sqrt(x * x) + 0.1 + 0.2, abs(x) + 0.3)

    result = falsify(make_search_claim({"x": st.floats()}, check), examples=200)
    assert not result.found
    assert set(result.unmet) == {"finite numbers", "finite sides"}


def test_example_with_both_sides_zero_is_not_the_closest():
    result = falsify(make_search_claim({"x": st.integers(0, 5)}, lambda x: at_most(x, 2 * x)))
    assert result.tightness == 0.5


@pytest.mark.filterwarnings("ignore:Using `assume` outside")
def test_arrays_are_serialized_as_lists_and_assume_is_supported():
    def check(v):
        assume(v[0] > 0)
        return at_most(sum(v), 5)

    @claim("sums", search=Search({"v": arrays(np.int64, 2, elements=st.integers(0, 5))}, check))
    def sums(t): ...

    result = falsify(sums)
    assert sum(result.counterexample.example["v"]) == 6
    assert run_snippet(result, sums=sums).found


def test_file_claim_gives_a_shrunk_example_and_accepts_settings(tmp_path, capsys):
    file = tmp_path / "claims.py"
    file.write_text(SEARCH_CLAIM_SOURCE)
    assert falsify(file).counterexample.example == {"x": 8}
    assert run_cli(["falsify", str(file), "--set", "squares.limit=10", "--json"]) == 1
    result = Falsification.model_validate_json(capsys.readouterr().out)
    assert result.counterexample.example == {"x": 4}
    assert run_snippet(result).found
    assert run_cli(["falsify", str(file), "--set", "limit=1e4", "--examples", "20"]) == 0
    assert "No counterexample in 20 examples" in capsys.readouterr().out


def test_deterministic_claim_is_searched_over_small_cells(tmp_path, capsys):
    file = tmp_path / "claims.py"
    file.write_text(SEARCH_CLAIM_SOURCE + DETERMINISTIC_CLAIM_SOURCE)
    assert run_cli(["falsify", f"{file}:few-edges", "--json"]) == 1
    result = Falsification.model_validate_json(capsys.readouterr().out)
    assert set(result.counterexample.example) == {"n", "a", "b", "k", "trial"}
    assert run_snippet(result).found


def test_exact_claim_is_searched_within_its_premises():
    result = falsify("eq-3.3", examples=60)
    assert not result.found
    assert set(result.unmet) == {"k = 2", "a > b > 0"}


def test_search_is_reproducible_across_processes_and_writes_no_files(tmp_path):
    def run_falsify_process(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "ascii", "CI": "true"}
        prefix = ["-c", "from sbmcheck.cli import main; main()", "falsify", *arguments]
        return subprocess.run(
            [sys.executable, *prefix], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    process = run_falsify_process("theorem-2", "--seed", "7", "--examples", "60", "--json")
    in_process_result = falsify("theorem-2", seed=7, examples=60)
    assert json.loads(process.stdout) == json.loads(in_process_result.to_json())
    assert in_process_result.closest != falsify("theorem-2", seed=8, examples=60).closest
    assert " >= " in run_falsify_process("eq-3.8").stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("selector", "options", "message"),
    [
        ("corollary-3", {}, "a single violating graph"),
        ("lema-7", {}, "Did you mean 'lemma-7'"),
        ("lemma-9*", {}, "names 3 claims"),
        ("lemma-7", {"examples": 0}, "at least 1"),
        ("lemma-7", {"settings": {"facter": 1}}, "Did you mean 'factor'"),
        ("lemma-9", {"example": {"w": [1, -1, 1, -1]}}, "no example met the conditions"),
        ("lemma-9", {"example": {"v": [1, -1]}}, "w: Missing required argument"),
        (
            make_search_claim({"x": st.integers(0, 9)}, lambda x: 1 / x),
            {},
            "{'x': 0}: ZeroDivisionError",
        ),
        (make_search_claim({"x": st.just(1)}, lambda x: x < 2), {}, "returned True"),
        (make_search_claim(st.integers(), at_most), {}, "expected a dictionary"),
        (
            make_search_claim({"x": st.fractions()}, at_most),
            {},
            "expected numbers, strings and lists",
        ),
        (make_search_claim([1, 2], at_most), {}, "expected Hypothesis strategies"),
        (make_search_claim({"x": st.nothing()}, at_most), {}, "cannot generate examples"),
    ],
)
def test_invalid_input_error_names_the_cause(selector, options, message):
    with pytest.raises(InputError, match=message):
        falsify(selector, **options)


def test_nondeterministic_violation_raises_an_error():
    statistics = iter([2])
    with pytest.raises(InputError, match="nondeterministic"):
        falsify(make_search_claim({"x": st.integers()}, lambda x: at_most(next(statistics, 0), 1)))


@pytest.mark.parametrize(
    "name",
    [
        "internal.constants_ast.Constants",
        "internal.conjecture.providers._get_local_constants",
        "internal.conjecture.providers.CONSTANTS_CACHE",
    ],
)
def test_isolation_tolerates_a_missing_private_hypothesis_name(name, monkeypatch):
    monkeypatch.delattr(f"hypothesis.{name}", raising=False)
    with isolate_hypothesis():
        monkeypatch.undo()  # The installed release needs the name in order to run.
        assert falsify("eq-3.8").found


def test_isolation_restores_the_hypothesis_home_directory():
    original_directory = storage_directory().path
    with isolate_hypothesis():
        assert storage_directory().path != original_directory
    assert storage_directory().path == original_directory
