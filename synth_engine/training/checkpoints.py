"""Checkpoints of training: JSON values and named arrays, so reading one runs nothing."""

from __future__ import annotations

import io
import json
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_arrays, reading

VERSION = 1


def write_checkpoint(header: dict[str, Any], arrays: dict[str, Array]) -> bytes:
    buffer = io.BytesIO()
    text = np.array(json.dumps(header | {"version": VERSION}))
    np.savez(buffer, allow_pickle=False, header=text, **arrays)
    return buffer.getvalue()


def read_checkpoint(data: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    with reading("The checkpoint", "one of training"):
        arrays = read_arrays(data, "The checkpoint")
        header = json.loads(arrays.pop("header").item())
        if header["version"] > VERSION:
            raise PolicyscopeError("The checkpoint is from a newer Policyscope. Upgrade to go on.")
        return header, arrays
