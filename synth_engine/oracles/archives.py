"""Opening files that users bring, with their size bounded and their faults put into words."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError


def open_zip(data: bytes, name: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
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
