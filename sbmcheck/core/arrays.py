"""Type aliases for NumPy arrays, and write protection for shared arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def make_read_only[Array: NDArray[Any]](array: Array) -> Array:
    """Clear the writeable flag of `array`, and return `array`."""
    array.setflags(write=False)
    return array


def is_all_true(mask: Mask) -> bool:
    """Return `mask.all()`, with a quarter of its overhead."""
    return bool(np.count_nonzero(mask) == mask.size)
