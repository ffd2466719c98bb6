"""Real workers under faults. With `--postgres` they run on PostgreSQL and Redis."""

import os
import signal
import sqlite3
from contextlib import closing, contextmanager
from functools import partial

import psutil
import pytest
import requests
from django.db import connection, transaction

from tests.jobs.conftest import SHORT_LEASE
from tests.jobs.counting import launch_count, stored
from tests.processes import PATIENCE, wait_for
from webapp.runs import launching, queue
from webapp.runs.launching import continue_run, stop
from webapp.runs.models import Run


def ended(run):
    return wait_for(Run.objects.filter(pk=run.pk, ended_at__isnull=False).first, "the end")


def open_broker(stack):
    return closing(sqlite3.connect(stack.home / "broker.sqlite3", timeout=PATIENCE))


def freeze(stack, worker):
    """Each SQLite file has one write lock. Holding both shows that the worker has neither."""
    with open_broker(stack) as broker:
        broker.execute("BEGIN EXCLUSIVE")
        with transaction.atomic():
            family = [*psutil.Process(worker.pid).children(recursive=True), worker]
            for process in family:
                process.send_signal(signal.SIGSTOP)
            # Its threads run on until one of them has taken the signal.
            for process in family:
                wait_for(partial(is_stopped, process.pid))
    return family


