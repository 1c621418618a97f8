"""`git:REVISION:file.py`: a temporary copy of a commit, and the redirection of imports to it.

Code from a revision must never import the project's current code, whether that is in a working
tree or installed. An import of it either resolves in the copy, or raises.
"""

import atexit
import inspect
import json
import os
import pkgutil
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from itertools import takewhile
from pathlib import Path
lazy from importlib import metadata

from sbmcheck.errors import InputError
from sbmcheck.user_code.git import extract_commit, list_working_trees, resolve_commit
from sbmcheck.user_code.hashing import is_sbmcheck_module
from sbmcheck.user_code.sources import (
    INSTALL_DIRECTORIES,
    find_module_spec,
    is_local,
    is_local_path,
)

# A revision may have colons inside braces, as in HEAD@{2026-01-01 12:00}.
GIT_LOCATION = re.compile(r"(git:(?:[^:{]|\{[^}]*\})+:)(.+)")
PROJECT_FILES = frozenset({"pyproject.toml", "setup.py", "setup.cfg"})
SOURCE_DIRECTORIES = (".", "src", "lib", "python")
# setuptools-scm and hatch-vcs generate this file, so no commit has it.
VERSION_FILE = "_version.py"


def split_location(location: str) -> tuple[str, str]:
    """Return the prefix `git:REVISION:` of `location`, which may be empty, and the remainder."""
    match = GIT_LOCATION.fullmatch(location)
    return (match[1], match[2]) if match else ("", location)


def load_revision(name: str, path: Path) -> Revision:
    """Return the revision `name` of the repository that contains the absolute `path`."""
    working_trees = list_working_trees(path)
    commit = resolve_commit(working_trees[0], name)
    try:
        return _create_revision(commit, tuple(working_trees))
    except OSError as error:
        raise InputError(f"cannot copy {name} to a temporary directory: {error}") from None


@dataclass(frozen=True)
class Revision:
    """A commit whose files are in `directory` until the process that loaded it exits.

    Attributes:
        commit: The full hash.
        directory: The copy of the repository's root.
        working_trees: The roots of the repository's working trees, the user's first.
        import_roots: The directories of the copy from which packages are usually installed.
        top_level_names: The modules and regular packages in `import_roots`.
        installed_files: The file of each installed module of the project, by module name.
    """

    commit: str
    directory: Path
    working_trees: tuple[Path, ...]
    import_roots: tuple[str, ...] = ()
    top_level_names: frozenset[str] = frozenset()
    installed_files: frozendict[str, str] = frozendict()

    def contains_path(self, path: str | Path) -> bool:
        return Path(path).is_relative_to(self.directory.parent)

    def map_to_copy(self, path: str | Path) -> str:
        """Return the copy's equivalent of a path in a working tree, and any other path as is."""
        absolute_path = os.path.normpath(Path(path).absolute())
        if self.contains_path(absolute_path) or not is_local_path(absolute_path):
            return str(path)
        relative_path = _find_relative_path(absolute_path, self.working_trees)
        return str(self.directory / relative_path if relative_path else path)

    def map_to_working_tree(self, path: str | Path) -> Path:
        """Return the working tree's equivalent of a path in the copy, and any other path as is."""
        if not Path(path).is_relative_to(self.directory):
            return Path(path)
        return self.working_trees[0] / Path(path).relative_to(self.directory)

    @cache  # noqa: B019 (a revision lives as long as its process)
    def build_search_path(self, entries: tuple[str, ...]) -> list[str]:
        """Return `entries` mapped to the copy, whose directories precede installed packages."""
        mapped = [self.map_to_copy(entry) for entry in entries if isinstance(entry, str)]
        leading = takewhile(lambda entry: Path(entry).name not in INSTALL_DIRECTORIES, mapped)
        own_path = [*filter(self.contains_path, mapped), *self.import_roots]
        return [*dict.fromkeys([*leading, *own_path, *mapped])]

    def is_project_module(self, name: str) -> bool:
        """Return whether an installed module of this name is another version of the project's."""
        return name.partition(".")[0] in self.top_level_names or name in self.installed_files

    def is_local(self, spec: ModuleSpec) -> bool:
        # A namespace package may also have installed portions.
        return is_local(spec) or any(map(self.contains_path, spec.submodule_search_locations or ()))

    def find_spec(self, name: str, directories: Iterable[str] | None = None) -> ModuleSpec | None:
        """Return the spec that an import would find if the commit were checked out and installed.

        Raises:
            ModuleNotFoundError: Only the current code has the module.
            RuntimeError: The same, for an extension module.
        """
        is_top_level = directories is None
        entries = sys.path if directories is None else directories
        search_path = [self.map_to_copy(entry) for entry in entries if isinstance(entry, str)]
        saved_path, sys.path = sys.path, search_path if is_top_level else sys.path
        try:
            spec = find_module_spec(name, None if is_top_level else search_path)
        finally:
            sys.path = saved_path
        if spec and spec.origin and not self._is_current_code(spec):
            return spec
        # An editable install may have its own finder, which ignores the search path.
        file = self.map_to_copy(spec.origin) if spec and spec.origin else ""
        if self.contains_path(file) and Path(file).is_file():
            return spec_from_file_location(name, file)
        own_path = [*filter(self.contains_path, search_path), *self.import_roots * is_top_level]
        own_spec = find_module_spec(name, dict.fromkeys(own_path + search_path), [PathFinder])
        if own_spec and not self._is_current_code(own_spec):
            return own_spec
        relative_paths = [os.path.relpath(entry, self.directory) for entry in own_path]
        current_path = [str(tree / path) for tree in self.working_trees for path in relative_paths]
        spec = find_module_spec(name, directories) or find_module_spec(
            name, current_path, [PathFinder]
        )
        if current_file := (spec and spec.origin) or self.installed_files.get(name):
            raise self._make_missing_module_error(name, current_file)
        return None

    def find_local_spec(self, name: str, directories: Iterable[str] | None) -> ModuleSpec | None:
        """Return the spec of a module to snapshot, or None. Errors wait for an actual import."""
        if is_sbmcheck_module(name):  # The repository may contain a version of it.
            return None
        with suppress(ModuleNotFoundError, RuntimeError):
            if (spec := self.find_spec(name, directories)) and self.is_local(spec):
                return spec
        return None

    def _is_current_code(self, spec: ModuleSpec) -> bool:
        if not spec.origin or not spec.has_location or self.contains_path(spec.origin):
            return False
        return self.is_project_module(spec.name) or self.map_to_copy(spec.origin) != spec.origin

    def _make_missing_module_error(self, name: str, file: str) -> Exception:
        if file.endswith(tuple(EXTENSION_SUFFIXES)):
            # On an ImportError, a library may silently fall back to other code.
            return RuntimeError(
                f"{name!r} is a compiled extension ({file}), which git cannot provide. Build "
                "that revision, record it with `sbmcheck baseline`, and compare with the baseline."
            )
        return ModuleNotFoundError(
            f"{name!r} was not found in the commit {self.commit[:12]}, and {file} is current code. "
            "Commit the module, fetch its submodule, or add its source directory to PYTHONPATH."
        )


