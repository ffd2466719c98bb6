"""The one form in which a header is kept with arrays: a zip of JSON and `.npy` members.

Nothing in it is a pickle, so reading one runs nothing. The same contents give the same bytes.
"""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.format import write_array

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.files import open_zip, read_arrays, reading

Header = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """One kind of packed thing. Every version up to `version` is read, and later ones refused."""

    # For errors: "`name` is truncated, damaged or not `expected`".
    name: str
    expected: str
    version: int
    header_member: str = "header.json"
    compression: int = zipfile.ZIP_STORED

    def pack(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
        """A header that gives no "version" has the latest."""
        text = json.dumps({"version": self.version, **header}, sort_keys=True)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(self._member(self.header_member), text)
            for name, array in arrays.items():
                with archive.open(self._member(f"{name}.npy"), "w") as member:
                    write_array(member, np.asarray(array), allow_pickle=False)
        return packed.getvalue()

    def unpack(self, data: bytes, name: str = "") -> tuple[Header, dict[str, Array]]:
        name = name or self.name
        with reading(name, self.expected):
            arrays = read_arrays(data, name)
            if self.header_member in open_zip(data, name).namelist():
                return self.header(data, name), arrays
            return self._checked(_take_header_from(arrays), name), arrays

    def header(self, data: bytes, name: str = "") -> Header:
        """Without the cost of reading the arrays."""
        name = name or self.name
        with reading(name, self.expected):
            return self._checked(json.loads(open_zip(data, name).read(self.header_member)), name)

    def _checked(self, header: Header, name: str) -> Header:
        if header["version"] > self.version:
            raise PolicyscopeError(f"{name} was saved by a newer Policyscope. Upgrade to open it.")
        return header

    def _member(self, name: str) -> zipfile.ZipInfo:
        # Its date is a fixed one.
        member = zipfile.ZipInfo(name)
        member.compress_type = self.compression
        return member


def _take_header_from(arrays: dict[str, Array]) -> Header:
    """The first release kept a header among the arrays: as text, as bytes or as a bare version."""
    if "header" in arrays:
        return dict(json.loads(arrays.pop("header").item()))
    if "fields" in arrays:
        return dict(json.loads(arrays.pop("fields").tobytes()))
    return {"version": arrays.pop("format" if "format" in arrays else "version").item()}
