"""Real extractions through the queue, compared with the engine alone."""

import pytest

from synth_engine.dagger import extract
from synth_engine.language.dsl import builtin_dsl, dsl_text
from synth_engine.settings import make_settings
from tests.jobs.conftest import SHORT_LEASE
from tests.processes import wait_for
from webapp.dsls.models import StoredDsl
from webapp.extractions.launching import launch_extraction
from webapp.oracles.library import builtin_oracle
from webapp.runs.models import Run
from webapp.runs.turns import take_turns

CONTROL = builtin_dsl("control")
SETTINGS = make_settings("quick", effort=0.2, iterations=5, threads=1)


@pytest.fixture
def oracle(owner):
    return builtin_oracle(owner, "pendulum-td3")


def launched(oracle, settings=SETTINGS, dsl=CONTROL, **options):
    return launch_extraction(
        oracle.owner, oracle.task(), oracle.data, oracle.name, dsl, settings, **options
    )


def fronts(run):
    return [iteration.record.front for iteration in run.iterations.all()]


def undisturbed(oracle, settings=SETTINGS):
    return [record.front for record in extract(oracle.task(), oracle.load(), CONTROL, settings)]


def test_an_extraction_whose_worker_is_killed_ends_as_an_undisturbed_one(stack, oracle, gate):
    expected = undisturbed(oracle)
    killed = stack.worker(SHORT_LEASE)
    [run] = launched(oracle, details=gate.plan)
    gate.wait_for_visitors()
    killed.kill()
    killed.wait()
    assert run.iterations.count() == 2 < len(expected)
    gate.open()
    stack.worker()
    wait_for(lambda: Run.objects.get(pk=run.pk).ended_at)
    assert fronts(run) == expected


def test_seeds_that_take_turns_each_end_as_they_would_alone(oracle, settings):
    settings.TURN_SECONDS = 0
    short = SETTINGS.model_copy(update={"iterations": 2, "seed": 6})
    first, second = launched(oracle, short, seeds=2)
    take_turns()
    assert first.group and first.group == second.group
    assert fronts(second) == undisturbed(oracle, short.model_copy(update={"seed": 7}))


def test_deleting_its_oracle_and_dsl_does_not_damage_a_run(oracle, signed_in):
    stored = StoredDsl.objects.create(owner=oracle.owner, name="mine", text=dsl_text(CONTROL))
    [run] = launched(oracle, SETTINGS.model_copy(update={"iterations": 1}), stored.dsl)
    oracle.delete(), stored.delete()
    take_turns()
    run.refresh_from_db()
    assert (run.status, run.iteration_count) == ("finished", 1)
    assert signed_in.get(run.get_absolute_url()).status_code == 200
