"""A whole server in one file, which restores into either kind of database.

The file is gzipped JSON Lines: a header, then Django's serialisation of every row. Sessions and
workers are left out, since they belong to the running server.
"""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management.color import no_style
from django.core.serializers.base import DeserializationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import IntegrityError, connection, transaction
from django.db.models import BinaryField, Model

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import OWNER_NAME
from webapp.runs.models import Run, Status, Worker
from webapp.runs.queue import give_back
from webapp.sharing.formats import check_header

HEADER = {"format": "policyscope-backup", "version": 1}


class ExactEncoder(DjangoJSONEncoder):
    def default(self, o: Any) -> Any:
        # Django's own encoder cuts times to milliseconds, which can reorder the queue.
        return o.isoformat() if isinstance(o, datetime) else super().default(o)


def backed_up_models() -> list[type[Model]]:
    own = [model for model in apps.get_models() if model.__module__.startswith("webapp.")]
    return [User, *(model for model in own if model is not Worker)]


def back_up(path: Path) -> None:
    """Write the database as it stood at one moment, while the server and workers go on."""
    draft = path.with_name(f"{path.name}.partial")
    try:
        # It holds every account's password hash and every oracle.
        draft.touch(mode=0o600)
        with gzip.open(draft, "wt", compresslevel=1, encoding="utf-8") as stream, _snapshot():
            stream.write(json.dumps(HEADER) + "\n")
            for model in backed_up_models():
                holds_files = any(isinstance(field, BinaryField) for field in model._meta.fields)
                rows = model._default_manager.order_by("pk").iterator(1 if holds_files else 500)
                serializers.serialize("jsonl", rows, stream=stream, cls=ExactEncoder)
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
            _make_room(models)
            for row in serializers.deserialize("jsonl", stream):
                row.save()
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
        zlib.error,
        DeserializationError,
        IntegrityError,
    ) as error:
        message = f"{path.name} is not a whole Policyscope backup. Nothing was restored."
        raise PolicyscopeError(message) from error


def _make_room(models: list[type[Model]]) -> None:
    """Remove the owner's account that a first start made, but nothing that anybody put in."""
    if User.objects.exclude(username=OWNER_NAME).exists() or any(
        model._default_manager.exists() for model in models[1:]
    ):
        raise PolicyscopeError(
            "This server already holds data, which a restore would overwrite. "
            "Restore into a new data folder or an empty database."
        )
    User.objects.all().delete()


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
