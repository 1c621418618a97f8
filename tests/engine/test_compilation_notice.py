"""The notice that numba is compiling appears once, and only when sbmcheck's cache is cold."""

import json
import os
import threading

import numba

from sbmcheck.engine import compilation_notice
from sbmcheck.engine.compilation_notice import NOTICE, announce_compilation

COMPILING_CLAIM = """
    from sbmcheck import at_most, claim
    from sbmcheck.core import score

    @claim("mine", exact=True)
    def check_score(model):
        return at_most(score([0, 1], [1, 1]).misplaced, 2)
"""


def compile_function(module_name):
    def add_one(x):
        return x + 1

    add_one.__module__ = module_name
    assert numba.njit(add_one)(1) == 2


def test_notice_is_printed_once_and_not_for_user_functions(monkeypatch, capsys):
    monkeypatch.setattr(compilation_notice, "_notice_lock", threading.Lock())
    with announce_compilation():
        compile_function("user_module")
        assert capsys.readouterr() == ("", "")
        compile_function("sbmcheck.core.first")
        compile_function("sbmcheck.core.second")
    assert capsys.readouterr() == ("", f"{NOTICE}\n")


def test_worker_with_cold_cache_prints_notice_on_stderr(start_cli_process, write_file, tmp_path):
    write_file("mine.py", COMPILING_CLAIM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for expected_stderr in f"{NOTICE}\n", "":
        process = start_cli_process("check mine.py -n 10 -a 2 -b 1 --json", env=environment)
        stdout, stderr = process.communicate()
        assert stderr == expected_stderr
        assert [row["verdict"] for row in json.loads(stdout)["rows"]] == ["holds"]
