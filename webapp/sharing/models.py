from __future__ import annotations

import secrets
from urllib.parse import parse_qsl

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from webapp.runs.models import Run


def new_token() -> str:
    return secrets.token_hex(16)


class ShareLink(models.Model):
    """Lets whoever has the token read these runs. Revoking it deletes it."""

    owner = models.ForeignKey(User, models.CASCADE)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    runs = models.ManyToManyField(Run, related_name="share_links")
    # The page that it opens, with the selection that the owner had on it.
    path = models.CharField(max_length=200)
    query = models.TextField(blank=True)
    # Whom it is for, so that two links can be told apart.
    name = models.CharField(max_length=100, blank=True, default="")
    # Whether its holders see the cells of a fit's table.
    shows_rows = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return f"/shared/{self.token}/"

    @property
    def selection(self) -> str:
        """Where it opens, in the words of its address."""
        parts = [f"{name} {value}" for name, value in parse_qsl(self.query) if name != "side"]
        page = "the comparison" if self.path.startswith("/compare/") else "the latest results"
        return ", ".join(parts) or page

    @property
    def page(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path
