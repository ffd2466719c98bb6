from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from tests.jobs.counting import COUNT, launch_count, stored
from webapp.runs import queue, turns
from webapp.runs.launching import continue_run, launch, stop
from webapp.runs.lease import Lease, LeaseLost
from webapp.runs.models import Blob, Checkpoint, Iteration, Run, Worker
from webapp.runs.progress import progress
from webapp.runs.registry import Step
from webapp.runs.turns import store, take_turn, take_turns
from webapp.server import presence

pytestmark = pytest.mark.django_db


def fresh(run):
    return Run.objects.get(pk=run.pk)


def expire(run):
    Run.objects.filter(pk=run.pk).update(lease_until=timezone.now() - timedelta(minutes=1))
    queue.recover_expired()


def order_of_iterations():
    return list(Iteration.objects.order_by("pk").values_list("run", flat=True))


def test_a_run_stores_each_iteration_and_only_the_latest_checkpoint(owner):
    run = launch_count(owner, 3)
    take_turns()
    run = fresh(run)
    assert (run.status, run.message, run.summary) == ("finished", "Counted.", {"headline": "2"})
    assert stored(run) == [0, 1, 2]
    assert [bytes(checkpoint.data) for checkpoint in Checkpoint.objects.all()] == [b"3"]
    assert run.versions.keys() >= {"policyscope", "numpy", "gymnasium"}


def test_names_are_cut_to_fit_their_columns(owner):
    run = fresh(launch(owner, "extract", "n" * 300, dsl_name="d" * 300))
    assert (run.name, run.dsl_name) == ("n" * 200, "d" * 200)


def test_only_one_of_two_claims_wins(owner):
    run = launch_count(owner)
    first, second = fresh(run), fresh(run)
    assert [queue.claim(first), queue.claim(second)] == [True, False]


def test_one_owners_long_queue_does_not_starve_another(owner, colleague):
    a, b, c = (launch_count(owner, 1).pk for _ in range(3))
    x, y = (launch_count(colleague, 1).pk for _ in range(2))
    assert queue.positions(Run.objects.all()) == {a: 1, x: 2, b: 3, y: 4, c: 5}
    take_turns()
    assert order_of_iterations() == [a, x, b, y, c]


def test_a_long_run_gives_way_between_iterations(owner, settings):
    settings.TURN_SECONDS = 0
    long, short = launch_count(owner, 4), launch_count(owner, 2)
    take_turns()
    assert order_of_iterations() == [long.pk, short.pk, long.pk, short.pk, long.pk, long.pk]
    assert stored(long) == [0, 1, 2, 3]


def test_a_run_keeps_its_generator_while_nothing_else_waits(owner, settings, monkeypatch):
    settings.TURN_SECONDS = 0
    resumptions = []
    monkeypatch.setattr(Run, "read_checkpoint", lambda run: resumptions.append(run.pk))
    run = launch_count(owner, 5)
    take_turns()
    assert (stored(run), resumptions) == ([0, 1, 2, 3, 4], [run.pk])


def test_a_worker_that_lost_its_lease_can_store_nothing(owner):
    launch_count(owner)
    stale = queue.claim_next()
    expire(stale)
    queue.claim_next()
    with pytest.raises(LeaseLost):
        store(stale, Step({"index": 0}), 0, stopped=False)
    assert stored(stale) == []


def test_a_live_lease_is_left_alone(owner):
    run = launch_count(owner, here=True)
    queue.recover_expired()
    assert (fresh(run).status, queue.claim_next()) == ("running", None)


def test_only_losses_in_a_row_fail_a_run(owner):
    run = launch_count(owner)
    for _ in range(2):
        expire(queue.claim_next())
    store(queue.claim_next(), Step({"index": 0}, b"1"), 0, stopped=False)
    expire(run)
    expire(queue.claim_next())
    assert fresh(run).status == "queued"
    expire(queue.claim_next())
    assert fresh(run).status == "failed"
    assert stored(run) == [0]


@pytest.mark.parametrize(
    ("fault", "message"), [("refuse", "That cannot be counted."), ("bug", "KeyError: 'three'")]
)
def test_an_error_fails_the_run_and_keeps_its_iterations(owner, fault, message):
    run, later = launch_count(owner, at=2, fault=fault), launch_count(owner)
    take_turns()
    assert (fresh(run).status, fresh(run).message, stored(run)) == ("failed", message, [0, 1])
    assert fresh(later).status == "finished"


def test_a_step_is_stored_whole_or_not_at_all(owner):
    def fail(run):
        raise OperationalError("disk full")

    run = launch_count(owner, here=True)
    with pytest.raises(OperationalError):
        store(run, Step({}, b"1", files={"model": b"weights"}, on_store=fail), 0, stopped=False)
    assert (fresh(run).iteration_count, stored(run), run.read_checkpoint()) == (0, [], None)
    assert not Blob.objects.exists()


def test_stopping_a_queued_run_ends_it_at_once(owner):
    run = launch_count(owner)
    stop(run)
    take_turns()
    assert (fresh(run).status, stored(run)) == ("stopped", [])


def test_stopping_an_ended_run_changes_nothing(owner):
    run = launch_count(owner)
    take_turns()
    stop(run)
    assert (run.status, run.stop_requested) == ("finished", False)


def test_an_ended_run_continues_from_its_checkpoint(owner):
    run = launch_count(owner, 2)
    take_turns()
    continue_run(run, 3)
    take_turns()
    assert (fresh(run).status, stored(run)) == ("finished", [0, 1, 2, 3, 4])


def test_a_stopped_run_continues_with_the_iterations_it_had_left(owner):
    run = launch_count(owner, 4, here=True)
    lease = Lease(run)
    lease.stop_requested = True
    take_turn(lease)
    assert (fresh(run).status, stored(run)) == ("stopped", [0])
    continue_run(run)
    take_turns()
    assert stored(run) == [0, 1, 2, 3]


def test_an_active_run_cannot_be_continued(owner):
    with pytest.raises(PolicyscopeError, match="still queued"):
        continue_run(launch_count(owner))


def test_the_limit_on_queued_runs_is_per_owner(owner, colleague, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_RUNS", 2)
    first, _ = launch_count(owner), launch_count(owner)
    with pytest.raises(LimitError, match="2 runs queued"):
        launch_count(owner)
    launch_count(colleague)
    stop(first)
    launch_count(owner)


def test_a_file_is_kept_once_and_goes_with_its_last_run(owner):
    first, second = (launch(owner, "count", "", files={"oracle": b"weights"}) for _ in range(2))
    assert Blob.objects.count() == 1
    first.delete()
    assert second.read_file("oracle") == b"weights"
    owner.delete()
    assert not Blob.objects.exists()


def test_progress_says_what_a_run_is_waiting_for(owner):
    launch_count(owner)
    run = launch_count(owner)
    assert "No worker is alive" in progress(run)["text"]
    presence.announce("1@lab")
    assert "number 2 in the queue" in progress(run)["text"]
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=5))
    assert progress(run)["no_worker"]


def test_progress_tells_of_compiling_until_the_first_iteration(owner, monkeypatch):
    monkeypatch.setattr(turns, "is_warm", lambda: False)
    monkeypatch.setattr("tests.jobs.counting.COUNT", replace(COUNT, uses_kernels=True))
    texts = []
    run = launch_count(owner, 2, here=True)
    take_turn(Lease(run), report=lambda run: texts.append(progress(fresh(run))["text"]))
    assert texts[0].startswith("Compiling")
    assert texts[1:] == ["Iteration 2 of at most 2.", "Counted."]
