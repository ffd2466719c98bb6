from django.contrib.auth.models import User
from django.db import models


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
