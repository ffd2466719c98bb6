from django.db import models
from django.utils import timezone

from webapp.runs.models import Run


class SavedEdit(models.Model):
    """A program that the run's owner wrote by changing one of the run's."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="saved_edits")
    name = models.CharField(max_length=100)
    program = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
