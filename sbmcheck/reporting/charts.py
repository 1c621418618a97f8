"""Build Vega-Lite specifications.

They are plain dictionaries, because importing altair takes longer than rendering a report.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial, reduce
from statistics import median_low
from typing import Any, Literal, NamedTuple

from sbmcheck.formatting import (
    format_lower_bound,
    format_number,
    format_single_line,
    format_upper_bound,
    typeset_numbers,
)
from sbmcheck.reporting.labels import DisplayStatus
from sbmcheck.reporting.tiling import list_round_values
from sbmcheck.results.row import Row

type Spec = dict[str, Any]

TEXT_COLOR, GREY, BLUE, DARK_BLUE = "#1d2530", "#667080", "#5b8ac6", "#0072b2"
WIDTH, HEIGHT = 320, 230
_SUPERSCRIPT_EXPONENT = reduce(
    lambda text, pair: f"replace({text}, /{pair[0]}/g, '{pair[1]}')",
    zip("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", strict=True),
    r"replace(datum.label, /.*e\+?/, '')",
)
# Vega computes most tick labels in the browser, so this is `typeset_numbers` as its expression.
_TYPESET_LABEL = (
    r"test(/^\W?[\d.]+e[-+]?\d+$/, datum.label)"
    " ? replace(replace(datum.label, /e.*/, '×10'), /^1×/, '')"
    f" + {_SUPERSCRIPT_EXPONENT} : datum.label"
)
THEME: Spec = {
    "font": "system-ui, Helvetica, Arial, DejaVu Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "title": {
        "fontSize": 12,
        "fontWeight": 600,
        "color": TEXT_COLOR,
        "anchor": "start",
        "subtitleColor": GREY,
        "subtitleFontSize": 10,
    },
    "axis": {
        "labelColor": "#4b5563",
        "labelExpr": _TYPESET_LABEL,
        "labelFontSize": 10.5,
        "titleColor": TEXT_COLOR,
        "titleFontWeight": 400,
        "gridColor": "#edf0f3",
        "domainColor": "#c5cbd3",
        "tickColor": "#c5cbd3",
    },
    "legend": {
        "orient": "bottom",
        "title": None,
        "titleColor": TEXT_COLOR,
        "titleFontSize": 10.5,
        "titleFontWeight": 400,
        "titleLimit": 270,
        "labelFontSize": 10.5,
        "labelLimit": 270,
        "gradientDirection": "horizontal",
        "gradientHorizontalMaxLength": 240,
        "gradientHorizontalMinLength": 240,
        "gradientThickness": 9,
        "offset": 8,
        "layout": {"bottom": {"direction": "vertical", "margin": 5}},
    },
    # Okabe and Ito's palette, which is safe for color-blind readers.
    "range": {
        "category": [DARK_BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", TEXT_COLOR]
    },
}
MAX_SERIES_COUNT = len(THEME["range"]["category"])
# The status symbols as SVG paths, so that an exported figure needs no font for them.
_STATUS_SHAPES = frozendict(
    {
        DisplayStatus.REFUTED: "M-.7,1V-1H.1Q.7,-1 .7,-.45Q.7,.1 .1,.1H-.7M0,.1L.8,1",
        DisplayStatus.ERROR: "M0,-1V.3M0,.7V1.05",
        DisplayStatus.GAP: "M.7,-.7C-1.2,-1.7 -1.2,1.7 .7,.7V0H0",
        DisplayStatus.UNSTATED_HYPOTHESIS: "M-.7,-1V1M.7,-1V1M-.7,0H.7",
        DisplayStatus.FAILS: "M-.8,-.8L.8,.8M-.8,.8L.8,-.8",
        DisplayStatus.CONSTANT_TOO_SMALL: "M.7,-.7C-1.2,-1.7 -1.2,1.7 .7,.7",
        DisplayStatus.HOLDS: "M-1,0L-.3,.7L1,-.8",
        DisplayStatus.INCONCLUSIVE: "M-.6,-.5C-.6,-1.3 1.3,-1.1 .2,-.1L0,.35M0,.7V1.05",
        DisplayStatus.BELOW_REQUIREMENT: "M.7,-.7L-.7,0L.7,.7",
        DisplayStatus.VACUOUS: "circle",
        DisplayStatus.NOT_APPLICABLE: "M-.8,0H.8",
    }
)
_TOOLTIP_TRANSFORM = {
    "calculate": "datum.cell + ': ' + datum.status + '.\\n' + datum.evidence",
    "as": "row_tooltip",
}
_REFERENCE_LABEL: Spec = {"type": "text", "color": TEXT_COLOR, "fontSize": 10.5, "dy": -7}
TOOLTIP = {"field": "row_tooltip"}
# Values whose maximum exceeds this multiple of their minimum may get a logarithmic scale.
MAX_LINEAR_RATIO = 30
MAX_PROBABILITY_TICK_COUNT = 7
# In characters. A legend with a longer label has one column.
MAX_COLUMN_LABEL_LENGTH = 22
# The axis extends to a reference line within this multiple of the range of the curves.
MAX_REFERENCE_DISTANCE = 2
# Enough to separate thresholds on an axis, and few enough to keep the page small.
THRESHOLD_DIGITS = 6


@dataclass(frozen=True)
class Figure:
    """A chart specification, and the rows whose records form its dataset."""

    name: str
    title: str
    note: str
    spec: Spec
    rows: list[Row]
    """Empty if `spec` has its data inline."""
    series: Sequence[str] = ()
    """The series name of each row, or empty if the figure has no series."""


class ReferenceLine(NamedTuple):
    """The arguments of `build_reference_line`."""

    channel: Literal["x", "y"]
    value: float
    text: str


def build_chart(layers: list[Spec], height: int = HEIGHT, **overrides: Any) -> Spec:
    """Build a layered chart of the dataset `rows`, which chart_records.py defines."""
    return {
        "data": {"name": "rows"},
        "transform": [_TOOLTIP_TRANSFORM],
        "width": WIDTH,
        "height": height,
        "layer": layers,
        **overrides,
    }


def attach_columns(spec: Spec, columns: Mapping[str, Sequence[object]]) -> Spec:
    """Return `spec` with further fields in its records. A column has one value for each record."""
    transforms = [
        {"window": [{"op": "row_number", "as": "row_number"}]},
        *({"calculate": f"columns.{name}[datum.row_number - 1]", "as": name} for name in columns),
    ]
    parameter = {"name": "columns", "value": columns}
    return spec | {"params": [parameter], "transform": [*spec["transform"], *transforms]}


def format_chart_text(text: str) -> str:
    """Typeset `text` as one line. Vega-Lite copies backslashes into expressions, so none remain."""
    return typeset_numbers(format_single_line(text)).replace("\\", "\N{SET MINUS}")


def build_label_lookup(labels: Mapping[Any, str]) -> str:
    """Build a `labelExpr` that gives each tick value its text in `labels`."""
    texts = json.dumps(list(map(typeset_numbers, labels.values())), ensure_ascii=False)
    return f"{texts}[indexof({json.dumps(list(labels))}, datum.value)]"


def build_series_legend(names: Iterable[str], **options: Any) -> Spec:
    """Build a legend of `names`, in as many columns as fit the narrowest chart."""
    is_wide = max(map(len, names), default=0) > MAX_COLUMN_LABEL_LENGTH
    return {"columns": 1 if is_wide else 2, "symbolOpacity": 1, **options}


def build_series_field(names: list[str]) -> Spec:
    """Build the encoding of the field `series`, for both color and shape."""
    # Their legends merge only if both have this explicit domain.
    scale, legend = {"domain": names}, build_series_legend(names)
    return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}


def build_labeled_axis(
    field: str, title: str, domain: Sequence[float], labels: Mapping[Any, str], **options: Any
) -> Spec:
    """Build a linear axis over `domain` whose ticks are the keys of `labels`."""
    if field == "y" and len(title) == 1:  # A rotated letter is hard to read.
        options |= {"titleAngle": 0, "titleAlign": "right", "titleBaseline": "middle"}
    return build_quantitative_axis(field, title) | {
        "scale": {"domain": list(domain), "nice": False},
        "axis": {"values": list(labels), "labelExpr": build_label_lookup(labels), **options},
    }


def build_logarithmic_axis(field: str, title: str | None, low: float, high: float) -> Spec:
    """Build a logarithmic axis that covers `low` to `high`."""
    domain = [low / 1.5, high * 1.5]
    ticks = list_round_values(low / 1.5, high * 1.5, is_logarithmic=True)
    return build_quantitative_axis(field, title) | {
        "scale": {"type": "log", "domain": domain, "nice": False},
        "axis": _build_logarithmic_ticks(ticks),
    }


def _build_logarithmic_ticks(ticks: Sequence[float]) -> Spec:
    # Vega's own formatter leaves some labels of a logarithmic axis blank.
    is_positional = min(ticks) >= 1e-3 and max(ticks) < 1e5
    labels = {
        tick: f"{tick:g}" if is_positional or tick == 1 else f"{Decimal(str(tick)).normalize():e}"
        for tick in ticks
    }
    return {"values": list(ticks), "labelExpr": build_label_lookup(labels)}


def build_quantitative_axis(
    field: str, title: str | None, values: Sequence[float] = (), zero: bool = True
) -> Spec:
    """Build an axis that covers `values`. It is logarithmic if they span a wide, skewed range."""
    encoding: Spec = {
        "field": field,
        "type": "quantitative",
        "title": title and format_chart_text(title),
    }
    if not values:
        return encoding
    low, high = min(values), max(values)
    if low > 0 and high > MAX_LINEAR_RATIO * low and median_low(values) < high / 5:
        return build_logarithmic_axis(field, title, low, high)
    margin = 0.08 * (high - (0 if zero else low)) or 0.08 * abs(high) or 1
    scale = {"domain": [min(low, 0) if zero else low - margin, high + margin], "nice": False}
    return encoding | {"scale": scale, "axis": {"tickCount": 5, "format": ".6~g"}}


def build_probability_axis(
    field: str, probabilities: Iterable[float], title: str = "probability"
) -> Spec:
    """Build a logarithmic axis from 1 down to a power of ten below all positive `probabilities`."""
    smallest = min(filter(None, probabilities), default=1)
    decade_count = math.ceil(-math.log10(smallest) + 0.1)
    step = math.ceil(decade_count / (MAX_PROBABILITY_TICK_COUNT - 1))
    ticks = [float(f"1e-{exponent}") for exponent in range(0, decade_count + 1, step)]
    return build_quantitative_axis(field, title) | {
        "scale": {"type": "log", "domain": [float(f"1e-{decade_count}"), 1], "nice": False},
        "axis": _build_logarithmic_ticks(ticks),
    }


def build_status_layer(
    statuses: Sequence[DisplayStatus], symbol_size: int = 90, **encoding: Any
) -> Spec:
    """Build a layer that encodes each row's status by both shape and color."""
    domain = [status.label for status in statuses]
    legend = {"columns": 3 if sum(map(len, domain)) < 32 else 2, "symbolStrokeWidth": 2}
    field = {"field": "status", "type": "nominal", "legend": legend}
    shapes = [_STATUS_SHAPES[status] for status in statuses]
    colors = [status.color for status in statuses]
    return {
        "mark": {
            "type": "point",
            "size": symbol_size,
            "strokeWidth": 2 if symbol_size > 60 else 1.5,
            "opacity": 1,
            "filled": False,
        },
        "encoding": {
            "shape": field | {"scale": {"domain": domain, "range": shapes}},
            "stroke": field | {"scale": {"domain": domain, "range": colors}},
            "tooltip": TOOLTIP,
            **encoding,
        },
    }


