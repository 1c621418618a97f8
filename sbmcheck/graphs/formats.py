"""Graphs that other libraries hold or parse: Matrix Market, `.npz`, igraph and networkx."""

import re
from dataclasses import replace
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse
lazy from scipy.io import mminfo, mmread

from sbmcheck.errors import InputError
from sbmcheck.graphs.attributes import attach_attributes, collect_attributes, convert_weights
from sbmcheck.graphs.files import (
    ARCHIVE_ERRORS,
    get_line_number,
    translate_errors,
    validate_byte_count,
)
from sbmcheck.graphs.network import (
    Network,
    convert_edges,
    convert_matrix,
    make_object_array,
    validate_square_shape,
)


def parse_matrix_market(data: bytes) -> Network:
    banner, _, body = data.lstrip().partition(b"\n")
    # In an integer file, SciPy would truncate a weight of 0.5 to 0.
    qualifiers = re.sub(rb"\S*integer", b"real", banner.lower()).split()[1:]
    data = b" ".join([b"%%MatrixMarket", *qualifiers]) + b"\n" + body
    with translate_errors((ValueError, OverflowError), "not valid Matrix Market"):
        row_count, column_count, entry_count, layout, field, symmetry = mminfo(BytesIO(data))
        validate_square_shape((row_count, column_count))
        if entry_count > len(data):
            raise InputError(f"declares {entry_count:,} entries, but is truncated or corrupt.")
        if field == "complex":
            raise InputError("has complex entries: expected a pattern, or real numbers.")
        # SciPy would silently read a weight of 0,5 as 0.
        if comma := re.match(rb"(?:\s*%.*)++[^,]*+,", data):
            line_number = get_line_number(data, comma.end())
            raise InputError(f"line {line_number} has a comma: expected spaces and decimal points.")
        matrix = mmread(BytesIO(data), spmatrix=False)
    names = np.arange(1, row_count + 1)
    if layout == "array":
        return convert_matrix(matrix, names)
    # SciPy appends the transposed entries of a symmetric file to those that the file lists.
    entries = matrix.row[:entry_count], matrix.col[:entry_count], matrix.data[:entry_count]
    return convert_edges(names, *entries, directed=None if symmetry == "general" else False)


def parse_npz(data: bytes) -> Network:
    """Parse a sparse matrix from `scipy.sparse.save_npz`."""
    error_types = (*ARCHIVE_ERRORS, KeyError, TypeError)
    with translate_errors(error_types, "not a matrix from scipy.sparse.save_npz"):
        with ZipFile(BytesIO(data)) as archive:
            validate_byte_count(sum(member.file_size for member in archive.infolist()))
            if "format.npy" not in archive.namelist():
                raise ValueError(f"it holds {', '.join(archive.namelist())}")
        matrix = sparse.load_npz(BytesIO(data))
        if matrix.format in ("csr", "csc", "bsr"):  # SciPy does not check the indices on loading.
            matrix.check_format(full_check=True)
    return convert_matrix(matrix)


def convert_igraph(graph: Any) -> Network:
    attributes = {key: make_object_array(graph.vs[key]) for key in graph.vs.attributes()}
    names = np.arange(graph.vcount())
    sources, targets = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2).T
    weight_key = next((key for key in graph.es.attributes() if key.lower() == "weight"), None)
    weights = None if weight_key is None else convert_weights(graph.es[weight_key])
    network = convert_edges(names, sources, targets, weights, directed=graph.is_directed())
    return attach_attributes(network, attributes, ["name"])


def convert_networkx(graph: Any) -> Network:
    indices = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data="weight"))
    sources, targets = (np.array([indices[edge[i]] for edge in edges], np.int64) for i in (0, 1))
    weights = convert_weights([edge[2] for edge in edges])
    names = make_object_array(list(graph))
    network = convert_edges(names, sources, targets, weights, directed=graph.is_directed())
    attributes = collect_attributes([record for _, record in graph.nodes(data=True)])
    return replace(network, attributes=attributes)
