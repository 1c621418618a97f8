"""The options of runs. Each one's type, range, default, description and merge rule is here.

An option is a field of a model, and a key of the keyword groups beside it. A public function takes
some groups as `**options: Unpack[...]`, from which its signature, its docstring and its command's
options are derived. This module imports no numerics, since `--help` reads it.
"""

import inspect
import json
import os
import re
import reprlib
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypedDict, get_args, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.errors import InputError, describe_validation_error, make_unknown_name_error
from sbmcheck.files import expand_path

type Axis = float | str | Iterable[float | str]
type Method = Literal["auto", "sample", "exact"]
type MetricName = Literal["error-rate", "gamma", "nmi", "ari"]
type AlgorithmSource = str | Callable[..., Any]
type ProgressCallback = Callable[[float, int], None]

MAX_ROW_COUNT = 1_000_000
# A row's outcomes are summarised in memory, at 48 bytes a trial.
MAX_TRIAL_COUNT = 100_000_000
DEFAULT_MAX_TRIALS = 2000
# Enough to pass at the default margin if the differences have a standard deviation of 0.035.
DEFAULT_COMPARISON_MAX_TRIALS = 10_000
# A spec ends in `:function`, so any comma before that is part of its path or revision.
ALGORITHM_SPEC = r"(?:git:(?:[^:{]|\{[^}]*\})+:|(?!git:)).+?:[\w.]+"


def ensure_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _split_claim_names(value: Any) -> list[Any]:
    """Split each string at its commas, unless it names a file."""
    names = []
    for item in ensure_list(value):
        is_list = isinstance(item, str) and "," in item and ".py" not in item.lower()
        names += [name.strip() for name in item.split(",")] if is_list else [item]
    return names


def split_algorithms(value: Any, directory: Path = Path()) -> list[Any]:
    """Return `value` as a list, with each string split at the commas that are not in a path."""
    algorithms = []
    for item in [] if value is None else ensure_list(value):
        while isinstance(item, str) and "," in item:
            item = item.strip()
            is_file = (directory / f"{item.partition('.py:')[0]}.py").is_file()
            pattern = ALGORITHM_SPEC if is_file else rf"[\w-]*|{ALGORITHM_SPEC}"
            match = re.match(rf"({pattern})\s*(?:,\s*|$)", item)
            if not match or match[1] == item:
                break
            algorithms.append(match[1])
            item = item[match.end() :]
        algorithms.append(item)
    return algorithms


def _normalize_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _flatten_keys(table: Any, prefix: str = "") -> Any:
    """Join nested keys with dots, since TOML reads `eq-3.65.C = 2` as three nested tables."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_table = isinstance(value, dict)
        flat |= _flatten_keys(value, f"{prefix}{key}.") if is_table else {f"{prefix}{key}": value}
    return flat


def _parse_example(value: Any) -> Any:
    """Parse JSON text, and convert the tuples and arrays in any other value to lists."""
    try:
        return json.loads(
            value if isinstance(value, str) else json.dumps(value, default=lambda x: x.tolist())
        )
    except ValueError, TypeError, AttributeError:
        raise InputError(
            f'example = {reprlib.repr(value)}: expected a JSON object, such as {{"w": [1, 2]}}.'
        ) from None


def _materialize_iterator(value: Any) -> Any:
    """Convert an iterator to a list, since an axis is read more than once."""
    return list(islice(value, MAX_ROW_COUNT + 1)) if isinstance(value, Iterator) else value


class ConfigModel(BaseModel):
    """Validated options. A value of None means that the option was not given."""

    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        keys = [key.lower().replace("-", "_") for key in table]
        for key in keys:
            if key not in cls.model_fields:
                raise make_unknown_name_error("key", key, cls.model_fields)
            if keys.count(key) > 1:
                raise InputError(f"the key {key!r} is given twice.")
        items = zip(keys, table.values(), strict=True)
        return {key: _materialize_iterator(value) for key, value in items if value is not None}

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        """Validate `fields`, and raise InputError for the first invalid one."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(describe_validation_error(error)) from None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Validate those of `keywords` that are fields of this model, and ignore the others."""
        return cls.from_fields(**{k: v for k, v in keywords.items() if k in cls.model_fields})

    def get_explicit_fields(self) -> dict[str, Any]:
        """Return the fields that were given, without those left at their default."""
        return {name: value for name, value in self if name in self.model_fields_set}


