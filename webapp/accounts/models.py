"""Invitations and personal API tokens. Only a hash of each secret is stored."""

from __future__ import annotations

import hashlib
import secrets
from datetime import timedelta
from typing import Self

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

INVITATION_LIFETIME = timedelta(days=7)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class Secret(models.Model):
    owner = models.ForeignKey(User, on_delete=models.CASCADE)
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        ordering = ("-created",)

    @classmethod
    def issue(cls, owner: User, name: str) -> tuple[Self, str]:
        """The new record and its secret, which cannot be recovered later."""
        secret = secrets.token_hex(24)
        record = cls(owner=owner, name=name, digest=digest_of(secret))
        record.save()
        return record, secret


class Invitation(Secret):
    """Lets one person make an account. It is deleted when used."""

    @classmethod
    def pending(cls) -> models.QuerySet[Invitation]:
        return cls.objects.filter(created__gt=timezone.now() - INVITATION_LIFETIME)


class ApiToken(Secret):
    last_used = models.DateTimeField(null=True)
