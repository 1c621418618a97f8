"""The commands. Each calls one public function, prints its result and chooses the exit status."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Argument, Exit, Option
lazy from rich.console import Console

import sbmcheck
from sbmcheck.cli.output import (
    ExitStatus,
    print_json,
    print_or_export,
    print_result,
    print_text,
    show_progress,
)
from sbmcheck.cli.runs import execute_with_progress, exit_if_incomplete, omit_none
from sbmcheck.errors import InputError
lazy from sbmcheck.cli.options import parse_integer
lazy from sbmcheck.engine.options import (
    CheckKeywords,
    CompareKeywords,
    FalsifyKeywords,
    FrontierKeywords,
    ReplayKeywords,
    SampleKeywords,
    SamplingKeywords,
    TailKeywords,
    TrialKeywords,
)
lazy from sbmcheck.formatting import format_command
lazy from sbmcheck.reporting.console import transliterate_for_console
lazy from sbmcheck.reporting.exports.formats import EXPORT_FORMATS

COMMANDS: dict[str, Callable[..., None]] = {}
ALGORITHM_HELP = "A built-in name, file.py:function, module:function or git:REV:file.py:function."
RUN_HELP = "A run's directory, or its results.json."

Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Details = Annotated[bool, Option("--details", help="Print every row's figures.")]
Force = Annotated[bool, Option("--force", help="Replace existing files at --out.")]
ExportFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="|".join(EXPORT_FORMATS),
        help="By default, the extension of --out. Without either, the summary is printed.",
    ),
]
Model = Annotated[
    str | None,
    Option(metavar="FILE.py:SAMPLER", help="Your own graphs, instead of the block model's."),
]
ClaimName = Annotated[str, Argument(metavar="ID", help="A claim id, file.py or file.py:ID.")]


def register_command[F: Callable[..., None]](function: F) -> F:
    """Add `run_NAME` as the command NAME. Its docstring is its help."""
    COMMANDS[function.__name__.removeprefix("run_")] = function
    return function


@register_command
def run_claims(
    claims: Annotated[
        list[str] | None, Argument(help="Claim ids, globs, groups or file.py (default: all).")
    ] = None,
    json: Json = False,
) -> None:
    """List the claims, or explain one.

    \b
    Examples:
      sbmcheck claims chapter-3   # list a chapter's statements
      sbmcheck claims lemma-10    # show one, with its premises and erratum
    """
    print_result(sbmcheck.list_claims(*claims or ()), json)


@register_command
def run_check(
    claims: Annotated[
        list[str] | None,
        Argument(help="Claim ids, globs, groups, file.py or study.toml (default: all)."),
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Exit with 1 unless every applicable row holds.")
    ] = False,
    details: Details = False,
    json: Json = False,
    **options: Unpack[CheckKeywords],
) -> None:
    """Test claims over a grid, and write a report.

    \b
    Examples:
      sbmcheck check corollary-3 -n 200 -a 30,50 -b a/5   # by sampling
      sbmcheck check lemma-10 -n 1e15 -a 400 -b 4         # by an exact law
      sbmcheck check lemmas.py -n 100,400 -a 30 -b 5      # your own claims
    """
    results = execute_with_progress("Checking", partial(sbmcheck.check, *claims or ()), options)
    print_result(results, json, details=details)
    exit_if_incomplete(results, format_command("check", out=results.study.folder, resume=True))
    if strict and not results.passed:
        raise Exit(ExitStatus.GATE_FAILED)


@register_command
def run_frontier(
    claim: ClaimName,
    over: Annotated[
        str, Option("--over", metavar="AXIS=LOW:HIGH", help="The axis to search, as a=10:400.")
    ],
    max_cells: Annotated[
        int | None, Option(help="The cells to split alpha over (default: 40 for each line).")
    ] = None,
    details: Details = False,
    json: Json = False,
    **options: Unpack[FrontierKeywords],
) -> None:
    """Find where a claim's verdict changes along one axis."""
    search = partial(sbmcheck.frontier, claim, over=over, max_cells=max_cells)
    results = execute_with_progress("Searching", search, options)
    print_result(results, json, details=details)
    exit_if_incomplete(results, f"repeat the command with --out {results.study.folder} --resume")