@cache
def _find_relative_path(path: str, roots: Sequence[Path]) -> Path | None:
    """Return `path` relative to the innermost of `roots` that contains it, or None.

    A symlink inside a root is not followed, since it may have had another target at the commit.
    """
    for candidate in Path(path), Path(path).resolve():
        for parent in candidate, *candidate.parents:
            if parent.resolve() in roots:
                return candidate.relative_to(parent)
    return None


@cache
def _create_revision(commit: str, working_trees: tuple[Path, ...]) -> Revision:
    # A persistent cache would grow with every commit, and an edit to it would go unnoticed.
    parent = Path(tempfile.mkdtemp(prefix=f"sbmcheck-git-{commit[:12]}-")).resolve()
    atexit.register(shutil.rmtree, parent, ignore_errors=True)
    directory = parent / working_trees[0].name  # The root may itself be a package.
    revision = Revision(commit, directory, working_trees)
    projects = {directory}
    for file in list(extract_commit(working_trees[0], commit, directory)):
        if file.is_symlink():
            target = revision.map_to_working_tree(file).parent / file.readlink()
            file.unlink()
            file.symlink_to(revision.map_to_copy(target))
        if file.name in PROJECT_FILES:
            projects.add(file.parent)
        elif file.name == "__init__.py" and not os.path.lexists(copy := file.parent / VERSION_FILE):
            with suppress(OSError):
                shutil.copyfile(revision.map_to_working_tree(copy), copy)
    candidates = [project / name for project in sorted(projects) for name in SOURCE_DIRECTORIES]
    roots = [str(root) for root in candidates if not (root / "__init__.py").exists()]
    names = {module.name for module in pkgutil.iter_modules(roots)}
    return Revision(
        commit,
        directory,
        working_trees,
        tuple(filter(os.path.isdir, roots)),
        frozenset(names - sys.stdlib_module_names - {"sbmcheck", "__main__"}),
        frozendict(_iter_installed_files(projects, working_trees)),
    )


def _iter_installed_files(
    projects: Iterable[Path], working_trees: Sequence[Path]
) -> Iterator[tuple[str, str]]:
    """Yield the name and file of each module that was installed from the repository."""
    distributions = []
    for distribution in metadata.distributions():
        url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
        if url.startswith("file:") and _find_relative_path(str(Path.from_uri(url)), working_trees):
            distributions.append(distribution)
    for project in projects:
        with suppress(OSError, ValueError, KeyError):
            table = tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8"))
            distributions += metadata.distributions(name=table["project"]["name"])
    for file in [*(distribution.files or ()) for distribution in distributions]:
        if (stem := inspect.getmodulename(file)) and file.suffix != ".pyc":
            name = ".".join([*file.parent.parts, stem]).removesuffix(".__init__")
            if not is_sbmcheck_module(name):
                yield name, str(file.locate())
