"""Delimited text: separator detection, comments, quoting and original line numbers."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sbmcheck.errors import InputError
from sbmcheck.formatting import format_count
from sbmcheck.graphs.files import translate_errors

# The separator and the width are detected from this many rows, which outnumber any title rows.
HEAD_ROW_COUNT = 200
# In order of precedence: names and decimals contain commas and spaces more often than tabs.
SEPARATORS = "\t;,| "
MAX_QUOTED_LENGTH = 60
NO_DATA_MESSAGE = "the file has no data, only comments and blank lines."

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
QUOTED_FIELD = re.compile(f'(?<![^{SEPARATORS}])(?:"[^"]*")+')
# Patterns that scan the whole text begin with a literal, which makes them several times as fast.
MARKED_LINE = re.compile(r"\n[ \t]*((?:[#%]|// |```|sep=.?(?=\n)).*)")
# The start of a comment in prose. `#python` is as likely to be a name.
PROSE_MARKER = re.compile(r"[ \t]*(?:[#%]+(?!\S)|##|%%|// |```|sep=.?$)")
QUOTED_BLANK_ROW = re.compile(r'\n""(?:[,;|\t ]+"")*[,;|\t ]*(?=\n)')
# R's `write.table` quotes its titles, separates them by spaces, and escapes a quote as \".
R_TABLE_START = re.compile(r'\n"(?:\\"|[^"\n])*"[ \t\n]"')


class Row(NamedTuple):
    line_number: int
    fields: list[str]

    def __str__(self) -> str:
        return f"line {self.line_number} ({quote_value(', '.join(self.fields))})"


@dataclass(frozen=True)
class Table:
    """Delimited text whose non-data lines are blanked, not removed, to preserve line numbers."""

    text: str
    """A newline, followed by the lines."""
    separator: str
    comments: Sequence[Row] = ()
    """The blanked lines that begin with a comment marker, which may be part of a name."""

    @classmethod
    def from_text(cls, text: str) -> Self:
        text = replace_matches(QUOTED_BLANK_ROW, "\n", "\n" + text, markers='"')
        if R_TABLE_START.match(text):
            text = text.replace('\\"', '""')
        lines = (line for _, line in _iter_lines(text) if not PROSE_MARKER.match(line))
        sample = list(islice(filter(lambda line: line.strip(SEPARATORS), lines), HEAD_ROW_COUNT))
        separator = _detect_separator(sample)
        text = strip_line_ends(text, f" \t{separator}{_detect_terminator(sample, separator)}")
        comments: list[Row] = []
        line_number = offset = 0

        def extract_comment(match: re.Match[str]) -> str:
            nonlocal line_number, offset
            line_number += text.count("\n", offset, offset := match.start(1))
            comments.append(Row(line_number, split_fields(match[1], separator)))
            return "\n"

        blanked = replace_matches(MARKED_LINE, extract_comment, text, markers="#%/`=")
        return cls(blanked, separator, comments)

    @cached_property
    def head(self) -> list[Row]:
        """The nonempty rows among the first `HEAD_ROW_COUNT`."""
        return [row for row in islice(self.iter_rows(), HEAD_ROW_COUNT) if row.fields]

    @cached_property
    def width(self) -> int:
        """The most frequent field count. A tie goes to the smallest count above 1."""
        frequencies = Counter(len(row.fields) for row in self.head or self.comments)
        return max(frequencies, key=lambda n: (frequencies[n], n > 1, -n), default=0)

    def restore_rows(self, rows: Sequence[Row]) -> Self:
        """Return the table with `rows` in place of their blanked lines. It must then have data."""
        table = self
        if rows:
            lines = self.text.split("\n", max(row.line_number for row in rows) + 1)
            for row in rows:
                lines[row.line_number] = self.separator.join(map(quote_field, row.fields))
            table = replace(self, text="\n".join(lines))
        if not table.head:
            raise InputError(NO_DATA_MESSAGE)
        return table

    def get_commented_header(self) -> Row | None:
        """Return the last comment above the data, without its marker, if it has `width` fields."""
        start = next((row.line_number for row in self.head if len(row.fields) >= self.width), 0)
        for line_number, (first_field, *fields) in reversed(self.comments):
            titles = [*filter(None, [first_field.lstrip("#%/ ")]), *fields]
            if line_number < start and any(map(normalize_title, titles)):
                return Row(line_number, titles) if len(titles) == self.width else None
        return None

    def iter_rows(self) -> Iterator[Row]:
        for line_number, line in _iter_lines(self.text):
            yield Row(line_number, split_fields(line, self.separator))

    def count_rows(self) -> int:
        return len(re.findall(r"\n.", self.text))

    def get_line_number(self, row_index: int) -> int:
        return next(islice(_iter_lines(self.text), row_index, None))[0]

    def skip_to(self, line_number: int) -> Self:
        """Return the table with every line before `line_number` blanked."""
        if line_number == 1:
            return self
        return replace(self, text="\n" * line_number + self.text.split("\n", line_number)[-1])

    def contains_field(self, value: str) -> bool:
        delimiters = "\n \t" if self.separator == " " else "\n" + self.separator
        boundary = f'[ "]*[{re.escape(delimiters)}]'
        for match in re.finditer(re.escape(value) + f"(?={boundary})", self.text):
            line_start = self.text.rfind("\n", 0, match.start())
            if re.match(boundary, self.text[line_start : match.start()][::-1]):
                return True
        return False

    def count_fields(self, values: set[str]) -> Counter[str]:
        """Count the fields that are among `values`, in one pass over the text."""
        text = self.text.replace("\t", " ") if self.separator == " " else self.text
        lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
        with translate_errors((csv.Error,), "not a table"):
            rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            return Counter(filter(values.__contains__, map(str.strip, chain.from_iterable(rows))))

    def to_dataframe(
        self, width: int, name_columns: Sequence[int], *, ragged: bool = False
    ) -> pd.DataFrame:
        """Parse all rows into `width` columns. Rows may be shorter only if `ragged`.

        `name_columns` become categorical, with integer categories if that conversion is lossless.
        """
        _validate_quotes(self.text)
        if len(self.head[0].fields) > width:
            raise self._make_width_error(width, ragged)
        fields = self.head[0].fields + [""] * width
        starts_with_integers = all(fields[column].isdigit() for column in name_columns)
        may_be_integers = starts_with_integers and not _has_number_prefix(self.text)
        frame = self._parse_csv(width, [] if may_be_integers else name_columns, ragged)
        if may_be_integers and any(frame[column].dtype != np.int64 for column in name_columns):
            frame = self._parse_csv(width, name_columns, ragged)
        if not ragged and (frame[width - 1] == "").any():
            raise self._make_width_error(width, ragged)
        for column in name_columns:
            frame[column] = convert_to_categorical(frame[column], strip=True)
        return frame

    def _parse_csv(self, width: int, text_columns: Sequence[int], ragged: bool) -> pd.DataFrame:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    io.BytesIO(self.text.encode()),
                    sep=r"\s+" if self.separator == " " else self.separator,
                    names=range(width),
                    dtype=dict.fromkeys(text_columns, object),
                    na_filter=False,
                    skipinitialspace=True,
                )
        except pd.errors.ParserError as error:
            raise self._make_width_error(width, ragged, cause=str(error)) from None

    def _make_width_error(
        self, width: int, ragged: bool, cause: str = "a field is empty"
    ) -> InputError:
        """Describe the first row of the wrong width, or `cause` if there is no such row."""
        for row in self.iter_rows():
            field_count = len(row.fields)
            if field_count > width or (field_count < width and not ragged):
                hint = " Quote any name that contains the separator." * (field_count > width)
                fields = format_count(field_count, "field")
                return InputError(f"{row} has {fields}: expected {width}.{hint}")
        return InputError(f"not a table of {width} columns: {cause.strip()}.")


def split_fields(line: str, separator: str) -> list[str]:
    """Split `line` into stripped fields, without any trailing empty ones."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
        fields = [field.strip() for field in next(reader)]
    except csv.Error as error:
        raise InputError(f"not a table: {error}.") from None
    while fields and not fields[-1]:
        fields.pop()
    return fields


