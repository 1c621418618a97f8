"""Reading a commit's files with the `git` program. Nothing is written to the repository."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from sbmcheck.errors import InputError

# A git hook sets these, and they would override the repository that contains the file.
REPOSITORY_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"}
)
SYMLINK_MODE, SUBMODULE_MODE, EXECUTABLE_MODE = "120000", "160000", "100755"
CHUNK_SIZE = 1 << 20


def list_working_trees(path: Path) -> list[Path]:
    """Return the working tree that contains `path`, and then the repository's other ones."""
    if not shutil.which("git"):
        raise InputError("a git: revision needs the program git, which is not on PATH.")
    directory = next(filter(Path.is_dir, path.parents))
    root = _run_git(directory, "rev-parse", "--show-toplevel").removesuffix("\n")
    lines = _run_git(directory, "worktree", "list", "--porcelain").split("\n")
    others = [line.removeprefix("worktree ") for line in lines if line.startswith("worktree ")]
    return [Path(tree).resolve() for tree in dict.fromkeys([root, *others])]


def resolve_commit(working_tree: Path, revision: str) -> str:
    """Return the full hash of the commit that `revision` names."""
    if revision.startswith(("-", "^")):
        raise InputError(f"invalid revision {revision!r}: it cannot start with {revision[0]!r}.")
    if commit := _find_commit(working_tree, revision):
        return commit
    message = f"the repository {working_tree} has no commit {revision!r}."
    if _run_git(working_tree, "rev-parse", "--is-shallow-repository").strip() == "true":
        message += (
            " It is a shallow clone: fetch that revision, or set `fetch-depth: 0` in "
            "actions/checkout (`GIT_DEPTH: 0` in GitLab CI)."
        )
    raise InputError(message)


def extract_commit(working_tree: Path, commit: str, output_directory: Path) -> Iterator[Path]:
    """Write the files of `commit` and its available submodules, and yield the path of each.

    The blobs are written as stored. `git archive` would apply export attributes, and
    `git checkout-index` would run hooks and filters.
    """
    blobs = []
    for entry in _run_git(working_tree, "ls-tree", "-r", "-z", commit).split("\0")[:-1]:
        mode, _, object_id, name = entry.replace("\t", " ", 1).split(" ", 3)
        if {"", ".."}.intersection(name.split("/")):
            raise InputError(f"the commit {commit} has the invalid path {name!r}.")
        if mode != SUBMODULE_MODE:
            blobs.append((mode, object_id, output_directory / name))
        elif _find_commit(working_tree / name, object_id):
            yield from extract_commit(working_tree / name, object_id, output_directory / name)
    for directory in {path.parent for *_, path in blobs}:
        directory.mkdir(parents=True, exist_ok=True)
    with TemporaryFile() as requests:  # A pipe could fill while git waits for its reader.
        requests.writelines(f"{object_id}\n".encode() for _, object_id, _ in blobs)
        requests.seek(0)
        command = ["git", "-C", str(working_tree), "cat-file", "--batch", "--buffer"]
        with subprocess.Popen(
            command,
            stdin=requests,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_build_environment(),
        ) as process:
            assert process.stdout
            for mode, _, path in blobs:
                if not _write_blob(process.stdout, mode, path):
                    raise InputError(
                        f"the repository {working_tree} lacks the files of the commit {commit}. "
                        "In a partial clone, set GIT_NO_LAZY_FETCH=0 to let git fetch them."
                    )
                yield path


def _write_blob(stream: IO[bytes], mode: str, path: Path) -> bool:
    """Write the next object of `git cat-file --batch` to `path`, and return whether it exists."""
    header = stream.readline().split()
    if header[1:2] != [b"blob"]:
        return False
    size = int(header[2])
    if mode == SYMLINK_MODE:
        path.symlink_to(os.fsdecode(stream.read(size)))
    else:
        with path.open("xb") as file:
            for offset in range(0, size, CHUNK_SIZE):
                file.write(stream.read(min(CHUNK_SIZE, size - offset)))
        if mode == EXECUTABLE_MODE:
            path.chmod(0o755)
    return stream.read(1) == b"\n"


def _find_commit(directory: Path, revision: str) -> str | None:
    try:
        return _run_git(directory, "rev-parse", "--verify", f"{revision}^{{commit}}").strip()
    except InputError:
        return None


def _run_git(directory: Path, *arguments: str) -> str:
    """Return the output of git in `directory`. Raise InputError with its message if it fails."""
    command = ["git", "-C", str(directory), *arguments]
    process = subprocess.run(command, capture_output=True, env=_build_environment())
    if process.returncode:
        cause = os.fsdecode(process.stderr).strip().removeprefix("fatal: ")
        raise InputError(f"git failed in {directory}: {cause}")
    return os.fsdecode(process.stdout)


def _build_environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in os.environ.keys() - REPOSITORY_VARIABLES}
    # In a partial clone, git would otherwise download missing objects into the repository.
    return {"GIT_NO_LAZY_FETCH": "1"} | inherited