class Grid(ConfigModel):
    """Claims and their cells. The axes are validated when the grid is expanded."""

    claims: Annotated[list[Any], BeforeValidator(_split_claim_names)] = []
    n: Any = None
    """The number of vertices: in each block if k = 2, and otherwise in total."""
    a: Any = None
    """n times the edge probability within a block, such as 30,50 or 20:80:20 or 4*log(n)."""
    b: Any = None
    """n times the edge probability between blocks, such as a/5."""
    k: Any = None
    """The number of blocks (default: 2)."""
    axes: dict[str, Any] = {}
    """Further axes by name: imbalance, degree_spread, hub_degree, those of your own model, a
    claim's numeric settings, or free variables that other axes use."""
    algorithm: Any = None
    """Replaces each claim's algorithm: a built-in name, file.py:function, module:function or
    git:REVISION:file.py:function. check and tail take several, and give each its own rows."""
    set: Annotated[dict[str, Any], BeforeValidator(_flatten_keys)] = {}
    """New values for claims' settings, named ID.NAME as in corollary-3.C."""
    example: Annotated[dict[str, Any] | None, BeforeValidator(_parse_example)] = None
    """An example from falsify, as a JSON object, to evaluate instead of any cell."""

    @model_validator(mode="after")
    def _validate_further_axes(self) -> Self:
        if name := next((name for name in CELL_AXES if name in self.axes), None):
            raise InputError(f"{name} is not a further axis: give it as -{name}, not with --axis.")
        if self.example is not None and (name := next(iter(self.explicit_axes), None)):
            raise InputError(f"an example has no cell, so omit --example or the axis {name}.")
        return self

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        return super().from_keywords({"set": keywords.get("settings"), **keywords})

    @property
    def explicit_axes(self) -> dict[str, Axis]:
        """Those of n, a, b and k that were given, and then the further axes."""
        axes = {name: getattr(self, name) for name in CELL_AXES} | self.axes
        return {name: axis for name, axis in axes.items() if axis is not None}

    def list_algorithms(self) -> list[Any]:
        """Return the algorithms that were given, as a list."""
        algorithms = split_algorithms(self.algorithm)
        if self.algorithm is not None and not algorithms:
            raise InputError("the list of algorithms is empty: expected at least one.")
        return algorithms

    def get_single_algorithm(self, command: str) -> Any:
        """Return the algorithm or None. Raise InputError for several, which `command` rejects."""
        algorithms = self.list_algorithms()
        if len(algorithms) > 1:
            raise InputError(
                f"{command} takes one algorithm, got {len(algorithms)}: run it once for each."
            )
        return algorithms[0] if algorithms else None

    def get_setting_names(self) -> list[str]:
        """Return the names in `set`, without their claims' ids."""
        return [name.rpartition(".")[2] for name in self.set]

    def with_defaults(self, defaults: Grid) -> Grid:
        """Return this grid, with its omitted fields taken from `defaults`."""
        # Of NAME and ID.NAME, the later one applies, so this grid's settings must come last.
        inherited = {
            name: value
            for name, value in defaults.set.items()
            if name not in self.set and name.rpartition(".")[2] not in self.axes
        }
        merged = {"axes": defaults.axes | self.axes, "set": inherited | self.set}
        fields = defaults.get_explicit_fields() | self.get_explicit_fields()
        return Grid.from_fields(**(fields | merged))


