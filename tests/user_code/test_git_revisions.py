"""`git:REVISION:file.py:function` runs the code of that commit, and never the current code."""

import importlib
import json
import logging
import os
import shutil
import subprocess
import sys
import traceback
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import spec_from_file_location
from pathlib import Path
from types import SimpleNamespace

import pytest

import sbmcheck
from sbmcheck.errors import InputError
from sbmcheck.user_code import load_reference
from tests.user_code.test_references import (
    FUNCTION_LEVEL_IMPORT,
    LAYOUTS,
    VALUE,
    call_in_subprocess,
    call_reference,
    write_project,
)

LIBRARY = {
    "pyproject.toml": '[project]\nname = "my-lib"',
    "src/mylib/__init__.py": "from . import core",
    "src/mylib/core.py": VALUE,
    "src/mylib/late.py": "from mylib.core import VALUE",
    "bench/algo.py": "import mylib\n"
    "def f():\n    from mylib import late\n    return mylib.core.VALUE * late.VALUE\n"
    "def load(name): return __import__(name)",
}
ALGORITHM = """
import numpy as np
from helper import VALUE
def cluster(adjacency, k, *, rng):
    n = adjacency.shape[0]
    values, vectors = np.linalg.eigh(adjacency.toarray())
    return vectors[:, -2] > 0 if VALUE == 1 else rng.integers(k, size=n)
"""


def run_git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", directory, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit_files(directory, files, value=1):
    write_project(directory, files, value)
    for name in files:
        (directory / name).touch()  # git would overlook an edit that keeps the size and mtime.
    if not (directory / ".git").exists():
        run_git(directory, "init", "--template=", "--initial-branch=main")
    run_git(directory, "add", "--all")
    run_git(directory, "commit", "--message", f"Set {value}")
    return run_git(directory, "rev-parse", "HEAD")


def call_spec(spec):
    return call_reference(load_reference(spec))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The working directory, with the user's git configuration and hook variables removed."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    (directory := tmp_path / "project").mkdir()
    monkeypatch.chdir(directory)
    yield directory
    for name in [name for name in sys.modules if name.startswith(("mylib", "helper"))]:
        del sys.modules[name]


@pytest.mark.parametrize(
    "layout",
    ["namespace", "path-edit", "computed", "inside-package", "lazy-submodule", "library-name"],
)
def test_each_side_has_its_own_modules(repository, layout):
    files = LAYOUTS[layout]
    commit_files(repository, files)
    new = load_reference(write_project(repository, files, 2))
    old = load_reference("git:HEAD:algo.py:f")
    assert [call_reference(each) for each in (old, new, old, new)] == [1, 2, 1, 2]


def test_any_revision_loads_and_the_repository_is_unchanged(repository):
    first = commit_files(repository, LAYOUTS["top"], 1)
    run_git(repository, "tag", "--annotate", "v1", "--message", "Release")
    run_git(
        repository,
        "update-ref",
        "refs/remotes/origin/main",
        commit_files(repository, LAYOUTS["top"], 2),
    )
    commit_files(repository, LAYOUTS["top"], 3)
    write_project(repository, {"helper.py": VALUE}, 44)
    run_git(repository, "stash")
    write_project(repository, {"helper.py": VALUE}, 555)
    run_git(repository, "add", "--all")

    def list_modification_times():
        return {path: path.stat().st_mtime_ns for path in repository.rglob("*")}

    before = list_modification_times()
    expected = {"HEAD": 3, "HEAD~2": 1, "v1": 1, "origin/main": 2, first[:8]: 1, "main@{1}": 2}
    expected |= {"stash@{0}": 44, "main@{2099-01-01 12:00}": 3}
    assert {name: call_spec(f"git:{name}:algo.py:f") for name in expected} == expected
    assert list_modification_times() == before


