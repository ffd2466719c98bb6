from dataclasses import replace

import numpy as np
import pytest

from synth_engine.dagger import extract
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task, task_of
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.parsing import parse
from synth_engine.oracles.loading import load_oracle
from synth_engine.oracles.program import ProgramOracle
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.settings import make_settings
from tests.search.glider import Glider, LateGlider, SteadyGlider
from tests.services import shared_file

PENDULUM = make_task("Pendulum-v1")
GLIDER = task_of("Glider", Glider, horizon=25)
# It gets there, but slowly.
TIMID = ProgramOracle(GLIDER, "(tuple (mul -0.3 (tanh x1)) (mul -0.3 (tanh x2)))")
LONG_GLIDER = task_of("LongGlider", SteadyGlider, horizon=400)
STEER = "(tuple (neg x1) (neg x2))"
# Four tokens cannot steer both ways, so the oracle stays far ahead.
LONG = {"task": LONG_GLIDER, "oracle": ProgramOracle(LONG_GLIDER, STEER), "max_tokens": 4}


def run(task=PENDULUM, oracle="pendulum-td3", dsl="control", resume=None, stop=None, **choices):
    oracle = load_oracle(oracle, task) if isinstance(oracle, str) else oracle
    settings = make_settings(**{"iterations": 3, "effort": 0.15, "threads": 1} | choices)
    return list(extract(task, oracle, builtin_dsl(dsl), settings, resume, stop or (lambda: False)))


def results(iterations):
    return [replace(iteration, seconds=0, checkpoint=b"") for iteration in iterations]


def test_a_short_program_beats_a_public_agent():
    last = run(oracle=str(shared_file("agents/ppo_Pendulum-v1.zip")), effort=1)[-1]
    assert last.oracle_test.mean == pytest.approx(-157.8, abs=0.1)
    assert last.best.test.mean > last.oracle_test.mean
    assert last.best.tokens <= 30


def test_the_reported_return_is_the_stored_programs_in_gymnasium():
    best = run()[-1].best
    played = play(PENDULUM, ProgramPolicy(PENDULUM, parse(best.program)), TEST_SEEDS)
    assert best.test.mean == pytest.approx(played.returns.mean(), abs=1e-9)


def test_fidelity_copies_a_poor_oracle_and_return_does_not():
    task = make_task("CartPole-v1")
    oracle = ProgramOracle(task, "(if (gt x3 0) a1 a0)")
    copy, better = (run(task, oracle, goal=goal)[-1].best for goal in ("fidelity", "return"))
    assert copy.fidelity == 1
    assert copy.test.mean < 60
    assert better.test.mean > 490


def test_dear_episodes_tune_two_outputs_past_the_oracle():
    iterations = run(GLIDER, TIMID, iterations=10)
    last = iterations[-1]
    assert last.best.test.mean > 0.8 * last.oracle_test.mean
    assert sum(iteration.episodes for iteration in iterations) < 1500


@pytest.mark.parametrize(
    ("task", "choices", "expected"),
    [
        (LONG_GLIDER, {"max_tokens": 4}, True),
        (LONG_GLIDER, {"start_program": STEER}, False),
        (task_of("ShortGlider", SteadyGlider, horizon=40), {"max_tokens": 4}, False),
        (task_of("LateGlider", LateGlider, horizon=400), {"max_tokens": 4}, False),
    ],
    ids=["far behind", "matched at once", "short episodes", "late rewards"],
)
def test_tuning_plays_only_openings_where_that_is_needed_and_safe(task, choices, expected):
    (first,) = run(task, ProgramOracle(task, STEER), iterations=1, **choices)
    assert Checkpoint.unpack(first.checkpoint).plays_openings is expected


def test_a_gait_is_searched_on_openings_but_validated_on_whole_episodes():
    (first,) = run(**LONG, iterations=1)
    *_, last = run(**LONG | {"max_tokens": 20}, iterations=4, resume=first.checkpoint)
    assert first.best.test.mean < 200
    # An opening has 100 steps, and so earns no more than that.
    assert min(last.best.validation.mean, last.best.test.mean) > 380


@pytest.mark.parametrize(("env_id", "optimum"), [("CliffWalking-v1", -13)])
def test_a_solved_table_becomes_an_optimal_program(env_id, optimum):
    last = run(make_task(env_id), "optimal", iterations=6, effort=1)[-1]
    assert last.best.test.mean == optimum


CASES = {
    "return": {},
    "fidelity": {"goal": "fidelity"},
    "exact": {"search": "exact", "edit_size": 4, "dsl": "paper-pendulum", "oracle_episodes": 3},
    "dear": {"task": GLIDER, "oracle": TIMID, "iterations": 6},
    "long": LONG | {"iterations": 4, "oracle_episodes": 2, "program_episodes": 0},
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_neither_threads_nor_resuming_change_the_result(case):
    whole = run(**case)
    assert results(run(**case, threads=2)) == results(whole)
    assert results(run(**case, resume=whole[1].checkpoint)) == results(whole[2:])


def test_seeds_differ():
    assert run(seed=1, iterations=1)[0].front != run(seed=2, iterations=1)[0].front


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_stop_at_once_still_gives_a_program_and_the_run_can_go_on(case):
    (only,) = run(**case, stop=lambda: True)
    assert only.finished == "stopped"
    assert run(**case, resume=only.checkpoint)[-1].front[-1].validation.mean > -1300


def test_keeping_only_the_latest_states_bounds_the_dataset():
    paper = CASES["exact"] | {"program_episodes": 2}
    assert [i.rows for i in run(**paper)] == [600, 1000, 1400]
    assert [i.rows for i in run(**paper, aggregate="latest")] == [600, 1000, 1000]


def test_tuning_keeps_the_shape_and_gains_return():
    task = make_task("MountainCarContinuous-v0")
    oracle = ProgramOracle(task, "(sign x2)")
    last = run(task, oracle, start_program="(mul 0.9 (sign x2))", constants_only=True)[-1]
    assert last.best.program.endswith(" (sign x2))")
    assert last.best.test.mean > 97


def test_no_episode_that_chooses_uses_a_reporting_seed():
    Glider.seeds.clear()
    run(GLIDER, TIMID, iterations=6)
    chosen_on = Glider.seeds[: Glider.seeds.index(TEST_SEEDS[0])]
    assert len(chosen_on) > 100
    assert np.min(chosen_on) >= 1_000_000


def test_another_tasks_checkpoint_is_refused():
    checkpoint = run(iterations=1)[0].checkpoint
    with pytest.raises(PolicyscopeError, match="checkpoint"):
        run(GLIDER, TIMID, resume=checkpoint)


def test_too_few_tokens_for_the_actions_are_refused():
    with pytest.raises(PolicyscopeError, match="2 actions take at least 3 tokens"):
        run(GLIDER, TIMID, max_tokens=2)
