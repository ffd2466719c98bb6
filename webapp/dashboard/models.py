from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone


class Upload(models.Model):
    """A file on a launch form, kept so that a mistake elsewhere on the form does not lose it."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    created = models.DateTimeField(default=timezone.now)
    data = models.BinaryField()

    class Meta:
        ordering = ["id"]


class Submission(models.Model):
    """A form that is being answered, or just has been. See `once`."""

    fingerprint = models.CharField(max_length=64, primary_key=True)
    expires = models.DateTimeField()
    # The process that answers it.
    host = models.CharField(max_length=255, default="")
    pid = models.PositiveIntegerField(default=0)
    # Where the answer led, and who was signed in after it.
    location = models.TextField(blank=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
