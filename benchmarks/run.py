"""Print sbmcheck's speed and memory, with the goal for each.

Usage: python benchmarks/run.py [ROW...]    (every row by default)
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import measure

SBMCHECK_EXECUTABLE = Path(sys.executable).with_name("sbmcheck")
# Each implementation processes about this many matrix entries, which takes a few seconds.
ENTRY_BUDGET = 4e7
RUN_COUNT = 3


def run_in_subprocess(function, *arguments):
    """Call a measurement in a fresh process with one BLAS thread."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def format_duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def format_speedup_row(description, reference_seconds, sbmcheck_seconds, goal):
    return (
        description,
        format_duration(reference_seconds),
        format_duration(sbmcheck_seconds),
        f"{reference_seconds / sbmcheck_seconds:.1f}×",
        f"{goal}×",
    )


def compare_with_references(description, cell, entry_count, *references, goal=5, **options):
    """Return the row of the run with the median ratio, among RUN_COUNT side-by-side runs."""
    trial_count = max(2, min(2000, int(ENTRY_BUDGET / entry_count)))
    runs = [time_both_sides(cell, trial_count, references, options) for _ in range(RUN_COUNT)]
    runs.sort(key=lambda seconds: seconds[0] / seconds[1])
    low, *_, high = (reference / ours for reference, ours in runs)
    return *format_speedup_row(description, *runs[RUN_COUNT // 2], goal), f"{low:.1f} to {high:.1f}"


def time_both_sides(cell, trial_count, references, options):
    """Time the fastest of `references` and sbmcheck, after checking that their means agree."""
    sbmcheck_seconds, sbmcheck_means = run_in_subprocess(
        measure.time_sbmcheck_trial, cell, trial_count, options
    )
    runs = [
        run_in_subprocess(measure.time_reference_trial, name, cell, -(-trial_count // 3))
        for name in references
    ]
    for _, means in runs:
        for claim, mean in means.items():
            if abs(mean - sbmcheck_means[claim]) > 0.05 + 0.05 * mean:
                sys.exit(f"{cell}: {claim} is {sbmcheck_means[claim]}, expected {mean}.")
    return min(seconds for seconds, _ in runs), sbmcheck_seconds


def benchmark_trial():
    for vertex_count in (500, 5_000, 50_000, 500_000):
        for degree in (5, 20, 200):
            cell = vertex_count // 2, 0.8 * degree, 0.2 * degree
            description = f"Chapter 3, {vertex_count:,} vertices, degree {degree}"
            yield compare_with_references(
                description, cell, vertex_count * max(20, degree), "baseline"
            )


def benchmark_hubs():
    description = "Hubs, 5,000 vertices, degree 20"
    axes = {"degree_spread": 1}
    yield compare_with_references(description, (2_500, 16, 4), 1e5, "baseline_hubs", axes=axes)


def benchmark_verdicts():
    for vertex_count in (6_000, 50_000, 500_000):
        cell = vertex_count // 2, 16, 4
        description = f"Tolerance 0.2, {vertex_count:,} vertices, degree 20"
        yield compare_with_references(
            description, cell, 20 * vertex_count, "baseline", goal=7, solver_tolerance=0.2
        )


def benchmark_sampling():
    for vertex_count, degree, repeat_count in ((5_000, 20, 20), (5_000, 200, 5), (200_000, 20, 5)):
        reference_seconds, sbmcheck_seconds = run_in_subprocess(
            measure.time_sampling, vertex_count // 2, 0.8 * degree, 0.2 * degree, repeat_count
        )
        yield format_speedup_row(
            f"Sampling, {vertex_count:,} vertices, degree {degree}",
            reference_seconds,
            sbmcheck_seconds,
            10,
        )


def benchmark_chapter_4():
    for n, a, k in ((4_800, 150, 3), (4_800, 400, 6), (48_000, 200, 4)):
        description = f"Chapter 4, n = {n:,}, a = {a}, k = {k}"
        yield compare_with_references(
            description, (n, a, a / 10, k), n * a / k / 2, "baseline_blocks"
        )


def benchmark_dense():
    for n in (250, 1_000, 2_500):
        description = f"Dense, {2 * n:,} vertices, p = 0.3, q = 0.1"
        yield compare_with_references(
            description, (n, 0.3 * n, 0.1 * n), 0.4 * n * n, "baseline", "baseline_dense"
        )


def benchmark_workers():
    one_worker_seconds, two_worker_seconds = run_in_subprocess(
        measure.time_workers, (2_500, 16, 4), 1_500
    )
    yield format_speedup_row(
        "Two workers against one, on one cell", one_worker_seconds, two_worker_seconds, 1.8
    )


def benchmark_harness():
    yield (
        "Harness, a user's claim and trial",
        "",
        format_duration(run_in_subprocess(measure.time_engine_overhead, 20_000)),
        "",
        "50 µs",
    )


def benchmark_memory():
    small, large = (
        run_in_subprocess(measure.measure_memory, (n, 16, 4)) for n in (500_000, 5_000_000)
    )
    peak = f"{large[1] / 1e9:.2f} GB"
    yield f"Peak memory, 1e7 vertices ({format_duration(large[2])})", "", peak, "", "4 GB"
    increases = [f"{increase / 1e9:.2f} GB" for increase, _, _ in (small, large)]
    yield (
        "A trial's memory, 1e6 and 1e7 vertices",
        *increases,
        f"{large[0] / small[0]:.1f}×",
        "≈10×",
    )


def time_command(*arguments):
    with tempfile.TemporaryDirectory() as directory:
        start = time.perf_counter()
        subprocess.run(
            [SBMCHECK_EXECUTABLE, *arguments], cwd=directory, capture_output=True, check=True
        )
        return time.perf_counter() - start


def benchmark_startup():
    small_check = "check corollary-3 lemma-6 -n 500 -a 30 -b 5"
    for command_line, goal in (("--help", "0.3 s"), (small_check, "3 s")):
        seconds = min(time_command(*command_line.split()) for _ in range(3))
        yield command_line, "", format_duration(seconds), "", goal


def benchmark_study():
    yield "check (the built-in study)", "", format_duration(time_command("check")), "", "120 s"


BENCHMARKS = {
    benchmark.__name__.removeprefix("benchmark_").replace("_", "-"): benchmark
    for benchmark in (
        benchmark_trial,
        benchmark_hubs,
        benchmark_verdicts,
        benchmark_sampling,
        benchmark_chapter_4,
        benchmark_dense,
        benchmark_workers,
        benchmark_harness,
        benchmark_startup,
        benchmark_study,
        benchmark_memory,
    )
}


def print_row(description, *values):
    print(f"| {description:<44} |", *(f"{value:>9} |" for value in values), flush=True)


def main(names):
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"Unknown row {unknown[0]!r}. Expected any of: {', '.join(BENCHMARKS)}.")
    print_row("Benchmark", "Reference", "sbmcheck", "Ratio", "Goal", "Range")
    print_row("-" * 44, *["--------:"] * 5)
    for name in names or BENCHMARKS:
        for row in BENCHMARKS[name]():
            print_row(*row)


if __name__ == "__main__":
    main(sys.argv[1:])
