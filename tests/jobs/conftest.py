from contextlib import ExitStack

import pytest
from django.conf import settings
from django.db import connection

from tests.jobs import counting
from tests.processes import Installation, wait_for
from tests.services import Redis
from webapp.celery import send_wake_up
from webapp.runs import launching
from webapp.runs.registry import KINDS

SHORT_LEASE = 3
# No stall of a busy machine costs a worker its run.
ENDLESS_LEASE = 3600


@pytest.fixture(autouse=True)
def counting_kind(monkeypatch):
    monkeypatch.setitem(KINDS, "count", counting.PATH)


class Stack(Installation):
    """Real processes on the test's own database: with Redis on PostgreSQL, else embedded."""

    def __init__(self, home, redis):
        database = connection.settings_dict
        super().__init__(
            home,
            DJANGO_SETTINGS_MODULE="tests.jobs.process_settings",
            DATABASE_URL=f"postgres://postgres@127.0.0.1:{database['PORT']}/{database['NAME']}"
            if redis
            else f"sqlite:///{database['NAME']}",
            POLICYSCOPE_SECRET_KEY=settings.SECRET_KEY,
            REDIS_URL=redis.url if redis else "",
        )
        self.set_lease(ENDLESS_LEASE)
        self.redis = redis
        self.broker_url = redis.url if redis else f"sqla+sqlite:///{home}/broker.sqlite3"

    def set_lease(self, seconds):
        """For the processes that start from now on."""
        self.environment["POLICYSCOPE_LEASE_SECONDS"] = str(seconds)

    def worker(self, lease=ENDLESS_LEASE):
        self.set_lease(lease)
        return super().worker()

    def send_message(self):
        send_wake_up(self.broker_url)


@pytest.fixture
def stack(transactional_db, tmp_path, monkeypatch):
    with ExitStack() as services:
        redis = services.enter_context(Redis()) if connection.vendor == "postgresql" else None
        stack = services.enter_context(Stack(tmp_path / "home", redis))
        monkeypatch.setattr(launching, "wake_worker", stack.send_message)
        yield stack


class Gate:
    """Holds a counting run in the middle of its third step."""

    def __init__(self, folder):
        self.path = folder / "gate"
        self.plan = {"at": 2, "gate": str(self.path)}

    def visitors(self):
        return {int(path.suffix[1:]) for path in self.path.parent.glob("gate.*")}

    def wait_for_visitors(self, count=1):
        wait_for(lambda: len(self.visitors()) >= count, "a worker to reach the gate")
        return self.visitors()

    def open(self):
        self.path.touch()


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)