def test_spec_pins_the_commit_and_the_path(repository, monkeypatch):
    files = {f"a b/{name}": text for name, text in LAYOUTS["top"].items()}
    commit = commit_files(repository, files)
    monkeypatch.chdir("a b")
    reference = load_reference("git:HEAD:algo.py:f")
    assert reference.name == "git:HEAD:algo.py:f"
    assert reference.spec == f"git:{commit}:{repository}/a b/algo.py:f"
    assert reference.fingerprints == load_reference("algo.py:f").fingerprints
    commit_files(repository, files, 2)
    with pytest.raises(InputError, match=r"helper\.py changed"):
        load_reference(reference.name, expect=reference.fingerprints)
    monkeypatch.chdir(repository.parent)
    shutil.rmtree(repository / "a b")
    assert call_reference(load_reference(reference.spec, expect=reference.fingerprints)) == 1


def install_library(kind, repository, monkeypatch, source="src"):
    """Make the working tree's mylib importable, as each kind of installation does."""
    if kind == "path":
        monkeypatch.syspath_prepend(repository / source)
    elif kind == "finder":

        def find_spec(name, path=None, target=None):
            stem = repository / source / name.replace(".", "/")
            files = [stem / "__init__.py", stem.with_suffix(".py")]
            return next((spec_from_file_location(name, f) for f in files if f.is_file()), None)

        finder = SimpleNamespace(find_spec=find_spec)
        monkeypatch.setattr(sys, "meta_path", [finder, *sys.meta_path])
    else:
        site_packages = shutil.copytree(repository / source, repository / ".venv/site-packages")
        if kind != "copy":
            files = [str(file.relative_to(site_packages)) for file in site_packages.rglob("*.*")]
            name = "my-lib" if kind == "wheel" else "other-name"
            metadata = {
                "METADATA": f"Name: {name}\nVersion: 1",
                "RECORD": ",,\n".join(files) + ",,",
            }
            if kind == "directory":
                metadata["direct_url.json"] = json.dumps({"url": repository.as_uri()})
            write_project(site_packages / f"{name.replace('-', '_')}-1.dist-info", metadata)
        monkeypatch.syspath_prepend(site_packages)


@pytest.mark.parametrize(
    ("kind", "is_imported"), [("path", True), ("finder", False), ("copy", True), ("wheel", False)]
)
def test_installed_library_comes_from_the_revision(repository, monkeypatch, kind, is_imported):
    commit_files(repository, LIBRARY)
    write_project(repository, LIBRARY | {"src/mylib/new.py": ""}, 2)
    install_library(kind, repository, monkeypatch)
    if is_imported:
        importlib.import_module("mylib.late")
        importlib.import_module("mylib.new")
    old, new = load_reference("git:HEAD:bench/algo.py:f"), load_reference("bench/algo.py:f")
    assert [call_reference(each) for each in (old, new, old, new)] == [1, 4, 1, 4]
    assert call_spec("git:HEAD:mylib.late:VALUE.__int__") == 1
    current_module = importlib.import_module("mylib.new")
    loader = load_reference("git:HEAD:bench/algo.py:load")
    with loader.enter_scope(), pytest.raises(ModuleNotFoundError, match="is current code"):
        loader.get_object()("mylib.new")
    assert sys.modules["mylib.new"] is current_module


@pytest.mark.parametrize("kind", ["wheel", "directory"])
def test_installed_library_in_an_unknown_directory_is_rejected(repository, monkeypatch, kind):
    files = {name.replace("src/", "code/"): text for name, text in LIBRARY.items()}
    commit_files(repository, files)
    write_project(repository, files, 2)
    install_library(kind, repository, monkeypatch, "code")
    importlib.import_module("mylib.late")
    with pytest.raises(InputError, match="PYTHONPATH"):
        load_reference("git:HEAD:bench/algo.py:f")
    monkeypatch.syspath_prepend(repository / "code")
    assert call_spec("git:HEAD:bench/algo.py:f") == 1


def test_installed_namespace_package_comes_from_the_revision(repository, monkeypatch):
    files = {name: text for name, text in LIBRARY.items() if "__init__" not in name}
    files["bench/algo.py"] = "def f():\n    import mylib.late\n    return mylib.late.VALUE"
    commit_files(repository, files)
    write_project(repository, files, 2)
    install_library("wheel", repository, monkeypatch)
    importlib.import_module("mylib.late")
    assert call_spec("git:HEAD:bench/algo.py:f") == 1


