import gc
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

# The suite runs one process for each core, so library threads would only compete for them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With the default of 2,000, the collector keeps traversing the modules that are being imported.
gc.set_threshold(50_000)


class CliResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture(scope="module", autouse=True)
def freeze_heap():
    """Exclude older objects from collections, and from sbmcheck's scan for random generators.

    That scan runs once for each claim of a user, and the collected suite has 400,000 objects.
    """
    gc.collect()
    gc.freeze()


@pytest.fixture
def write_file(tmp_path, monkeypatch):
    """Write a file into a temporary directory, which is also the working directory."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text), encoding="utf-8")
        return name

    return write_file


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Run a command line in this process, in a temporary directory."""
    import shlex

    from sbmcheck.cli.app import run_cli

    monkeypatch.chdir(tmp_path)

    def cli(line):
        capfd.readouterr()
        return CliResult(run_cli(shlex.split(line)), *capfd.readouterr())

    return cli


@pytest.fixture
def start_cli_process(tmp_path):
    """Start `sbmcheck` as a real process, in a process group of its own."""
    processes = []

    def start_cli_process(line, **options):
        command = [sys.executable, "-m", "sbmcheck", *line.split()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(
            subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes, **options)
        )
        return processes[-1]

    yield start_cli_process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def no_workers(monkeypatch):
    """Run users' code in this process, since starting a worker takes longer than most tests."""
    monkeypatch.setattr("sbmcheck.engine.workers.LocalWorkers._can_run_in_process", lambda *_: True)
    monkeypatch.setattr("sbmcheck.engine.workers.LocalWorkers.start_processes", lambda *_: None)


@pytest.fixture
def forked_workers(monkeypatch):
    """Fork workers from a preloaded server, which saves a second of imports in each.

    Tasks are still pickled, timed and killed. Tests of what a new interpreter imports, inherits or
    seeds must not use this fixture.
    """
    from tests.fork_server import ForkedProcess, start_fork_server

    start_fork_server()
    monkeypatch.setattr("sbmcheck.engine.processes.LokyProcess", ForkedProcess)