class GridKeywords(TypedDict, total=False):
    n: Axis | None
    a: Axis | None
    b: Axis | None
    k: Axis | None
    axes: Mapping[str, Axis] | None


class ClaimKeywords(TypedDict, total=False):
    settings: Mapping[str, Any] | None
    algorithm: AlgorithmSource | Sequence[AlgorithmSource] | None


Probability = Annotated[float, Field(gt=0, lt=1)]
TrialCount = Annotated[int, Field(ge=1, le=MAX_TRIAL_COUNT)]


class SamplingOptions(ConfigModel):
    """The options that determine a run's rows. Stores and study files hold these fields."""

    seed: Annotated[int, Field(ge=0)] = 0
    """With the cell and the trial's index, it determines all randomness."""
    alpha: Probability = 0.05
    """The probability that any verdict of the run is wrong."""
    delta: Probability = 0.05
    """The violation probability to certify."""
    trials: TrialCount | None = None
    """Run exactly this many trials. By default a row stops as soon as it is decided."""
    max_trials: Annotated[
        TrialCount | None,
        Field(
            description="The trial count at which an undecided row stops (default: "
            f"{DEFAULT_MAX_TRIALS:,} for a claim, {DEFAULT_COMPARISON_MAX_TRIALS:,} for compare)."
        ),
    ] = None
    precision: Probability | None = None
    """Continue until the interval is no wider than this."""
    sequential: bool = False
    """With a fixed trial count, use the confidence sequence, as an extended run does."""
    method: Annotated[Method, BeforeValidator(_normalize_case)] = "auto"
    """One of auto (an exact law if it decides, and otherwise sampling), sample and exact."""
    solver_tolerance: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The certified relative error of norms (default: at most 0.005 up to 8,192 vertices and 0.03
    beyond). It widens certified constants, but changes no trial's outcome."""

    @model_validator(mode="after")
    def _validate_budget(self) -> Self:
        if self.trials and (self.max_trials or self.precision):
            raise InputError(
                f"--trials {self.trials} fixes the count, so omit --max-trials and --precision."
            )
        return self

    def override_with(self, changes: SamplingOptions) -> Self:
        """Return these options with `changes`. A new kind of budget replaces the old kind."""
        fields = self.get_explicit_fields()
        if changes.trials:
            fields |= {"max_trials": None, "precision": None}
        elif changes.max_trials or changes.precision:
            fields["trials"] = None
        return self.from_fields(**(fields | changes.get_explicit_fields()))

    def get_resumable_options(self) -> Self:
        """Return the options that an extended run keeps: all but a budget below the default."""
        budget = self.trials or self.max_trials or 0
        max_trials = budget if budget > DEFAULT_MAX_TRIALS else None
        fields = self.get_explicit_fields() | {"trials": None, "max_trials": max_trials}
        return self.from_fields(**fields)