@pytest.mark.parametrize("entry", ["'lib'", "{absolute!r}"])
def test_search_path_entry_in_the_working_tree_is_redirected(repository, entry):
    entry = entry.format(absolute=str(repository / "lib"))
    code = f"import sys\nsys.path.insert(0, {entry})\n{FUNCTION_LEVEL_IMPORT}"
    files = {"algo.py": code, "helper.py": "VALUE = 'shadowed'", "lib/helper.py": VALUE}
    commit_files(repository, files)
    write_project(repository, files, 2)
    assert call_spec("git:HEAD:algo.py:f") == 1


def test_uncommitted_module_is_not_imported(repository, monkeypatch):
    optional = "try: from helper import VALUE\nexcept ImportError: VALUE = 1\nf = lambda: VALUE"
    commit_files(repository, {"algo.py": FUNCTION_LEVEL_IMPORT, "optional.py": optional})
    write_project(repository, {"helper.py": VALUE}, 2)
    monkeypatch.syspath_prepend(repository)
    importlib.import_module("helper")
    assert call_spec("git:HEAD:optional.py:f") == 1
    with pytest.raises(ModuleNotFoundError, match=r"helper\.py is current code"):
        call_spec("git:HEAD:algo.py:f")


def test_generated_version_file_is_available(repository):
    commit_files(
        repository, {"mylib/__init__.py": "from ._version import VALUE\nf = lambda: VALUE"}
    )
    write_project(repository, {"mylib/_version.py": VALUE})
    reference = load_reference("git:HEAD:mylib:f")
    assert call_reference(load_reference(reference.spec, expect=reference.fingerprints)) == 1


def test_compiled_extension_is_rejected_despite_a_fallback(repository):
    code = "try: from . import fast\nexcept ImportError: pass\ndef f(): pass"
    commit_files(repository, {"mylib/__init__.py": "", "mylib/algo.py": code})
    write_project(repository, {f"mylib/fast{EXTENSION_SUFFIXES[0]}": ""})
    with pytest.raises(InputError, match=r"'mylib\.fast' is a compiled extension"):
        load_reference("git:HEAD:mylib/algo.py:f")


@pytest.mark.parametrize(
    "expression",
    [
        "(pathlib.Path(__file__).resolve().parent / 'data.txt').read_text()",
        "(importlib.resources.files('mylib') / 'data.txt').read_text()",
        "pkgutil.get_data('mylib', 'data.txt').decode()",
    ],
)
def test_data_file_is_the_committed_blob(repository, expression):
    code = f"import importlib.resources, pathlib, pkgutil\nf = lambda: {expression}"
    files = {
        ".gitattributes": "*.py export-ignore\n*.txt export-subst",
        "mylib/__init__.py": code,
        "mylib/data.txt": "$Format:%H$ VALUE = 1",
    }
    commit_files(repository, files)
    write_project(repository, files, 2)
    assert call_spec("git:HEAD:mylib:f") == "$Format:%H$ VALUE = 1"
    assert call_spec("mylib:f") == "$Format:%H$ VALUE = 2"


def test_symlinks_resolve_at_the_revision(repository, tmp_path):
    files = {"v1.py": FUNCTION_LEVEL_IMPORT, "v2.py": "f = lambda: 2", "lib/value.py": VALUE}
    Path("algo.py").symlink_to("v1.py")
    Path("helper.py").symlink_to(repository / "lib/value.py")
    Path("outside.py").symlink_to(write_project(tmp_path, LAYOUTS["top"]).removesuffix(":f"))
    commit_files(repository, files)
    write_project(repository, files, 2)
    Path("algo.py").unlink()
    Path("algo.py").symlink_to("v2.py")
    (tmp_path / "alias").symlink_to(repository)
    assert call_spec(f"git:HEAD:{tmp_path}/alias/algo.py:f") == 1
    with pytest.raises(InputError, match="no such file at the revision"):
        load_reference("git:HEAD:outside.py:f")


def test_submodule_is_at_its_recorded_commit(repository):
    commit_files(repository / "mylib", {"__init__.py": VALUE})
    commit_files(repository, {"algo.py": "from mylib import VALUE\nf = lambda: VALUE"})
    commit_files(repository / "mylib", {"__init__.py": VALUE}, 2)
    assert call_spec("git:HEAD:algo.py:f") == 1
    commit_files(repository, {})
    shutil.rmtree(repository / "mylib/.git")
    with pytest.raises(InputError, match="fetch its submodule"):
        load_reference("git:HEAD:algo.py:f")


