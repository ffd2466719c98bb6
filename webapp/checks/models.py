from __future__ import annotations

from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone

from webapp.runs.models import Run


class Check(models.Model):
    """The verdicts on one program of a run, or its stress. They hold for that program only."""

    class What(models.TextChoices):
        VERIFY = "verify"
        STRESS = "stress"

    run = models.ForeignKey(Run, models.CASCADE, related_name="checks")
    # The queue's row for the work. There is none if the search or another server did it.
    job = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="job_of")
    what = models.CharField(max_length=10, choices=What)
    # As an S-expression.
    program = models.TextField()
    requirements = models.JSONField(default=list)
    vary = models.JSONField(default=list, help_text="Each is a name, its low and its high.")
    effort = models.FloatField(default=1)
    # One for each requirement, or for each part of the stress, as far as the work has come.
    results = models.JSONField(default=list)
    # A file can claim anything, so results that came in one are shown as hearsay.
    imported = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        # Stored as a list, since PostgreSQL would reorder an object's keys.
        return {name: (low, high) for name, low, high in self.vary}


@receiver(post_delete, sender=Check)
def drop_job(instance: Check, **_: object) -> None:
    Run.objects.filter(pk=instance.job_id or 0).delete()
