"""Garbage collector settings for sbmcheck's own processes: the command line and the workers.

They affect the whole process, so the public functions must not apply them.
"""

import gc

# Python's default is 10. Importing numba and SciPy alone then causes a full collection, which
# traverses their 200,000 objects and frees almost none.
FULL_COLLECTION_THRESHOLD = 100


def defer_full_collections() -> None:
    """Collect the oldest generation less often. Short-lived cycles are freed as early as before.

    `gc.freeze` would hide objects from `register_live_generators`, which must find all generators.
    """
    gc.set_threshold(*gc.get_threshold()[:2], FULL_COLLECTION_THRESHOLD)
