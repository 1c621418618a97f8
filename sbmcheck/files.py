"""Users' paths, atomic file writes, and output directories."""

import gzip
import os
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from sbmcheck.errors import InputError


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Return a user's `path` with ~ expanded. `Path.expanduser` would refuse a name like ~a.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def write_atomically(path: Path, chunks: Iterable[str | bytes]) -> None:
    """Write all of `chunks` to `path` or leave it unchanged. A `.gz` file is compressed."""
    try:
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            _write_chunks(path, chunks)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent) as directory:
            _write_chunks(Path(directory, path.name), chunks)
            Path(directory, path.name).replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None


def _write_chunks(path: Path, chunks: Iterable[str | bytes]) -> None:
    # Level 1 is five times as fast as the default, for files a tenth larger.
    is_gzip = path.suffix.lower() == ".gz"
    with gzip.GzipFile(path, "wb", 1, mtime=0) if is_gzip else path.open("wb") as file:
        file.writelines(chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)


def create_directory(directory: Path) -> None:
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the directory {directory}: {error.strerror}.") from None


def get_default_output_directory() -> Path:
    """Return the path for a new run's directory, without creating it.

    The random suffix separates runs that start in the same second, on any machine.
    """
    return Path("reports", f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(4).hex()}")
