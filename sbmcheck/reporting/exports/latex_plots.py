"""Draw plots in LaTeX's `picture` environment. Coordinates are in points."""

import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from sbmcheck.formatting import format_distinct_pair
from sbmcheck.reporting.exports.latex_text import typeset_text
from sbmcheck.results.row import Relation

type Point = tuple[float, float]

PLOT_WIDTH, PLOT_HEIGHT = 230, 125
LANE_WIDTH, LANE_HEIGHT = 310, 36
LEFT_MARGIN, BOTTOM_MARGIN, LEGEND_WIDTH = 62, 28, 105
MAX_TICK_INTERVALS = 7
# Positive values whose ratio is larger get a logarithmic axis.
MAX_LINEAR_RATIO = 100

# `picture` has lines at only a few slopes, so a segment is a rotated rule.
PLOT_DEFINITIONS = r"""\definecolor{printed}{HTML}{B3202C}
\definecolor{repaired}{HTML}{1F5FA8}
\setlength{\unitlength}{1pt}
\newcommand{\solidline}[1]{\rule{#1pt}{0.8pt}}
\newcommand{\dashedline}[1]{\hbox to#1pt{\xleaders\hbox{\kern1pt\rule{3pt}{0.8pt}\kern1pt}\hfil}}
\newcommand{\centred}[1]{\makebox(0,0){#1}}"""


class Style(NamedTuple):
    """How a series is drawn. `line` is a command of `PLOT_DEFINITIONS`, or empty for no line."""

    color: str
    marker: str
    line: str = ""


class Series(NamedTuple):
    """Points in ascending order of x, with their legend entry."""

    name: str
    style: Style
    points: Sequence[Point]


class Lane(NamedTuple):
    """One value and the bound that it should satisfy."""

    name: str
    color: str
    value: float
    relation: Relation
    bound: float


class Scale:
    """A linear or logarithmic axis of `length` that covers `values`.

    Attributes:
        is_logarithmic: Whether it is logarithmic. If so, a value of 0 is drawn at its origin.
        ticks: The position and the text of each tick.
    """

    def __init__(self, values: Iterable[float], length: float) -> None:
        # The range of a Decimal prevents overflow at the extremes of the floats.
        numbers = sorted(Decimal(str(value)) for value in values)
        positive = [number for number in numbers if number > 0] or [Decimal(1)]
        self.is_logarithmic = numbers[0] >= 0 and positive[-1] > MAX_LINEAR_RATIO * positive[0]
        if self.is_logarithmic:
            low, high = positive[0].log10(), positive[-1].log10()
            step = max(_round_step((high - low) / MAX_TICK_INTERVALS), Decimal(1))
        else:
            low, high = numbers[0], numbers[-1]
            if low == high:
                low, high = min(low, Decimal(0)), max(high, Decimal(0)) or Decimal(1)
            is_integral = all(number == int(number) for number in numbers)
            step = _round_step(max((high - low) / MAX_TICK_INTERVALS, Decimal(is_integral)))
        has_zero = self.is_logarithmic and numbers[0] == 0
        padding = (high - low) / 12
        self._low, self._high = low - padding * (2 if has_zero else 1), high + padding
        self._length = length
        first = math.ceil((low - padding / 2) / step)
        ticks = (index * step for index in range(first, math.floor(self._high / step) + 1))
        self.ticks = [(self._interpolate_position(tick), self._format_tick(tick)) for tick in ticks]
        if has_zero:
            self.ticks.append((0, "0"))

    def get_position(self, value: float) -> float:
        number = Decimal(str(value))
        if self.is_logarithmic:
            return self._interpolate_position(number.log10()) if number else 0
        return self._interpolate_position(number)

    def format_title(self, title: str) -> str:
        return typeset_text(f"{title} (log scale)" if self.is_logarithmic else title)

    def _interpolate_position(self, number: Decimal) -> float:
        return float((number - self._low) / (self._high - self._low)) * self._length

    def _format_tick(self, tick: Decimal) -> str:
        number = (10**tick if self.is_logarithmic else tick).normalize()
        max_exponent = 3 if self.is_logarithmic else 5
        return f"{number:f}" if -4 < number.adjusted() <= max_exponent else f"{number:e}"


def draw_series(series: Sequence[Series], x_title: str, y_title: str) -> str:
    """Draw `series` in one frame, with a legend on its right."""
    xs, ys = zip(*(point for each in series for point in each.points), strict=True)
    x_scale, y_scale = Scale(xs, PLOT_WIDTH), Scale(ys, PLOT_HEIGHT)
    items = [*_iter_x_axis(x_scale, x_title, PLOT_WIDTH), *_iter_y_axis(y_scale, y_title)]
    for index, (name, style, points) in enumerate(series):
        positions = [(x_scale.get_position(x), y_scale.get_position(y)) for x, y in points]
        items += _iter_marks(style, positions, positions)
        x, y = PLOT_WIDTH + 10, PLOT_HEIGHT - 10 - 23 * index
        items += _iter_marks(style, [(x, y), (x + 20, y)], [(x + 10, y)])
        label = rf"\parbox{{{LEGEND_WIDTH - 10}pt}}{{\raggedright {typeset_text(name)}}}"
        items.append(_put_text((x + 25, y), label, "l"))
    return _format_picture(items, PLOT_WIDTH + LEGEND_WIDTH + 25, PLOT_HEIGHT)