class ComparisonOptions(SamplingOptions):
    margin: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The largest loss in the metric's mean that passes (default: 0.002 for error-rate, 0.004 for
    gamma, and 0.01 for nmi and ari)."""
    metric: Annotated[MetricName, BeforeValidator(_normalize_case)] = "error-rate"
    """The metric that decides the verdict: error-rate, gamma, nmi or ari."""
    max_slowdown: Annotated[float, Field(gt=1, allow_inf_nan=False)] | None = None
    """The largest ratio of the candidate's time to the base's that passes (default: any)."""


class ExecutionOptions(ConfigModel):
    """The options that control how a run is executed. None of them changes its rows."""

    jobs: Annotated[int, Field(ge=1)] | None = None
    """The number of worker processes (default: as many as the cores and the memory allow)."""
    timeout: Annotated[float, Field(gt=0)] | None = None
    """The time limit in seconds for one claim or algorithm on one trial."""
    scheduler: Any = None
    """The address of a Dask scheduler to run on. In Python it may be a distributed.Client."""
    progress: Any = None
    """Called with the completed fraction of the work and the number of outcomes so far."""
    out: Annotated[str | None, BeforeValidator(os.fspath)] = None
    """The directory for the results, the report and the trials (default: none in Python, and a
    new one under reports/ on the command line)."""
    resume: bool = False
    """Continue or extend the run in the output directory."""

    @property
    def output_directory(self) -> Path | None:
        return None if self.out is None else expand_path(self.out)

    @model_validator(mode="after")
    def _validate_resume(self) -> Self:
        if self.resume and self.out is None:
            raise InputError("--resume needs --out, the directory of the run to continue.")
        return self


class TrialKeywords(GridKeywords, total=False):
    seed: int | None
    timeout: float | None


class WorkerKeywords(TrialKeywords, total=False):
    jobs: int | None
    scheduler: Any
    progress: ProgressCallback | None


class SamplingKeywords(WorkerKeywords, total=False):
    trials: int | None


class SessionKeywords(WorkerKeywords, total=False):
    alpha: float | None
    out: str | os.PathLike[str] | None
    resume: bool


class RunKeywords(SessionKeywords, SamplingKeywords, total=False):
    max_trials: int | None


class TailKeywords(SessionKeywords, ClaimKeywords, total=False):
    solver_tolerance: float | None


class FrontierKeywords(RunKeywords, ClaimKeywords, total=False):
    precision: float | None
    delta: float | None
    method: Method | None
    solver_tolerance: float | None


class CheckKeywords(FrontierKeywords, total=False):
    sequential: bool
    example: Mapping[str, Any] | str | None


class CompareKeywords(RunKeywords, total=False):
    margin: float | None
    metric: MetricName | None
    max_slowdown: float | None


class ReplayKeywords(GridKeywords, ClaimKeywords, total=False):
    timeout: float | None


class SampleKeywords(GridKeywords, total=False):
    seed: int | None


class FalsifyKeywords(TypedDict, total=False):
    seed: int | None
    settings: Mapping[str, Any] | None


class OptionSpec(NamedTuple):
    name: str
    annotation: Any
    description: str


def list_options(function: Callable[..., object]) -> list[OptionSpec]:
    """List the keywords of `function`'s `**options: Unpack[...]`, in the models' order."""
    (keywords,) = get_args(inspect.get_annotations(function)["options"])
    annotations = get_type_hints(keywords)
    fields = {
        "settings" if name == "set" else name: field
        for model in (Grid, ComparisonOptions, ExecutionOptions)
        for name, field in model.model_fields.items()
    }
    return [
        OptionSpec(name, annotations[name], _describe_field(field))
        for name, field in fields.items()
        if name in annotations
    ]


def _describe_field(field: FieldInfo) -> str:
    text = " ".join(str(field.description).split())
    has_default = field.default is not False and isinstance(field.default, int | float | str)
    return f"{text.removesuffix('.')} (default: {field.default})." if has_default else text


def expand_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """List the keywords of `**options` in `function`'s signature and docstring, and allow no other.

    In the docstring, their descriptions replace the line `**options`.
    """
    specs, signature = list_options(function), inspect.signature(function)
    *parameters, options = signature.parameters.values()
    parameters += [
        inspect.Parameter(name, options.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation, _ in specs
    ]
    signature = signature.replace(parameters=parameters)

    keyword_names = {each.name for each in parameters if each.kind != each.VAR_POSITIONAL}

    @wraps(function)
    def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
        if unknown := kwargs.keys() - keyword_names:
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {min(unknown)!r}"
            )
        return function(*args, **kwargs)

    entries = "\n".join(
        textwrap.fill(
            f"{name}: {description}", 88, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
        for name, _, description in specs
    )
    call_function.__doc__ = (inspect.getdoc(function) or "").replace("    **options", entries)
    vars(call_function)["__signature__"] = signature
    return call_function
