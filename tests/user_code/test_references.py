"""References load users' code in any process, and their fingerprints detect changes."""

import functools
import os
import shutil
import subprocess
import sys
import textwrap
import threading

import cloudpickle
import pytest

from sbmcheck.errors import InputError
from sbmcheck.user_code import create_reference, load_instances, load_reference

FUNCTION_LEVEL_IMPORT = "def f():\n    import helper\n    return helper.VALUE\n"
VALUE = "VALUE = 1\n"
LAYOUTS = {
    "top": {"algo.py": "from helper import VALUE\ndef f(): return VALUE", "helper.py": VALUE},
    "function-level": {"algo.py": FUNCTION_LEVEL_IMPORT, "helper.py": VALUE},
    "chain": {
        "algo.py": FUNCTION_LEVEL_IMPORT,
        "helper.py": "from deep import *",
        "deep.py": VALUE,
    },
    "package": {
        "algo.py": "def f():\n    from kit import a\n    return a.value()",
        "kit/__init__.py": "",
        "kit/a.py": "def value():\n    from . import b\n    return b.VALUE",
        "kit/b.py": VALUE,
    },
    "namespace": {
        "algo.py": "def f():\n    import kit.sub.b\n    return kit.sub.b.VALUE",
        "kit/sub/b.py": VALUE,
    },
    "path-edit": {
        "algo.py": "import os, sys\n"
        "sys.path.insert(0, os.path.join(os.path.dirname(__file__), 'lib'))\n"
        + FUNCTION_LEVEL_IMPORT,
        "helper.py": "VALUE = 'shadowed'",
        "lib/helper.py": VALUE,
    },
    "computed": {
        "algo.py": "import importlib\ndef f(n='x'): return importlib.import_module(f'h_{n}').VALUE",
        "h_x.py": VALUE,
    },
    "inside-package": {
        "__init__.py": "",
        "algo.py": "from .helper import VALUE\ndef f(): return VALUE",
        "helper.py": VALUE,
    },
    "lazy-module": {
        "algo.py": "lazy import helper, absent\ndef f(): return helper.VALUE",
        "helper.py": "lazy from deep import VALUE",
        "deep.py": VALUE,
    },
    "lazy-submodule": {
        "algo.py": "lazy import kit.a\nlazy import kit.b\ndef f(): return kit.a.b.VALUE",
        "kit/__init__.py": "",
        "kit/a.py": "lazy from . import b",
        "kit/b.py": VALUE,
    },
    "lazy-function": {
        "algo.py": "lazy from helper import f",
        "helper.py": "lazy from deep import VALUE\ndef f(): return VALUE",
        "deep.py": VALUE,
    },
    "library-name": {
        "algo.py": "import textwrap\ndef f(): return textwrap.VALUE",
        "textwrap.py": VALUE,
    },
}
parametrize_layouts = pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)


def write_project(directory, files, value=1):
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("VALUE = 1", f"VALUE = {value}"))
        os.utime(path, (1e9, 1e9))  # Equal size and mtime would make a stale .pyc look valid.
    return f"{directory}/algo.py:f"


def call_reference(reference):
    with reference.enter_scope():
        return reference.get_object()()


def run_python(code, cwd, stdin=b"", **env):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    process = subprocess.run(
        command, cwd=cwd, input=stdin, capture_output=True, env=os.environ | env
    )
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout.decode().strip()


def call_in_subprocess(references, cwd, **env):
    code = """
        import pickle, sys
        for reference in pickle.load(sys.stdin.buffer):
            with reference.enter_scope():
                print(reference.get_object()())
    """
    return run_python(code, cwd, cloudpickle.dumps(references), **env).split()


@parametrize_layouts
def test_projects_with_equal_module_names_are_isolated(tmp_path, files):
    path = sys.path[:]
    old = load_reference(write_project(tmp_path / "old", files, 1))
    new = load_reference(write_project(tmp_path / "new", files, 2))
    with old.enter_scope():
        assert [call_reference(old), call_reference(new), old.get_object()()] == [1, 2, 1]
    assert sys.path == path
    assert not {"algo", "helper", "kit"} & set(sys.modules)
    assert sys.modules["textwrap"] is textwrap


