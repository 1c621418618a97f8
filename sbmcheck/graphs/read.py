"""Format detection and dispatch for graph files and for other libraries' graph objects."""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sbmcheck.core.graph import Graph
from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.graphs import edge_list, formats
from sbmcheck.graphs.adjacency_list import NETWORKX_PREAMBLE, parse_adjacency_list, parse_sif
from sbmcheck.graphs.columns import ColumnPair, ColumnRequest, parse_column_request
from sbmcheck.graphs.files import (
    decode_utf8,
    get_extension,
    normalize_lines,
    prefix_errors_with_path,
    read_bytes,
)
from sbmcheck.graphs.markup import parse_gml, parse_graphml
from sbmcheck.graphs.network import Network, convert_matrix
from sbmcheck.graphs.pajek import parse_pajek

# A format's signature follows any leading comments within this many bytes.
MAX_SIGNATURE_OFFSET = 65_536

NPZ_SIGNATURE = re.compile(rb"(?s)PK\x03\x04.{26}\w+\.npy")
# The content takes precedence over the extension: many .net and .txt files have another format.
PARSERS_BY_SIGNATURE = frozendict(
    {
        rb"(?i)\A\s*%+MatrixMarket": formats.parse_matrix_market,
        rb"(?s)\A\s*(<[?!].*)?<(\w+:)?graphml[\s>]": parse_graphml,
        rb"(?im)^[ \t]*\*(vertices[ \t]+\d|network\b)": parse_pajek,
        rb"(?m)^[ \t]*graph\s*\[\s*[\w#\]]": parse_gml,
    }
)
# Each matches at the start of a file. These are checked first, as an archive may hold any text.
UNSUPPORTED_FORMATS = frozendict(
    {
        rb"(?s).{257}ustar[ \0]": "a tar archive",
        rb"7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd": "a 7z, RAR or Zstandard archive",
        rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or another office document",
        rb"PAR1\x15|ARROW1\0": "a Parquet or Arrow file",
        rb"\x93NUMPY": "a NumPy .npy file",
        rb"\x80[\x02-\x05]": "a Python pickle",
        rb"MATLAB \d\.\d MAT|\x89HDF": "a MATLAB or HDF5 file",
        rb"(RDX\d\n)?X\n\0": "an R data file",
        rb"\xe2\x9b\xbe gt": "a graph-tool file",
        rb"version https://git-lfs": "a Git LFS pointer",
        rb"(?s)\s*(<[?!].*)?<gexf": "GEXF",
        rb"(?i)\s*<(!doctype )?html": "an HTML page",
        rb'\s*[{\[]\s*["{\[]': "JSON",
        rb"(\s|/\*(?s:.*?)\*/|//.*)*+(strict )?(di)?graph\b[^{}\n]*\s*\{(?!['}])": "Graphviz DOT",
        rb"(c\b.*\n|\n)*+p [a-z]+ \d+ \d+": "DIMACS",
        rb"(?i)dl[\s,]+n\w* ?=": "UCINET DL",
        rb"nodedef>": "GDF",
        rb"(#.*\n)*+LEDA\.GRAPH": "LEDA",
        rb">>(graph|sparse)6<<": "graph6",
        rb"#.*\n# GMT .*\n#.*\n(.* 0\n)*+.*\n.* \{.*\}\r?\n": "a multiline adjacency list",
    }
)
# A file with one of these extensions and no signature is not read as an edge list.
ERRORS_BY_EXTENSION = frozendict(
    {
        ".mtx": "does not begin with %%MatrixMarket, so its size line could be misread as an edge",
        ".gml": "has no `graph [`, so it is not GML",
        ".graphml": "has no <graphml> element",
        ".lgl": "is LGL by its extension, which sbmcheck does not read",
        ".metis": "is METIS by its extension, which sbmcheck does not read",
    }
)


def read_graph(
    source: Any, *, header: bool | None = None, columns: ColumnRequest | None = None
) -> Network:
    """Read a graph, and make it simple and undirected.

    Args:
        source: The path of an edge list, adjacency table or list, SIF, Matrix Market, `.npz`, GML,
            GraphML or Pajek file, optionally compressed; a SciPy or NumPy adjacency matrix; a
            DataFrame of edges or of adjacency; or a networkx or igraph graph.
        header: Whether an edge list file has a header row. None detects it.
        columns: The two columns of an edge list that hold the vertices, each a title or a position
            from 1: `("user", "friend")`, `(2, 3)` or `"2,3"`. None detects them.

    Returns:
        The adjacency matrix, the vertex names and attributes, and a note on each change made.

    Raises:
        InputError: `source` is unreadable, malformed, ambiguous, too large or of another type.

    Example:
        >>> import pandas as pd
        >>> from sbmcheck import read_graph
        >>> network = read_graph(pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"]}))
        >>> network.names.tolist(), network.edges
        (['a', 'b', 'c'], 2)
    """
    columns = None if columns is None else parse_column_request(columns)
    if isinstance(source, str | os.PathLike):
        with prefix_errors_with_path(expand_path(source)):
            return _read_file(expand_path(source), header, columns)
    if isinstance(source, pd.DataFrame):
        return edge_list.convert_dataframe(source, columns)
    _reject_columns(columns)
    # Checking module names avoids importing either library.
    packages = {base.__module__.partition(".")[0] for base in type(source).__mro__}
    if "networkx" in packages:
        return formats.convert_networkx(source)
    if "igraph" in packages:
        return formats.convert_igraph(source)
    if isinstance(source, Graph):
        return convert_matrix(source.to_csr())
    if sparse.issparse(source) or isinstance(source, np.ndarray):
        return convert_matrix(source)
    raise InputError(
        f"the graph is a {type(source).__name__}: expected a file path, "
        "a SciPy or NumPy adjacency matrix, a DataFrame, or a networkx or igraph graph."
    )


def _read_file(path: Path, header: bool | None, columns: ColumnPair | None) -> Network:
    data = read_bytes(path)
    if NPZ_SIGNATURE.match(data):
        _reject_columns(columns)
        return formats.parse_npz(data)
    for signature, description in UNSUPPORTED_FORMATS.items():
        if re.match(signature, data[:MAX_SIGNATURE_OFFSET].removeprefix(BOM_UTF8)):
            raise _make_format_error(description)
    data = normalize_lines(data)
    for signature, parse in PARSERS_BY_SIGNATURE.items():
        if re.search(signature, data[:MAX_SIGNATURE_OFFSET]):
            _reject_columns(columns)
            return parse(data)
    text, extension = decode_utf8(data), get_extension(path, "gz|bz2|xz|zip")
    del data  # Lowers peak memory by the size of the file.
    if message := ERRORS_BY_EXTENSION.get(extension):
        raise InputError(f"{message}. If it is an edge list, rename it to .txt.")
    if re.match(r"\s*<[?!]", text):
        raise _make_format_error("XML other than GraphML")
    if columns is None and extension == ".sif":
        return parse_sif(text, header)
    if columns is None and (extension == ".adjlist" or NETWORKX_PREAMBLE.match(text)):
        return parse_adjacency_list(text)
    return edge_list.parse_edge_list(text, header, columns)


def _make_format_error(description: str) -> InputError:
    return InputError(
        f"this is {description}, which sbmcheck does not read. Expected one edge list, "
        "adjacency table or list, SIF, Matrix Market, SciPy .npz, GML, GraphML or Pajek file."
    )


def _reject_columns(columns: ColumnPair | None) -> None:
    if columns is not None:
        raise InputError(f"columns = {columns!r} applies only to an edge list or a DataFrame.")
