"""True labels, from a vertex attribute, a mapping, a sequence or a file."""

import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.formatting import format_count
from sbmcheck.graphs.columns import INDEX_TITLE, VERTEX_TITLE
from sbmcheck.graphs.files import decode_utf8, normalize_lines, prefix_errors_with_path, read_bytes
from sbmcheck.graphs.header import MAX_TITLE_ROWS
from sbmcheck.graphs.names import are_valid_names, is_missing, normalize_name, validate_names
from sbmcheck.graphs.network import Network, make_object_array
from sbmcheck.graphs.table import Row, Table, is_number, normalize_title, quote_value
from sbmcheck.graphs.write import LABEL_FILE_TITLES

LABEL_TITLE = re.compile(
    "(true|ground)?(label|community|cluster|class|group|block|truth|membership|category)(id)?"
)


@dataclass(frozen=True)
class GroundTruth:
    labels: NDArray[np.int64]
    """For each vertex, an index into `communities`."""
    communities: list[str]
    notes: list[str]


def read_truth(truth: Any, network: Network, mask: NDArray[np.bool_]) -> GroundTruth:
    """Return the true labels of the vertices in `mask`, each of which must have one."""
    if isinstance(truth, str) and (attribute := _find_attribute(truth, network)):
        return _encode_labels(network.attributes[attribute], network, mask, [])
    if not isinstance(truth, str | os.PathLike):
        return _encode_labels(_convert_collection(truth, network), network, mask, [])
    path = expand_path(truth)
    if not path.exists():
        attributes = ", ".join(map(quote_value, network.attributes)) or "none"
        raise InputError(
            f"truth={str(truth)!r} is neither a file nor an attribute of the vertices. "
            f"Their attributes: {attributes}."
        )
    with prefix_errors_with_path(path):
        text = decode_utf8(normalize_lines(read_bytes(path)))
        table = Table.from_text(unicodedata.normalize("NFC", text))
        parse = _parse_label_sequence if table.width == 1 else _parse_label_table
        values, notes = parse(table, network)
        return _encode_labels(values, network, mask, notes)


def _find_attribute(name: str, network: Network) -> str | None:
    """Return the attribute that matches `name`, ignoring case if none matches exactly."""
    matches = [key for key in network.attributes if key.casefold() == name.casefold()]
    return name if name in matches else next(iter(matches), None)


def _convert_collection(truth: Any, network: Network) -> NDArray[Any]:
    """Return each vertex's label from a mapping or a sequence."""
    if isinstance(truth, Mapping | pd.Series):
        normalized = {normalize_name(name): label for name, label in truth.items()}
        return make_object_array(
            [truth.get(name, normalized.get(normalize_name(name))) for name in network.names]
        )
    if np.shape(values := np.asarray(truth, object)) != (network.vertices,):
        raise InputError(
            f"truth has shape {values.shape}: expected {network.vertices:,} labels, "
            "one for each vertex, or a mapping from names to labels."
        )
    if not network.is_ordered:
        raise InputError(
            "truth is a sequence, but the edge list defines no vertex order. "
            "Pass a mapping from names to labels."
        )
    return values


def _encode_labels(
    values: NDArray[Any], network: Network, mask: NDArray[np.bool_], notes: list[str]
) -> GroundTruth:
    """Validate the labels in `mask`, and number the communities in natural sort order."""
    values, names = values[mask], network.names[mask]
    try:
        codes, unique_labels = pd.factorize(values)
    except TypeError:
        raise InputError("a true label is a list or a set: expected one community each.") from None
    # pandas gives missing values the code -1, which selects the last element.
    is_unlabelled = np.array([*map(is_missing, unique_labels), True])[codes]
    if is_unlabelled.any():
        vertices = format_count(int(is_unlabelled.sum()), "vertex", "vertices")
        example = quote_value(names[is_unlabelled.argmax()])
        raise InputError(f"no true label for {vertices} of {len(names):,}, such as {example}.")
    texts = [normalize_name(label) for label in unique_labels]
    communities = sorted(set(texts), key=lambda text: (re.sub(r"\d+$", "", text), len(text), text))
    if len(communities) == len(values) > 2:
        raise InputError("every vertex has a different true label, so they are not communities.")
    return GroundTruth(pd.Index(communities).get_indexer(texts)[codes], communities, notes)


