import sqlite3
import sys
from contextlib import closing

from tests.processes import Installation

SENDERS = 4
BROKERS = 10
# Forked, so that they share the imports and all reach each new broker at the same moment.
RACE = f"""
import multiprocessing, sys
from webapp.celery import send_wake_up

def send(barrier):
    for broker in range({BROKERS}):
        barrier.wait(60)
        send_wake_up(f"sqla+sqlite:///{{sys.argv[1]}}/{{broker}}.sqlite3")

forking = multiprocessing.get_context("fork")
barrier = forking.Barrier({SENDERS})
senders = [forking.Process(target=send, args=[barrier]) for _ in range({SENDERS})]
for sender in senders:
    sender.start()
"""


def test_processes_that_first_use_the_embedded_broker_together_all_get_through(tmp_path):
    python = Installation(
        tmp_path, (sys.executable, "-c", RACE), DJANGO_SETTINGS_MODULE="webapp.settings"
    )
    assert python.run(tmp_path).stderr == ""
    for broker in range(BROKERS):
        with closing(sqlite3.connect(tmp_path / f"{broker}.sqlite3")) as messages:
            assert messages.execute("SELECT count(*) FROM kombu_message").fetchone() == (SENDERS,)
