import io
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.files import open_zip
from synth_engine.mdp.transitions import Transitions
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.training.checkpoints import CHECKPOINT


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, contents in members:
            archive.writestr(name, contents)
    return buffer.getvalue()


def test_a_member_that_understates_its_size_is_not_inflated():
    data = bytearray(zipped([("data", bytes(20 * limits.MEGABYTE))]))
    # The unpacked size is at byte 24 of the member's entry in the central directory.
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 10)
    archive = open_zip(bytes(data), "agent.zip")
    tracemalloc.start()
    try:
        with pytest.raises(zipfile.BadZipFile):
            archive.read("data")
        assert tracemalloc.get_traced_memory()[1] < limits.MEGABYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_method_that_cannot_be_bounded_is_refused(method):
    with pytest.raises(PolicyscopeError, match="not compressed with Deflate"):
        open_zip(zipped([("data", b"{}")], method), "agent.zip")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_repeated_name_counts_each_time(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(LimitError):
        open_zip(zipped([("data", b""), ("data", bytes(600))]), "agent.zip")


def array_header(**claims):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"fortran_order": False} | claims)
    return header.getvalue()


@pytest.mark.parametrize("read", [Checkpoint.unpack, Transitions.from_bytes, CHECKPOINT.unpack])
@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (bytes(2000), "unpacks to more than"),
        (array_header(descr="<f8", shape=(2**50,)), "damaged"),
        (array_header(descr="|O", shape=(1,)), "allow_pickle=False"),
    ],
    ids=["too large", "overstated shape", "pickled"],
)
def test_stored_arrays_are_bounded_and_never_unpickled(monkeypatch, read, member, cause):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(PolicyscopeError, match=cause):
        read(zipped([("fields.npy", member)]))
