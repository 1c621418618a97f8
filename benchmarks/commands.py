"""Time every command and its Python function at three sizes, and print a Markdown table.

    python benchmarks/commands.py                           # every row
    python benchmarks/commands.py check-exact report        # some rows
    python benchmarks/commands.py --source ../old --source .    # two checkouts, side by side

Each measurement is a new process, in wall time. The Python column first makes the small call
untimed, and so leaves out the imports. Large inputs compile further loops on their first use, so
run the table twice after installing, or use `--repeat 3`.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sbmcheck.formatting import format_command

COMMAND_NAMES = {"estimate_tail": "tail", "diff_runs": "diff", "list_claims": "claims"}
OPTION_NAMES = {"axes": "axis", "settings": "set"}
# Status 1 reports a finding, such as a counterexample, and also a traceback.
FINDING_STATUS = 1

CLAIM_SOURCE = '''
from sbmcheck import at_most, claim

@claim("uniform", cell=False)
def bound_uniform(t, x=0.5):
    """A uniform variable is at most x."""
    return at_most(t.rng().random(), x)
'''
TIMING_SCRIPT = """
import contextlib, json, sys, tempfile, time, sbmcheck
for function, arguments, options in json.loads(sys.argv[1]):
    with tempfile.TemporaryDirectory(dir="..") as directory, contextlib.chdir(directory):
        start = time.perf_counter()
        getattr(sbmcheck, function)(*arguments, **options)
        seconds = time.perf_counter() - start
