"""The format of baseline files: their fields, and the encoding of each trial's scores."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator
lazy from rich.console import RenderableType

from sbmcheck.core.sampling import STREAM_VERSION
from sbmcheck.engine.batch import Records
from sbmcheck.engine.provenance import describe_environment
from sbmcheck.errors import InputError, describe_validation_error
from sbmcheck.regression.measurement import HASH_DIGITS, get_graph_hashes, split_scores
from sbmcheck.regression.metrics import Metric, Scores, Values
from sbmcheck.regression.results import CellRecord
from sbmcheck.results.base import Record
lazy from sbmcheck.regression.terminal import render_baseline_summary

# Enough for several million trials.
MAX_BASELINE_BYTES = 150_000_000
# NMI and ARI are recorded to four decimals, a hundredth of their default margin.
AGREEMENT_SCALE = 10_000
# With unequal blocks, γ is no multiple of 1/vertices, and is recorded this many times as finely.
GAMMA_RESOLUTION = 1000

SpaceSeparatedCounts = Annotated[str, Field(pattern=r"^[0-9]{1,18}( [0-9]{1,18})*$", repr=False)]
SpaceSeparatedIntegers = Annotated[str, Field(pattern=r"^-?[0-9]{1,5}( -?[0-9]{1,5})*$")]


class RecordedCell(CellRecord):
    """One cell of a baseline. Per-trial values are strings, so that each takes one line of JSON."""

    trials: int
    error: Annotated[float, Field(ge=0, le=1)]
    """The mean error rate, which makes diffs readable. Comparisons use the per-trial values."""
    gamma: float
    """The mean γ."""
    nmi: float | None = None
    ari: float | None = None
    """The means of NMI and ARI, which release 0.1.0 did not record."""
    misplaced: SpaceSeparatedCounts
    scaled_gammas: SpaceSeparatedCounts
    """Each γ times the vertex count and `gamma_resolution`, rounded."""
    gamma_resolution: Annotated[int, Field(ge=1)] = 1
    scaled_nmis: SpaceSeparatedIntegers | None = Field(None, repr=False)
    scaled_aris: SpaceSeparatedIntegers | None = Field(None, repr=False)
    """Each NMI and each ARI times AGREEMENT_SCALE, rounded."""
    graph_hashes: Annotated[str, Field(pattern=r"^[0-9a-f]+$", repr=False)]
    """HASH_DIGITS hexadecimal digits for each trial."""

    @model_validator(mode="after")
    def _validate_cell(self) -> Self:
        axes = [self.n, self.a, self.b, self.k]
        if 0 < axes.count(None) < len(axes):
            raise InputError(f"expected all of n, a, b and k or none, but a cell has {axes}.")
        return self

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        columns = self.misplaced, self.scaled_gammas, self.scaled_nmis, self.scaled_aris
        lengths = {len(column.split()) for column in columns if column}
        if lengths | {len(self.graph_hashes) / HASH_DIGITS} != {self.trials}:
            raise InputError(f"expected values for {self.trials} trials in each column of a cell.")
        agreements = f"{self.scaled_nmis or 0} {self.scaled_aris or 0}".split()
        if not all(-AGREEMENT_SCALE / 2 <= int(each) <= AGREEMENT_SCALE for each in agreements):
            raise InputError(f"expected each NMI and ARI to be at most {AGREEMENT_SCALE}.")
        return self

    def has_metric(self, metric: Metric) -> bool:
        """Return whether the values of `metric` are recorded, and precisely enough to test."""
        if self.nmi is not None or metric.field == "error":
            return True
        has_equal_blocks = "imbalance" not in self.axes and not (self.vertices or 0) % (self.k or 1)
        return metric.field == "gamma" and has_equal_blocks

    def decode_graph_hashes(self, indices: range) -> list[int]:
        return [
            int(self.graph_hashes[HASH_DIGITS * index : HASH_DIGITS * (index + 1)], 16)
            for index in indices
        ]

    def decode_scores(self, vertex_counts: Values, start: int) -> Scores:
        """Return the scores of `len(vertex_counts)` trials from index `start`."""
        trial_count = len(vertex_counts)
        fields = dict.fromkeys(Scores._fields, np.full(trial_count, np.nan))
        for field, (column, scale) in _get_encodings(vertex_counts, self.gamma_resolution).items():
            if text := getattr(self, column):
                fields[field] = np.array(text.split()[start : start + trial_count], float) / scale
        return Scores(**fields | {"vertices": vertex_counts})

    def validate_counts(self) -> None:
        """Raise InputError unless the counts are those of graphs with `vertices` vertices each."""
        misplaced = list(map(int, self.misplaced.split()))
        max_count = max(
            *misplaced, max(map(int, self.scaled_gammas.split())) // self.gamma_resolution
        )
        if not self.vertices or max_count > self.vertices:
            raise InputError(f"a count of {max_count} exceeds vertices = {self.vertices}.")
        if abs(sum(misplaced) - self.error * self.trials * self.vertices) > 0.5:
            raise InputError(f"error = {self.error} is not the mean error rate of its trials.")


class Baseline(Record):
    """The contents of a baseline file, as `baseline` returns them.

    Attributes:
        algorithm: The name of the recorded algorithm.
        fingerprints: The hash of each of its source files. Empty for a built-in algorithm.
        model: The name of the user's sampler, or None for the block model.
        seed: The seed of the graphs. A comparison against this baseline uses the same seed.
        versions: The versions of sbmcheck, NumPy and the graph sampler.
        cells: For each cell: `n`, `a`, `b`, `k`, `axes`, the trial count `trials`, the mean error
            rate `error`, the mean `gamma`, `nmi` and `ari`, and each trial's values.

    Example:
        >>> import sbmcheck
        >>> recorded = sbmcheck.baseline("spectral", out="base.json", n=20, a=10, b=3, trials=5)
        >>> recorded.algorithm, recorded.seed, recorded.cells[0].trials
        ('spectral', 0, 5)
    """

    format: Literal[1]
    kind: Literal["sbmcheck baseline"]
    algorithm: str
    fingerprints: dict[str, str]
    model: str | None = None
    seed: Annotated[int, Field(ge=0)]
    versions: dict[str, str]
    cells: Annotated[list[RecordedCell], Field(min_length=1)]

    @model_validator(mode="after")
    def _validate_counts(self) -> Self:
        if self.model is None:  # A user's sampler may vary the vertex count.
            for cell in self.cells:
                cell.validate_counts()
        return self

    def render_summary(self, path: Path | None = None) -> RenderableType:
        """Return a table of the cells for the terminal, followed by the file's `path` if given."""
        return render_baseline_summary(self, path)