@register_command
def run_tail(
    claims: Annotated[
        list[str] | None, Argument(help="Claim ids, globs, groups, file.py or study.toml.")
    ] = None,
    max_evaluations: Annotated[
        int | None,
        Option(
            metavar="N",
            parser=parse_integer,
            help="The most graphs to evaluate for each row (default: 200,000).",
        ),
    ] = None,
    details: Details = False,
    json: Json = False,
    **options: Unpack[TailKeywords],
) -> None:
    """Estimate how likely a claim is to be violated, down to 1e-12 and beyond."""
    estimate = partial(sbmcheck.estimate_tail, *claims or (), max_evaluations=max_evaluations)
    results = execute_with_progress("Splitting", estimate, options)
    print_result(results, json, details=details)
    exit_if_incomplete(results, format_command("tail", out=results.study.folder, resume=True))


@register_command
def run_falsify(
    claim: ClaimName,
    examples: Annotated[
        int | None, Option(help="The number of examples to try (default: 2000).")
    ] = None,
    json: Json = False,
    **options: Unpack[FalsifyKeywords],
) -> None:
    """Search for a counterexample, and shrink it. Exits with 1 if there is one."""
    with redirect_stdout(sys.stderr):
        result = sbmcheck.falsify(claim, **omit_none({"examples": examples, **options}))
    if json:
        print_json(result)
    else:
        # rich would wrap the lines, which breaks the snippet.
        console_options = Console().options
        for line in str(result).splitlines():
            print_text(transliterate_for_console(line, console_options))
    if result.found:
        raise Exit(ExitStatus.GATE_FAILED)


@register_command
def run_compare(
    base: Annotated[str, Argument(help="An algorithm, or a baseline file.")],
    candidates: Annotated[
        list[str], Argument(metavar="CANDIDATE...", help=f"{ALGORITHM_HELP} Several are ranked.")
    ],
    model: Model = None,
    replay: Annotated[
        int | None,
        Option(metavar="TRIAL", help="Run only this trial. --out FILE then saves its graph."),
    ] = None,
    force: Force = False,
    details: Details = False,
    json: Json = False,
    **options: Unpack[CompareKeywords],
) -> None:
    """Test whether a candidate algorithm is worse than a base, on the same graphs.

    \b
    Examples:
      sbmcheck compare git:HEAD:mine.py:cluster mine.py:cluster --max-slowdown 1.5
      sbmcheck compare spectral auto leiden -n 200 -a 4:12:2 -b 1 --trials 50
    """
    if replay is not None:
        if len(candidates) > 1:
            raise InputError(f"--replay takes one candidate, got {len(candidates)}.")
        names = TrialKeywords.__optional_keys__ | {"out"}
        keywords: dict[str, Any] = {name: options.get(name) for name in names}
        replayed = sbmcheck.replay_comparison(
            base, candidates[0], replay, model=model, force=force, **keywords
        )
        print_result(replayed, json)
        if replayed.base.error or replayed.candidate.error:
            raise Exit(ExitStatus.TRIAL_ERROR)
        return
    run = partial(sbmcheck.compare, base, candidates, model=model)
    result = execute_with_progress("Comparing", run, options)
    print_result(result, json, details=details)
    directory = result.study.folder
    command = format_command("compare", base, *candidates, model=model, out=directory, resume=True)
    exit_if_incomplete(result, command)
    if not result.passed:
        raise Exit(ExitStatus.GATE_FAILED)


@register_command
def run_baseline(
    algorithm: Annotated[str, Argument(help=ALGORITHM_HELP)],
    out: Annotated[
        Path,
        Option(metavar="FILE", help="An existing baseline is replaced, and supplies the grid."),
    ],
    model: Model = None,
    json: Json = False,
    **options: Unpack[SamplingKeywords],
) -> None:
    """Record an algorithm's results in a file, to commit and compare against."""
    try:
        with show_progress("Recording") as options["progress"]:
            result = sbmcheck.baseline(algorithm, out=out, model=model, **options)
    except sbmcheck.TrialFailed as failure:
        print(f"sbmcheck: {failure}", file=sys.stderr)
        raise Exit(ExitStatus.TRIAL_ERROR) from None
    print_result(result, json, path=out)


