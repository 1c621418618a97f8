"""Real signals to real processes, at random times."""

import json
import os
import random
import resource
import signal
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

import sbmcheck
from sbmcheck.engine.signals import defer_interrupts

SLOW_CLAIM = """
    import os, time
    from sbmcheck import at_most, claim

    @claim("slow")
    def slow(t):
        if not os.path.exists("no-delay"):
            time.sleep(0.02)
        with open("calls", "a") as file:
            print(os.getpid(), t.index, file=file)
        return at_most(t.rng().random(), 0.98)
"""
RUN = "check slow.py -n 10 -a 2 -b 1 --trials 3000 --jobs 2 --json"
RNG = random.Random(0)


def read_calls():
    lines = Path("calls").read_text().splitlines() if Path("calls").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_more_trials(min_count):
    target = len(read_calls()) + min_count + RNG.randrange(40)
    wait_until(lambda: len(read_calls()) > target)


def have_all_exited(processes):
    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_running, processes))


def compute_rows(**options):
    """Run the request of RUN without delays. With `no_workers`, that starts no process."""
    Path("no-delay").touch()
    results = sbmcheck.check("slow.py", n=10, a=2, b=1, trials=3000, **options)
    return json.loads(results.to_json())["rows"]


def resume_matches_uninterrupted_run():
    return compute_rows(out="run", resume=True) == compute_rows()


def test_run_resumes_after_sigkill_sigint_and_sigterm(start_cli_process, write_file, no_workers):
    write_file("slow.py", SLOW_CLAIM)
    for stop_signal in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM):
        run = start_cli_process(f"{RUN} --out run --resume")
        wait_for_more_trials(200 if stop_signal == signal.SIGKILL else 10)
        child_processes = psutil.Process(run.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group; a kill reaches the parent alone.
        (os.killpg if stop_signal == signal.SIGINT else os.kill)(run.pid, stop_signal)
        stdout, stderr = run.communicate(timeout=60)
        wait_until(lambda child_processes=child_processes: have_all_exited(child_processes))
        if stop_signal != signal.SIGKILL:
            assert (run.returncode, json.loads(stdout)["partial"]) == (130, True)
            assert json.loads(stdout)["rows"][0]["verdict"] == "inconclusive"
            assert "--resume" in stderr
            assert "Traceback" not in stderr
            assert sbmcheck.load("run").partial
    # A resume recomputes the first 59 trials and the most severe ones, and reuses the others.
    counts = Counter(index for _, index in read_calls())
    assert sum(counts[index] == 1 for index in range(59, 100)) >= 30
    assert resume_matches_uninterrupted_run()


def test_killed_workers_are_replaced_and_a_concurrent_run_is_rejected(
    start_cli_process, write_file, cli, no_workers
):
    write_file("slow.py", SLOW_CLAIM)
    run = start_cli_process(f"{RUN} --out run")
    for _ in range(2):
        wait_for_more_trials(20)
        os.kill(read_calls()[-1][0], signal.SIGKILL)
    second = cli(f"{RUN} --out run --resume")
    assert second.status == 2
    assert "in use by another run" in second.err
    Path("no-delay").touch()
    assert json.loads(run.communicate(timeout=120)[0])["rows"] == compute_rows()


def test_a_full_disk_stops_the_run_and_loses_nothing_saved(
    start_cli_process, write_file, no_workers
):
    write_file("slow.py", SLOW_CLAIM)
    Path("no-delay").touch()
    run = start_cli_process(
        f"{RUN} --out run --jobs 1",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    _, stderr = run.communicate(timeout=120)
    assert (run.returncode, stderr.count("\n")) == (2, 1)
    assert "cannot be written" in stderr
    assert resume_matches_uninterrupted_run()


@pytest.mark.usefixtures("forked_workers")
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("ctypes.string_at(0)", "the worker crashed (Segmentation fault"),
        ("time.sleep(600)", "within the timeout of 1 s"),
    ],
)
def test_a_trial_that_kills_or_hangs_its_worker_is_an_error_row(cli, write_file, fault, cause):
    write_file(
        "faulty.py",
        f"""
        import ctypes, time
        from sbmcheck import at_most, claim

        @claim("faulty")
        def faulty(t):
            if t.index == 0 and t.model.a == 3:
                {fault}
            return at_most(0, 1)
        """,
    )
    cli_result = cli("check faulty.py -n 10 -a 2,3 -b 1 --timeout 1 --jobs 1 --json")
    healthy, faulty = cli_result.json["rows"]
    assert (cli_result.status, healthy["verdict"], faulty["verdict"]) == (3, "holds", "error")
    assert cause in faulty["reason"]
    assert "sbmcheck replay DIR faulty -n 10 -a 3 -b 1 -k 2 --trial 0" in faulty["reason"]


def test_interrupt_is_deferred_only_until_the_timeout():
    def run_batch(seconds):
        with defer_interrupts():
            signal.raise_signal(signal.SIGINT)
            for _ in range(int(100 * seconds)):
                time.sleep(0.01)
            finished.append(seconds)

    finished = []
    for seconds in (0.05, 60):
        with pytest.raises(KeyboardInterrupt):
            run_batch(seconds)
    assert finished == [0.05]
