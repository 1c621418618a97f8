"""GML and GraphML.

The libraries' readers round long integers, and reject or skip parts of valid files.
"""

import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Sequence
from html.entities import html5
from itertools import count
from typing import Any
from xml.parsers import expat

import numpy as np

from sbmcheck.errors import InputError
from sbmcheck.graphs.attributes import attach_attributes, collect_attributes, convert_weights
from sbmcheck.graphs.files import decode_utf8, get_line_number, translate_errors
from sbmcheck.graphs.network import Network, convert_edges
from sbmcheck.graphs.table import quote_value

GML_TOKEN = re.compile(
    rb"""\s*+(?:
        # Matching a plain edge as one token saves three iterations for most of a large file.
        (?P<edge>edge\s*\[\s*source\s+(?P<source>\d+)\s+target\s+(?P<target>\d+)\s*\])
        | (?P<key>(?!\d)[^\s\[\]"\#]++)\s*+
          # Gephi does not escape the quotes in a string, which then ends with its line.
          (?:(?P<open>\[) | (?P<value>"[^"]*"|"[^\[\]\n]*"(?=\n)|[^\s\[\]"]+)(?![^\s\]\#]))
        | (?P<close>\]) | \#.* | \Z | (?P<invalid>\S+)
    )""",
    re.VERBOSE,
)
# networkx writes a NumPy float as NP.FLOAT64(0.5).
NUMPY_SCALAR = re.compile(r"NP\.\w+\((.*)\)")
CHARACTER_REFERENCE = re.compile(r"&(?:#(\d{1,7})|#[xX]([\da-fA-F]{1,6})|(\w+));")
GRAPHML_NUMBER_TYPES = ("int", "long", "float", "double")
GRAPHML_BOOLEANS = frozendict({"true": True, "1": True, "false": False, "0": False})


class GraphBuilder:
    """Collects nodes and edges in any order. An `offset` into `data` locates an error."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.has_graph = self.is_directed = False
        self.codes: dict[Any, int] = defaultdict(count().__next__)
        """A number for each id, in order of first use by a node or an edge."""
        self.nodes: dict[int, dict[str, Any]] = {}
        self.endpoints = array("i")
        """The codes of each edge's source and target."""
        self.edge_offsets = array("i")
        self.weights: dict[int, Any] = {}

    def make_error(self, offset: int, problem: str) -> InputError:
        return InputError(f"line {get_line_number(self.data, offset)} {problem}.")

    def begin_graph(self, offset: int) -> None:
        if self.has_graph:
            raise self.make_error(offset, "begins a second graph: expected one")
        self.has_graph = True

    def add_node(self, node_id: Any, attributes: dict[str, Any], offset: int) -> None:
        code = self.codes[object() if node_id is None else node_id]
        if self.nodes.setdefault(code, attributes) is not attributes:
            raise self.make_error(offset, "repeats the id of an earlier node")

    def add_edge(self, source: Any, target: Any, offset: int, weight: Any = None) -> None:
        if weight is not None:
            self.weights[len(self.edge_offsets)] = weight
        self.edge_offsets.append(offset)
        self.endpoints.append(self.codes[source])
        self.endpoints.append(self.codes[target])

    def build_network(self, name_keys: Sequence[str]) -> Network:
        indices = np.full(len(self.codes), -1, np.int32)
        indices[list(self.nodes)] = np.arange(len(self.nodes))
        sources, targets = indices[np.asarray(self.endpoints)].reshape(-1, 2).T
        if (is_dangling := (sources < 0) | (targets < 0)).any():
            offset = self.edge_offsets[is_dangling.argmax()]
            raise self.make_error(offset, "has an edge whose source or target is not a node's id")
        weights = np.ones(len(sources))
        weights[list(self.weights)] = convert_weights(list(self.weights.values()))
        attributes = collect_attributes(list(self.nodes.values()))
        names = np.arange(len(self.nodes))
        network = convert_edges(names, sources, targets, weights, directed=self.is_directed)
        return attach_attributes(network, attributes, name_keys)


def parse_gml(data: bytes) -> Network:
    decode_utf8(data)
    builder = GraphBuilder(data)
    # The key, the scalar entries and the offset of each open list.
    stack: list[tuple[str, dict[str, bytes], int]] = [("", {}, 0)]
    for token in GML_TOKEN.finditer(data):
        kind = token.lastgroup
        if kind == "edge" and len(stack) == 2:
            builder.add_edge(token["source"], token["target"], token.start("edge"))
        elif kind == "value":
            stack[-1][1][token["key"].decode()] = token["value"]
        elif kind == "open":
            key, offset = token["key"].decode().lower(), token.start("key")
            if key == "graph":
                builder.begin_graph(offset)
            if key in ("node", "edge") and len(stack) != 2:
                raise builder.make_error(offset, f"has {key} [ at the wrong depth of brackets")
            stack.append((key, {}, offset))
        elif kind == "close" and len(stack) > 1:
            _add_gml_list(builder, *stack.pop())
        elif kind:
            problem = f"is not valid GML: unexpected {quote_value(token[kind].decode())}"
            raise builder.make_error(token.start(kind), problem)
    if len(stack) > 1:
        raise builder.make_error(
            stack[-1][2], "opens a [ that is not closed: the file is truncated"
        )
    return builder.build_network(["label", "name", "id"])