@register_command
def run_replay(
    directory: Annotated[Path, Argument(metavar="DIR", help="The run's directory.")],
    claim: Annotated[str, Argument(metavar="ID", help="The claim's id.")],
    trial: Annotated[int | None, Option(help="The trial's index (default: the worst).")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the graph, and its labels next to it.")
    ] = None,
    force: Force = False,
    json: Json = False,
    **options: Unpack[ReplayKeywords],
) -> None:
    """Recompute one trial, show its quantities, and save its graph."""
    result = sbmcheck.replay(directory, claim, trial=trial, out=out, force=force, **options)
    print_result(result, json)
    if result.error:
        raise Exit(ExitStatus.TRIAL_ERROR)
    if result.matches is False:
        raise Exit(ExitStatus.GATE_FAILED)


@register_command
def run_report(
    directory: Annotated[Path, Argument(metavar="DIR", help=RUN_HELP)],
    format: ExportFormat = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="For svg and pdf, also a directory (default: print)."),
    ] = None,
    details: Details = False,
    json: Json = False,
) -> None:
    """Show or export saved results. Nothing is computed."""
    print_or_export(sbmcheck.load(directory), format, out, details, json)


@register_command
def run_diff(
    old: Annotated[Path, Argument(metavar="OLD", help=RUN_HELP)],
    new: Annotated[Path, Argument(metavar="NEW", help=RUN_HELP)],
    format: ExportFormat = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The file to export to.")] = None,
    details: Details = False,
    json: Json = False,
) -> None:
    """Show what changed between two runs of check. Exits with 1 if a row no longer holds."""
    diff = sbmcheck.diff_runs(old, new)
    print_or_export(diff, format, out, details, json)
    if not diff.passed:
        raise Exit(ExitStatus.GATE_FAILED)


@register_command
def run_partition(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="An edge list, Matrix Market, .npz, GML, GraphML, Pajek or SIF; compressed too.",
        ),
    ],
    k: Annotated[
        int | None, Option("-k", help="The number of communities (default: estimated).")
    ] = None,
    algorithm: Annotated[str, Option(metavar="NAME", help=ALGORITHM_HELP)] = "auto",
    truth: Annotated[
        str | None,
        Option(metavar="FILE|ATTRIBUTE", help="True labels to score against; in Pajek, `name`."),
    ] = None,
    largest_component: Annotated[
        bool, Option("--largest-component", help="Cluster only the largest component.")
    ] = False,
    header: Annotated[
        bool | None, Option(help="Whether an edge list begins with a header, if that is unclear.")
    ] = None,
    columns: Annotated[
        str | None,
        Option(
            metavar="SOURCE,TARGET",
            help="The columns of the vertices, by title or position from 1.",
        ),
    ] = None,
    seed: Annotated[int, Option(help="Determines all randomness.")] = 0,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the labels as CSV, and a page of figures next to them."),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Cluster a real graph, and fit the thesis's model to it."""
    result = sbmcheck.partition(
        file,
        k,
        algorithm=algorithm,
        truth=truth,
        largest_component=largest_component,
        seed=seed,
        header=header,
        columns=columns,
        out=out,
        force=force,
    )
    (print_json if json else print_text)(result)
    if out is None and not json:
        print_text("\nAdd --out labels.csv to save the labels, with a page of figures.")


@register_command
def run_sample(
    out: Annotated[
        Path,
        Option(
            metavar="FILE", help="Ends in .csv, .tsv, .txt, .mtx, .gml, .graphml or .net; .gz too."
        ),
    ],
    force: Force = False,
    json: Json = False,
    **options: Unpack[SampleKeywords],
) -> None:
    """Write a random graph, and its true labels next to it."""
    # A missing n, a or b is passed as None, for the grid to report.
    keywords: dict[str, Any] = dict.fromkeys("nab") | omit_none(options)
    (print_json if json else print_text)(sbmcheck.sample(**keywords, out=out, force=force))
