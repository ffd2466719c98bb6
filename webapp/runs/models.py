"""A run and all that it needs. Workers share nothing but these tables."""

from __future__ import annotations

import hashlib
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.module_loading import import_string

from synth_engine.errors import PolicyscopeError
from webapp.runs.registry import Kind, get_kind

if TYPE_CHECKING:
    from synth_engine.records import Iteration as Record


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


OFFER_LIFETIME = timedelta(hours=1)
ACTIVE = (Status.QUEUED, Status.RUNNING)


class Run(models.Model):
    """One job. It copies what it uses, so deleting an oracle or a DSL never touches it.

    A worker writes to this row while the run is active: save it only with `update_fields`.
    """

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="runs")
    kind = models.CharField(max_length=20)
    name = models.CharField(max_length=200)
    notes = models.TextField(blank=True)
    # Shared by runs that differ only in their seed.
    group = models.UUIDField(null=True, blank=True, db_index=True)

    env_id = models.CharField(max_length=200, blank=True)
    env_kwargs = models.JSONField(default=dict, blank=True)
    oracle_name = models.CharField(max_length=200, blank=True)
    dsl_name = models.CharField(max_length=200, blank=True)
    dsl_text = models.TextField(blank=True)
    settings = models.JSONField(default=dict, blank=True)
    # Whatever else this kind of run needs to know.
    details = models.JSONField(default=dict, blank=True)
    versions = models.JSONField(default=dict, blank=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    # Why the run ended or failed.
    message = models.TextField(blank=True)
    planned_iterations = models.PositiveIntegerField(default=1)
    iteration_count = models.PositiveIntegerField(default=0)
    # The headline figures of the latest iteration, for lists.
    summary = models.JSONField(default=dict, blank=True)
    seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    # Changes whenever the run changes hands. A write with an older token is refused.
    token = models.PositiveIntegerField(default=0)
    queued_at = models.DateTimeField(default=timezone.now)
    served_at = models.DateTimeField(null=True, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    # Leases lost since an iteration was last stored.
    losses = models.PositiveSmallIntegerField(default=0)
    stop_requested = models.BooleanField(default=False)
    # The worker had no compiled kernels on disk when this iteration began.
    compiling = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["status", "queued_at"]),
            models.Index(fields=["owner", "served_at"]),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        # `reverse` would import every view into each command that prints this.
        return f"/runs/{self.pk}/"

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def behaviour(self) -> Kind:
        return get_kind(self.kind)

    def result(self) -> dict[str, Any]:
        """Its results so far, as its command prints them with `--json`."""
        if not (self.behaviour.result and self.iteration_count):
            raise PolicyscopeError(f"Run {self.pk} has no results{' yet' * self.is_active}.")
        described: dict[str, Any] = import_string(self.behaviour.result)(self)
        return {"id": self.pk, "path": self.get_absolute_url(), "status": self.status} | described

    def counted_iterations(self, after: int = 0) -> models.QuerySet[Iteration]:
        """Those that this copy of the row knows of, so that they agree with its status."""
        if after >= self.iteration_count:
            # Most polls, which so cost no query.
            return self.iterations.none()
        return self.iterations.filter(index__gte=after, index__lt=self.iteration_count)

    def read_file(self, name: str) -> bytes:
        return bytes(self.files.values_list("blob__data", flat=True).get(name=name))

    def write_file(self, name: str, data: bytes) -> None:
        digest = hashlib.sha256(data).hexdigest()
        with transaction.atomic():
            self.files.filter(name=name).delete()
            # The lock keeps the deletion of another run from dropping the blob meanwhile.
            if not Blob.objects.filter(pk=digest).select_for_update().values_list("pk"):
                Blob.objects.bulk_create([Blob(digest, data)], ignore_conflicts=True)
            self.files.create(name=name, blob_id=digest)

    def read_checkpoint(self) -> bytes | None:
        data = Checkpoint.objects.filter(run=self).values_list("data", flat=True).first()
        return bytes(data) if data else None


class Iteration(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="iterations")
    index = models.PositiveIntegerField()
    data = models.JSONField()

    class Meta:
        ordering = ["index"]
        constraints = [models.UniqueConstraint(fields=["run", "index"], name="iteration_once")]

    @property
    def record(self) -> Record:
        """The engine's record, for the kinds of run that search for programs."""
        from webapp.runs.searches import read_record

        return read_record(self.data)


class Checkpoint(models.Model):
    """Where the run goes on from. Only the latest is kept."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    data = models.BinaryField()


class Blob(models.Model):
    """A file's contents, kept once however many runs use them."""

    digest = models.CharField(max_length=64, primary_key=True)
    data = models.BinaryField()
    # Set if it was stored ahead of the run that is to use it.
    offered_at = models.DateTimeField(null=True)

    @classmethod
    def offer(cls, data: bytes) -> str:
        """Store a file that no run uses yet, and give its digest."""
        digest, now = hashlib.sha256(data).hexdigest(), timezone.now()
        if not cls.objects.filter(pk=digest, uses=None).update(offered_at=now):
            Blob.objects.bulk_create([Blob(digest, data, now)], ignore_conflicts=True)
        return digest

    @classmethod
    def drop_abandoned(cls) -> None:
        """Those that a process offered, and was killed before it launched their run."""
        unused = list(cls.objects.filter(uses=None).values_list("pk", flat=True))
        long_ago = timezone.now() - OFFER_LIFETIME
        cls.objects.filter(pk__in=unused, offered_at__lt=long_ago).only("pk").delete()


class RunFile(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="files")
    name = models.CharField(max_length=100)
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="uses")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="file_once")]


@receiver(post_delete, sender=RunFile)
def drop_unused_blob(instance: RunFile, **_: object) -> None:
    blob = Blob.objects.filter(pk=instance.blob_id).only("pk")
    if blob.select_for_update() and not RunFile.objects.filter(blob=instance.blob_id).exists():
        blob.delete()


class Worker(models.Model):
    """A worker process, and when it last showed that it is alive."""

    name = models.CharField(max_length=300, primary_key=True)
    seen_at = models.DateTimeField()
