"""Write graphs and labels in formats that `read_graph` and `read_truth` restore losslessly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
lazy from scipy.io import mmwrite

from sbmcheck.errors import InputError
from sbmcheck.files import expand_path, write_atomically
from sbmcheck.formatting import escape_spreadsheet_formula
from sbmcheck.graphs.files import (
    MAX_FILE_BYTES,
    get_extension,
    replace_extension,
    validate_output_paths,
    validate_vertex_count,
)

# Amortises the cost of a formatting call, in a few megabytes of text.
ROWS_PER_CHUNK = 200_000
LABEL_FILE_TITLES = ["vertex", "community"]


@dataclass(frozen=True)
class FileTemplate:
    """A graph format. `vertex` takes a vertex number and a label; `edge` takes two numbers."""

    header: str
    edge: str
    first_vertex: int = 0
    vertex: str = ""
    footer: str = ""


def _make_edge_list_template(separator: str) -> FileTemplate:
    # The declaration preserves isolated vertices, which occur in no edge.
    declaration = "# {vertices} vertices numbered from 0, {edges} edges\n"
    titles = "" if separator == " " else f"source{separator}target\n"
    return FileTemplate(declaration + titles, f"%d{separator}%d\n")


TEMPLATES = frozendict(
    {
        ".csv": _make_edge_list_template(","),
        ".tsv": _make_edge_list_template("\t"),
        ".txt": _make_edge_list_template(" "),
        ".edges": _make_edge_list_template(" "),
        ".edgelist": _make_edge_list_template(" "),
        ".mtx": FileTemplate(
            "%%MatrixMarket matrix coordinate pattern symmetric\n{vertices} {vertices} {edges}\n",
            "%d %d\n",
            first_vertex=1,
        ),
        ".net": FileTemplate("*Vertices {vertices}\n*Edges\n", "%d %d\n", first_vertex=1),
        ".gml": FileTemplate(
            "graph [\ndirected 0\n",
            "edge [ source %d target %d ]\n",
            vertex='node [ id %d label "%d" community %d ]\n',
            footer="]\n",
        ),
        ".graphml": FileTemplate(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
            '<key id="c" for="node" attr.name="community" attr.type="int"/>\n'
            '<graph edgedefault="undirected">\n',
            '<edge source="%d" target="%d"/>\n',
            vertex='<node id="%d"><data key="c">%d</data></node>\n',
            footer="</graph>\n</graphml>\n",
        ),
    }
)


def write_graph(
    path: str | PathLike[str], adjacency: Any, labels: ArrayLike, *, force: bool = False
) -> list[Path]:
    """Write a graph to `path`, and its labels to `NAME.labels.csv` in the same directory.

    Args:
        path: The graph file. Its extension selects the format: `.csv`, `.tsv`, `.txt`, `.edges`,
            `.edgelist`, `.mtx`, `.net`, `.gml` or `.graphml`, optionally followed by `.gz`.
        adjacency: A symmetric SciPy or NumPy matrix. Only `.mtx` can store edge weights.
        labels: The integer community of each vertex.
        force: Whether to replace existing files.

    Returns:
        The paths of the graph file and of the labels file.

    Raises:
        InputError: The extension is unknown or cannot store the weights, the graph exceeds the
            limits of `read_graph`, or a file exists and `force` is False.

    Example:
        >>> import numpy as np
        >>> from sbmcheck import write_graph
        >>> paths = write_graph("triangle.gml", 1 - np.eye(3), [0, 0, 1])
        >>> [path.name for path in paths]
        ['triangle.gml', 'triangle.labels.csv']
    """
    lower = sparse.tril(sparse.coo_array(adjacency), k=-1, format="coo")
    graph_path, labels_path = plan_graph_files(
        expand_path(path), lower.shape[0], lower.nnz, force=force
    )
    extension = get_extension(graph_path)
    template = TEMPLATES[extension]
    vertex_numbers = np.arange(lower.shape[0]) + template.first_vertex
    is_weighted = not np.isin(lower.data, (0, 1)).all()
    if is_weighted and extension != ".mtx":
        raise InputError(f"{path} cannot store the graph's edge weights: use the extension .mtx.")

    def iter_chunks() -> Iterator[str]:
        yield template.header.format(vertices=len(vertex_numbers), edges=lower.nnz)
        if template.vertex:
            number_columns = [vertex_numbers] * (template.vertex.count("%d") - 1)
            yield from _format_rows(template.vertex, *number_columns, np.asarray(labels))
        yield from _format_rows(template.edge, vertex_numbers[lower.row], vertex_numbers[lower.col])
        yield template.footer

    chunks = [_format_matrix_market(adjacency)] if is_weighted else iter_chunks()
    write_atomically(graph_path, chunks)
    write_labels(labels_path, vertex_numbers.tolist(), np.asarray(labels).tolist())
    return [graph_path, labels_path]


def plan_graph_files(
    path: Path, vertex_count: int, edge_count: float, *, force: bool
) -> list[Path]:
    """Return the graph and labels paths, after checking that both can be written and read back."""
    template = TEMPLATES.get(get_extension(path))
    if template is None:
        raise InputError(f"{path} must end in one of {', '.join(TEMPLATES)}, with or without .gz.")
    validate_vertex_count(vertex_count)
    widest_number = str(vertex_count)
    byte_count = edge_count * len(template.edge.replace("%d", widest_number))
    byte_count += vertex_count * len(template.vertex.replace("%d", widest_number))
    if byte_count > MAX_FILE_BYTES:
        raise InputError(
            f"{path} would have about {byte_count:,.0f} bytes, "
            f"more than the limit of {MAX_FILE_BYTES:,} for a graph file."
        )
    paths = [path, replace_extension(path, ".labels.csv")]
    validate_output_paths(paths, force=force)
    return paths


def write_labels(path: Path, names: Iterable[object], labels: Iterable[int]) -> None:
    """Write `vertex,community` rows. A negative label, for no community, gives an empty field."""
    pairs = zip(names, labels, strict=True)
    rows = (f"{_format_name(name)},{label if label >= 0 else ''}\n" for name, label in pairs)
    write_atomically(path, [",".join(LABEL_FILE_TITLES) + "\n", "".join(rows)])


def _format_matrix_market(adjacency: Any) -> bytes:
    mmwrite(buffer := BytesIO(), sparse.coo_array(adjacency))
    return buffer.getvalue()


def _format_rows(template: str, *columns: NDArray[Any]) -> Iterator[str]:
    """Yield `template % row` for all rows, in chunks: one `%` per chunk is much faster."""
    for start in range(0, len(columns[0]), ROWS_PER_CHUNK):
        rows = np.column_stack([column[start : start + ROWS_PER_CHUNK] for column in columns])
        yield template * len(rows) % tuple(rows.ravel().tolist())


def _format_name(name: object) -> str:
    """Format `name` as a CSV field that cannot be read as a formula or a comment."""
    text = str(name)
    if text.isdigit():
        return text
    return '"' + escape_spreadsheet_formula(text).replace('"', '""') + '"'
