"""The records of the trials that rows used, and their conversion to a DataFrame."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
lazy import pandas

from sbmcheck.checking.case import format_row_key
from sbmcheck.checking.records import (
    BOUND,
    GAVE_UP,
    MAX_REQUIRED_CONSTANT,
    MET,
    STATISTIC,
    UNMET_RECORD,
    VIOLATED,
    has_flag,
)
from sbmcheck.engine.batch import Records
from sbmcheck.engine.store import STORE_FILE, Store, open_store
from sbmcheck.errors import InputError
from sbmcheck.results.dataframe import build_dataframe
from sbmcheck.results.row import CellRow, Row

# Results keep this many trials in memory, at 48 bytes each. The built-in study has a fifth as many.
MAX_RETAINED_TRIALS = 1_000_000


def retain_records(rows: Iterable[Row], store: Store) -> dict[str, Records]:
    """Return, by store key, the records of each row that fits within MAX_RETAINED_TRIALS."""
    records_by_key, remaining_count = {}, MAX_RETAINED_TRIALS
    for row in rows:
        if 0 < row.trials <= remaining_count:
            remaining_count -= row.trials
            # A copy, since a view would keep the stored trials after the stopping index.
            records_by_key[format_row_key(row)] = _read_records(row, store).copy()
    return records_by_key


def build_trial_frame(
    rows: Sequence[Row], retained: Mapping[str, Records], directory: str | None
) -> pandas.DataFrame:
    """Return the trials of `rows`, from `retained` or else from the store in `directory`."""
    records_by_key = dict(retained)
    if missing_rows := [row for row in rows if format_row_key(row) not in retained]:
        records_by_key |= _load_records(missing_rows, directory)
    records = np.concatenate([records_by_key[format_row_key(row)] for row in rows])
    cells = build_dataframe(CellRow, rows, without=("vertices", "mean_degree", "snr", "model"))
    frame = cells.loc[cells.index.repeat([row.trials for row in rows])].reset_index(drop=True)
    return frame.assign(
        trial=np.concatenate([np.arange(row.trials) for row in rows]),
        statistic=records[:, STATISTIC],
        bound=records[:, BOUND],
        violated=has_flag(records, VIOLATED),
        judged=has_flag(records, MET),
        gave_up=has_flag(records, GAVE_UP),
        required_constant=records[:, MAX_REQUIRED_CONSTANT],
    )


def _read_records(row: Row, store: Store) -> Records:
    records, column_count = store.read_outcomes(format_row_key(row)).records, len(UNMET_RECORD)
    return records[: row.trials, :column_count].reshape(-1, column_count)


def _load_records(rows: Sequence[Row], directory: str | None) -> dict[str, Records]:
    if directory is None:
        raise InputError(
            f"these results do not hold the trials of {rows[0].claim}: without a directory, a run "
            f"keeps at most {MAX_RETAINED_TRIALS:,}. Run it again with out=DIRECTORY."
        )
    if not (file := Path(directory, STORE_FILE)).is_file():
        raise InputError(
            f"the trials of {rows[0].claim} are gone: {file} does not exist. "
            "To compute a row's trials again, run its get_check_command."
        )
    records_by_key = {}
    with open_store(file, is_writer=False) as store:
        for row in rows:
            records_by_key[format_row_key(row)] = records = _read_records(row, store)
            if not _match_row(records, row):
                raise InputError(
                    f"{file} does not hold the trials of {row.claim} that these results used. "
                    "The directory may hold another run."
                )
    return records_by_key


def _match_row(records: Records, row: Row) -> bool:
    """Return whether `records` give the counts and the mean statistic of `row`."""
    is_judged = has_flag(records, MET)
    counts = len(records), int(is_judged.sum()), int(has_flag(records, VIOLATED).sum())
    if counts != (row.trials, row.judged, row.failures):
        return False
    mean = row.statistic.mean if row.statistic else None
    return mean is None or math.isclose(records[is_judged, STATISTIC].mean(), mean)
