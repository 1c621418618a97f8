"""Worker processes that are forked from a server which has imported numba, SciPy and sbmcheck.

The server imports this module, and never runs users' code.
"""

import os
from multiprocessing import forkserver
from multiprocessing.context import ForkServerProcess
from multiprocessing.reduction import DupFd
from unittest.mock import patch

from numba.core.registry import cpu_target

from sbmcheck.engine.processes import THREAD_COUNT_VARIABLES

PRELOADED_MODULES = ["__main__", __name__, "sbmcheck.checking.check", "sbmcheck.regression.compare"]

# Otherwise numba loads its registries in each worker, at the first call of a compiled function.
cpu_target.target_context.refresh()


def start_fork_server():
    forkserver.set_forkserver_preload(PRELOADED_MODULES, on_error="fail")
    # The libraries read these variables on import, which precedes the fork.
    with patch.dict(os.environ, dict.fromkeys(THREAD_COUNT_VARIABLES, "1")):
        forkserver.ensure_running()


class ForkedProcess(ForkServerProcess):
    """Replaces `LokyProcess`. It has the caller's environment, output streams and parent id."""

    def __init__(self, target, args, env):
        super().__init__(target=target, args=args)
        self.environment, self.caller_pid = os.environ | env, os.getpid()

    def __getstate__(self):
        # DupFd passes a descriptor to the child only while the process is being pickled.
        return vars(self) | {"streams": {descriptor: DupFd(descriptor) for descriptor in (1, 2)}}

    def run(self):
        os.environ.clear()
        os.environ.update(self.environment)
        for descriptor, stream in self.streams.items():
            os.dup2(stream.detach(), descriptor)
        # A worker serves tasks only while its parent is the process that requested it.
        with patch("os.getppid", lambda: self.caller_pid):
            super().run()
