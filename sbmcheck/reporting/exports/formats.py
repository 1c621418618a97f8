"""The table of export formats. A new format needs a renderer and one entry here."""

from collections.abc import Callable
from typing import Any, NamedTuple

lazy import vl_convert

from sbmcheck.results.files import XML_COMMENT
lazy from sbmcheck.reporting.exports import errata, junit, latex, markdown, spreadsheet

_PERCENT_COMMENT = b"% ", b""


class ExportFormat(NamedTuple):
    """How to write one format."""

    render: Callable[[Any], Any]
    """Renders a run as `str` or, if `is_image`, converts one figure's SVG to `bytes`."""
    comment_delimiters: tuple[bytes, bytes] | None
    """The text around the checksum. With None, the checksum is appended to the last line."""
    aliases: tuple[str, ...] = ()
    is_image: bool = False


# The lambdas defer the lazy imports, because the command line reads this table at startup.
EXPORT_FORMATS = frozendict(
    html=ExportFormat(lambda run: run.render_html(), XML_COMMENT, aliases=("htm",)),
    md=ExportFormat(lambda run: markdown.render_markdown(run), XML_COMMENT, aliases=("markdown",)),
    tex=ExportFormat(lambda run: latex.render_latex(run), _PERCENT_COMMENT, aliases=("latex",)),
    errata=ExportFormat(lambda run: errata.render_errata(run), _PERCENT_COMMENT),
    csv=ExportFormat(lambda run: spreadsheet.render_csv(run), None),
    junit=ExportFormat(lambda run: junit.render_junit(run), XML_COMMENT, aliases=("xml",)),
    svg=ExportFormat(str.encode, XML_COMMENT, is_image=True),
    pdf=ExportFormat(lambda svg: vl_convert.svg_to_pdf(svg), _PERCENT_COMMENT, is_image=True),
)
