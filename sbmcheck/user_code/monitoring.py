"""Observing running code through `sys.monitoring`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Python assigns 0, 1, 2 and 5 to debuggers, coverage tools, profilers and optimisers. Ours differ
# from each other, since both can be active at once.
ISOLATION_TOOL_ID, SEED_TOOL_ID = 3, 4


@contextmanager
def monitor_event(tool_id: int, event: int, callback: Callable[..., object]) -> Iterator[None]:
    """Call `callback` for each `event` inside the block."""
    sys.monitoring.use_tool_id(tool_id, "sbmcheck")
    try:
        sys.monitoring.register_callback(tool_id, event, callback)
        sys.monitoring.set_events(tool_id, event)
        yield
    finally:
        sys.monitoring.free_tool_id(tool_id)
