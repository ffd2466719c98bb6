"""A full disk: noticing it, and keeping back enough room to say so."""

from __future__ import annotations

import errno
import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from synth_engine.limits import MEGABYTE

DISK_FULL = "The server's disk is full, so nothing more can be stored."
RESERVE_BYTES = MEGABYTE
# More than the reserve, so that giving that up does not hide the trouble.
LEAST_FREE_BYTES = 4 * MEGABYTE
_POSTGRESQL_DISK_FULL = "53100"


def is_full() -> bool:
    return shutil.disk_usage(settings.DATA_FOLDER).free < LEAST_FREE_BYTES


def caused(error: BaseException | None) -> bool:
    """Whether the error, or one that led to it, comes from a full disk."""
    if error is None:
        return False
    sqlite_code = getattr(error, "sqlite_errorcode", 0)
    return (
        getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(error, "sqlstate", "") == _POSTGRESQL_DISK_FULL
        # A quota, or no room for the index of its log, is a failed write to SQLite.
        or sqlite_code
        in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
        or caused(error.__cause__ or error.__context__)
    )


def keep_reserve() -> None:
    if not (_reserve().exists() or is_full()):
        with suppress(OSError):
            # Zeros would take no room on a disk that compresses.
            _reserve().write_bytes(os.urandom(RESERVE_BYTES))


def spend_reserve() -> None:
    """Makes room for a run to be marked as failed."""
    _reserve().unlink(missing_ok=True)


def _reserve() -> Path:
    return Path(settings.DATA_FOLDER, "reserve")