@parametrize_layouts
def test_edit_affects_only_later_references(tmp_path, files):
    spec = write_project(tmp_path, files, 1)
    before = load_reference(spec)
    write_project(tmp_path, files, 2)
    after = load_reference(spec)
    assert (call_reference(before), call_reference(after)) == (1, 2)
    assert before.fingerprints != after.fingerprints
    edited = next(name for name, text in files.items() if text == VALUE)
    with pytest.raises(InputError, match=f"{edited} changed"):
        load_reference(before.spec, expect=before.fingerprints)
    assert call_reference(load_reference(after.spec, expect=after.fingerprints)) == 2


def test_references_load_without_their_files(tmp_path):
    references = [
        load_reference(write_project(tmp_path / "deleted" / f"p{index}", files, index))
        for index, files in enumerate(LAYOUTS.values())
    ]
    shutil.rmtree(tmp_path / "deleted")
    assert call_in_subprocess(references, tmp_path) == [str(index) for index in range(len(LAYOUTS))]


def test_fingerprints_ignore_location_and_unrelated_files(tmp_path):
    first = load_reference(write_project(tmp_path / "a", LAYOUTS["function-level"]))
    second = load_reference(
        write_project(tmp_path / "b", LAYOUTS["function-level"] | {"notes.py": "1 / 0"})
    )
    assert first.fingerprints == second.fingerprints
    assert set(first.fingerprints) == {"algo.py", "helper.py"}


