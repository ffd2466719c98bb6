"""Opening files that users bring, with their size bounded and their faults put into words."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from synth_engine import limits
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


def check_size(name: str, size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        raise LimitError(f"{name} is larger than {limits.UPLOAD_BYTES // limits.MEGABYTE:,} MB.")
    # torch writes an empty file of weights beside a small ONNX graph.
    if size == 0 and not name.endswith(".data"):
        raise PolicyscopeError(f"{name} is empty.")


@contextmanager
def reading(name: str, expected: str) -> Iterator[None]:
    """Damaged bytes can fail anywhere in a decoder; to the user each is the same fault."""
    try:
        yield
    except PolicyscopeError:
        raise
    except Exception as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise PolicyscopeError(
            f"{name} is truncated, damaged or not {expected} ({detail[:200].rstrip('.')})."
        ) from error