def draw_lanes(lanes: Sequence[Lane], title: str) -> str:
    """Draw `lanes` above one axis, and shade the values that each bound allows."""
    scale = Scale((side for lane in lanes for side in (lane.value, lane.bound)), LANE_WIDTH)
    items = list(_iter_x_axis(scale, title, LANE_WIDTH))
    for index, lane in enumerate(reversed(lanes)):
        y = (index + 0.5) * LANE_HEIGHT + 2
        value_x, bound_x = scale.get_position(lane.value), scale.get_position(lane.bound)
        start = 0 if lane.relation == "≤" else bound_x
        end = LANE_WIDTH if lane.relation == "≥" else bound_x
        value, bound = map(typeset_text, format_distinct_pair(lane.value, lane.bound))
        bound_label = "claimed" if lane.relation == "=" else "bound"
        items += [
            _put_rule((0, y - 0.15), LANE_WIDTH, 0.3, "black!25"),
            _put_rule((start, y - 4), end - start, 8, f"{lane.color}!22"),
            _put_rule((bound_x - 0.7, y - 6), 1.4, 12, lane.color),
            _put_text((bound_x, y - 11), rf"\textcolor{{{lane.color}}}{{{bound_label} {bound}}}"),
            _put_item((value_x, y), r"\circle*{5}"),
            _put_text((value_x, y + 11), value),
            _put_text((-8, y), lane.name, "r"),
        ]
    return _format_picture(items, LANE_WIDTH + 20, LANE_HEIGHT * len(lanes) + 2)


def _round_step(min_step: Decimal) -> Decimal:
    """Round `min_step` up to 1, 2 or 5 times a power of ten."""
    steps = (Decimal(factor).scaleb(min_step.adjusted()) for factor in (1, 2, 5, 10))
    return next(step for step in steps if step >= min_step)


def _iter_x_axis(scale: Scale, title: str, width: float) -> Iterator[str]:
    yield _put_rule((0, 0), width, 0.4)
    for x, text in scale.ticks:
        yield _put_rule((x, -3), 0.4, 3)
        yield _put_text((x, -9), typeset_text(text))
    yield _put_text((width / 2, -22), scale.format_title(title))


def _iter_y_axis(scale: Scale, title: str) -> Iterator[str]:
    yield _put_rule((0, 0), 0.4, PLOT_HEIGHT)
    for y, text in scale.ticks:
        yield _put_rule((0.4, y), PLOT_WIDTH, 0.3, "black!12" if y else "black")
        yield _put_rule((-3, y), 3, 0.4)
        yield _put_text((-5, y), typeset_text(text), "r")
    label = rf"\parbox{{{PLOT_HEIGHT + 10}pt}}{{\centering {scale.format_title(title)}}}"
    yield _put_text((-36, PLOT_HEIGHT / 2), rf"\rotatebox{{90}}{{{label}}}", "r")


def _iter_marks(style: Style, path: Sequence[Point], markers: Iterable[Point]) -> Iterator[str]:
    yield rf"\color{{{style.color}}}%"
    for (x1, y1), (x2, y2) in pairwise(path if style.line else ()):
        angle, length = math.degrees(math.atan2(y2 - y1, x2 - x1)), math.hypot(x2 - x1, y2 - y1)
        segment = rf"\rotatebox{{{angle:.2f}}}{{{style.line}{{{length:.2f}}}}}"
        yield _put_item(((x1 + x2) / 2, (y1 + y2) / 2), rf"\centred{{{segment}}}")
    yield from (_put_item(point, style.marker) for point in markers)
    yield r"\color{black}%"


def _put_rule(corner: Point, width: float, height: float, color: str = "black") -> str:
    return _put_item(corner, rf"\textcolor{{{color}}}{{\rule{{{width:.2f}pt}}{{{height}pt}}}}")


def _put_text(point: Point, latex: str, alignment: str = "") -> str:
    return _put_item(point, rf"\makebox(0,0)[{alignment}]{{{latex}}}")


def _put_item(point: Point, latex: str) -> str:
    return rf"\put({point[0]:.2f},{point[1]:.2f}){{{latex}}}"


def _format_picture(items: Iterable[str], width: float, height: float) -> str:
    size = f"({width + LEFT_MARGIN},{height + BOTTOM_MARGIN})(-{LEFT_MARGIN},-{BOTTOM_MARGIN})"
    return "\n".join([rf"\begin{{picture}}{size}\footnotesize", *items, r"\end{picture}"])
