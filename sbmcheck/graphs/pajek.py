"""Pajek networks. igraph's reader stops at a blank line, and misreads mixed sections."""

import csv
import re
import warnings
from collections import defaultdict
from io import BytesIO
from itertools import batched, dropwhile, takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sbmcheck.errors import InputError
from sbmcheck.graphs.attributes import attach_attributes
from sbmcheck.graphs.files import decode_utf8, validate_vertex_count
from sbmcheck.graphs.markup import decode_character_references
from sbmcheck.graphs.network import Network, convert_edges
from sbmcheck.graphs.table import is_number, quote_value, replace_matches

SECTION_START = re.compile(r"\n[ \t]*\*[ \t]*(\w+)(.*)")
COMMENT = re.compile(r"\n[ \t]*[%#\x1a].*")  # DOS ends a file with the byte 1A.
RELATION_PREFIX = re.compile(r"\n[ \t]*\d+:")
PREAMBLE_KEYWORDS = ("network", "description")
VERTEX_COUNTS = re.compile(r"\s*(\d{1,30})(?:\s+(\d{1,30}))?")
FIELD = re.compile(r'"(.*?)"(?!\S)|(\S+)')
# networkx alone writes `*vertices` in lowercase, and escapes quotes with a backslash.
NETWORKX_FIELD = re.compile(r'"((?:\\.|[^"\\])*)"(?!\S)|(\S+)')


class Section(NamedTuple):
    keyword: str
    arguments: str
    line_number: int
    body: str
    """The following lines, each preceded by a newline."""

    def make_error(self, index: int, expected: str) -> InputError:
        """Describe the line that is `index` lines below the keyword."""
        line = self.body.split("\n")[index].strip() or f"*{self.keyword}{self.arguments}"
        return InputError(
            f"line {self.line_number + index} ({quote_value(line)}) is not valid Pajek: "
            f"expected {expected}."
        )


def parse_pajek(data: bytes) -> Network:
    vertices, *sections = _split_sections(decode_utf8(data))
    if vertices.keyword.lower() != "vertices" or not (
        counts := VERTEX_COUNTS.match(vertices.arguments)
    ):
        raise vertices.make_error(0, "*Vertices and their number")
    vertex_count, first_mode_count = int(counts[1]), int(counts[2] or 0)
    validate_vertex_count(vertex_count)
    attributes = _parse_vertices(vertices, vertex_count)
    if first_mode_count:
        attributes["type"] = attributes["id"] > first_mode_count
    edges, is_directed = [np.empty((3, 0))], False
    for section in sections:
        match keyword := section.keyword.lower():
            case "edges" | "arcs":
                edges.append(_parse_pairs(section, vertex_count))
            case "edgeslist" | "arcslist":
                edges.append(_parse_lists(section, vertex_count))
            case "matrix":
                edges.append(_parse_matrix(section, vertex_count, first_mode_count))
            case _:
                raise section.make_error(0, "the edges of one graph, as in a .net file, not a .paj")
        is_directed |= not keyword.startswith("edges") and edges[-1].size > 0
    sources, targets, weights = np.hstack(edges)
    names = np.arange(vertex_count)
    network = convert_edges(names, sources - 1, targets - 1, weights, directed=is_directed)
    return attach_attributes(network, attributes, ["name", "id"])


def _split_sections(text: str) -> list[Section]:
    preamble, *parts = SECTION_START.split(
        replace_matches(COMMENT, "\n", "\n" + text, markers="%#\x1a")
    )
    sections, line_number = [], preamble.count("\n") + 1
    for keyword, arguments, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        sections.append(Section(keyword, arguments, line_number, body))
        line_number += body.count("\n") + 1
    return [*dropwhile(lambda x: x.keyword.lower() in PREAMBLE_KEYWORDS, sections)] or sections


