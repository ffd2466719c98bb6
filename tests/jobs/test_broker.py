import sqlite3
import sys
from contextlib import closing

from tests.jobs.tls import certificate
from tests.processes import Installation
from tests.services import free_port, program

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


def sender(home, **environment):
    command = (sys.executable, "-c", "from webapp.celery import send_wake_up; send_wake_up()")
    return Installation(home, command, DJANGO_SETTINGS_MODULE="webapp.settings", **environment)


def test_neither_the_folders_name_nor_a_stray_variable_misplaces_the_broker(tmp_path):
    home = tmp_path / "a%20b; c?d=#é"
    assert sender(home, CELERY_BROKER_URL="memory://").run().stderr == ""
    assert list(tmp_path.iterdir()) == [home]
    with closing(sqlite3.connect(home / "broker.sqlite3")) as messages:
        assert messages.execute("SELECT count(*) FROM kombu_message").fetchone() == (1,)


def test_rediss_checks_the_certificate_and_its_name(tmp_path):
    public, key = certificate(tmp_path)
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", public, "--tls-key-file", key, "--save", ""]
    with Installation(tmp_path, [program("redis-server")]) as redis:
        redis.wait_for_output(redis.start(*options), "Ready to accept")

        def fault(address):
            return sender(tmp_path, REDIS_URL=f"rediss://{address}").run().stderr

        assert "certificate verify failed" in fault(f"localhost:{port}/0")
        assert "mismatch" in fault(f"127.0.0.1:{port}/0?ssl_ca_certs={public}")
        assert fault(f"localhost:{port}/0?ssl_ca_certs={public}") == ""


def test_a_worker_that_cannot_reach_its_broker_fails_its_check(tmp_path):
    with Installation(tmp_path, REDIS_URL=f"redis://127.0.0.1:{free_port()}/0") as server:
        server.wait_for_output(server.start("worker"), "sweeper will try again")
        assert "No worker is alive" in server.run("worker", "--check").stderr
