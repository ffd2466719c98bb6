import pytest

from synth_engine import projection
from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.settings import make_settings
from synth_engine.training.settings import make_training_settings

TASK = make_task("CartPole-v1")
FIRST = "(if (gt x3 0) a1 a0)"


def run(task=TASK, **options):
    training = make_training_settings(task, iterations=2, steps=100)
    search = make_settings(iterations=1, effort=0.1, goal="fidelity", start_program=FIRST)
    dsl = builtin_dsl("control")
    return list(projection.imitation_projection(task, dsl, training, search, **options))


@pytest.mark.parametrize("warm_start", [True, False])
def test_each_projection_starts_from_the_previous_program(monkeypatch, warm_start):
    starts, extract = [], projection.extract

    def watched(task, oracle, dsl, settings, *rest):
        starts.append(settings.start_program)
        return extract(task, oracle, dsl, settings, *rest)

    monkeypatch.setattr(projection, "extract", watched)
    first, second = run(warm_start=warm_start)
    assert first.record.best.program != FIRST and first.network != second.network
    assert starts == [FIRST, first.record.best.program if warm_start else FIRST]


def test_resuming_gives_the_same_network_and_front():
    first, second = run()
    [resumed] = run(checkpoint=first.record.checkpoint)
    assert (resumed.network, resumed.record.front) == (second.network, second.record.front)
    assert second.record.finished and not first.record.finished


def test_both_returns_are_measured_where_there_is_no_compiled_model():
    task = make_task("LunarLander-v3", {"max_episode_steps": 20})
    for each in run(task):
        assert each.record.best.validation.episodes == each.record.oracle_validation.episodes
