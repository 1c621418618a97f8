"""Each side is scored on its own code, even if both use one cache or one pool of processes."""

from pathlib import Path

import joblib
import pytest

import sbmcheck
from sbmcheck.user_code.shared_state import bypass_shared_state

OPTIONS = {"n": 4, "a": 3, "b": 1, "trials": 2, "jobs": 1}
# Eight singletons misplace 6 of 8 vertices, and one block misplaces 4.
EXPECTED_ERRORS = (0.75, 0.5)
OLD, NEW = "old/mine.py:cluster", "new/mine.py:cluster"


@pytest.fixture
def write_versions(write_file, tmp_path):
    """Write two versions of an algorithm that differ only in a helper module."""

    def write_versions(expression, setup=""):
        for directory, block_size in ("old", 1), ("new", 8):
            helper = f"def get_labels(): return [index // {block_size} for index in range(8)]"
            write_file(f"{directory}/helper.py", helper)
            source = f"""
                import concurrent.futures, joblib, loky, helper
                from joblib.externals.loky import get_reusable_executor
                @joblib.Memory({str(tmp_path / "cache")!r}, verbose=0).cache
                def get_labels(): return helper.get_labels()
                {setup}
                def cluster(adjacency, k, *, rng): return {expression}
            """
            write_file(f"{directory}/mine.py", source)

    return write_versions


@pytest.mark.parametrize(
    "expression",
    [
        "get_labels()",
        "get_labels.call_and_shelve().get()",
        "loky.get_reusable_executor(2).submit(helper.get_labels).result()",
        "get_reusable_executor(2).submit(helper.get_labels).result()",
    ],
)
def test_each_side_runs_its_own_helper(write_versions, no_workers, expression):
    write_versions(expression)
    (row,) = sbmcheck.compare(OLD, NEW, **OPTIONS)
    assert (row.base_error, row.candidate_error) == EXPECTED_ERRORS
    assert not list(Path("cache").rglob("output.pkl"))


def test_check_runs_the_helper_of_each_algorithm(write_versions, no_workers):
    write_versions("get_labels()")
    results = sbmcheck.check("minimax-rate", algorithm=[OLD, NEW], **OPTIONS, alpha=0.5, delta=0.9)
    assert tuple(row.statistic.mean for row in results) == EXPECTED_ERRORS


def test_child_processes_import_the_helper_of_their_side(write_versions, monkeypatch):
    write_versions("concurrent.futures.ProcessPoolExecutor(1).submit(helper.get_labels).result()")
    monkeypatch.chdir("new")
    monkeypatch.syspath_prepend(Path.cwd())  # As under `python -m sbmcheck`.
    (row,) = sbmcheck.compare(f"../{OLD}", "mine.py:cluster", **OPTIONS)
    assert (row.base_error, row.candidate_error) == EXPECTED_ERRORS


def test_cache_is_bypassed_on_import(write_versions):
    write_versions("LABELS", setup="LABELS = get_labels()")
    (row,) = sbmcheck.compare(OLD, NEW, **OPTIONS)
    assert (row.base_error, row.candidate_error) == EXPECTED_ERRORS


def test_cached_value_is_ignored_only_inside_the_block(tmp_path):
    values = iter(range(3))

    @joblib.Memory(tmp_path, verbose=0).cache
    def get_next_value():
        return next(values)

    assert get_next_value() == 0
    with bypass_shared_state():
        assert get_next_value() == 1
    assert get_next_value() == 0


def test_parallel_calls_work_during_an_import(write_versions, no_workers):
    setup = "LABELS = joblib.Parallel(2)([joblib.delayed(helper.get_labels)()])[0]"
    write_versions("LABELS", setup)
    (row,) = sbmcheck.compare(OLD, NEW, **OPTIONS)
    assert (row.base_error, row.candidate_error) == EXPECTED_ERRORS


def test_overlapping_blocks_restore_the_cache():
    original = joblib.memory.MemorizedFunc.__call__
    first, second = bypass_shared_state(), bypass_shared_state()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert joblib.memory.MemorizedFunc.__call__ is not original
    second.__exit__(None, None, None)
    assert joblib.memory.MemorizedFunc.__call__ is original


def test_unused_neighbour_does_not_shadow_a_library(write_file, no_workers):
    write_file("project/colorsys.py", "raise RuntimeError")
    source = """
        from importlib.util import find_spec
        def cluster(adjacency, k, *, rng):
            assert "project" not in find_spec("colorsys").origin
            return [0] * 8
    """
    write_file("project/mine.py", source)
    (row,) = sbmcheck.compare("spectral", "project/mine.py:cluster", **OPTIONS)
    assert row.candidate_error == 0.5
