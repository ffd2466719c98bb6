"""The one form of a header with arrays, and those that the first release wrote."""

import io
import json
import time

import numpy as np
import pytest

from synth_engine.errors import PolicyscopeError
from synth_engine.packing import Format

FORMAT = Format("The parcel", "a parcel", version=2)
WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3)
HEADER = json.dumps({"version": 1, "done": 3})


def test_numpy_opens_what_is_packed_and_the_bytes_ignore_the_clock(monkeypatch):
    data = FORMAT.pack({"done": 3}, {"weights": WEIGHTS})
    with np.load(io.BytesIO(data)) as opened:
        np.testing.assert_array_equal(opened["weights"], WEIGHTS, strict=True)
        assert json.loads(opened["header.json"]) == {"version": 2, "done": 3}
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert FORMAT.pack(*FORMAT.unpack(data)) == data


@pytest.mark.parametrize(
    ("among_arrays", "header"),
    [
        ({"header": np.array(HEADER)}, {"version": 1, "done": 3}),
        ({"fields": np.frombuffer(HEADER.encode(), np.uint8)}, {"version": 1, "done": 3}),
        ({"format": 1}, {"version": 1}),
        ({"version": 1}, {"version": 1}),
    ],
)
def test_the_first_releases_headers_are_read(among_arrays, header):
    data = io.BytesIO()
    np.savez(data, weights=WEIGHTS, **among_arrays)
    np.testing.assert_equal(FORMAT.unpack(data.getvalue()), (header, {"weights": WEIGHTS}))


def test_a_later_version_is_refused_by_name():
    with pytest.raises(PolicyscopeError, match="box was saved by a newer Policyscope"):
        FORMAT.unpack(FORMAT.pack({"version": 3}, {}), "box")


def test_every_truncation_is_refused_in_words():
    data = FORMAT.pack({}, {"weights": WEIGHTS})
    for length in range(0, len(data), 7):
        with pytest.raises(PolicyscopeError, match="The parcel is truncated, damaged or not a"):
            FORMAT.unpack(data[:length])
