"""The memory and cores available to this process, including cgroup limits."""

import math
from functools import cache
from pathlib import Path

import psutil
lazy import loky

from sbmcheck.errors import InputError

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
# The interpreter with NumPy, SciPy and numba loaded.
IDLE_WORKER_BYTES = 300e6


class MemoryLimitError(InputError):
    """One trial needs more memory than is available."""


@cache
def get_memory_limit() -> int:
    """Return the smallest of the physical memory and the cgroup limits, in bytes."""
    texts = [
        _read_if_present(directory / name)
        for directory in _list_cgroup_directories("memory")
        for name in ("memory.max", "memory.limit_in_bytes")
    ]
    limits = [int(text) for text in texts if text.isdigit()]
    return int(min([psutil.virtual_memory().total, *limits]))


def count_usable_cores() -> int:
    counts = [int(loky.cpu_count())]  # This covers the CPU affinity and the root cgroup's quota.
    for directory in _list_cgroup_directories("cpu"):
        # cgroup v2 has both numbers in one file, and v1 in two.
        names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
        match " ".join(_read_if_present(directory / name) for name in names).split():
            case [quota, period] if quota.isdigit():
                counts.append(math.ceil(int(quota) / int(period)))
    return min(counts)


def _list_cgroup_directories(controller: str) -> list[Path]:
    """List the root cgroup, this process's cgroup and its ancestors: each may have a limit."""
    directories = [CGROUP_ROOT, CGROUP_ROOT / controller]
    for line in _read_if_present(CGROUP_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, path = CGROUP_ROOT / controllers, Path(group.lstrip("/"))
            directories += [mount / ancestor for ancestor in (path, *path.parents)]
    return directories


def _read_if_present(file: Path) -> str:
    try:
        return file.read_text().strip()
    except OSError:
        return ""


def fits_in_memory(byte_count: float) -> bool:
    return byte_count + IDLE_WORKER_BYTES <= get_memory_limit()


def require_memory(byte_count: float, cell: object) -> None:
    """Raise MemoryLimitError if a trial at `cell` that needs `byte_count` bytes cannot fit."""
    if not fits_in_memory(byte_count):
        raise MemoryLimitError(
            f"the cell {cell} is too large to sample: one trial needs about "
            f"{byte_count / 1e9:,.1f} GB, and the limit here is "
            f"{get_memory_limit() / 1e9:.3g} GB of memory"
        )


def choose_worker_count(jobs: int | None, trial_bytes: float) -> int:
    """Return `jobs`, or else the core count, reduced to as many workers as fit in memory."""
    memory_bound_count = int(get_memory_limit() // (trial_bytes + IDLE_WORKER_BYTES))
    return max(1, min(jobs or count_usable_cores(), memory_bound_count))