def read_baseline(path: Path) -> Baseline:
    """Read and validate the file at `path`, raising InputError if it is not a baseline."""
    try:
        if (byte_count := path.stat().st_size) > MAX_BASELINE_BYTES:
            raise InputError(
                f"{path} has {byte_count:,} bytes, and a baseline's limit is "
                f"{MAX_BASELINE_BYTES:,}."
            )
        return Baseline.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the baseline {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a baseline: it is not UTF-8 text.") from None
    except ValidationError as error:
        first_error = error.errors()[0]
        if first_error["loc"] == ("format",) and isinstance(first_error["input"], int):
            raise InputError(
                f"{path} has format {first_error['input']}, and this sbmcheck reads format 1. "
                "Upgrade sbmcheck."
            ) from None
        raise InputError(
            f"{path} is not a baseline, or is corrupt: {describe_validation_error(error)}"
        ) from None


def encode_trials(records: Records) -> dict[str, Any]:
    """Return the fields of a RecordedCell that hold the trials of `records`."""
    (scores,) = split_scores(records)
    is_exact = np.array_equal(round_scores(scores, gamma_resolution=1).gamma, scores.gamma)
    gamma_resolution = 1 if is_exact else GAMMA_RESOLUTION
    columns = {
        column: " ".join(map(str, np.rint(getattr(scores, field) * scale).astype(int).tolist()))
        for field, (column, scale) in _get_encodings(scores.vertices, gamma_resolution).items()
    }
    hashes = get_graph_hashes(records).astype(int)
    return columns | {
        "trials": len(records),
        "gamma_resolution": gamma_resolution,
        "error": scores.error.mean(),
        **{field: round(getattr(scores, field).mean(), 6) for field in ("gamma", "nmi", "ari")},
        "graph_hashes": "".join(f"{graph_hash:0{HASH_DIGITS}x}" for graph_hash in hashes),
    }


def round_scores(scores: Scores, gamma_resolution: int = GAMMA_RESOLUTION) -> Scores:
    """Round `scores` to the precision at which a baseline holds them."""
    return scores._replace(
        **{
            field: np.rint(getattr(scores, field) * scale) / scale
            for field, (_, scale) in _get_encodings(scores.vertices, gamma_resolution).items()
        }
    )


def _get_encodings(
    vertex_counts: Values, gamma_resolution: int
) -> dict[str, tuple[str, Values | int]]:
    """Return, for each recorded field of Scores, its column and the factor of its integers."""
    return {
        "misplaced": ("misplaced", 1),
        "gamma": ("scaled_gammas", vertex_counts * gamma_resolution),
        "nmi": ("scaled_nmis", AGREEMENT_SCALE),
        "ari": ("scaled_aris", AGREEMENT_SCALE),
    }


def get_versions() -> dict[str, str]:
    """Return the versions of the components that determine a seed's graphs."""
    environment = describe_environment()
    return {
        "sbmcheck": environment["sbmcheck"],
        "numpy": environment["numpy"],
        "sampler": str(STREAM_VERSION),
    }
