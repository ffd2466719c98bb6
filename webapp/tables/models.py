from django.conf import settings
from django.db import models
from django.urls import reverse


class StoredTable(models.Model):
    """An uploaded file, kept as it came. Each fit takes its own copy of the rows."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tables")
    name = models.CharField(max_length=200)
    data = models.BinaryField()
    # "point" or "comma", or empty where the numbers themselves tell.
    decimal = models.CharField(max_length=5, blank=True)
    # A workbook's sheet, or empty for the first that holds a table.
    sheet = models.CharField(max_length=100, blank=True, default="")
    # The SHA-256 of `data`, by which a fit finds its file again.
    digest = models.CharField(max_length=64, blank=True, default="")
    # What was skipped, as sentences.
    notes = models.JSONField(default=list, blank=True)
    rows = models.PositiveIntegerField()
    # What `uploads.describe` says of each column.
    columns = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tables:detail", args=[self.pk])
