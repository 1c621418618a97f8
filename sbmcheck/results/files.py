"""The files of a run's directory, and the checksum that shows an export to be unedited."""

import hashlib
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path

from sbmcheck.errors import InputError
from sbmcheck.files import get_default_output_directory, write_atomically

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"

XML_COMMENT = b"<!-- ", b" -->"
CHECKSUM_PREFIX = b"sbmcheck:"
TRAILER_PATTERN = re.compile(CHECKSUM_PREFIX + rb"([0-9a-f]{16})(?: -->)?\r?\n\Z")
MAX_TRAILER_BYTES = 40


def add_checksum(content: bytes, comment_delimiters: tuple[bytes, bytes] | None) -> bytes:
    """Append a checksum to `content`: in a comment, or to its last line if there are none."""
    if comment_delimiters:
        opening, closing = comment_delimiters
        body = content + b"\n" + opening  # In Markdown, a comment needs a blank line before it.
    else:
        body, closing = content.removesuffix(b"\n"), b""
    return body + CHECKSUM_PREFIX + _compute_checksum(body) + closing + b"\n"


def has_valid_checksum(file: Path) -> bool:
    """Return whether `file` ends in a checksum that matches the rest of its contents."""
    with file.open("rb") as stream:
        # Read the trailer first, so that a large unrelated file is not loaded.
        stream.seek(max(stream.seek(0, os.SEEK_END) - MAX_TRAILER_BYTES, 0))
        if not (trailer := TRAILER_PATTERN.search(stream.read())):
            return False
    return _compute_checksum(file.read_bytes().removesuffix(trailer[0])) == trailer[1]


def _compute_checksum(body: bytes) -> bytes:
    """Hash `body` with normalised line endings, since Git may convert them."""
    return hashlib.sha256(body.replace(b"\r\n", b"\n")).hexdigest()[:16].encode()


def write_export(file: Path, content: bytes) -> None:
    """Write `content` to `file`, unless it holds the user's work, as with `--out paper.tex`."""
    try:
        is_replaceable = not file.is_file() or not file.stat().st_size or has_valid_checksum(file)
    except OSError as error:
        raise InputError(f"cannot read {file} to replace it: {error.strerror}.") from None
    if not is_replaceable:
        raise InputError(
            f"{file} exists, and is not an earlier export or has been edited since. "
            "Delete it, or choose another name."
        )
    write_atomically(file, [content])


def find_existing_output(directory: Path) -> str | None:
    """Return the name of a file that saving a run in `directory` would replace, if any."""
    return next((name for name in (RESULTS_FILE, REPORT_FILE) if (directory / name).exists()), None)


def write_run_files(directory: Path, results_json: str, render_page: Callable[[], str]) -> None:
    """Write the results, and then the report. A report that may have been edited is renamed."""
    write_atomically(directory / RESULTS_FILE, [results_json])
    page, file = add_checksum(render_page().encode(), XML_COMMENT), directory / REPORT_FILE
    if file.is_file() and not has_valid_checksum(file):
        backup = file.rename(file.with_stem(f"{file.stem}-{get_default_output_directory().name}"))
        warnings.warn(f"{file} may have been edited, so it is kept as {backup}.", stacklevel=2)
    write_atomically(file, [page])