def replace_matches(
    pattern: re.Pattern[str],
    replacement: str | Callable[[re.Match[str]], str],
    text: str,
    *,
    markers: str,
) -> str:
    """Apply `pattern.sub` to `text`. Every match must contain a character of `markers`.

    The lines after the last marker are not scanned, and in a large file that is nearly all of them.
    """
    end = text.find("\n", max(map(text.rfind, markers)) + 1) + 1
    replaced = pattern.sub(replacement, text[:end])
    return text if replaced == text[:end] else replaced + text[end:]


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def normalize_title(title: str) -> str:
    """Remove case, spaces and punctuation: `From Node_ID` becomes `fromnodeid`."""
    return re.sub(r"[\W_]", "", title.casefold())


def describe_comments(rows: Sequence[Row]) -> list[str]:
    """Return a note on the skipped comments in `rows`, if there are any."""
    return [f"Skipped {format_count(len(rows), 'comment')}, such as {row}." for row in rows[:1]]


def quote_field(field: str) -> str:
    return '"' + field.replace('"', '""') + '"'


def quote_value(value: object) -> str:
    """Quote `str(value)` for a message, truncated and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= MAX_QUOTED_LENGTH else text[: MAX_QUOTED_LENGTH - 3] + "...")


def _iter_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and content of each nonempty line."""
    for line_number, match in enumerate(re.finditer(r"\n(.*)", text), start=1):
        if match[1]:
            yield line_number, match[1]