def build_reference_line(
    channel: str, value: float, text: str, *, is_label_outside: bool = False
) -> list[Spec]:
    """Build the layers of a labeled, dashed line at `value` on the axis `channel`."""
    layer = {
        "data": {"values": [{}]},
        "encoding": {channel: {"datum": value, "type": "quantitative"}},
    }
    rule = {"type": "rule", "strokeDash": [4, 3], "color": TEXT_COLOR}
    label = {**_REFERENCE_LABEL, "text": format_chart_text(text)}
    label |= {"x": "width", "align": "right"} if channel == "y" else {"y": 0}
    if channel == "y" and is_label_outside:
        label |= {"align": "left", "dx": 4, "dy": 0}
    return [layer | {"mark": rule}, layer | {"mark": label}]


def build_curve_chart(
    records: Sequence[Mapping[str, Any]],
    x_title: str,
    reference_lines: Sequence[ReferenceLine] = (),
    y_title: str = "violation probability",
) -> Spec:
    """Build a chart of probability against a threshold, with its data inline.

    Each record has `series`, `threshold`, `estimate`, `low` and `high`. A series is a line through
    its positive estimates, in a band through its intervals. An estimate of 0 has no position on a
    logarithmic axis, so a triangle marks its `high`. A reference line at probability 0 is omitted.
    A vertical one far from the curves becomes an arrow, and the records on it are not drawn.
    """
    lines, arrows = [], []
    for line in reference_lines:
        others = [record for record in records if record["threshold"] != line.value]
        if line.channel == "x" and (arrow := _build_arrow_if_distant(line, others)):
            arrows.append(arrow)
            records = others
        elif line.channel == "x" or line.value > 0:
            lines.append(line)
    thresholds = [record["threshold"] for record in records]
    thresholds += [line.value for line in lines if line.channel == "x"]
    # A lower end can be many decades below its estimate, so it does not extend the axis.
    probabilities = [record["estimate"] or record["high"] for record in records]
    probabilities += [line.value for line in lines if line.channel == "y"]
    x = build_quantitative_axis("threshold", x_title, thresholds, zero=False)
    y = build_probability_axis("estimate", probabilities, y_title)
    series = _group_curve_records(records)
    names = [each["series"] for each in series]
    color = {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": names},
        "legend": build_series_legend(names, symbolType="stroke", symbolStrokeWidth=3),
    }
    curve_layers = [
        {
            "mark": {"type": "area", "opacity": 0.12},
            "encoding": {"y": {"field": "high", "type": "quantitative"}, "y2": {"field": "floor"}},
        },
        {
            "transform": [{"filter": "datum.estimate > 0"}],
            "mark": {"type": "line", "strokeWidth": 1.6, "point": {"size": 22, "opacity": 1}},
            "encoding": {"y": y, "tooltip": TOOLTIP},
        },
        {
            "transform": [{"filter": "datum.estimate == 0"}],
            "mark": {"type": "point", "shape": "triangle-down", "size": 45, "opacity": 1},
            "encoding": {"y": {"field": "high", "type": "quantitative"}, "tooltip": TOOLTIP},
        },
    ]
    tooltip = (
        "datum.series + '\\nAt ' + datum.threshold + ': ' + datum.estimate"
        " + ', in [' + datum.low + ', ' + datum.high + ']'"
    )
    transform = [
        {"flatten": ["threshold", "estimate", "low", "high"]},
        {"calculate": f"max(datum.low, {y['scale']['domain'][0]})", "as": "floor"},
        {"calculate": f"trim({tooltip})", "as": TOOLTIP["field"]},
    ]
    layers = [
        {"encoding": {"x": x, "color": color}, "layer": curve_layers},
        *(layer for line in lines for layer in build_reference_line(*line, is_label_outside=True)),
        *arrows,
    ]
    return build_chart(layers, data={"values": series}, transform=transform)


