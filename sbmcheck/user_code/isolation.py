"""Detecting that one version of a user's code runs another's, through a library that both use.

Each version has its own modules, but a registry or a patched class in a library holds only one.
"""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType

from sbmcheck.user_code.importer import SnapshotImporter, get_active_importer
from sbmcheck.user_code.monitoring import ISOLATION_TOOL_ID, monitor_event

# These call whichever handlers are registered, and use no result of them.
CALLBACK_MODULES = frozenset({"logging", "warnings", "_py_warnings", "weakref"})


@contextmanager
def reject_other_versions() -> Iterator[None]:
    """Raise RuntimeError after the block if it called a function outside its importer's scope."""
    foreign_calls: list[CodeType] = []

    def record_call(code: CodeType, _: int) -> object:
        frame = sys._getframe(1)
        owner, active = frame.f_globals.get("__loader__"), get_active_importer()
        is_foreign = isinstance(owner, SnapshotImporter) and owner.key != (active and active.key)
        if is_foreign and not _is_in_callback(frame):
            foreign_calls.append(code)
        return sys.monitoring.DISABLE  # Only a function's first call is slowed.

    with monitor_event(ISOLATION_TOOL_ID, sys.monitoring.events.PY_START, record_call):
        sys.monitoring.restart_events()
        yield
    if foreign_calls:
        code = foreign_calls[0]
        raise RuntimeError(
            f"it called {code.co_qualname} of another algorithm ({code.co_filename}), through "
            "state in a library that both use. Record the base alone with `sbmcheck baseline`, "
            "and compare one candidate with that file"
        )


def _is_in_callback(frame: FrameType) -> bool:
    """Return whether `frame` runs in a finalizer or in a handler of CALLBACK_MODULES."""
    return any(
        caller.f_code.co_name == "__del__" or caller.f_globals.get("__name__") in CALLBACK_MODULES
        for caller, _ in traceback.walk_stack(frame)
    )