def _detect_terminator(lines: list[str], separator: str) -> str:
    """Return the comma or semicolon that ends most lines, and so is not part of a name."""
    for mark in ",;":
        endings = [line.rstrip().endswith(mark) for line in lines]
        if 2 * sum(endings) > len(lines) and (endings[0] or separator.isspace()):
            return mark
    return ""


def strip_line_ends(text: str, characters: str) -> str:
    characters = re.escape(characters)
    if not re.search(f"\n(?<=[{characters}]\n)", text):
        return text
    # On the reversed text, the pattern begins with a literal.
    return re.sub(f"\n[{characters}]+", "\n", text[::-1])[::-1]


def _detect_separator(lines: list[str]) -> str:
    """Return the first separator that splits all `lines` evenly, or else at least half of them.

    A space takes precedence if it splits more of the lines into numbers.
    """
    unquoted = {line: QUOTED_FIELD.sub("", line) for line in lines}
    rows = {
        separator: [split_fields(line, separator) for line in lines if separator in unquoted[line]]
        for separator in SEPARATORS
    }
    rows[" "] = [split_fields(line, " ") for line in lines]

    def count_numeric_rows(separator: str) -> int:
        return sum(len(row) > 1 and all(map(is_number, row[:2])) for row in rows[separator])

    # Numeric files often mix tabs and spaces, and the space separator accepts both.
    if rows["\t"] == rows[" "] and all(is_number(field) for row in rows[" "][1:] for field in row):
        return " "
    widths = {mark: [len(row) for row in rows[mark] if len(row) > 1] for mark in SEPARATORS[:-1]}
    even = (
        mark for mark in widths if len(widths[mark]) == len(lines) and len({*widths[mark]}) == 1
    )
    frequent = (mark for mark in widths if 2 * len(widths[mark]) >= len(lines))
    separator = next(chain(even, frequent), " ")
    return " " if count_numeric_rows(" ") > count_numeric_rows(separator) else separator


def _validate_quotes(text: str) -> None:
    """Reject an unclosed quote, which would merge the following lines into one field."""
    if '"' in text:
        codes = np.frombuffer(text.encode(), np.uint8)
        quotes, newlines = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n"))
        if (is_open := np.searchsorted(quotes, newlines) % 2).any():
            raise InputError(f'line {is_open.argmax()} opens a quote (") and does not close it.')


def _has_number_prefix(text: str) -> bool:
    """Return whether `text` has a plus sign or a leading zero, which integer parsing drops."""
    codes = np.frombuffer(text.encode(), np.uint8)
    zeros = np.flatnonzero(codes == ord("0"))
    is_leading = ~np.isin(codes[zeros - 1], list(b".0123456789"))
    return "+" in text or bool(np.isin(codes[zeros[is_leading] + 1], list(b"0123456789")).any())


def convert_to_categorical(column: Any, *, strip: bool = False) -> Any:
    """Convert `column`, removing the whitespace around text if `strip`."""
    codes, categories = pd.factorize(column.to_numpy())
    if strip and categories.dtype == object:
        stripped = np.array([name.strip() for name in categories], object)
        merged_codes, categories = pd.factorize(stripped)
        codes = merged_codes[codes]
    return pd.Categorical.from_codes(
        codes, pd.Index(categories, categories.dtype, tupleize_cols=False), validate=False
    )
