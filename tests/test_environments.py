"""Cluster environments: limited address space, read-only installs and concurrent runs."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck.engine.store import open_store
from sbmcheck.files import get_default_output_directory


def test_a_limited_address_space_leaves_the_verdicts_and_a_report(start_cli_process, tmp_path):
    def limit_address_space():
        resource.setrlimit(resource.RLIMIT_AS, (6_500_000 * 1024,) * 2)

    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "empty")}
    options = {"preexec_fn": limit_address_space, "env": environment}
    stdout, stderr = start_cli_process(
        "check lemma-10 -n 1e6 -a 400 -b 4 --out run", **options
    ).communicate()
    assert "Lemma 10 holds" in stdout, stderr
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "Lemma 10 holds" in page
    assert "This page has no charts" in page
    export = start_cli_process("report run --format svg --out figures", **options)
    assert ("ulimit -v" in export.communicate()[1], export.returncode) == (True, 2)


def test_an_install_and_home_without_a_cache_directory_run_uncached(write_file, tmp_path):
    # A file in place of each cache directory blocks root too, which permissions would not.
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(sbmcheck.__file__).parent, tmp_path / "sbmcheck", ignore=ignored)
    for file in package.rglob("__init__.py"):
        file.with_name("__pycache__").touch()
    home = str(tmp_path / write_file("home", ""))
    write_file(
        "mine.py",
        """
        import numba
        from sbmcheck import at_most, claim
        from sbmcheck.core import score

        double = numba.njit(cache=True)(lambda x: 2 * x)

        @claim("mine", exact=True)
        def check_score(model):
            return at_most(double(score([0, 1], [1, 1]).misplaced), 2)
        """,
    )
    environment = {"PATH": os.environ["PATH"], "HOME": home, "PYTHONPATH": str(tmp_path)}
    code = "import sbmcheck; print(sbmcheck.__file__, sbmcheck.check('mine.py').passed)"
    child = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert child.stdout.split() == [str(package / "__init__.py"), "True"], child.stderr


def test_runs_that_start_together_get_different_directories():
    assert len({get_default_output_directory() for _ in range(20)}) == 20


@pytest.mark.parametrize("name", ["a?b#c%41", "file:run"])
def test_the_store_is_opened_by_path_and_not_by_uri(write_file, monkeypatch, name):
    # This is what `as_uri` gives for a Windows UNC path, and SQLite rejects it.
    monkeypatch.setattr(Path, "as_uri", lambda _: "file://server/share/trials.sqlite")
    Path(name).mkdir()
    with open_store(Path(name, "trials.sqlite")) as store:
        store.set_metadata("answer", 1)
        store.commit()
    with open_store(Path(name, "trials.sqlite"), is_writer=False) as store:
        assert store.get_metadata("answer") == 1


def test_workers_limit_each_library_to_one_thread():
    @sbmcheck.claim("threads")
    def check_threads(t):
        libraries = "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"
        return sbmcheck.equal_to(sum(int(os.environ[f"{x}_THREADS"]) for x in libraries), 4)

    assert sbmcheck.check(check_threads, jobs=1).passed
