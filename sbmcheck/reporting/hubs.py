"""Describe the rarity of the graphs at a cell with `hub_degree`."""

import math
from collections.abc import Callable

from sbmcheck.formatting import format_number, format_upper_bound
from sbmcheck.results.hubs import HubEvent

HUB_DIGITS = 2
# This equals the constant in sbmcheck.core.hubs, which reporting may not import.
MAX_ADJACENT_HUB_COUNT = 6
# Larger exponents are formatted apart from the mantissa, since the value may not fit in a float.
MAX_FLOAT_EXPONENT = 300


def describe_hub_event(event: HubEvent, hub_degree: int, k: int) -> str:
    """Describe `event` in two sentences, or in one if such vertices are not rare."""
    restriction = " with no two of them adjacent," if k > MAX_ADJACENT_HUB_COUNT else ""
    condition = (
        f"The graphs are conditioned on the first vertex of each block having degree {hub_degree},"
        f"{restriction} an event of probability {_format_power(event.log10_probability)}."
    )
    if event.log10_occurrence_bound == 0:
        return condition
    bound = _format_power(event.log10_occurrence_bound, format_upper_bound)
    return (
        f"{condition} Without conditioning, every block has a vertex of degree {hub_degree} or "
        f"more with probability at most {bound}; at the same a and b, such vertices are expected "
        f"from about n = {_format_power(event.log10_onset_n)}."
    )


def _format_power(log10: float, format_value: Callable[[float, int], str] = format_number) -> str:
    """Format 10 to the power `log10`."""
    if abs(log10) < MAX_FLOAT_EXPONENT:
        return format_value(10**log10, HUB_DIGITS)
    exponent = math.floor(log10)
    mantissa = format_value(10 ** (log10 - exponent), HUB_DIGITS)
    return f"1e{exponent + 1}" if mantissa == "10" else f"{mantissa}e{exponent}"
