"""The figures of one claim, as objects that display in a notebook and can be saved."""

import base64
import html
from collections.abc import Iterator, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path

import vl_convert

from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.files import expand_path
from sbmcheck.formatting import format_count, format_series, format_single_line
from sbmcheck.reporting.exports.formats import EXPORT_FORMATS, ExportFormat
from sbmcheck.reporting.exports.images import (
    SvgRenderer,
    collect_svg_renderers,
    iter_claim_renderers,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.summaries import RunSummary
from sbmcheck.results.files import XML_COMMENT, add_checksum, write_export

# Gives about 300 pixels per inch at the figure's natural size.
PNG_SCALE = 3
_IMAGE_FORMATS = frozendict(
    {name: export for name, export in EXPORT_FORMATS.items() if export.is_image},
    # PNG readers ignore the bytes after the last chunk, where the checksum is.
    png=ExportFormat(lambda svg: vl_convert.svg_to_png(svg, PNG_SCALE), XML_COMMENT, is_image=True),
)


class ClaimFigure:
    """One figure of a claim. It displays in a notebook, and prints as its title and note.

    Attributes:
        name: Its key in `ClaimFigures`, such as "constant".
        title: Its title, which starts with the claim's name.
        note: The sentences under the title.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2)
        >>> results.plot_claim("corollary-3")["constant"].title
        'Corollary 3: Certified C against n'
    """

    def __init__(self, name: str, title: str, note: str, render_svg: SvgRenderer) -> None:
        self.name, self.title, self.note = name, format_single_line(title), format_single_line(note)
        self._render_svg = render_svg

    @cached_property
    def svg(self) -> str:
        """The figure as an SVG document."""
        return self._render_svg()

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the figure to a file, which may replace only an unedited export.

        Args:
            path: The file. Its extension, which is .svg, .pdf or .png, selects the format.

        Returns:
            The path of the written file.

        Raises:
            InputError: The extension is unknown, or `path` cannot be written safely.
        """
        file = expand_path(path)
        if not (export := _IMAGE_FORMATS.get(file.suffix[1:].lower())):
            extensions = ", ".join(f".{name}" for name in _IMAGE_FORMATS)
            raise InputError(f"path = {str(path)!r}: expected one of the extensions {extensions}.")
        write_export(file, add_checksum(export.render(self.svg), export.comment_delimiters))
        return file

    def __repr__(self) -> str:
        return f"{self.title}\n{self.note}"

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        # In an image, the ids of one figure's clip paths cannot collide with another's.
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"
        description = html.escape(f"{self.title}. {self.note}")
        return f'<img src="{source}" alt="{description}" style="margin: 8px; vertical-align: top">'


class ClaimFigures(Mapping[str, ClaimFigure]):
    """A claim's figures by name. It displays all of them in a notebook, and prints their names.

    Example:
        >>> import sbmcheck
        >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2)
        >>> list(results.plot_claim("corollary-3"))
        ['constant', 'curve', 'distribution']
    """

    def __init__(self, claim_id: str, figure_by_stem: Mapping[str, ClaimFigure]) -> None:
        self._claim_id, self._figure_by_stem = claim_id, figure_by_stem
        self._figures = {figure.name: figure for figure in figure_by_stem.values()}

    def __getitem__(self, name: str) -> ClaimFigure:
        if name not in self._figures:
            raise _UnknownFigureError(make_unknown_name_error("figure", str(name), self._figures))
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def save(self, path: str | PathLike[str], format: str = "svg") -> list[Path]:
        """Write every figure to a directory, with the file names that `sbmcheck report` uses.

        Args:
            path: The directory, which is created if necessary. If there is only one figure, it
                may instead be a file that ends in .svg, .pdf or .png.
            format: The format of the files in the directory: svg, pdf or png.

        Returns:
            The paths of the written files.

        Raises:
            InputError: `format` is unknown, `path` names one file for several figures, or a file
                cannot be written safely.
        """
        output_path = expand_path(path)
        if output_path.suffix[1:].lower() in _IMAGE_FORMATS and not output_path.is_dir():
            if len(self) > 1:
                raise InputError(
                    f"path = {str(path)!r} names one file, but there are {len(self)} figures: "
                    f"{format_series(list(self))}. Pass a directory, or select one figure, as in "
                    f"figures[{next(iter(self))!r}].save(path)."
                )
            return [figure.save(output_path) for figure in self.values()]
        if format not in _IMAGE_FORMATS:
            raise make_unknown_name_error("format", format, _IMAGE_FORMATS)
        items = self._figure_by_stem.items()
        return [figure.save(output_path / f"{stem}.{format}") for stem, figure in items]

    def __repr__(self) -> str:
        width = max(map(len, self))
        heading = f"{format_count(len(self), 'figure')} of {format_single_line(self._claim_id)}:"
        lines = [f"  {name:{width}}  {figure.title}" for name, figure in self.items()]
        return "\n".join(
            [heading, *lines, "Write them with .save(directory) or [name].save(file)."]
        )

    def _repr_html_(self) -> str:
        return f"<div>{''.join(figure._repr_html_() for figure in self.values())}</div>"


class _UnknownFigureError(InputError, KeyError):
    """An InputError that is also the KeyError on which `in` and `get` rely."""

    __str__ = InputError.__str__


def plot_claim_figures(run: Run, claim_id: str) -> ClaimFigures:
    """Return the figures that the report shows for `claim_id`, which must have rows in `run`."""
    summary = RunSummary(run)
    entries = list(iter_claim_renderers(summary.by_claim[claim_id], summary))
    if not entries:
        raise InputError(
            f"claim {claim_id!r} has no figure: it has no sampled row, and too few cells to plot. "
            "Check it at more cells."
        )
    renderers = [(entry.file_title, entry.render_svg) for entry in entries]
    stems = collect_svg_renderers(renderers)
    names = collect_svg_renderers((title.removeprefix(claim_id), each) for title, each in renderers)
    figures = [
        ClaimFigure(name, entry.title, entry.note, entry.render_svg)
        for name, entry in zip(names, entries, strict=True)
    ]
    return ClaimFigures(claim_id, dict(zip(stems, figures, strict=True)))