print(seconds)
"""


class Call(NamedTuple):
    """A call of a public function. It runs in a new directory, whose parent holds its inputs."""

    function: str
    arguments: tuple
    options: dict

    def to_command_line(self):
        options = {OPTION_NAMES.get(name, name): value for name, value in self.options.items()}
        command = COMMAND_NAMES.get(self.function, self.function)
        return shlex.split(format_command(command, *self.arguments, **options))


def make_call(function, *arguments, **options):
    return Call(function, arguments, options)


def make_exact_check(row_count, out="run"):
    """Return a check of ten values of n, and `row_count` / 10 values of a."""
    grid = {"n": "1e6:1e7:1e6", "a": f"100:{99 + row_count // 10}:1", "b": 4}
    return make_call("check", "lemma-10", **grid, method="exact", out=out)


class Workload(NamedTuple):
    unit: str
    sizes: tuple[int, ...]
    """Small, large, and ten times the large size."""
    get_call: Callable[[int], Call]
    get_input_call: Callable[[int], Call] | None = None
    """The untimed call that writes the input."""


CELL = {"n": 100, "a": 12, "b": 2}
WORKLOADS = {
    "check": Workload(
        "n",
        (500, 5000, 50_000),
        lambda n: make_call("check", "corollary-3", "lemma-6", n=n, a=30, b=5, out="run"),
    ),
    "check-trials": Workload(
        "trials",
        (100, 2000, 20_000),
        lambda count: make_call("check", "corollary-3", **CELL, trials=count, out="run"),
    ),
    "check-exact": Workload("rows", (10, 1000, 10_000), make_exact_check),
    "check-own-claim": Workload(
        "rows",
        (10, 1000, 10_000),
        lambda count: make_call(
            "check", "../uniform.py", axes={"x": f"{0.5 / count}:0.5:{0.5 / count}"}, out="run"
        ),
    ),
    "frontier": Workload(
        "trials at most",
        (200, 1000, 10_000),
        lambda count: make_call(
            "frontier",
            "corollary-3",
            over="a=5:60",
            n=100,
            b=4,
            settings={"C": 1.9},
            max_trials=count,
            out="run",
        ),
    ),
    "frontier-exact": Workload(
        "lines",
        (1, 20, 200),
        lambda count: make_call(
            "frontier", "lemma-10", over="a=1:200", n=f"1e9:{count}e9:1e9", b="a/5", out="run"
        ),
    ),
    "tail": Workload(
        "evaluations",
        (1000, 5000, 50_000),
        lambda count: make_call(
            "estimate_tail",
            "corollary-3",
            **CELL,
            settings={"C": 2.25},
            max_evaluations=count,
            out="run",
        ),
    ),
    "falsify": Workload(
        "examples",
        (50, 500, 5000),
        lambda count: make_call("falsify", "lemma-9-proof-corrected", examples=count),
    ),
    "compare": Workload(
        "trials",
        (50, 500, 5000),
        lambda count: make_call(
            "compare", "spectral", "partition", **CELL, trials=count, out="run"
        ),
    ),
    "baseline": Workload(
        "trials",
        (50, 500, 5000),
        lambda count: make_call("baseline", "spectral", **CELL, trials=count, out="baseline.json"),
    ),
    "partition": Workload(
        "n",
        (1000, 20_000, 200_000),
        lambda n: make_call("partition", f"../graph-{n}.csv", out="labels.csv"),
        lambda n: make_call("sample", n=n, a=16, b=3, out=f"../graph-{n}.csv"),
    ),
    "sample": Workload(
        "n",
        (1000, 100_000, 1_000_000),
        lambda n: make_call("sample", n=n, a=16, b=3, out="graph.csv"),
    ),
    "replay": Workload(
        "n",
        (500, 20_000, 200_000),
        lambda n: make_call("replay", f"../run-{n}", "corollary-3"),
        lambda n: make_call("check", "corollary-3", n=n, a=16, b=3, trials=1, out=f"../run-{n}"),
    ),
    "report": Workload(
        "rows",
        (10, 1000, 10_000),
        lambda count: make_call("report", f"../run-{count}", out="report.html"),
        lambda count: make_exact_check(count, f"../run-{count}"),
    ),
    "diff": Workload(
        "rows",
        (10, 1000, 10_000),
        lambda count: make_call("diff_runs", f"../run-{count}", f"../run-{count}"),
        lambda count: make_exact_check(count, f"../run-{count}"),
    ),
    "claims": Workload("", (0,), lambda _: make_call("list_claims")),
}


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    """The peak resident size of the largest process."""
    output: str


def run_python(arguments, source, input_directory):
    """Run Python on the checkout `source`, in a new directory inside `input_directory`."""
    environment = os.environ | {"PYTHONPATH": str(source.resolve())}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(dir=input_directory) as directory:
        output_file, error_file = Path(directory, "stdout"), Path(directory, "stderr")
        with output_file.open("w") as output, error_file.open("w") as errors:
            start = time.perf_counter()
            command = [sys.executable, *arguments]
            process = subprocess.Popen(
                command, cwd=directory, env=environment, stdout=output, stderr=errors
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, FINDING_STATUS) or "Traceback" in error_file.read_text():
            sys.exit(f"{shlex.join(command)} failed:\n{error_file.read_text()}")
        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        return Measurement(seconds, usage.ru_maxrss * bytes_per_unit, output_file.read_text())


def time_command(call, source, input_directory):
    return run_python(["-m", *call.to_command_line()], source, input_directory)


def time_function(workload, size, source, input_directory):
    calls = json.dumps([workload.get_call(workload.sizes[0]), workload.get_call(size)])
    return float(run_python(["-c", TIMING_SCRIPT, calls], source, input_directory).output)


def iter_rows(name, sources, repeat_count, input_directory):
    """Yield the cells of one table row for each of `sources`, which take turns at each size."""
    workload = WORKLOADS[name]
    cells = {source: ([], [], []) for source in sources}
    for size in workload.sizes:
        call = workload.get_call(size)
        if workload.get_input_call:
            time_command(workload.get_input_call(size), sources[0], input_directory)
        for source, (command_cells, function_cells, memory_cells) in cells.items():
            if size == workload.sizes[0]:
                time_command(call, source, input_directory)
            runs = [time_command(call, source, input_directory) for _ in range(repeat_count)]
            seconds = [time_function(workload, size, source, input_directory) for _ in runs]
            command_cells.append(f"{statistics.median(run.seconds for run in runs):.2f}")
            function_cells.append(f"{statistics.median(seconds):.2f}")
            memory_cells.append(f"{max(run.peak_bytes for run in runs) / 1e6:.0f}")
    sizes = " / ".join(f"{size:,}" for size in workload.sizes)
    for source, columns in cells.items():
        label = f"`{name}`" + (f" in {source}" if len(sources) > 1 else "")
        yield label, workload.unit and f"{workload.unit}: {sizes}", *map(" / ".join, columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rows", nargs="*", choices=list(WORKLOADS), help="default: all")
    parser.add_argument("--source", action="append", type=Path, help="a checkout to time")
    parser.add_argument("--repeat", type=int, default=1, help="report the median of this many runs")
    arguments = parser.parse_args()
    sources = arguments.source or [Path(__file__).parents[1]]
    print("| Row | Small / large / ten times | Command, s | Python, s | Command's memory, MB |")
    print("|---|---|--:|--:|--:|")
    for name in arguments.rows or WORKLOADS:
        with tempfile.TemporaryDirectory() as input_directory:
            Path(input_directory, "uniform.py").write_text(CLAIM_SOURCE)
            for row in iter_rows(name, sources, arguments.repeat, input_directory):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