def _parse_vertices(section: Section, vertex_count: int) -> dict[str, NDArray[Any]]:
    """Parse lines of a number, a name, coordinates, a shape, and pairs of a key and a value."""
    is_networkx = section.keyword == "vertices"
    attributes: dict[str, NDArray[Any]] = defaultdict(lambda: np.full(vertex_count, None))
    is_listed = np.zeros(vertex_count + 1, bool)
    for index, line in enumerate(section.body.split("\n")):
        fields = [
            bare or (re.sub(r'\\(["\\])', r"\1", quoted) if is_networkx else _decode_name(quoted))
            for quoted, bare in (NETWORKX_FIELD if is_networkx else FIELD).findall(line)
        ]
        if not fields:
            continue
        number = _parse_vertex_number(fields[0], vertex_count)
        if not number or is_listed[number]:
            raise section.make_error(index, f"a new vertex from 1 to {vertex_count}, and its name")
        is_listed[number] = True
        coordinates = list(map(float, takewhile(is_number, fields[2:])))
        options = fields[2 + len(coordinates) :]
        values: dict[str, Any] = dict(zip("xyz", coordinates, strict=False))
        values.update(batched(["shape", *options] if len(options) % 2 else options, 2, strict=True))
        values.update(zip(["name"], fields[1:], strict=False))
        for key, value in values.items():
            attributes["color" if key == "ic" else key][number - 1] = value
    return {**attributes, "id": np.arange(1, vertex_count + 1)}


def _decode_name(text: str) -> str:
    """Pajek has only numeric character references, so `&amp;` is literal."""
    return re.sub(r"&#\d+;", lambda match: decode_character_references(match[0]), text)


def _parse_vertex_number(field: str, vertex_count: int) -> int:
    """Return the vertex number in `field`, or 0 if it is invalid."""
    is_valid = field.isdecimal() and len(field) < 20 and int(field) <= vertex_count
    return int(field) if is_valid else 0


def _parse_pairs(section: Section, vertex_count: int) -> NDArray[np.float64]:
    """Parse lines of a source, a target, an optional weight, and drawing options."""
    body = replace_matches(RELATION_PREFIX, "\n", section.body + "\n", markers=":")
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            BytesIO(f"source target weight{body}".encode()),
            sep=r"\s+",
            usecols=range(3),
            index_col=False,
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
        )
    frame = frame[frame["source"].notna()]
    edges = np.array([pd.to_numeric(frame[title], errors="coerce") for title in frame], np.float64)
    is_vertex = (edges[:2] >= 1) & (edges[:2] <= vertex_count) & (edges[:2] == edges[:2].round())
    if not (is_valid := is_vertex.all(axis=0)).all():
        index = frame.index[is_valid.argmin()] + 1
        raise section.make_error(index, f"two vertices from 1 to {vertex_count}")
    edges[2, np.isnan(edges[2])] = 1
    return edges


def _parse_lists(section: Section, vertex_count: int) -> NDArray[np.float64]:
    """Parse lines of a vertex and its neighbours. Pajek marks an undirected pair with a minus."""
    sources, targets = [], []
    for index, line in enumerate(section.body.split("\n")):
        numbers = [_parse_vertex_number(field.lstrip("-"), vertex_count) for field in line.split()]
        if not all(numbers):
            raise section.make_error(index, f"vertices from 1 to {vertex_count}")
        sources += numbers[:1] * (len(numbers) - 1)
        targets += numbers[1:]
    return np.array([sources, targets, np.ones(len(sources))])


def _parse_matrix(
    section: Section, vertex_count: int, first_mode_count: int
) -> NDArray[np.float64]:
    """Parse a matrix. In a two-mode network, its rows are one mode and its columns the other."""
    shape = first_mode_count or vertex_count, vertex_count - first_mode_count
    try:
        matrix = np.fromstring(section.body, sep=" ").reshape(shape)
    except ValueError:
        raise section.make_error(0, f"{shape[0]} rows of {shape[1]} numbers below it") from None
    rows, columns = matrix.nonzero()
    return np.array([rows + 1, columns + 1 + first_mode_count, matrix[rows, columns]])
