"""The store, against a model of it in memory."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sbmcheck import InputError
from sbmcheck.engine.batch import Outcomes
from sbmcheck.engine.store import open_store

RECORDS = arrays(np.float64, st.tuples(st.integers(1, 12), st.integers(1, 4)))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(key=st.text(), records=RECORDS, data=st.data())
def test_reading_returns_the_exact_prefix_before_the_first_gap_or_failure(key, records, data):
    starts = sorted({0} | data.draw(st.sets(st.integers(0, len(records) - 1))))
    spans = list(zip(starts, [*starts[1:], len(records)], strict=True))
    missing, failed = (data.draw(st.none() | st.sampled_from(spans)) for _ in range(2))
    with TemporaryDirectory() as directory:
        with open_store(Path(directory, "store")) as store:
            store.add_outcomes(key + "other", Outcomes(0, records + 1))
            for span in data.draw(st.permutations([span for span in spans if span != missing])):
                failure = "error" if span == failed else None
                store.add_outcomes(key, Outcomes(span[0], records[slice(*span)], {}, failure))
            store.commit()
        with open_store(Path(directory, "store"), is_writer=False) as store:
            outcomes = store.read_outcomes(key)
    has_failure = failed is not None and (missing is None or failed < missing)
    expected_count = failed[1] if has_failure else missing[0] if missing else len(records)
    assert outcomes.records.tobytes() == records[:expected_count].tobytes()
    assert (outcomes.stop, outcomes.failure is not None) == (expected_count, has_failure)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(name=st.text(), value=JSON_VALUES)
def test_metadata_round_trips_and_cannot_change(name, value):
    with open_store(None) as store:
        store.set_or_verify_metadata({name: value})
        store.set_or_verify_metadata({name: value})
        with pytest.raises(InputError, match="cannot resume"):
            store.set_or_verify_metadata({name: [value]})
        assert store.get_metadata(name, "absent") == value


@settings(derandomize=True, deadline=None, max_examples=40)
@given(bit_index=st.integers(0, 8 * 8 * 12 - 1))
def test_any_flipped_bit_in_the_records_is_detected(bit_index):
    records = np.arange(1.0, 13.0).reshape(4, 3)
    with TemporaryDirectory() as directory:
        file = Path(directory, "store")
        with open_store(file) as store:
            store.add_outcomes("key", Outcomes(0, records))
            store.commit()
        content = bytearray(file.read_bytes())
        content[content.index(records.tobytes()) + bit_index // 8] ^= 1 << bit_index % 8
        file.write_bytes(content)
        with pytest.raises(InputError, match="is damaged"), open_store(file):
            pass
