"""The records of a chart's dataset `rows`, and the axes that read a coordinate from them."""

import json
from typing import Any

from sbmcheck.formatting import format_axis_value
from sbmcheck.reporting.charts import Spec, build_quantitative_axis, format_chart_text
from sbmcheck.reporting.labels import get_cell_key, get_coordinates, get_status
from sbmcheck.reporting.row_values import get_finite_mean, get_inequality_sides
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Statement

# These axes have a numeric field in every record. A chart copies another into FURTHER_AXIS_FIELD.
NUMERIC_AXES = "n", "a", "b"
FURTHER_AXIS_FIELD = "further_axis"
# Low enough that padding the axis does not overflow.
MAX_TIGHTNESS = 1e300

type ChartRecord = dict[str, Any]


def build_row_record(row: Row, statement: Statement) -> ChartRecord:
    """Flatten the results of `row` into the fields that charts read."""
    low, high = row.interval or (None, None)
    mean_low, mean_high = get_mean_range(row)
    constant, histogram = row.constant, row.histogram
    return {
        "status": get_status(row).label,
        "low": low,
        "high": high,
        "constant_low": constant and (constant.low or 0),
        "constant_high": constant and constant.high,
        "tightness": compute_tightness(row),
        "mean": get_finite_mean(row),
        "mean_low": mean_low,
        "mean_high": mean_high,
        "bound": row.bound,
        "quantity": format_chart_text(statement.quantity_name),
        "histogram_low": histogram and histogram.low,
        "histogram_high": histogram and histogram.high,
        "counts": histogram and histogram.counts,
    }


def build_cell_record(row: Row) -> ChartRecord:
    """Flatten the cell of `row` into the fields that charts read."""
    cell = get_cell_key(row)
    coordinates = cell.coordinates
    return {
        **{name: coordinates.get(name) for name in NUMERIC_AXES},
        **{
            f"{name}_text": format_axis_value(coordinates.get(name))
            for name in (*NUMERIC_AXES, "k")
        },
        "axes": {name: format_axis_value(value) for name, value in cell.axes},
    }


def get_mean_range(row: Row) -> list[float | None]:
    """Return the interval for the mean, in which the sample mean replaces an infinite end."""
    return [get_finite_mean(row) if end is None else end for end in row.mean_interval or (0, 0)]


def compute_tightness(row: Row) -> float | None:
    """Return the worst trial's quantity, or an exact law's mean, as a fraction of the bound."""
    if row.tightness is not None:
        return row.tightness
    left, right = get_inequality_sides(row)
    numerator, denominator = (right, left) if row.relation == "≥" else (left, right)
    if numerator is None or denominator is None or denominator <= 0:
        return None
    return min(numerator / denominator, MAX_TIGHTNESS)


def build_coordinate_axis(rows: list[Row], name: str, max_ordinal_values: int) -> Spec:
    """Build the axis of the coordinate `name`, which is ordinal if it has few values.

    A chart with this axis must pass through `read_further_axis`.
    """
    values = sorted({cell[name] for cell in map(get_coordinates, rows) if name in cell})
    field = name if name in NUMERIC_AXES else FURTHER_AXIS_FIELD
    if len(values) > max_ordinal_values:
        return build_quantitative_axis(field, name, values, zero=False)
    return {
        "field": f"{field}_text",
        "type": "ordinal",
        "title": format_chart_text(name),
        "sort": {"field": field, "op": "min"},
        "scale": {"padding": 0.4},
        "axis": {"labelAngle": 0, "labelOverlap": "greedy", "labelPadding": 6, "ticks": False},
    }


def read_further_axis(spec: Spec, axis: str) -> Spec:
    """Return `spec` with `axis` in the field FURTHER_AXIS_FIELD, unless it is n, a or b."""
    if axis in NUMERIC_AXES:
        return spec
    text = "datum.k_text" if axis == "k" else f"datum.axes[{json.dumps(axis)}]"
    transforms = [
        {"calculate": text, "as": f"{FURTHER_AXIS_FIELD}_text"},
        {"calculate": f"toNumber({text})", "as": FURTHER_AXIS_FIELD},
    ]
    return spec | {"transform": [*spec["transform"], *transforms]}
