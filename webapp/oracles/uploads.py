"""The files that a form holds between one submission and the next."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from pathlib import PurePath
from typing import Any

from django.contrib.auth.models import User
from django.core.files import File
from django.utils import timezone

from webapp.forms.files import read_uploads
from webapp.oracles.models import Upload

LIFETIME = timedelta(days=1)
# What goes with a model: its VecNormalize statistics, and an ONNX graph's external weights.
_COMPANIONS = {".pkl": "statistics", ".pickle": "statistics", ".data": "weights"}


def add_files(owner: User, held: list[Upload], files: Sequence[File[Any]]) -> list[Upload]:
    """A new file replaces the one of its kind. Another model replaces its companions too."""
    contents = read_uploads(files)
    Upload.objects.filter(created__lt=timezone.now() - LIFETIME).delete()
    new_roles = set(map(_role, contents))
    starts_over = "model" in new_roles & {_role(upload.name) for upload in held}
    kept = [upload for upload in held if not starts_over and _role(upload.name) not in new_roles]
    discard([upload for upload in held if upload not in kept])
    added = [
        Upload.objects.create(owner=owner, name=name, data=data) for name, data in contents.items()
    ]
    return kept + added


def model_among(held: Sequence[Upload]) -> Upload | None:
    return next((upload for upload in held if _role(upload.name) == "model"), None)


def discard(uploads: Sequence[Upload]) -> None:
    Upload.objects.filter(pk__in=[upload.pk for upload in uploads]).delete()


def _role(name: str) -> str:
    return _COMPANIONS.get(PurePath(name).suffix.lower(), "model")