def test_changed_file_is_rejected_before_import(tmp_path):
    reference = load_reference(write_project(tmp_path, LAYOUTS["top"]))
    write_project(tmp_path, {"helper.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    with pytest.raises(InputError, match=r"helper\.py changed"):
        load_reference(reference.spec, expect=reference.fingerprints)
    assert not (tmp_path / "ran").exists()


def test_module_spec_reloads_from_another_directory(tmp_path, monkeypatch):
    write_project(tmp_path, {"kit/algo.py": FUNCTION_LEVEL_IMPORT, "helper.py": VALUE})
    monkeypatch.chdir(tmp_path)
    reference = load_reference("kit.algo:f")
    monkeypatch.chdir(tmp_path.parent)
    assert set(reference.fingerprints) == {"kit/algo.py", "helper.py"}
    assert call_reference(load_reference(reference.spec, expect=reference.fingerprints)) == 1


def test_import_outside_the_snapshot_raises(tmp_path):
    code = f"import sys\ndef f():\n    sys.path.append({str(tmp_path / 'lib')!r})\n    import late"
    reference = load_reference(write_project(tmp_path, {"algo.py": code, "lib/late.py": ""}))
    with pytest.raises(ImportError, match="top of the file"):
        call_reference(reference)


def test_loading_another_project_during_an_import_keeps_the_search_path(tmp_path):
    inner_spec = write_project(tmp_path / "inner", LAYOUTS["top"], 2)
    code = f"from sbmcheck.user_code import load_reference\nload_reference({inner_spec!r})\n"
    files = {"algo.py": code + FUNCTION_LEVEL_IMPORT, "helper.py": VALUE}
    assert call_reference(load_reference(write_project(tmp_path / "outer", files))) == 1


def test_file_named_like_a_library_does_not_shadow_it(tmp_path):
    write_project(
        tmp_path, {"random.py": "import random\ndef f(): return random.Random(0).randrange(1)"}
    )
    assert call_reference(load_reference(f"{tmp_path}/random.py:f")) == 0


def test_file_with_dataclass_print_bom_and_crlf_loads(tmp_path, capsys):
    code = """
        from __future__ import annotations
        import dataclasses, pickle
        print("héllo")
        @dataclasses.dataclass
        class Box:
            value: int = 3
        def f(): return pickle.loads(pickle.dumps(Box())).value
    """
    (tmp_path / "my algo.py").write_text(textwrap.dedent(code), "utf-8-sig", newline="\r\n")
    assert call_reference(load_reference(f"{tmp_path}/my algo.py:f")) == 3
    assert capsys.readouterr() == ("", "héllo\n")


def test_numba_cache_is_invalidated_by_a_helper_edit(tmp_path):
    files = {
        "algo.py": "from helper import *\n@numba.njit(cache=True)\ndef f(): return g()",
        "helper.py": "import numba\nVALUE = 1\n@numba.njit\ndef g(): return VALUE",
    }
    references = [
        load_reference(write_project(tmp_path / "deleted", files, value)) for value in (1, 2)
    ]
    shutil.rmtree(tmp_path / "deleted")
    assert call_in_subprocess(references, tmp_path, XDG_CACHE_HOME=str(tmp_path)) == ["1", "2"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys\nsys.exit(0)", r"algo.py, line 2: it calls sys.exit\(0\)"),
        ("\ndef f(:", "algo.py, line 2: SyntaxError"),
        ("import helper", "helper.py, line 1: ZeroDivisionError"),
        ("import absent", "algo.py, line 1: ModuleNotFoundError: No module named 'absent'"),
        ("lazy from helper import f", "helper.py, line 1: ZeroDivisionError"),
        ("def ff(): pass", "Did you mean 'ff'"),
    ],
)
def test_import_error_names_file_line_and_cause(tmp_path, code, message):
    with pytest.raises(InputError, match=message):
        load_reference(write_project(tmp_path, {"algo.py": code, "helper.py": "1 / 0"}))


@pytest.mark.parametrize(
    ("spec", "message"),
    [("algo.py", "file.py:name"), ("absent.py:f", "no such file"), ("absent:f", "No module named")],
)
def test_invalid_spec_raises(spec, message):
    with pytest.raises(InputError, match=message):
        load_reference(spec)


def test_load_instances_returns_each_instance_once(tmp_path):
    write_project(tmp_path, {"algo.py": "b = 2j\na = 1j\nagain = b\nother = 3"})
    assert [
        reference.get_object() for reference in load_instances(tmp_path / "algo.py", complex)
    ] == [
        2j,
        1j,
    ]


def test_only_sbmcheck_code_is_built_in():
    built_in = load_reference("sbmcheck.errors:InputError")
    assert built_in.is_built_in
    assert built_in.get_object() is InputError
    assert create_reference(InputError) == built_in
    assert not load_reference("textwrap:dedent").is_built_in


@functools.cache
def compute_fibonacci(n=10):
    return n if n < 2 else compute_fibonacci(n - 1) + compute_fibonacci(n - 2)


def add_to_fibonacci(offset=0):
    return compute_fibonacci() + offset


def test_in_memory_objects_are_pickled_by_value(tmp_path):
    values = [
        add_to_fibonacci,
        functools.partial(add_to_fibonacci, offset=1),
        lambda: compute_fibonacci(3),
    ]
    references = [create_reference(value) for value in values]
    assert call_in_subprocess(references, tmp_path) == ["55", "56", "2"]
    assert [reference.spec for reference in references] == [
        f"{__file__}:add_to_fibonacci",
        None,
        None,
    ]
    assert (
        call_reference(load_reference(references[0].spec, expect=references[0].fingerprints)) == 55
    )


def test_unpicklable_object_raises_with_the_cause():
    lock = threading.Lock()
    with pytest.raises(InputError, match="lock"):
        create_reference(lambda: lock)


def test_notebook_fingerprint_depends_only_on_referenced_code(tmp_path):
    write_project(tmp_path, {"helper.py": VALUE})
    code = """
        import dataclasses, pathlib, numpy as np
        from sbmcheck.user_code import create_reference
        NAMES, WEIGHTS, UNUSED = {"a", "b", "c", "d"}, np.arange(3), 0
        @dataclasses.dataclass
        class Box:
            run: object
            def size(self): return 1
        def inner(): return WEIGHTS.sum()
        def f():
            import helper
            return [inner() for name in NAMES if name in {"x", "y", "z"}]
        def print_hash(): print("".join(create_reference(Box(f)).fingerprints.values()))
        print_hash()
        UNUSED = 1; f(); print_hash()
        WEIGHTS[0] = 5; print_hash()
        def inner(): return WEIGHTS.max()
        print_hash()
        Box.size = lambda self: 2; print_hash()
        pathlib.Path("helper.py").write_text("VALUE = 2"); print_hash()
    """
    first = run_python(code, tmp_path, PYTHONHASHSEED="1").split()
    write_project(tmp_path, {"helper.py": VALUE})
    assert run_python("\n\n" + code, tmp_path, PYTHONHASHSEED="2").split() == first
    assert first[0] == first[1]
    assert len(set(first)) == 5
