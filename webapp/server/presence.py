"""Which workers are alive."""

import socket

from django.db.models.functions import Now

from webapp.runs.models import Worker
from webapp.runs.queue import alive, lease_length


def worker_name(pid: int) -> str:
    return f"{pid}@{socket.gethostname()}"


def announce(name: str) -> None:
    Worker.objects.filter(seen_at__lt=Now() - lease_length()).delete()
    Worker.objects.update_or_create(name=name, defaults={"seen_at": Now()})


def has_local_worker() -> bool:
    return alive().filter(name__endswith=f"@{socket.gethostname()}").exists()


def withdraw(name: str) -> None:
    Worker.objects.filter(name=name).delete()
