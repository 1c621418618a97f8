"""Lines of a vertex and its neighbours: Cytoscape's SIF, and networkx's adjacency lists."""

import re

import numpy as np
import pandas as pd

from sbmcheck.errors import InputError
from sbmcheck.graphs.columns import find_paired_columns, has_endpoint_titles
from sbmcheck.graphs.edge_list import parse_edge_list
from sbmcheck.graphs.network import Network, convert_edges, make_object_array
from sbmcheck.graphs.table import NO_DATA_MESSAGE, Row, describe_comments, is_number, quote_value

NETWORKX_PREAMBLE = re.compile(r"#.*\n# GMT .*\n#.*\n")


def parse_sif(text: str, header: bool | None) -> Network:
    """Parse Cytoscape's lines of a source, a relation and any number of targets.

    Many `.sif` files are tables with a header or scores instead, which are parsed as edge lists.
    """
    rows, notes = _split_lists(text, separator="\t" if "\t" in text else None)
    first, *later = lists = [row.fields for row in rows]
    has_titles = has_endpoint_titles(first) or find_paired_columns(first)
    may_have_header = has_titles or (later and all(map({*first}.isdisjoint, later)))
    has_scores = any(row[3:] and is_number(row[-1]) and not is_number(row[2]) for row in lists)
    network = _convert_lists([[fields[0], *fields[2:]] for fields in lists])
    relations = {fields[1] for fields in lists if fields[1:]}
    is_sif = relations and relations.isdisjoint(network.names) and 2 not in map(len, lists)
    if not is_sif or has_scores or (may_have_header if header is None else header):
        return parse_edge_list(text, header, None)
    note = "Read each line as SIF: a source, a relation, and then targets."
    return network.prepend_notes(note, *notes)


def parse_adjacency_list(text: str) -> Network:
    """Parse networkx's lines of a vertex and its neighbours. Every vertex must begin a line."""
    rows, notes = _split_lists(NETWORKX_PREAMBLE.sub("\n\n\n", text, count=1), separator=None)
    names = {row.fields[0] for row in rows}
    if row := next((row for row in rows if not names.issuperset(row.fields)), None):
        name = next(field for field in row.fields if field not in names)
        raise InputError(
            f"{row} names {quote_value(name)}, which begins no line: "
            "expected an adjacency list, with a line for each vertex and no spaces in names."
        )
    return _convert_lists([row.fields for row in rows]).prepend_notes(*notes)


def _split_lists(text: str, separator: str | None) -> tuple[list[Row], list[str]]:
    """Return the nonempty rows of any width, and a note if there were comments."""
    rows: list[Row] = []
    comments: list[Row] = []
    for line_number, line in enumerate(text.split("\n"), start=1):
        if fields := list(filter(None, map(str.strip, line.split(separator)))):
            (comments if line.startswith("# ") else rows).append(Row(line_number, fields))
    if not rows:
        raise InputError(NO_DATA_MESSAGE)
    return rows, describe_comments(comments)


def _convert_lists(lists: list[list[str]]) -> Network:
    """Convert lists of a vertex and its neighbours. Vertices are in order of their own lines."""
    sources = [fields[0] for fields in lists]
    targets = [name for fields in lists for name in fields[1:]]
    codes, names = pd.factorize(make_object_array(sources + targets))
    source_codes = np.repeat(codes[: len(lists)], [len(fields) - 1 for fields in lists])
    return convert_edges(names, source_codes, codes[len(lists) :], directed=None)
