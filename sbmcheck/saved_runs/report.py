"""Export a run's results as a document, a table or figures."""

from collections.abc import Collection, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from sbmcheck.errors import MAX_LISTED_CHOICES, InputError, make_unknown_name_error
from sbmcheck.files import expand_path
from sbmcheck.reporting.exports.formats import EXPORT_FORMATS
from sbmcheck.reporting.results import BaseResults
from sbmcheck.results.base import Record
from sbmcheck.results.files import RESULTS_FILE, add_checksum, write_export
from sbmcheck.saved_runs.load import load
lazy from sbmcheck.reporting.exports.images import collect_svg_renderers


class Report(Record):
    """The output of `sbmcheck.report`. It prints as its text, or as the paths of its files.

    Attributes:
        format: The canonical name of the format, such as `md`.
        files: The files that were written.
        text: The report itself, or None if it was written to files.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2)
        >>> exported = sbmcheck.report(results, "markdown")
        >>> exported.format, exported.files
        ('md', [])
    """

    format: str
    files: list[Path]
    text: str | None

    def __repr__(self) -> str:
        return "\n".join(map(str, self.files)) if self.text is None else self.text

    __str__ = __repr__


def report(
    results: BaseResults[Any] | str | PathLike[str],
    format: str | None = None,
    out: str | PathLike[str] | None = None,
) -> Report:
    """Export a run's results. No trial is computed, and no user code runs.

    Args:
        results: The return value of `check`, `frontier`, `estimate_tail`, `compare` or
            `diff_runs`, a run's directory, or the path of its results.json.
        format: html, md, tex, errata, csv, junit, svg or pdf. The default is the extension of
            `out`, or html. Only `check` and `frontier` give errata, and a diff has no figures.
        out: The file to write, which may replace only an unedited export. If None, the text is
            returned. For svg and pdf, a directory receives every figure, and a file such as
            `constant.pdf` receives the one figure whose name ends with its stem.

    Returns:
        A `Report` with either the paths of the written files or the text.

    Raises:
        InputError: `results` cannot be loaded, `format` is unknown or unsupported, or `out`
            cannot be written safely.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2)
        >>> sbmcheck.report(results, "csv").text.split(",")[:5]
        ['claim', 'n', 'a', 'b', 'k']
    """
    output_path = None if out is None else expand_path(out)
    format = _resolve_format(format, output_path)
    run = results if isinstance(results, BaseResults) else load(results)
    if format not in run.export_formats:
        raise InputError(
            f"format = {format!r} is not supported: a {type(run).__name__.lower()} renders as "
            f"{', '.join(run.export_formats)}."
        )
    export = EXPORT_FORMATS[format]
    if export.is_image:
        return _write_files(format, _render_images(run, format, output_path))
    content = add_checksum(run.render_export(format).encode(), export.comment_delimiters)
    if output_path is None:
        return Report(format=format, files=[], text=content.decode())
    if output_path.name == RESULTS_FILE or output_path.suffix == ".sqlite":
        raise InputError(f"{output_path} is named like a run's own data. Choose another name.")
    return _write_files(format, [(output_path, content)])


def _resolve_format(format: str | None, output_path: Path | None) -> str:
    """Return the canonical name of `format`, or else of the extension of `output_path`."""
    requested = format or (output_path.suffix[1:] if output_path else "html")
    for name, export in EXPORT_FORMATS.items():
        if requested.lower() in (name, *export.aliases):
            return name
    if format:
        raise make_unknown_name_error("format", format, EXPORT_FORMATS)
    raise InputError(
        f"cannot infer a format from the extension of {output_path}. "
        f"Pass --format, one of: {', '.join(EXPORT_FORMATS)}."
    )


def _render_images(
    run: BaseResults[Any], format: str, output_path: Path | None
) -> Iterator[tuple[Path, bytes]]:
    """Yield the path and contents of each figure that `output_path` selects."""
    if output_path is None:
        raise InputError(f"format {format} writes one file per figure. Pass a directory as --out.")
    renderers = collect_svg_renderers(run.iter_svg_renderers())
    if output_path.suffix.lower() == f".{format}" and not output_path.is_dir():
        paths = {_match_figure_name(output_path.stem.lower(), renderers, format): output_path}
    else:
        paths = {name: output_path / f"{name}.{format}" for name in renderers}
    export = EXPORT_FORMATS[format]
    for name, path in paths.items():
        yield path, add_checksum(export.render(renderers[name]()), export.comment_delimiters)


def _match_figure_name(stem: str, names: Collection[str], format: str) -> str:
    """Return the one name that equals `stem` or ends with it."""
    matches = [stem] if stem in names else [name for name in names if name.endswith(f"-{stem}")]
    if len(matches) == 1:
        return matches[0]
    choices = matches or list(names)
    if len(choices) > MAX_LISTED_CHOICES:
        choices[MAX_LISTED_CHOICES:] = ["…"]
    raise InputError(
        f"{len(matches) or 'no'} figures are named {stem!r}. Name the file after one of: "
        f"{', '.join(choices) or 'none'}. To write all of them, pass --format {format} and a "
        "directory as --out."
    )


def _write_files(format: str, contents: Iterable[tuple[Path, bytes]]) -> Report:
    files = []
    for file, content in contents:
        write_export(file, content)
        files.append(file)
    return Report(format=format, files=files, text=None)