def test_hook_in_a_linked_worktree(repository, tmp_path, monkeypatch):
    commit_files(repository, LIBRARY)
    run_git(repository, "worktree", "add", linked := tmp_path / "linked")
    commit_files(linked, LIBRARY, 3)
    write_project(repository, {"helper.py": ""})
    monkeypatch.syspath_prepend(repository)
    install_library("path", repository, monkeypatch)
    monkeypatch.chdir(linked / "bench")
    monkeypatch.setenv("GIT_DIR", str(repository / ".git/worktrees/linked"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert call_spec("git:HEAD:algo.py:f") == 9
    loader = load_reference("git:HEAD:algo.py:load")
    with loader.enter_scope(), pytest.raises(ModuleNotFoundError, match="is current code"):
        loader.get_object()("helper")


def test_worker_needs_neither_the_repository_nor_its_copy(repository, tmp_path):
    commit_files(repository, LIBRARY)
    write_project(repository, LIBRARY, 2)
    site_packages = shutil.copytree(repository / "src", tmp_path / "site-packages")
    reference = load_reference("git:HEAD:bench/algo.py:f")
    shutil.rmtree(repository)
    shutil.rmtree(reference.revision.directory)
    path = os.pathsep.join([str(site_packages), *sys.path])
    assert call_in_subprocess([reference], tmp_path, PYTHONPATH=path, PATH="") == ["1"]


def test_child_process_imports_the_revision(repository, monkeypatch):
    code = """import concurrent.futures, multiprocessing, mylib.core
def f():
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(mylib.core.get_value).result()"""
    files = LIBRARY | {
        "algo.py": code,
        "src/mylib/core.py": f"{VALUE}def get_value(): return VALUE",
    }
    commit_files(repository, files)
    write_project(repository, files, 2)
    install_library("copy", repository, monkeypatch)
    assert call_spec("git:HEAD:algo.py:f") == 1


def test_traceback_shows_the_committed_line(repository):
    commit_files(repository, {"algo.py": "def f(): return 1 / 0  # Committed."})
    write_project(repository, {"algo.py": "def f(): return 1"})
    with pytest.raises(ZeroDivisionError) as raised:
        call_spec("git:HEAD:algo.py:f")
    assert "1 / 0  # Committed." in "".join(traceback.format_exception(raised.value))


def test_invalid_spec_raises_with_the_cause(repository, tmp_path, monkeypatch):
    commit_files(repository, LAYOUTS["top"] | {"sbmcheck/__init__.py": ""})
    write_project(repository, {"new.py": ""})
    for spec, message in {
        "git:HEAD:new.py:f": "no such file at the revision HEAD",
        "git:HEAD:textwrap:dedent": "no such module at the revision HEAD",
        "git:HEAD:algo.py:ff": "Did you mean 'f'",
        "git:HEAD:algo.py": "expected git:REVISION:file.py:name",
        "git::algo.py:f": "expected git:REVISION:file.py:name",
        "git:HEAD~1:algo.py:f": "has no commit 'HEAD~1'.$",
        "git:--all:algo.py:f": "cannot start with '-'",
        "git:HEAD:sbmcheck/__init__.py:check": "a revision of itself",
        f"git:HEAD:{tmp_path}/other/algo.py:f": "git failed in",
    }.items():
        with pytest.raises(InputError, match=message):
            load_reference(spec)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs the program git"):
        load_reference("git:HEAD:algo.py:f")


@pytest.mark.parametrize(
    ("option", "message"),
    [("--depth=1", "fetch-depth: 0"), ("--filter=blob:none", "partial clone")],
)
def test_incomplete_clone_raises_with_the_remedy(repository, tmp_path, option, message):
    commit_files(repository, LAYOUTS["top"], 1)
    commit_files(repository, LAYOUTS["top"], 2)
    run_git(repository, "config", "uploadpack.allowFilter", "true")
    run_git(tmp_path, "clone", option, repository.as_uri(), "clone")
    with pytest.raises(InputError, match=message):
        load_reference(f"git:HEAD~1:{tmp_path}/clone/algo.py:f")


def test_repositorys_copy_of_sbmcheck_is_not_loaded(repository):
    code = "import sbmcheck.core\ndef f(): return sbmcheck.core.__file__"
    commit_files(repository, {"algo.py": code, "sbmcheck/__init__.py": "raise ImportError"})
    assert call_spec("git:HEAD:algo.py:f") == sbmcheck.core.__file__


def test_relative_path_names_the_committed_file(repository):
    files = {"algo.py": "def f(): return open('config.py').read()", "config.py": VALUE}
    commit_files(repository, files)
    committed_text = Path("config.py").read_text()
    write_project(repository, files, 2)
    assert call_spec("git:HEAD:algo.py:f") == committed_text != call_spec("algo.py:f")
    assert Path.cwd() == repository


def test_versions_that_share_a_registry_give_an_error(repository, no_workers, monkeypatch):
    monkeypatch.setattr("scipy.sparse.csr_array.find_labels", None, raising=False)
    code = f"""from scipy.sparse import csr_array
{VALUE}csr_array.find_labels = lambda self: [index // VALUE for index in range(8)]
def cluster(adjacency, k, *, rng): return adjacency.find_labels()"""
    commit_files(repository, {"mine.py": code})
    write_project(repository, {"mine.py": code}, 8)
    old, new = "git:HEAD:mine.py:cluster", "mine.py:cluster"
    options = {"n": 4, "a": 3, "b": 1, "trials": 2, "jobs": 1}
    (row,) = sbmcheck.compare(old, new, **options)
    assert (row.verdict, "of another algorithm" in row.reason) == ("error", True)
    sbmcheck.baseline(old, out="base.json", **options)
    (row,) = sbmcheck.compare("base.json", new, **options)
    assert (row.base_error, row.candidate_error) == (0.75, 0.5)


def test_versions_may_share_a_logger(repository, no_workers, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mine"), "filters", [])
    code = f"""import logging
{VALUE}logging.getLogger("mine").addFilter(lambda record: True)
def cluster(adjacency, k, *, rng): return logging.getLogger("mine").error("text") or [0] * 8"""
    commit_files(repository, {"mine.py": code})
    write_project(repository, {"mine.py": code}, 8)
    options = {"n": 4, "a": 3, "b": 1, "margin": 0.5, "jobs": 1}
    assert sbmcheck.compare("git:HEAD:mine.py:cluster", "mine.py:cluster", **options).passed


def test_joblib_runs_each_sides_own_code(repository):
    code = """import joblib, helper
def cluster(adjacency, k, *, rng):
    return joblib.Parallel(n_jobs=2)([joblib.delayed(helper.get_labels)()])[0]"""
    helper = f"{VALUE}def get_labels(): return [index // VALUE for index in range(8)]"
    commit_files(repository, files := {"mine.py": code, "helper.py": helper})
    write_project(repository, files, 8)
    options = {"n": 4, "a": 3, "b": 1, "trials": 2, "jobs": 1}
    (row,) = sbmcheck.compare("git:HEAD:mine.py:cluster", "mine.py:cluster", **options)
    assert (row.base_error, row.candidate_error) == (0.75, 0.5)


def test_commands_accept_a_revision(repository, tmp_path, monkeypatch, no_workers):
    files = {"mine.py": ALGORITHM, "helper.py": VALUE}
    commit_files(repository, files)
    write_project(repository, files, 2)
    old, new, cell = "git:HEAD:mine.py:cluster", "mine.py:cluster", {"n": 20, "a": 18, "b": 1}
    assert sbmcheck.compare(old, new, **cell)[0].verdict == "worse"
    Path("study.toml").write_text(f'claims = "recovery"\nalgorithm = ["{old}", "{new}"]')
    monkeypatch.chdir(tmp_path)
    options = {"trials": 90, "out": "run", **cell}
    rows = sbmcheck.check("project/study.toml", **options)
    assert [row.verdict for row in rows] == ["holds", "fails"]
    commit_files(repository, files, 2)
    with pytest.raises(InputError, match=r"cannot resume.*helper\.py"):
        sbmcheck.check("project/study.toml", resume=True, **options)
    algorithm = rows[0].settings["algorithm"]
    assert sbmcheck.replay("run", "recovery", algorithm=algorithm).matches
