"""Vertex attributes and edge weights, in the formats that have them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sbmcheck.graphs.files import translate_errors
from sbmcheck.graphs.names import are_valid_names, is_missing
from sbmcheck.graphs.network import Network, make_object_array


def collect_attributes(records: Sequence[Mapping[Any, Any]]) -> dict[str, NDArray[Any]]:
    """Convert a mapping for each vertex to an array for each key. A missing value is None."""
    return {
        str(key): make_object_array([record.get(key) for record in records])
        for key in dict.fromkeys(key for record in records for key in record)
    }


def attach_attributes(
    network: Network, attributes: Mapping[str, NDArray[Any]], name_keys: Sequence[str]
) -> Network:
    """Add `attributes`, and name the vertices by the first of `name_keys` that has valid names."""
    candidates = [key for name_key in name_keys for key in attributes if key.lower() == name_key]
    selected = next((key for key in candidates if are_valid_names(attributes[key])), None)
    names = network.names if selected is None else attributes[selected]
    network = replace(network, names=names, attributes=attributes)
    if not candidates or selected == candidates[0]:
        return network
    return network.prepend_notes(
        f"Named the vertices by {selected or 'position'}, "
        f"as the attribute {candidates[0]!r} does not tell them all apart."
    )


def convert_weights(values: Sequence[Any]) -> NDArray[np.float64]:
    """Convert edge weights to floats. A missing weight is 1."""
    with translate_errors((TypeError, ValueError), "an edge's weight is not a number"):
        weights = np.array([1 if is_missing(value) else value for value in values], np.float64)
    return np.where(np.isnan(weights), 1, weights)