def _add_gml_list(builder: GraphBuilder, key: str, entries: dict[str, bytes], offset: int) -> None:
    def get_id(name: str) -> bytes | None:
        return entries[name].strip(b'"') if name in entries else None

    if key == "edge":
        weight = None
        for name, value in entries.items():
            if name.lower() == "weight":
                weight = _parse_gml_value(value)
            elif name.lower() == "value" and weight is None:  # It may be a label instead.
                weight = _parse_number(value.strip(b'"').decode(), default=None)
        builder.add_edge(get_id("source"), get_id("target"), offset, weight)
    elif key == "node":
        attributes = {name: _parse_gml_value(value) for name, value in entries.items()}
        builder.add_node(get_id("id"), attributes, offset)
    elif key == "graph":
        builder.is_directed = get_id("directed") == b"1"


def _parse_gml_value(value: bytes) -> Any:
    text = value.decode()
    if not text.startswith('"'):
        return _parse_number(NUMPY_SCALAR.sub(r"\1", text), default=text)
    return decode_character_references(text[1:-1])


def decode_character_references(text: str) -> str:
    """Decode `&#234;` and `&ecirc;`. `html.unescape` would also alter `&copy=1` and `&#128;`."""

    def decode_reference(match: re.Match[str]) -> str:
        if match[3]:
            return html5.get(f"{match[3]};", match[0])
        code = int(match[1]) if match[1] else int(match[2], 16)
        return chr(code) if code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else match[0]

    return CHARACTER_REFERENCE.sub(decode_reference, text) if "&" in text else text


def _parse_number(text: str, default: Any) -> Any:
    """Return `text` as an exact integer if it is one, or else as a float, or else `default`."""
    try:
        if text.strip().lstrip("+-").isdigit():
            return int(text)
        return int(number) if (number := float(text)).is_integer() else number
    except ValueError:
        return default


def parse_graphml(data: bytes) -> Network:
    """Parse GraphML. The nodes of nested graphs are vertices, like the nodes that contain them."""
    data = data.lstrip()
    reader = GraphMLReader(data)
    with translate_errors((expat.ExpatError, LookupError, ValueError), "not valid GraphML"):
        reader.parser.Parse(data, True)
    return reader.builder.build_network(["name", "label", "id"])


class GraphMLReader:
    """The handlers of a streaming XML parser."""

    def __init__(self, data: bytes) -> None:
        self.builder = GraphBuilder(data)
        self.parser = expat.ParserCreate(intern=None)
        self.parser.StartElementHandler = self.start_element
        self.parser.EndElementHandler = self.end_element
        self.keys: dict[tuple[str | None, str], dict[str, str]] = {}
        self.node_defaults: dict[str, Any] = {}
        self.default_weight: Any = None
        self.stack: list[tuple[str, dict[str, Any]]] = []
        """The tag and attributes of each open element. Those of a node include its data."""
        self.text: list[str] | None = None
        """The text of the open <data> or <default>, inside which any XML is allowed."""

    def start_element(self, name: str, attributes: dict[str, Any]) -> None:
        tag = name.rpartition(":")[2] if ":" in name else name
        offset = self.parser.CurrentByteIndex
        if self.text is not None:
            tag = ""
        elif tag == "edge":
            source, target = attributes.get("source"), attributes.get("target")
            self.builder.add_edge(source, target, offset, self.default_weight)
        elif tag == "node":
            node_id = attributes.get("id")
            attributes = {"id": node_id} | self.node_defaults
            self.builder.add_node(node_id, attributes, offset)
        elif tag in ("data", "default"):
            self.text = []
            self.parser.CharacterDataHandler = self.text.append
        elif tag == "key":
            key_id, domain = attributes.get("id"), attributes.get("for", "all")
            self.keys[key_id, domain] = self.keys[key_id, ""] = attributes
        elif tag == "graph" and len(self.stack) == 1:
            self.builder.begin_graph(offset)
            self.builder.is_directed = attributes.get("edgedefault") != "undirected"
        elif tag == "hyperedge":
            raise self.builder.make_error(offset, "has a hyperedge: expected only edges")
        self.stack.append((tag, attributes))

    def end_element(self, _: str) -> None:
        tag, attributes = self.stack.pop()
        if self.text is None or not tag:
            return
        parent_tag, parent = self.stack[-1]
        key_id = attributes.get("key") if tag == "data" else parent.get("id")
        # Some writers give a node's key and an edge's key the same id.
        key = self.keys.get((key_id, parent_tag)) or self.keys.get((key_id, ""), {})
        name = key.get("attr.name", str(key_id))
        value = _parse_graphml_value("".join(self.text), key.get("attr.type"))
        self.text = self.parser.CharacterDataHandler = None
        if parent_tag == "node":
            parent[name] = value
        elif parent_tag == "edge" and name.lower() == "weight":
            self.builder.weights[len(self.builder.edge_offsets) - 1] = value
        elif tag == "default":
            domain = key.get("for", "all")
            if domain in ("node", "all"):
                self.node_defaults[name] = value
            if domain in ("edge", "all") and name.lower() == "weight":
                self.default_weight = value


def _parse_graphml_value(text: str, type_name: str | None) -> Any:
    if type_name in GRAPHML_NUMBER_TYPES:
        return _parse_number(text, default=text.strip())
    return GRAPHML_BOOLEANS.get(text.strip().lower()) if type_name == "boolean" else text
