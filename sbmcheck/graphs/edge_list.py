"""Edge lists, in delimited text or in a DataFrame."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sbmcheck.errors import InputError
from sbmcheck.formatting import format_count
from sbmcheck.graphs.columns import (
    ColumnPair,
    has_endpoint_titles,
    parse_weights,
    select_columns,
)
from sbmcheck.graphs.files import validate_vertex_count
from sbmcheck.graphs.header import resolve_comments, split_header
from sbmcheck.graphs.matrix_table import convert_matrix_frame, parse_matrix_table
from sbmcheck.graphs.names import encode_endpoints, is_counting_sequence, validate_names
from sbmcheck.graphs.network import Network, convert_edges
from sbmcheck.graphs.table import (
    Table,
    convert_to_categorical,
    is_number,
    quote_field,
    quote_value,
    replace_matches,
    strip_line_ends,
)

# The first line that `write_graph` writes.
SIZE_DECLARATION = re.compile(r"# (\d{1,30}) vertices numbered from 0, (\d{1,30}) edges")
KONECT_DECLARATION = re.compile(r"% ?(sym|asym|bip)[ \t]+\w+[ \t]*\n")
# As SNAP and KONECT state it.
STATED_EDGE_COUNT = re.compile(r"(?:# Nodes: \d+ Edges:|\A%.*\n%(?= \d+ \d+ \d)) (\d{1,30})")
MAX_PREAMBLE_LENGTH = 2000
TRAILING_COMMENT = re.compile(r'#(?<=[ \t]#)(?=\s)[^"\n]*(?=\n)')
UNCLOSED_BRACKET = re.compile(r"[(\[{][^)\]}]*")
# networkx ends each line with the edge's attributes, as Python prints a dictionary.
NETWORKX_FIRST_EDGE = re.compile(r"(?:#.*[^}\n]\n|\n)*+.+?([ \t,;|])\{(?:'.*)?\}[ \t]*\n")
NETWORKX_COMMENT = re.compile(r"\n#.*(?<!\})(?=\n)")
NETWORKX_ATTRIBUTES = re.compile(r"\{'[^'\n]*': .*\}\n")
NETWORKX_WEIGHT = re.compile(
    r"\{(?:'[^'\n]*': .*, )??'weight': (?:[\w.]+\()?'?(-?\d[-+.\de]*).*\}\n"
)


def parse_edge_list(text: str, header: bool | None, request: ColumnPair | None) -> Network:
    """Parse one edge per line, or an adjacency matrix if `text` is a square table of numbers."""
    declaration = SIZE_DECLARATION.match(text)
    if declaration and not re.search(r"\n.*\d", text):
        return _build_declared_network(declaration, *np.empty((3, 0), np.int64))
    konect = KONECT_DECLARATION.match(text)
    if first_edge := NETWORKX_FIRST_EDGE.match(text):
        table, notes = _convert_networkx_attributes(text, separator=first_edge[1])
        titles: Sequence[str] | None = ["source", "target", "weight"]
    else:
        requested_titles = [item for item in request or [] if isinstance(item, str)]
        table, header, notes = resolve_comments(_make_table(text), header, requested_titles)
        if request is None and not konect and (network := parse_matrix_table(table)):
            return network.prepend_notes(*notes)
        _validate_row_shape(table)
        titles = ["source", "target", "weight", *[""] * table.width][: table.width]
        if not konect or header:
            table, header_row, header_notes = split_header(table, header, requested_titles)
            titles, notes = header_row and header_row.fields, notes + header_notes
        if not table.head:
            raise InputError("there are no edges below the header.")
    columns = select_columns(titles, table.head[0].fields, request)
    is_ragged = titles is not None and table.separator != " "
    frame = table.to_dataframe(columns.width, [columns.source, columns.target], ragged=is_ragged)
    weights = parse_weights(frame, columns, lambda row: f"line {table.get_line_number(row)}")
    endpoints = [frame[columns.source], frame[columns.target]]
    if konect and konect[1] == "bip":
        endpoints = [
            column.cat.rename_categories(f"{side}:{{}}".format)
            for column, side in zip(endpoints, ["left", "right"], strict=True)
        ]
        notes.append("The graph is bipartite, so named its two sides left:ID and right:ID.")
    names, sources, targets, name_notes = encode_endpoints(*endpoints)
    notes += name_notes + validate_names(names, [sources, targets], table)
    if declaration and columns.width == 2:
        return _build_declared_network(declaration, names, sources, targets)
    network = convert_edges(names, sources, targets, weights, directed=None)
    network = replace(network, is_ordered=is_counting_sequence(names))
    notes += [] if first_edge else columns.describe_endpoints()
    return network.prepend_notes(*notes, *_check_edge_count(text, network, len(sources)))


def convert_dataframe(frame: pd.DataFrame, request: ColumnPair | None) -> Network:
    """Convert a DataFrame of edges or of adjacency. Every row is data; names keep their type."""
    if frame.empty or frame.shape[1] < 2:
        raise InputError(f"the DataFrame has shape {frame.shape}: expected two columns of names.")
    titles = [str(title) for title in frame.columns]
    if request is None and not has_endpoint_titles(titles):
        has_name_column = frame.shape[1] == len(frame) + 1 > 2
        matrix = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0]) if has_name_column else frame
        if network := convert_matrix_frame(matrix):
            return network
    positions = [item for item in request or [] if not isinstance(item, str)]
    if any(str(i) in titles and titles.index(str(i)) != i - 1 for i in positions):
        raise InputError(
            f"columns = {request!r}: an integer could be a title or a position from 1. "
            f"Pass the titles as strings, such as {(titles[0], titles[1])}."
        )
    columns = select_columns(titles, next(frame.itertuples(index=False)), request)
    frame = frame.set_axis(range(frame.shape[1]), axis=1)

    def locate_row(row: int) -> str:
        return f"the row with index {quote_value(frame.index[row])}"

    for index in columns.source, columns.target:
        column = frame[index]
        if (is_empty := (column.isna() | column.isin([""])).to_numpy()).any():
            raise InputError(f"{locate_row(is_empty.argmax())} has no name in column {index + 1}.")
        frame[index] = convert_to_categorical(column)
    weights = parse_weights(frame, columns, locate_row)
    names, sources, targets, notes = encode_endpoints(frame[columns.source], frame[columns.target])
    network = convert_edges(names, sources, targets, weights, directed=None)
    network = replace(network, is_ordered=is_counting_sequence(names))
    return network.prepend_notes(*notes, *columns.describe_endpoints())


def _make_table(text: str) -> Table:
    """Build the table of `text`, without trailing comments where # cannot be part of a name."""
    table = Table.from_text(text)
    # The last row, since the first may be a header. Its first field may be only a row number.
    fields = [field for row in table.head[-1:] for field in row.fields[:3]]
    numbers = re.split(r"\s#", " ".join(fields))[0].split()
    if table.separator != " " and not (numbers[1:] and all(map(is_number, numbers))):
        return table
    stripped = replace_matches(TRAILING_COMMENT, "", text, markers="#")
    return table if stripped is text else Table.from_text(stripped)