def _parse_label_sequence(table: Table, network: Network) -> tuple[NDArray[Any], list[str]]:
    """Parse one label per line, in vertex order. Return the labels, and notes."""
    if not network.is_ordered:
        raise InputError(
            "has only labels, but the edge list defines no vertex order. "
            "Put each vertex's name before its label."
        )
    table = replace(table, text=re.sub(r"(?i)\n\*vertices.*", "\n", table.text)).restore_rows([])
    first_row, notes = table.head[0], []
    title, body = first_row.fields[0], table.skip_to(first_row.line_number + 1)
    may_be_title = not is_number(title) and not body.contains_field(title)
    if may_be_title and body.count_rows() == network.vertices:
        table, notes = body, [f"Read {first_row} of the true labels as the header."]
    column = table.to_dataframe(1, [0])[0]
    if len(column) != network.vertices:
        labels = format_count(len(column), "label")
        raise InputError(f"has {labels} for {network.vertices:,} vertices.")
    return _assign_labels(table, column, np.arange(network.vertices), network)[0], notes


def _parse_label_table(table: Table, network: Network) -> tuple[NDArray[Any], list[str]]:
    """Parse a vertex and its label per line. Return each vertex's label or None, and notes."""
    commented_header = table.get_commented_header()
    table = table.restore_rows(_select_marked_rows(table, network))
    vertex_names, vertex_column = _find_vertex_column(table, network)
    is_data = [_is_data_row(row, vertex_column, vertex_names) for row in table.head]
    is_data[0] &= table.head[0].fields[0] != ""  # The header `,0,1` of pandas.
    start = is_data.index(True) if any(is_data) else 0
    skipped = [row for row in table.head[:start] if row.fields != LABEL_FILE_TITLES]
    header = _get_header([*filter(None, [commented_header]), *table.head[:start]], table.width)
    table = table.skip_to(table.head[start].line_number)
    is_ragged = table.separator != " "
    width = max(table.width, len(header) if is_ragged else 0)
    frame = table.to_dataframe(width, range(width), ragged=is_ragged)
    names = frame[vertex_column]
    indices = _get_vertex_indices(names.cat.categories, vertex_names)[names.cat.codes]
    label_column = _find_label_column(frame[indices >= 0], vertex_column, header)
    labels, notes = _assign_labels(table, frame[label_column], indices, network)
    notes += [f"Skipped {row} of the true labels as a title." for row in skipped[:MAX_TITLE_ROWS]]
    if width > 2:
        notes.append(
            f"Took the true labels from column {label_column + 1} of {width}, "
            f"and their vertices from column {vertex_column + 1}."
        )
    if (unknown_rows := np.flatnonzero(indices < 0)).size:
        row = unknown_rows[0]
        example = f"{quote_value(names[row])} on line {table.get_line_number(row)}"
        if pd.isna(labels).any():
            vertex = quote_value(network.names[pd.isna(labels).argmax()])
            raise InputError(f"{example} is not a vertex, and the vertex {vertex} has no label.")
        ignored = format_count(len(unknown_rows), "name")
        notes.append(f"Ignored the true labels of {ignored} not in the graph, such as {example}.")
    return labels, notes


def _find_vertex_column(table: Table, network: Network) -> tuple[pd.Index, int]:
    """Return the vertex names or ids, and the column of `table`, that match each other best."""
    ids = network.attributes.get("id")
    identifiers = [network.names] + ([ids] if ids is not None and are_valid_names(ids) else [])
    candidates = [pd.Index([normalize_name(name) for name in names]) for names in identifiers]
    if not candidates[0].is_unique:
        raise InputError("two vertex names are equal as text. Pass truth as a mapping.")
    if len(_list_spellings(candidates[0][0])) > 1:
        canonical = pd.Index([_list_spellings(name)[-1] for name in candidates[0]])
        if canonical.is_unique:
            candidates.append(canonical)

    def count_matches(choice: tuple[pd.Index, int]) -> int:
        vertex_names, column = choice
        fields = {row.fields[column] for row in table.head if column < len(row.fields)}
        return int((_get_vertex_indices(pd.Index(list(fields)), vertex_names) >= 0).sum())

    choices = [(names, column) for names in candidates for column in range(table.width)]
    if not count_matches(best := max(choices, key=count_matches)):
        example = quote_value(candidates[0][0])
        raise InputError(f"{table.head[-1]} and those above name no vertex, such as {example}.")
    # Row numbers from pandas or R match numbered vertices too, but may be in another order.
    titles = _get_header(table.head[:1], table.width)
    columns = [i for i in range(table.width) if 2 * count_matches((best[0], i)) > len(table.head)]
    if columns[1:] and columns[0] == 0 and titles[2:] and INDEX_TITLE.fullmatch(titles[0]):
        title = normalize_title(titles[columns[1]])
        if not VERTEX_TITLE.fullmatch(title) and title != "0":
            raise InputError(
                f"column 1 or {columns[1] + 1} may hold the vertices. Title the right one vertex."
            )
        return best[0], columns[1]
    return best


