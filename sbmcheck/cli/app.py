"""Parsing a command line, and converting exceptions to exit statuses."""

import inspect
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated
lazy from importlib import metadata

import typer

from sbmcheck.cli.commands import COMMANDS
from sbmcheck.cli.output import ExitStatus
from sbmcheck.errors import InputError
from sbmcheck.results.thesis import THESIS
lazy from sbmcheck.cli.options import add_shared_options

# The parser rewraps each paragraph that does not start with \b. ASCII suits every terminal.
HELP = f"""Find which bounds on spectral community detection hold at which (n, a, b, k).

sbmcheck tests each statement on random graphs or by an exact law, and reports where it holds,
where it fails, and the constant that it needs. You can write your own claims. The built-in ones
are from {THESIS.replace("“", '"').replace("”", '"')}.

\b
Start with:
  sbmcheck claims                                   # list the statements
  sbmcheck check corollary-3 -n 200 -a 30,50 -b 5   # test one, in seconds
  sbmcheck check                                    # test all, in minutes
"""


def run_cli(arguments: Sequence[str]) -> int:
    """Run a command line, without the program's name, and return its exit status."""
    try:
        _validate_no_repeats(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"Note: {message}", file=sys.stderr)
            app = _build_app(arguments)
            status = app(arguments or ["--help"], prog_name="sbmcheck", standalone_mode=False)
    except InputError as error:
        print(f"sbmcheck: {error}", file=sys.stderr)
        return ExitStatus.INVALID_INPUT
    except KeyboardInterrupt, typer.Abort:
        return ExitStatus.INTERRUPTED
    except typer.TyperException as error:
        print(f"sbmcheck: {error.format_message()}", file=sys.stderr)
        return ExitStatus.INVALID_INPUT
    return int(status or 0)


def _build_app(arguments: Sequence[str]) -> typer.Typer:
    """Build the options of only the commands in `arguments`, so that `--help` starts quickly."""
    # Plain help avoids importing rich, which would double the start-up time.
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(help=HELP)(_handle_global_options)
    for name, function in sorted(COMMANDS.items()):
        # Without a short help, the list of commands truncates the sentence.
        summary = (inspect.getdoc(function) or "").partition("\n")[0]
        register = app.command(name, short_help=summary)
        register(add_shared_options(function) if name in arguments else lambda: None)
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(metadata.version("sbmcheck"))
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Declare the options that precede a command."""


def _validate_no_repeats(arguments: Sequence[str]) -> None:
    """Reject a repeated option, of which the parser would silently keep only the last value."""
    flags = [argument.partition("=")[0] for argument in arguments]
    for flag in "-n", "-a", "-b", "-k":
        if flags.count(flag) > 1:
            raise InputError(
                f"{flag} is given twice. For several values, list them, as {flag} 3,4."
            )
    if flags[:1] == ["partition"] and flags.count("--algorithm") > 1:
        raise InputError("--algorithm is given twice. partition takes one: run it once for each.")