def _build_arrow_if_distant(
    line: ReferenceLine, records: Sequence[Mapping[str, Any]]
) -> Spec | None:
    """Build a label that points to `line`, if including it would compress the thresholds."""
    thresholds = [record["threshold"] for record in records] or [line.value]
    low, high = min(thresholds), max(thresholds)
    if not 0 < MAX_REFERENCE_DISTANCE * (high - low) < max(low - line.value, line.value - high):
        return None
    text = format_chart_text(f"{line.text} at {format_number(line.value)}")
    position: Spec
    if line.value > high:
        position = {"text": f"{text} →", "x": "width", "align": "right"}
    else:
        position = {"text": f"← {text}", "x": 0, "align": "left"}
    return {"data": {"values": [{}]}, "mark": _REFERENCE_LABEL | position | {"y": 0}}


def _group_curve_records(records: Iterable[Mapping[str, Any]]) -> list[Spec]:
    """Return one record for each series, with a list of rounded values for each other field."""
    formatters: dict[str, Callable[[float], str]] = {
        "threshold": partial(format_number, digits=THRESHOLD_DIGITS),
        "estimate": format_number,
        "low": format_lower_bound,
        "high": format_upper_bound,
    }
    columns: dict[str, Spec] = defaultdict(lambda: {field: [] for field in formatters})
    for record in records:
        for field, format_value in formatters.items():
            columns[record["series"]][field].append(float(format_value(record[field])))
    return [{"series": format_chart_text(name), **values} for name, values in columns.items()]
