"""The Celery application. A message only wakes a worker: the database says what there is to do."""

import os
import sqlite3
from contextlib import closing
from functools import cache
from urllib.parse import unquote

from celery import Celery
from django.conf import settings

TAKE_TURNS = "policyscope.take_turns"
EMBEDDED_SCHEME = "sqla+sqlite:///"
IS_EMBEDDED = settings.BROKER_URL.startswith(EMBEDDED_SCHEME)

# Celery prefers these to its settings, and they are meant for some other program.
for variable in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[variable]

app = Celery("policyscope", broker=settings.BROKER_URL, fixups=[])
app.conf.update(
    task_default_queue="policyscope",
    task_ignore_result=True,
    # The sweeper makes up for a lost message, so a page need not wait for the broker to return.
    task_publish_retry=False,
    broker_transport_options={"max_retries": 0},
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)

if IS_EMBEDDED:
    from kombu.transport.sqlalchemy import Transport

    # As a transport option this would reach SQLAlchemy, which refuses it.
    Transport.polling_interval = 0.2
elif settings.REDIS_URL:
    app.conf.broker_transport_options |= {"socket_connect_timeout": 2, "socket_timeout": 5}


@cache
def open_broker(url: str = settings.BROKER_URL) -> None:
    """Create the embedded broker's queue, which Kombu cannot do from two processes at once."""
    if url.startswith(EMBEDDED_SCHEME):
        from filelock import FileLock

        lock = FileLock(unquote(url.removeprefix(EMBEDDED_SCHEME)) + ".lock")
        with lock, app.connection(url) as connection:
            app.amqp.queues[app.conf.task_default_queue](connection.default_channel).declare()


def send_wake_up(url: str = settings.BROKER_URL) -> None:
    open_broker(url)
    with app.connection(url) as connection:
        app.send_task(TAKE_TURNS, connection=connection)


def reach_broker() -> None:
    """Raises if it cannot be done."""
    with app.connection() as connection:
        connection.ensure_connection(max_retries=0)


def prune_broker() -> None:
    """Delete delivered messages, which the embedded broker would keep for ever."""
    if IS_EMBEDDED:
        with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
