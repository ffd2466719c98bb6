"""A whole server in one file, which restores into either kind of database.

The file is gzipped JSON Lines: a header, then Django's serialisation of every row. Sessions and
workers are left out, since they belong to the running server.
"""

from __future__ import annotations

import binascii
import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

from django.apps import apps
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management.color import no_style
from django.core.serializers.base import DeserializationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import IntegrityError, connection, transaction
from django.db.models import BinaryField, Model

from synth_engine import limits
from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import OWNER_NAME
from webapp.forms.models import Submission
from webapp.runs.models import Run, Status, Worker
from webapp.runs.queue import give_back
from webapp.sharing.formats import check_header

HEADER = {"format": "policyscope-backup", "version": 2}
FORMER_NAMES = {"dashboard.upload": "oracles.upload"}
# A multiple of three, so that the pieces of a file join into one base64 text.
PIECE_BYTES = 3 * limits.MEGABYTE


class ExactEncoder(DjangoJSONEncoder):
    def default(self, o: Any) -> Any:
        # Django's own encoder cuts times to milliseconds, which can reorder the queue.
        return o.isoformat() if isinstance(o, datetime) else super().default(o)


def backed_up_models() -> list[type[Model]]:
    own = [model for model in apps.get_models() if model.__module__.startswith("webapp.")]
    return [User, *(model for model in own if model not in (Worker, Submission))]


def back_up(path: Path) -> None:
    """Write the database as it stood at one moment, while the server and workers go on."""
    if path.resolve() == Path(connection.settings_dict["NAME"]).resolve():
        raise PolicyscopeError(f"{path} is the database itself. Name another file.")
    if path.exists() and not _holds_data():
        raise PolicyscopeError(
            f"This server holds nothing, so {path} is left as it is. "
            "Check POLICYSCOPE_HOME and DATABASE_URL."
        )
    draft = path.with_name(f"{path.name}.partial")
    try:
        # It holds every account's password hash and every oracle.
        draft.touch(mode=0o600)
        with gzip.open(draft, "wt", compresslevel=1, encoding="utf-8") as stream, _snapshot():
            stream.write(json.dumps(HEADER) + "\n")
            for model in backed_up_models():
                _write_rows(model, stream)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise PolicyscopeError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def restore(path: Path) -> None:
    """Load a backup into a server that holds nothing yet: all of it, or none."""
    models = backed_up_models()
    try:
        with gzip.open(path, "rt", encoding="utf-8") as stream, transaction.atomic():
            check_header(json.loads(stream.readline()), HEADER, path.name, "backup")
            _make_room()
            while row := _read_row(stream):
                _load(row)
            with connection.cursor() as cursor:
                for statement in connection.ops.sequence_reset_sql(no_style(), models):
                    cursor.execute(statement)
            give_back(Run.objects.filter(status=Status.RUNNING))
    except FileNotFoundError as error:
        raise PolicyscopeError(f"There is no file {path}.") from error
    except (
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        zlib.error,
        DeserializationError,
        IntegrityError,
    ) as error:
        message = f"{path.name} is not a whole Policyscope backup. Nothing was restored."
        raise PolicyscopeError(message) from error


def _file_field(model: type[Model]) -> str | None:
    return next((each.name for each in model._meta.fields if isinstance(each, BinaryField)), None)


def _write_rows(model: type[Model], stream: TextIO) -> None:
    rows = model._default_manager.order_by("pk")
    if not (field := _file_field(model)):
        serializers.serialize("jsonl", rows.iterator(500), stream=stream, cls=ExactEncoder)
        return
    # Django's serialiser would hold several copies of each file, so that is spliced in by pieces.
    others = [each.name for each in model._meta.fields if each.name != field]
    for row in rows.defer(field).iterator(20):
        [described] = serializers.serialize("python", [row], fields=others)
        with _in_binary():
            contents = rows.values_list(field, flat=True).get(pk=row.pk)
        described["fields"][field] = None
        line = json.dumps(described, cls=ExactEncoder)
        if contents is None:
            stream.write(line + "\n")
            continue
        stream.write(line.removesuffix("null}}") + '"')
        for start in range(0, len(contents), PIECE_BYTES):
            piece = contents[start : start + PIECE_BYTES]
            stream.write(binascii.b2a_base64(piece, newline=False).decode())
        stream.write('"}}\n')
        del contents


def _read_row(stream: TextIO) -> dict[str, Any] | None:
    """Each form of a file is let go as soon as the next is made."""
    if not (line := stream.readline()):
        return None
    row: dict[str, Any] = json.loads(line)
    del line
    row["model"] = FORMER_NAMES.get(row["model"], row["model"])
    field = _file_field(apps.get_model(row["model"]))
    if row["fields"].get(field):
        row["fields"][field] = binascii.a2b_base64(row["fields"][field])
    return row


def _load(row: dict[str, Any]) -> None:
    for loaded in serializers.deserialize("python", [row]):
        with _in_binary() if _file_field(type(loaded.object)) else nullcontext():
            loaded.save(force_insert=True)
    row.clear()


def _holds_data() -> bool:
    """The owner's account, which a first start makes, does not count."""
    return User.objects.exclude(username=OWNER_NAME).exists() or any(
        model._default_manager.exists() for model in backed_up_models() if model is not User
    )


def _make_room() -> None:
    if _holds_data():
        raise PolicyscopeError(
            "This server already holds data, which a restore would overwrite. "
            "Restore into a new data folder or an empty database."
        )
    User.objects.all().delete()


@contextmanager
def _in_binary() -> Iterator[None]:
    """Django talks to PostgreSQL in text, where a file is twice as large and is copied often."""
    if connection.vendor != "postgresql":
        yield
        return
    import psycopg

    def binary_cursor(*arguments: Any, **options: Any) -> psycopg.Cursor[Any]:
        cursor = psycopg.Cursor(*arguments, **options)
        cursor.format = psycopg.pq.Format.BINARY
        return cursor

    driver = connection.connection
    usual, driver.cursor_factory = driver.cursor_factory, binary_cursor
    try:
        yield
    finally:
        driver.cursor_factory = usual


@contextmanager
def _snapshot() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield
    else:
        # `atomic` would take SQLite's write lock and hold up the workers.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
