"""The Celery application. A message only wakes a worker: the database says what there is to do."""

from celery import Celery
from django.conf import settings

TAKE_TURNS = "policyscope.take_turns"

app = Celery("policyscope", broker=settings.BROKER_URL, fixups=[])
app.conf.update(
    task_default_queue="policyscope",
    task_ignore_result=True,
    # The sweeper makes up for a lost message, so a page need not wait for the broker to return.
    task_publish_retry=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
