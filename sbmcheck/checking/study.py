"""Study files: the claims, grids and options of a run, in TOML."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from sbmcheck.engine.options import (
    ConfigModel,
    Grid,
    SamplingOptions,
    ensure_list,
    split_algorithms,
)
from sbmcheck.errors import InputError
from sbmcheck.user_code.revision import split_location

THESIS_STUDY = Path(__file__).parents[1] / "claims" / "thesis.toml"


class Example(ConfigModel):
    claim: str
    example: dict[str, Any]


class Study(SamplingOptions, Grid):
    grid: Annotated[list[Grid], BeforeValidator(ensure_list)] = []
    counterexample: Annotated[list[Example], BeforeValidator(ensure_list)] = []

    @classmethod
    def from_file(cls, file: Path) -> Self:
        """Read a study. The Python files that it names are relative to its directory."""
        try:
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            if not table:
                raise InputError("it is empty: expected some claims, or a grid.")
            return cls.from_fields(**table)._resolve_relative_paths(file.parent)
        except OSError as error:
            raise InputError(f"cannot read the study {file}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text, as TOML must be.") from None
        except tomllib.TOMLDecodeError as error:
            hint = ' Text needs quotes, as in b = "a/5".' * str(error).startswith("Invalid value")
            raise InputError(f"{file}: {error}.{hint}") from None
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    def get_options(self) -> dict[str, Any]:
        """Return the sampling options that the file gives."""
        return SamplingOptions.from_keywords(self.get_explicit_fields()).get_explicit_fields()

    def iter_grids(self) -> Iterator[Grid]:
        """Yield each `[[grid]]` with the top-level keys as defaults, or else the top-level grid."""
        defaults = Grid.from_keywords(self.get_explicit_fields())
        if not self.grid and (defaults.get_explicit_fields() or not self.counterexample):
            yield defaults
        yield from (grid.with_defaults(defaults) for grid in self.grid)

    def _resolve_relative_paths(self, directory: Path) -> Self:
        def resolve_path(name: Any) -> Any:
            if not isinstance(name, str):
                return name
            prefix, location = split_location(name)
            is_path = prefix or name.endswith(".py") or ".py:" in name
            return prefix + os.path.normpath(directory / location) if is_path else name

        def resolve_grid_paths[G: Grid](grid: G) -> G:
            fields = {
                "claims": [resolve_path(name) for name in grid.claims],
                "algorithm": [*map(resolve_path, split_algorithms(grid.algorithm, directory))],
                "set": {name: resolve_path(value) for name, value in grid.set.items()},
            }
            return grid.model_copy(update={name: value for name, value in fields.items() if value})

        examples = [
            example.model_copy(update={"claim": resolve_path(example.claim)})
            for example in self.counterexample
        ]
        grids = [resolve_grid_paths(grid) for grid in self.grid]
        return resolve_grid_paths(self).model_copy(
            update={"grid": grids, "counterexample": examples}
        )
