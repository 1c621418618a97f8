"""The `sbmcheck` command: a thin front end to the public functions."""

import gc
import os
import sys

from sbmcheck.engine.garbage_collection import defer_full_collections
lazy from sbmcheck.cli.app import run_cli
lazy from sbmcheck.user_code.reference import count_loaded_values

# These run users' code in this process, and not in workers.
IN_PROCESS_COMMANDS = frozenset({"falsify", "partition"})


def main() -> None:
    # Set before NumPy loads: idle BLAS threads spin, and take cores from the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Users' names may contain characters that the terminal's encoding lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    defer_full_collections()
    status = run_cli(sys.argv[1:])
    # Collecting the libraries' objects at exit takes a sixth of a small run. Users' objects must
    # be collected, since that flushes a file that their module has left open.
    if not (IN_PROCESS_COMMANDS.intersection(sys.argv[1:2]) and count_loaded_values()):
        gc.freeze()
    sys.exit(status)