def is_stopped(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


@contextmanager
def refusing_iterations():
    """The database itself refuses to store a third iteration."""
    create, drop = {
        "sqlite": (
            'CREATE TRIGGER refuse BEFORE INSERT ON runs_iteration WHEN NEW."index" = 2 '
            "BEGIN SELECT RAISE(ABORT, 'refused'); END",
            "DROP TRIGGER refuse",
        ),
        "postgresql": (
            'ALTER TABLE runs_iteration ADD CONSTRAINT refused CHECK ("index" <> 2)',
            "ALTER TABLE runs_iteration DROP CONSTRAINT refused",
        ),
    }[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(create)
        try:
            yield
        finally:
            cursor.execute(drop)


def test_a_killed_workers_run_is_finished_by_another(stack, owner, gate):
    killed = stack.worker(SHORT_LEASE)
    run = launch_count(owner, **gate.plan)
    gate.wait_for_visitors()
    killed.kill()
    killed.wait()
    gate.open()
    successor = stack.worker()
    assert ended(run).status == "finished"
    assert stored(run) == [0, 1, 2, 3]
    assert stored(run, "pid") == [killed.pid] * 2 + [successor.pid] * 2


def test_a_frozen_worker_that_wakes_stores_nothing_and_works_on(stack, owner, gate):
    frozen = stack.worker(SHORT_LEASE)
    run = launch_count(owner, deaf=True, **gate.plan)
    gate.wait_for_visitors()
    family = freeze(stack, frozen)
    successor = stack.worker()
    gate.wait_for_visitors(2)
    for process in family:
        process.send_signal(signal.SIGCONT)
    gate.open()
    assert ended(run).status == "finished"
    stack.wait_for_output(frozen, "no longer this worker's")
    assert stored(run, "pid") == [frozen.pid] * 2 + [successor.pid] * 2
    successor.terminate()
    successor.wait()
    assert stored(ended(launch_count(owner, 1)), "pid") == [frozen.pid]


def test_a_long_step_keeps_its_lease_despite_duplicate_messages(stack, owner, gate):
    stack.worker(lease=20), stack.worker(lease=20)
    run = launch_count(owner, **gate.plan)
    [holder] = gate.wait_for_visitors()
    for _ in range(10):
        stack.send_message()
    # The other worker has read its messages by the time that it has done a later run.
    assert stored(ended(launch_count(owner, 1)), "pid") != [holder]
    row = Run.objects.filter(pk=run.pk)
    wait_for(row.filter(lease_until__gt=row.get().lease_until).exists, "a longer lease")
    gate.open()
    assert stored(ended(run), "pid") == [holder] * 4
    assert gate.visitors() == {holder}


def test_workers_that_race_store_every_iteration_once(stack, owner, colleague):
    stack.environment["POLICYSCOPE_TURN_SECONDS"] = "0"
    workers = [stack.worker(), stack.worker()]
    with transaction.atomic():
        runs = [launch_count(user, 5) for user in (owner, colleague) * 10]
    assert [stored(ended(run)) for run in runs] == [[0, 1, 2, 3, 4]] * 20
    assert not [worker for worker in workers if "Traceback" in stack.output(worker)]


def test_a_lost_message_is_sent_again_and_delivered_ones_are_pruned(stack, owner, monkeypatch):
    monkeypatch.setattr(launching, "wake_worker", lambda: None)
    stack.worker(SHORT_LEASE)
    assert ended(launch_count(owner)).status == "finished"
    if not stack.redis:
        with open_broker(stack) as broker:
            wait_for(lambda: not broker.execute("SELECT 1 FROM kombu_message").fetchall())


@pytest.mark.postgres_only
def test_runs_outlive_a_restart_of_redis_that_loses_its_queue(stack, owner, gate):
    worker = stack.worker()
    running = launch_count(owner, **gate.plan)
    gate.wait_for_visitors()
    queued = [launch_count(owner) for _ in range(3)]
    stack.redis.stop()
    gate.open()
    assert [stored(ended(run)) for run in (running, *queued)] == [[0, 1, 2, 3]] * 4
    launch = "from tests.jobs.counting import *; launch_count(User.objects.get())"
    assert stack.run("shell", "-c", launch).returncode == 0
    stack.redis.start()
    assert stored(ended(Run.objects.first()), "pid") == [worker.pid] * 4


@pytest.mark.postgres_only
def test_a_run_outlives_a_restart_of_postgresql(stack, postgres, owner, gate):
    worker = stack.worker(SHORT_LEASE)
    run = launch_count(owner, **gate.plan)
    gate.wait_for_visitors()
    postgres.stop()
    try:
        gate.open()
        stack.wait_for_output(worker, "sweeper will try again")
    finally:
        postgres.start()
        connection.close()
    assert (ended(run).status, stored(run)) == ("finished", [0, 1, 2, 3])
    assert stored(ended(launch_count(owner, 1)), "pid") == [worker.pid]


def test_a_job_that_keeps_crashing_fails_and_the_next_one_runs(stack, owner):
    stack.worker()
    poison = launch_count(owner, at=1, fault="crash")
    assert (ended(poison).status, stored(poison)) == ("failed", [0])
    assert "lost 3 times" in ended(poison).message
    assert ended(launch_count(owner)).status == "finished"


def test_a_failed_write_fails_the_run_which_can_then_go_on(stack, owner):
    stack.worker()
    with refusing_iterations():
        run = ended(launch_count(owner))
    assert (run.status, stored(run), run.read_checkpoint()) == ("failed", [0, 1], b"2")
    assert "refused" in run.message
    continue_run(run)
    assert (ended(run).status, stored(run)) == ("finished", [0, 1, 2, 3])


def test_stop_interrupts_an_iteration_and_keeps_the_best_so_far(stack, owner, gate):
    stack.worker()
    run = launch_count(owner, **gate.plan)
    gate.wait_for_visitors()
    stop(run)
    wait_for(lambda: len(stored(run)) == 3, "the last iteration")
    assert (ended(run).status, stored(run, "cut_short")) == ("stopped", [False, False, True])


def test_stop_does_not_wait_for_a_busy_worker_and_still_keeps_its_result(stack, owner, gate):
    stack.worker()
    run = launch_count(owner, deaf=True, **gate.plan)
    gate.wait_for_visitors()
    stop(run)
    assert (ended(run).status, stored(run)) == ("stopped", [0, 1])
    gate.open()
    wait_for(lambda: len(stored(run)) == 3, "the late iteration")
    assert ended(run).status == "stopped"


def test_deleting_a_running_run_frees_its_worker(stack, owner, gate):
    stack.worker()
    run = launch_count(owner, deaf=True, **gate.plan)
    gate.wait_for_visitors()
    run.delete()
    assert ended(launch_count(owner)).status == "finished"


def test_a_long_iteration_keeps_nobody_elses_run_waiting(stack, owner, colleague, gate):
    stack.environment["POLICYSCOPE_TURN_SECONDS"] = "0"
    stack.worker()
    long = launch_count(owner, deaf=True, **gate.plan)
    gate.wait_for_visitors()
    assert stored(ended(launch_count(colleague))) == [0, 1, 2, 3]
    assert stored(long) == [0, 1]
    gate.open()
    assert stored(ended(long)) == [0, 1, 2, 3]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_serve_leaves_no_worker_behind_and_the_run_resumes(stack, owner, gate, ending):
    served = stack.serve()
    server = served.process
    assert requests.Session().get(served.sign_in_url, timeout=PATIENCE).ok
    run = launch_count(owner, deaf=ending == signal.SIGINT, **gate.plan)
    worker = psutil.Process(*gate.wait_for_visitors())
    family = psutil.Process(server.pid).children(recursive=True)
    assert worker in family
    os.killpg(server.pid, ending)
    wait_for(lambda: all(map(is_gone, family)), "every process to exit")
    assert server.wait() == (0 if ending == signal.SIGINT else -ending)
    run.refresh_from_db()
    assert (run.status, run.losses, queue.live_workers()) == ("queued", 0, 0)
    assert "Traceback" not in stack.output(server)
    gate.open()
    stack.worker()
    assert (ended(run).status, stored(run)) == ("finished", [0, 1, 2, 3])


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
