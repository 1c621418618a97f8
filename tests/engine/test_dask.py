"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import sbmcheck

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")

CLAIM_FILE = """
    import os, time
    from helper import LOG, NO_DELAY
    from sbmcheck import at_most, claim

    @claim("edges")
    def edges(t):
        time.sleep(0 if os.path.exists(NO_DELAY) else 0.02)
        with open(LOG, "a") as file:
            print(os.getppid(), file=file)
        return at_most(t.adjacency.nnz, 170)
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    loopback_options = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        "scheduler.json",
        "--no-dashboard",
    ]
    loopback_options += ["--dashboard-address", "127.0.0.1:0"]

    def start_process(role, *options):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            *loopback_options,
            *options,
        ]
        return subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL)

    processes = [start_process("scheduler", "--port", "0")]
    processes += [
        start_process("worker", "--nthreads", "1", nanny_option)
        for nanny_option in ("--nanny", "--no-nanny")
    ]
    try:
        with distributed.Client(scheduler_file=directory / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            scheduler_address = client.scheduler.address
        yield scheduler_address
    finally:
        for process in processes:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                member.kill()
            process.wait()


def test_client_runs_in_memory_claims_and_isolates_crashes(address, no_workers):
    crash = sbmcheck.claim("crash")(lambda t: os._exit(0))
    # Each crash starts a new process, so the healthy claim is one that loads no eigensolver.
    request = {"n": 40, "a": 12, "b": 2, "method": "sample"}
    with distributed.Client(address) as client:
        healthy, crashed = sbmcheck.check("lemma-1", crash, scheduler=client, **request)
        assert len(client.nthreads()) == 2
    assert "the worker crashed (exit status 0)" in crashed.reason
    assert healthy == sbmcheck.check("lemma-1", alpha=0.025, **request)[0]


def test_rows_are_unchanged_when_a_worker_is_killed(
    address, start_cli_process, write_file, cli, tmp_path, no_workers
):
    log, no_delay = tmp_path / "log", tmp_path / "no-delay"
    write_file("helper.py", f"LOG, NO_DELAY = {str(log)!r}, {str(no_delay)!r}")
    write_file("lemma.py", CLAIM_FILE)
    line = "check lemma.py corollary-3 -n 10 -a 5,6 -b 1 --trials 400 --json"
    run = start_cli_process(f"{line} --scheduler {address}")
    deadline = time.monotonic() + 120
    while not log.exists() or len(set(log.read_text().split())) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    # The workers must not need the files.
    Path("helper.py").rename("moved.py")
    os.kill(int(log.read_text().split()[-1]), signal.SIGKILL)
    time.sleep(0.5)
    no_delay.touch()
    stdout, _ = run.communicate(timeout=120)
    Path("moved.py").rename("helper.py")
    assert json.loads(stdout)["rows"] == cli(line).json["rows"]


def test_tails_have_the_same_rows_as_in_one_process(address, no_workers):
    request = {"n": 10, "a": 2, "b": 1, "settings": {"factor": 2.5}, "max_evaluations": 2000}
    rows = sbmcheck.estimate_tail("lemma-1", scheduler=address, **request).rows
    assert rows == sbmcheck.estimate_tail("lemma-1", **request).rows
    assert rows[0].lower_bound > 0