def _convert_networkx_attributes(text: str, separator: str) -> tuple[Table, list[str]]:
    """Replace each line's dictionary by the edge's weight. Return the table, and notes."""
    text = strip_line_ends("\n" + text, " \t")
    comment_count = len(NETWORKX_COMMENT.findall(text)) if "#" in text else 0
    text = replace_matches(NETWORKX_COMMENT, "\n", text, markers="#").replace("{}\n", "1\n")
    text = NETWORKX_ATTRIBUTES.sub("1\n", NETWORKX_WEIGHT.sub(r"\1\n", text))
    if '"' in text:  # networkx does not quote, so a quote is part of a name.
        text = re.sub(f"[^\n{separator}]+", lambda match: quote_field(match[0]), text)
    notes = [f"Skipped {format_count(comment_count, 'comment')}."] if comment_count else []
    return Table(text, separator), notes


def _validate_row_shape(table: Table) -> None:
    """Reject single names, and printed tuples such as (0, 1), which would give "(0" and "1)"."""
    if table.width < 2:
        row = next(row for row in table.head if len(row.fields) < 2)
        raise InputError(f"{row} is not an edge: expected two vertex names on each line.")
    rows = [
        row for row in table.head if UNCLOSED_BRACKET.fullmatch(row.fields[0]) and row.fields[1:]
    ]
    if 2 * len(rows) > len(table.head):
        raise InputError(f"{rows[0]} is in brackets: expected two bare names, such as 0, 1.")


def _check_edge_count(text: str, network: Network, row_count: int) -> list[str]:
    """Return a note if a comment states another edge count.

    A mismatch is not an error, because these files count edges in several ways.
    """
    match = STATED_EDGE_COUNT.search(text, 0, MAX_PREAMBLE_LENGTH)
    if match is None or int(match[1]) in (row_count, network.edges, 2 * network.edges):
        return []
    return [
        f"A comment says {match[1]} edges, but the file lists {row_count}: it may be cut short."
    ]


def _build_declared_network(
    declaration: re.Match[str], names: NDArray[Any], sources: NDArray[Any], targets: NDArray[Any]
) -> Network:
    """Verify the edges against the size declaration, and restore the isolated vertices."""
    vertex_count, edge_count = map(int, declaration.groups())
    validate_vertex_count(vertex_count)
    if names.dtype == object or ((names < 0) | (names >= vertex_count)).any():
        mismatch = "a vertex is outside that range"
    elif len(sources) != edge_count:
        mismatch = f"the file has {format_count(len(sources), 'edge')}"
    else:
        return convert_edges(np.arange(vertex_count), names[sources], names[targets], directed=None)
    raise InputError(
        f"line 1 declares {vertex_count:,} vertices and {edge_count:,} edges, but {mismatch}. "
        "The file is truncated or corrupt; if you edited it, delete that line."
    )
