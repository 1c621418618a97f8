"""Lay out the dependencies between statements as diagrams."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar, NamedTuple

lazy import igraph

from sbmcheck.formatting import format_single_line
from sbmcheck.reporting.labels import DisplayStatus
from sbmcheck.reporting.statements import StatementSummary
from sbmcheck.reporting.summaries import RunSummary

# In pixels, for 12-pixel text in the widest common font.
CHARACTER_WIDTH = 6.9
SYMBOL_WIDTH = 36
BADGE_WIDTH = 34
COLUMN_GAP = 32
ROW_HEIGHT = 34
MAX_LABEL_LENGTH = 24

type Point = tuple[float, float]
type Edge = tuple[str, str]
"""The ids of a premise and of the statement that depends on it."""


@dataclass(frozen=True)
class Box:
    """A statement's node. (x, y) is its top left corner."""

    statement: StatementSummary
    x: float
    y: float
    height: ClassVar = 26

    @property
    def label(self) -> str:
        """The statement's name, truncated to `MAX_LABEL_LENGTH`."""
        return _format_label(self.statement)

    @property
    def width(self) -> float:
        """The width in pixels."""
        return _compute_box_width(self.statement)


@dataclass(frozen=True)
class Arrow:
    """An edge, as an SVG path and the position of its arrowhead."""

    path: str
    head: Point
    has_faulty_source: bool


@dataclass(frozen=True)
class Diagram:
    """The dependency graph of one group of statements."""

    group: str | None
    boxes: list[Box]
    arrows: list[Arrow]
    size: Point


class _Waypoint(NamedTuple):
    """The left and right edges of a column, and the top of a row, in pixels."""

    left: float
    top: float
    right: float


def build_diagrams(summary: RunSummary) -> list[Diagram]:
    """Build a diagram for each group in which a checked statement depends on another.

    A premise from another group appears only if it does not hold, because lemmas that every proof
    uses add clutter.
    """
    edges_by_group: dict[str | None, dict[Edge, bool]] = defaultdict(dict)
    for target in summary.statements:
        premise_ids = (claim_id for claim in target.claims for claim_id in claim.statement.rests_on)
        for premise in filter(None, map(summary.primary.get, premise_ids)):
            source = summary.get_statement_summary(premise)
            is_visible = source.group == target.group or premise.status is not DisplayStatus.HOLDS
            if is_visible and source is not target:
                edges, edge = edges_by_group[target.group], (source.id, target.id)
                edges[edge] = edges.get(edge, False) or premise.status.is_finding
    statements = {statement.id: statement for statement in summary.statements}
    return [_build_diagram(group, edges, statements) for group, edges in edges_by_group.items()]


def _build_diagram(
    group: str | None, edges: dict[Edge, bool], statements: dict[str, StatementSummary]
) -> Diagram:
    """Position the boxes and arrows. `edges` maps each edge to whether its premise is faulty."""
    positions, routes = _compute_layout(_build_reduced_graph(edges))
    points = [*positions.values(), *(bend for bends in routes.values() for bend in bends)]
    max_layer = round(max(layer for _, layer in points))
    column_widths: list[float] = [0] * (max_layer + 1)
    for statement_id, (_, layer) in positions.items():
        column = max_layer - round(layer)
        width = _compute_box_width(statements[statement_id])
        column_widths[column] = max(column_widths[column], width)
    column_starts = [0, *accumulate(width + COLUMN_GAP for width in column_widths)]

    def convert_to_pixels(point: Point) -> _Waypoint:
        row, layer = point
        column = max_layer - round(layer)
        left = column_starts[column]
        return _Waypoint(left, row * ROW_HEIGHT, left + column_widths[column])

    boxes = {}
    for statement_id, position in positions.items():
        left, top, _ = convert_to_pixels(position)
        boxes[statement_id] = Box(statements[statement_id], left, top)
    arrows = []
    for (source, target), bends in routes.items():
        waypoints = list(map(convert_to_pixels, (positions[source], *bends, positions[target])))
        arrows.append(_build_arrow(boxes[source], waypoints, edges[source, target]))
    height = max(row for row, _ in points) * ROW_HEIGHT + Box.height
    return Diagram(group, list(boxes.values()), arrows, (column_starts[-1] - COLUMN_GAP, height))


def _compute_layout(graph: igraph.Graph) -> tuple[dict[str, Point], dict[Edge, list[Point]]]:
    """Return the (row, layer) of each node and of each edge's bends. Conclusions are in layer 0."""
    positions: dict[str, Point] = {}
    routes: dict[Edge, list[Point]] = {}
    next_row = 0.0
    # igraph assigns routes to the wrong edges if it lays out several components at once.
    for component in graph.decompose(mode="weak"):
        ids, layout = component.vs["name"], component.layout_sugiyama()
        nodes = _separate_nodes(layout.coords[: len(ids)])
        rows = [row for points in (nodes, *layout.edge_routing) for row, _ in points]
        offset = next_row - min(rows)
        next_row = offset + max(rows) + 1
        for statement_id, (row, layer) in zip(ids, nodes, strict=True):
            positions[statement_id] = row + offset, layer
        edges = component.get_edgelist()
        for (dependent, premise), bends in zip(edges, layout.edge_routing, strict=True):
            route = [(row + offset, layer) for row, layer in reversed(bends)]
            routes[ids[premise], ids[dependent]] = route
    return positions, routes


def _separate_nodes(nodes: Sequence[Point]) -> list[Point]:
    """Move nodes down until those of a layer are one row apart, which igraph does not ensure."""
    separated = list(nodes)
    next_rows: dict[float, float] = {}
    for index in sorted(range(len(nodes)), key=nodes.__getitem__):
        row, layer = nodes[index]
        row = max(row, next_rows.get(layer, row))
        separated[index], next_rows[layer] = (row, layer), row + 1
    return separated


def _build_reduced_graph(edges: dict[Edge, bool]) -> igraph.Graph:
    """Build the transitive reduction of `edges`, but keep every edge from a faulty premise."""
    # Edges are reversed, so that the layout puts each premise just before its first use.
    graph = igraph.Graph.TupleList([edge[::-1] for edge in edges], directed=True)
    for (premise, dependent), is_faulty in edges.items():
        if not is_faulty:
            graph.delete_edges([(dependent, premise)])
            if graph.vs.find(premise).index not in graph.subcomponent(dependent, mode="out"):
                graph.add_edge(dependent, premise)
    return graph


def _build_arrow(source: Box, waypoints: list[_Waypoint], has_faulty_source: bool) -> Arrow:
    """Build a path that is horizontal within each column and curved between columns."""
    y_offset = Box.height / 2
    path = f"M{source.x + source.width:g},{source.y + y_offset:g}"
    for start, end in pairwise(waypoints):
        control_x = (start.right + end.left) / 2
        start_y, end_y = start.top + y_offset, end.top + y_offset
        path += f"H{start.right:g}C{control_x:g},{start_y:g} {control_x:g},{end_y:g}"
        path += f" {end.left:g},{end_y:g}"
    return Arrow(path, (waypoints[-1].left, waypoints[-1].top + y_offset), has_faulty_source)


def _format_label(statement: StatementSummary) -> str:
    text = re.sub(r"Equations? (?=\()", "", format_single_line(statement.name))
    return text if len(text) <= MAX_LABEL_LENGTH else text[: MAX_LABEL_LENGTH - 1] + "…"


def _compute_box_width(statement: StatementSummary) -> float:
    badge_width = BADGE_WIDTH if statement.is_repaired else 0
    return round(SYMBOL_WIDTH + CHARACTER_WIDTH * len(_format_label(statement)) + badge_width)
