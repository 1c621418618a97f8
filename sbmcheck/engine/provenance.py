"""The versions of the software that a run uses."""

import platform
from functools import cache
from importlib.metadata import version

from sbmcheck.user_code.sources import PACKAGE_DIRECTORY, hash_bytes

RECORDED_PACKAGES = ("sbmcheck", "numpy", "scipy", "numba", "igraph")


@cache
def hash_package_source() -> str:
    """Return a hash of all of sbmcheck's Python source."""
    files = sorted(PACKAGE_DIRECTORY.rglob("*.py"))
    return hash_bytes(b"".join(file.read_bytes() for file in files))


def describe_environment() -> dict[str, str]:
    return {name: version(name) for name in RECORDED_PACKAGES} | {
        "python": platform.python_version(),
        "system": platform.system(),
        "source": hash_package_source(),
    }
