from __future__ import annotations

from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.urls import reverse

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

NAME_LENGTH = 80


class StoredDsl(models.Model):
    """A user's own DSL. Each run keeps a copy of the text, so an edit never reaches old runs."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="dsls")
    name = models.CharField(max_length=NAME_LENGTH)
    # The DSL file format, which carries its own version.
    text = models.TextField()
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="dsl_name_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dsls:edit", args=[self.pk])

    @property
    def dsl(self) -> Dsl:
        from synth_engine.language.dsl import parse_dsl

        return parse_dsl(self.text)
