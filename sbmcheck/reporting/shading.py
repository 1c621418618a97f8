"""Shade the tiles of a phase diagram by violation probability, or by the constant needed."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sbmcheck.formatting import format_axis_value
from sbmcheck.reporting import charts
from sbmcheck.reporting.charts import Spec
from sbmcheck.reporting.labels import has_no_finite_constant
from sbmcheck.reporting.row_values import get_decision_level
from sbmcheck.reporting.tiling import list_round_values
from sbmcheck.results.row import Row

PROBABILITY_THRESHOLDS = 0.01, 0.25, 0.5, 0.9
TIGHTNESS_THRESHOLDS = [0.25, 0.5, 1, 2, 4]
# The ends of each color ramp. All are light enough for a dark status symbol.
_HOLDS_RAMP = (222, 243, 232), (116, 196, 168)
_FAILS_RAMP = (254, 232, 190), (245, 158, 120)
_NEUTRAL_RAMP = (240, 236, 250), (176, 160, 220)
INCONCLUSIVE_COLOR, UNSHADED_COLOR = "#d5e5f7", "#e6e8ec"


@dataclass(frozen=True)
class Shading:
    """A stepped color scale. Bin i has the values above threshold i − 1, up to threshold i."""

    title: str
    thresholds: list[float]
    colors: list[str]
    get_value: Callable[[Row], float | None]

    def get_bin(self, row: Row) -> int | None:
        """Return the index of the color of `row`, or None if it is not shaded."""
        value = self.get_value(row) if row.verdict in ("holds", "fails") else None
        return None if value is None else bisect_left(self.thresholds, value)

    def build_encoding(self, field: str) -> Spec:
        """Build the color encoding of `field`, which holds the result of `get_bin`."""
        labels = dict(enumerate(map(format_axis_value, self.thresholds), start=1))
        return {
            "field": field,
            "type": "quantitative",
            "scale": {"type": "threshold", "domain": list(labels), "range": self.colors},
            "legend": {
                "title": charts.format_chart_text(self.title),
                "labelExpr": charts.build_label_lookup(labels),
            },
        }


def build_shading(rows: Sequence[Row], constant_name: str | None) -> Shading:
    """Shade `rows` by the constant needed if that varies, and else by probability or mean."""
    rows = [row for row in rows if row.verdict in ("holds", "fails")]
    constants = [value for row in rows if (value := _get_needed_constant(row)) is not None]
    finite = list(filter(math.isfinite, constants))
    if not (constant_name and finite) or math.isclose(min(finite), max(finite), rel_tol=1e-4):
        if any(row.mean_interval and row.trials for row in rows):
            return _color_bins("tightness of the mean", TIGHTNESS_THRESHOLDS, rows, _get_tightness)
        levels = set(map(get_decision_level, rows))
        level = min(filter(None, levels), default=PROBABILITY_THRESHOLDS[0])
        thresholds = sorted({float(f"{level:.3g}"), *PROBABILITY_THRESHOLDS})
        title = "probability of a violation"
        title += f" (allowed: {level:.3g})" if levels == {level} else ""
        return _color_bins(title, thresholds, rows, _estimate_probability)
    low, high = min(finite), max(finite)
    values = {value for value in list_round_values(low, high, low > 0) if value < high}
    working_values = {row.constant.assumed for row in rows if row.constant}
    if low <= (working := min(working_values)) < max(constants):
        values.add(working)
    title = f"{constant_name} needed (working value {format_axis_value(working)})"
    return _color_bins(title, sorted(values), rows, _get_needed_constant)


def _get_needed_constant(row: Row) -> float | None:
    """Return the smallest certified constant, infinity if every one fails, or None if unknown."""
    if row.constant is None:
        return None
    return math.inf if has_no_finite_constant(row) else row.constant.high


def _get_tightness(row: Row) -> float | None:
    return row.tightness


def _estimate_probability(row: Row) -> float | None:
    """Return the frequency of violations, or the end of a law's interval that gives the verdict."""
    if row.method == "sample" and row.judged:
        return row.failures / row.judged
    return row.interval[row.verdict == "holds"] if row.interval else None


def _color_bins(
    title: str,
    thresholds: list[float],
    rows: Sequence[Row],
    get_value: Callable[[Row], float | None],
) -> Shading:
    """Color the bins by verdict, or in a neutral hue if the bins do not separate the verdicts."""
    bin_count = len(thresholds) + 1
    get_bin = Shading(title, thresholds, [], get_value).get_bin
    bins = [(row.verdict, index) for row in rows if (index := get_bin(row)) is not None]
    holds_count = 1 + max((index for verdict, index in bins if verdict == "holds"), default=-1)
    if get_value is _estimate_probability:
        levels = [bisect_left(thresholds, float(f"{get_decision_level(row):.3g}")) for row in rows]
        holds_count = max(holds_count, 1 + min(levels, default=0))
    if any(verdict == "fails" and index < holds_count for verdict, index in bins):
        colors = _interpolate_colors(_NEUTRAL_RAMP, bin_count)
    else:
        colors = _interpolate_colors(_HOLDS_RAMP, holds_count)
        colors += _interpolate_colors(_FAILS_RAMP, bin_count - holds_count)
    return Shading(title, thresholds, colors, get_value)


def _interpolate_colors(ramp: tuple[Sequence[int], Sequence[int]], count: int) -> list[str]:
    weights = [0.5] if count == 1 else [index / (count - 1) for index in range(count)]
    channels = list(zip(*ramp, strict=True))
    return [
        "#" + bytes(round(start + weight * (end - start)) for start, end in channels).hex()
        for weight in weights
    ]
