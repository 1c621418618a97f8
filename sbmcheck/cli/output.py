"""What commands output: results on standard output, the rest on standard error, and a status."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from enum import IntEnum
from pathlib import Path
from typing import Any

lazy from rich import progress
lazy from rich.console import Console

import sbmcheck
from sbmcheck.errors import InputError


class ExitStatus(IntEnum):
    GATE_FAILED = 1
    INVALID_INPUT = 2
    TRIAL_ERROR = 3
    INTERRUPTED = 130


@contextmanager
def _handle_write_errors() -> Iterator[None]:
    """Report a failed write, except to a closed pipe: `| head` must not change the exit status."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Python would otherwise retry the write at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write to standard output: {error.strerror}.") from None


@_handle_write_errors()
def print_text(text: object) -> None:
    print(text)


def print_json(result: Any) -> None:
    """Print `result.to_json()` in ASCII, which is valid in every terminal encoding."""
    print_text(json.dumps(json.loads(result.to_json()), indent=1))


@_handle_write_errors()
def print_result(result: Any, as_json: bool, **summary_options: object) -> None:
    """Print a result's JSON, or else its `render_summary(**summary_options)`."""
    if as_json:
        print_json(result)
        return
    console = Console(highlight=False, markup=False, emoji=False)
    # If rich writes to a closed pipe itself, it exits with status 1.
    with console.capture() as capture:
        console.print(result.render_summary(**summary_options), crop=False)
    sys.stdout.write(capture.get())


@contextmanager
def show_progress(title: str) -> Iterator[Callable[[float, int], None]]:
    """Yield the callback of a progress bar, and redirect users' output to standard error."""
    console = Console(stderr=True)
    columns = (
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[outcome_count]:,} outcomes"),
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(*columns, console=console, transient=True, refresh_per_second=4)
    with redirect_stdout(sys.stderr), bar if console.is_terminal else nullcontext():
        task = bar.add_task(title, total=1, outcome_count=0)
        yield lambda fraction, count: bar.update(task, completed=fraction, outcome_count=count)


def print_or_export(
    results: Any, format: str | None, out: Path | None, details: bool, json: bool
) -> None:
    """Export `results` if `format` or `out` is given, and otherwise print their summary."""
    if format is None and out is None:
        print_result(results, json, details=details)
        return
    report = sbmcheck.report(results, format, out)
    if json:
        print_json(report)
    elif report.text is not None:
        with _handle_write_errors():
            sys.stdout.buffer.write(report.text.encode())  # UTF-8, as in a file.
    elif len(report.files) == 1:
        print_text(f"Wrote {report.files[0]}")
    else:
        print_text(
            f"Wrote {len(report.files)} figures into {out}" if report.files else "No figure."
        )
