"""Real runs whose process is killed with an iteration computed but not stored."""

import psutil
from django.db import transaction

from synth_engine.envs.task import make_task
from synth_engine.training.settings import make_training_settings
from tests.dashboard.samples import LAST_PROGRAM, finished_run
from tests.jobs.test_faults import ended
from webapp.checks.launching import launch_check
from webapp.oracles.launching import launch_training
from webapp.runs.models import Run


def kill_turn(worker):
    """As the kernel does when memory runs out. The worker's child is the template for its turns."""
    [turn] = [turn for child in psutil.Process(worker.pid).children() for turn in child.children()]
    turn.kill()


def test_a_killed_training_ends_with_the_network_of_an_undisturbed_one(stack, owner, gate):
    task = make_task("CartPole-v1")
    settings = make_training_settings(task, iterations=3, steps=100, validation_episodes=2)
    worker = stack.worker()
    with transaction.atomic():
        killed = launch_training(owner, task, settings)
        Run.objects.update(details=gate.plan)
    gate.wait_for_visitors()
    kill_turn(worker)
    gate.open()
    stack.wait_for_output(worker, "goes on from iteration 2")
    assert (ended(killed).status, owner.oracles.count()) == ("finished", 1)
    undisturbed = ended(launch_training(owner, task, settings))
    assert curve(killed) == curve(undisturbed) and len(curve(killed)) == 3
    assert killed.read_file("oracle") == undisturbed.read_file("oracle")


def test_a_killed_check_gives_each_verdict_once(stack, owner, gate):
    worker, bounds = stack.worker(), (2.1, 1, 3, 0.5)
    with transaction.atomic():
        requirements = [f"everywhere torque < {bound}" for bound in bounds]
        check = launch_check(finished_run(owner), "verify", LAST_PROGRAM, requirements)
        Run.objects.filter(pk=check.job_id).update(details=gate.plan)
    gate.wait_for_visitors()
    kill_turn(worker)
    gate.open()
    stack.wait_for_output(worker, "goes on from iteration 2")
    assert ended(check.job).status == "finished"
    check.refresh_from_db()
    assert [each["verdict"] for each in check.results] == ["proved", "refuted"] * 2


def curve(run):
    return [(row.data["steps"], row.data["mean"]) for row in run.iterations.all()]
