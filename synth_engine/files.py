"""Opening files that users bring, with their size bounded and their faults put into words."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.lib.format import read_array

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError


class _Archive(zipfile.ZipFile):
    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        # Asked for everything, zipfile inflates a member before cutting it to its stated size.
        info = self.getinfo(name) if isinstance(name, str) else name
        with self.open(info, pwd=pwd) as member:
            return member.read(info.file_size)


def open_zip(data: bytes, name: str) -> zipfile.ZipFile:
    archive = _Archive(io.BytesIO(data))
    # By name, since each mention of a repeated name reads the same member again.
    members = list(map(archive.getinfo, archive.namelist()))
    # zipfile cannot bound what the other methods unpack to.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise PolicyscopeError(f"{name} is not compressed with Deflate. Zip it again with that.")
    if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
        raise LimitError(
            f"{name} unpacks to more than {limits.UNPACKED_BYTES // limits.MEGABYTE:,} MB."
        )
    return archive


def read_arrays(data: bytes, name: str) -> dict[str, Array]:
    """The `.npy` members of a zip, as `np.savez` writes them. A pickled one is an error."""
    archive = open_zip(data, name)
    return {
        member.removesuffix(".npy"): read_array(archive.open(member), allow_pickle=False)
        for member in archive.namelist()
        if member.endswith(".npy")
    }


def check_size(name: str, size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        raise LimitError(f"{name} is larger than {limits.UPLOAD_BYTES // limits.MEGABYTE:,} MB.")


def read_file(path: str | Path) -> bytes:
    try:
        with open(path, "rb") as file:
            check_size(Path(path).name, size := Path(path).stat().st_size)
            # A pipe has no size, so enough of it is read to show that it is past the limit.
            return file.read(size or limits.UPLOAD_BYTES + 1)
    except OSError as error:
        raise PolicyscopeError(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def reading(name: str, expected: str, but: type[Exception] = PolicyscopeError) -> Iterator[None]:
    """Damaged bytes can fail anywhere in a decoder; to the user each is the same fault.

    `but` is a kind of error that is no fault of the file's.
    """
    try:
        yield
    except (PolicyscopeError, but):
        raise
    except Exception as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise PolicyscopeError(
            f"{name} is truncated, damaged or not {expected} ({detail[:200].rstrip('.')})."
        ) from error