def _get_header(rows: list[Row], width: int) -> list[str]:
    """Return the titles in the last of `rows` that has enough. R omits that of the row names."""
    titles = next((row.fields for row in reversed(rows) if len(row.fields) >= width - 1), [])
    return ["", *titles] if len(titles) == width - 1 else titles


def _get_vertex_indices(names: pd.Index, vertex_names: pd.Index) -> NDArray[np.int64]:
    """Return the index of each of `names` in `vertex_names`, or -1 if it is absent."""
    texts = [normalize_name(name) for name in names]
    # `write_labels` escapes spreadsheet formulas with a leading apostrophe.
    indices = vertex_names.get_indexer([text.removeprefix("'").lstrip() for text in texts])
    for i in np.flatnonzero(indices < 0):
        for spelling in _list_spellings(texts[i]):
            if spelling in vertex_names:
                indices[i] = vertex_names.get_loc(spelling)
                break
    return np.asarray(indices)


def _list_spellings(name: str) -> list[str]:
    """Return `name` and, if it is a float, its canonical form: NumPy saves 7 as 7.000e+00."""
    if not is_number(name) or name.isdigit():
        return [name]
    return [name, normalize_name(float(name))]


def _select_marked_rows(table: Table, network: Network) -> list[Row]:
    """Return the lines with a comment marker whose first field is a vertex name."""
    if not table.comments or network.names.dtype != object:
        return []
    vertex_names = set(map(normalize_name, network.names))
    return [row for row in table.comments if normalize_name(row.fields[0]) in vertex_names]


def _is_data_row(row: Row, vertex_column: int, vertex_names: pd.Index) -> bool:
    """Distinguish data from titles. Among numbered vertices, an unknown number is data too."""
    if vertex_column >= len(row.fields) or row.fields == LABEL_FILE_TITLES:
        return False
    name = row.fields[vertex_column]
    is_numbered = is_number(name) and is_number(vertex_names[0]) and len(row.fields) > 1
    return is_numbered or bool(_get_vertex_indices(pd.Index([name]), vertex_names)[0] >= 0)


def _find_label_column(frame: pd.DataFrame, vertex_column: int, header: list[str]) -> int:
    """Select the label column: first by its number of distinct values, then by its title."""
    candidates = [column for column in range(frame.shape[1]) if column != vertex_column]
    if len(candidates) > 1:
        candidates = [column for column in candidates if 1 < frame[column].nunique() < len(frame)]
    if len(candidates) > 1 and header:
        titles = dict(enumerate(map(normalize_title, header)))
        candidates = [i for i in candidates if LABEL_TITLE.fullmatch(titles.get(i, ""))]
    if len(candidates) != 1:
        raise InputError(
            f"cannot tell which of its {frame.shape[1]} columns has the labels. Keep only the "
            "vertex and its label on each line, or title one column community."
        )
    return candidates[0]


def _assign_labels(
    table: Table, column: Any, indices: NDArray[np.int64], network: Network
) -> tuple[NDArray[Any], list[str]]:
    """Label vertex `indices[i]` with `column[i]`. Return each vertex's label or None, and notes."""
    rows = np.flatnonzero(indices >= 0)
    categories, codes = column.cat.categories.to_numpy(), column.cat.codes.to_numpy()
    vertex_codes = np.full(network.vertices, -1)
    vertex_codes[indices[rows]] = codes[rows]
    if (conflicts := rows[vertex_codes[indices[rows]] != codes[rows]]).size:
        vertex = indices[conflicts[0]]
        first_line = table.get_line_number(conflicts[0])
        last_line = table.get_line_number(np.flatnonzero(indices == vertex)[-1])
        name = quote_value(network.names[vertex])
        raise InputError(
            f"lines {first_line} and {last_line} give the vertex {name} different labels."
        )
    notes = validate_names(categories, [codes], table, are_labels=True)
    return make_object_array([*categories.tolist(), None])[vertex_codes], notes
