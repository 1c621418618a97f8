"""Select the figures of a claim, which the page and the exports share."""

from dataclasses import replace

from sbmcheck.reporting.bound_figures import (
    MAX_TIGHTNESS_ROWS,
    build_histogram_figure,
    build_tightness_figure,
)
from sbmcheck.reporting.charts import Figure
from sbmcheck.reporting.curves import build_curve_figure
from sbmcheck.reporting.error_rates import iter_error_rate_figures
from sbmcheck.reporting.interval_figures import (
    build_constant_figure,
    build_mean_figure,
    build_probability_figure,
)
from sbmcheck.reporting.phase_diagrams import iter_phase_diagrams
from sbmcheck.reporting.summaries import ClaimSummary, RunSummary
from sbmcheck.reporting.sweep_figures import iter_sweep_figures


def build_figures(claim: ClaimSummary, summary: RunSummary) -> list[Figure]:
    """Build the figures that say something about `claim`, the most informative first.

    A primary summary also gets the figures that compare all of its claim's summaries.
    """
    variants = summary.by_claim[claim.statement.id]
    all_rows = [row for variant in variants for row in variant.rows]
    is_primary = claim is variants[0]
    mapped = _merge_varied_summaries(claim, variants)
    maps = list(iter_phase_diagrams(mapped)) if mapped else []
    mean = build_mean_figure(claim)
    error_rates = list(iter_error_rate_figures(claim, summary))
    constant = build_constant_figure(claim)
    # These figures show how much of the bound is used, or show far more of the cells.
    is_dense = len(claim.rows) > 4 * MAX_TIGHTNESS_ROWS
    is_tightness_redundant = error_rates or mean or constant or (maps and is_dense)
    figures = (
        *error_rates,
        *maps,
        mean,
        *(iter_sweep_figures(all_rows, claim.statement.quantity_name) if is_primary else ()),
        constant,
        build_curve_figure(claim),
        build_probability_figure(claim, has_map=bool(maps)),
        build_histogram_figure(claim),
        None if is_tightness_redundant else build_tightness_figure(claim),
    )
    return list(filter(None, figures))


def _merge_varied_summaries(
    claim: ClaimSummary, variants: list[ClaimSummary]
) -> ClaimSummary | None:
    """Return `claim` with the rows of the variants that differ from it only along its own axes.

    Only the first of those gets the rows, and each other one None.
    """

    def get_fixed_settings(each: ClaimSummary) -> object:
        row = each.rows[0]
        return each.is_other_model, {k: v for k, v in row.settings.items() if k not in row.axes}

    group = [each for each in variants if get_fixed_settings(each) == get_fixed_settings(claim)]
    if claim is not group[0]:
        return None
    return replace(claim, rows=[row for each in group for row in each.rows])
