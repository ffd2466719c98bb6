from dataclasses import replace
from functools import partial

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
from tests.search.glider import Glider, Motor, Room
from tests.services import shared_file

PENDULUM = make_task("Pendulum-v1")
GLIDER = task_of("Glider", Glider, horizon=25)
# It gets there, but slowly.
SLOWLY = "(tuple (mul -0.3 (tanh x1)) (mul -0.3 (tanh x2)))"
TIMID = ProgramOracle(GLIDER, SLOWLY)


def run(task=PENDULUM, oracle="pendulum-td3", dsl="control", resume=None, stop=None, **choices):
    oracle = load_oracle(oracle, task) if isinstance(oracle, str) else oracle
    settings = make_settings(**{"iterations": 3, "effort": 0.15, "threads": 1} | choices)
    return list(extract(task, oracle, builtin_dsl(dsl), settings, resume, stop or (lambda: False)))


def results(iterations):
    return [replace(iteration, seconds=0, checkpoint=b"") for iteration in iterations]


@pytest.mark.published
def test_the_default_program_acts_like_a_public_agent_and_keeps_its_return():
    last = run(oracle=str(shared_file("agents/ppo_Pendulum-v1.zip")), effort=1, iterations=12)[-1]
    assert last.oracle_test.mean == pytest.approx(-157.8, abs=0.1)
    assert last.best.test.mean > last.oracle_test.mean - 5
    assert last.best.fidelity > 0.9
    assert last.best.tokens <= 30
    assert not last.shortfall


def test_the_reported_return_is_the_stored_programs_in_gymnasium():
    best = run()[-1].best
    played = play(PENDULUM, ProgramPolicy(PENDULUM, parse(best.program)), TEST_SEEDS)
    assert best.test.mean == pytest.approx(played.returns.mean(), abs=1e-9)


@pytest.mark.parametrize("program", ["0", "(mul -0.5 x3)"], ids=["idle", "braking"])
def test_return_above_the_oracles_buys_nothing(program):
    assert run(oracle=ProgramOracle(PENDULUM, program))[-1].best.program == program


def test_only_the_goal_return_leaves_a_poor_oracle_behind():
    task = make_task("CartPole-v1")
    oracle = ProgramOracle(task, "(if (gt x3 0) a1 a0)")
    *copies, better = (run(task, oracle, goal=goal)[-1] for goal in ("match", "fidelity", "return"))
    for copy in copies:
        assert copy.best.fidelity == 1
        assert copy.best.test.mean < 60
    assert better.best.test.mean > 400
    for last in (*copies, better):
        assert all(entry.validation and entry.fidelity is not None for entry in last.front)


def test_return_needs_no_oracle():
    last = run(make_task("CartPole-v1"), None, goal="return", effort=0.5)[-1]
    assert last.best.test.mean > 400
    assert last.best.fidelity is last.oracle_test is None
    with pytest.raises(PolicyscopeError, match="needs no oracle"):
        run(oracle=None)


def test_a_shortfall_is_said_with_its_size():
    last = run(max_tokens=3)[-1]
    amount = float(last.shortfall.split("earns ")[1].split()[0].replace(",", ""))
    assert amount == pytest.approx(last.oracle_test.mean - last.best.test.mean, rel=0.25)
    assert "more than 3 tokens" in last.shortfall


def test_branches_and_agreement_are_shares_of_the_oracles_states():
    task = make_task("MountainCar-v0")
    oracle = ProgramOracle(task, "(if (gt x2 0) a2 a0)")
    best = run(task, oracle)[-1].best
    pushing_right = np.mean(play(task, oracle.act, range(200), record=True).actions == 2)
    assert [(each.action, each.agreement) for each in best.agreement] == [("left", 1), ("right", 1)]
    assert best.agreement[1].share == pytest.approx(pushing_right, abs=0.03)
    (branch,) = best.branches
    assert max(branch.then, branch.otherwise) == pytest.approx(pushing_right, abs=0.03)


def test_a_thermostat_reads_in_kelvin_and_watts_and_holds_beyond_its_band():
    task = task_of("Room", Room, horizon=40)
    oracle = ProgramOracle(task, "(mul 4000 (sub 1 (tanh (mul 0.6 (sub x1 292.8)))))")
    best = run(task, oracle, effort=0.5)[-1].best
    heat = ProgramPolicy(task, parse(best.program))(np.array([[283.0, 275], [303, 275]]))
    assert heat[0, 0] > 7500
    assert heat[1, 0] < 500
    assert best.fidelity > 0.97
    assert best.tokens <= 12


def test_memory_is_used_for_an_oracle_that_has_it():
    task = task_of("Motor", Motor, horizon=30)
    last = run(task, ProgramOracle(task, "(add (mul 1.2 x1) (mul 0.4 (total x1)))"))[-1]
    assert last.best.fidelity > 0.999
    assert last.best.test.mean == pytest.approx(last.oracle_test.mean, rel=0.02)


def test_few_episodes_tune_two_outputs_past_the_oracle():
    iterations = run(GLIDER, TIMID, goal="return", iterations=6, effort=1)
    last = iterations[-1]
    assert last.best.test.mean > 0.7 * last.oracle_test.mean
    assert sum(iteration.episodes for iteration in iterations) < 5000


@pytest.mark.parametrize("goal", ["match", "return"])
def test_neither_the_unit_nor_the_zero_of_reward_matters(goal):
    def programs(**reward):
        task = task_of("Glider", partial(Glider, **reward), horizon=25, key=f"Glider {reward}")
        last = run(task, ProgramOracle(task, SLOWLY), goal=goal, effort=0.5)[-1]
        return [entry.program for entry in last.front], last.recommended

    assert programs(unit=1000.0) == programs(bonus=50.0) == programs()


@pytest.mark.parametrize(("env_id", "optimum"), [("CliffWalking-v1", -13)])
def test_a_solved_table_becomes_an_optimal_program(env_id, optimum):
    last = run(make_task(env_id), "optimal", iterations=6, effort=1)[-1]
    assert last.best.test.mean == optimum


CASES = {
    "match": {"effort": 0.3},
    "no oracle": {"goal": "return", "oracle": None},
    "fidelity": {"goal": "fidelity"},
    "exact": {"search": "exact", "edit_size": 4, "dsl": "paper-pendulum", "oracle_episodes": 3},
    "gymnasium": {"task": GLIDER, "oracle": TIMID, "iterations": 5, "effort": 0.4},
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
    assert (only.finished, only.best.tokens) == ("stopped", 1 if "task" not in case else 3)
    later = run(**case, resume=only.checkpoint)
    assert later[0].index == 1
    assert later[-1].front[-1].tokens > only.best.tokens


def test_keeping_only_the_latest_states_bounds_the_dataset():
    paper = CASES["exact"] | {"program_episodes": 2}
    assert [i.rows for i in run(**paper)] == [600, 1000, 1400]
    assert [i.rows for i in run(**paper, aggregate="latest")] == [600, 1000, 1000]


@pytest.mark.parametrize("goal", ["return", "fidelity"])
def test_tuning_keeps_the_shape(goal):
    task = make_task("MountainCarContinuous-v0")
    oracle, start = ProgramOracle(task, "(sign x2)"), "(add (mul 0.9 (sign x2)) (mul 0.001 x1))"
    last = run(task, oracle, goal=goal, start_program=start, constants_only=True)[-1]
    assert [entry.tokens for entry in last.front] == [8]
    assert last.best.test.mean > 94 if goal == "return" else last.best.fidelity > 0.999


def test_no_episode_that_chooses_uses_a_reporting_seed():
    Glider.seeds.clear()
    run(GLIDER, TIMID, iterations=6)
    chosen_on = [seed for seed in Glider.seeds[: Glider.seeds.index(TEST_SEEDS[0])] if seed]
    assert len(chosen_on) > 100
    assert np.min(chosen_on) >= 1_000_000


def test_another_tasks_checkpoint_is_refused():
    checkpoint = run(iterations=1)[0].checkpoint
    with pytest.raises(PolicyscopeError, match="checkpoint"):
        run(GLIDER, TIMID, resume=checkpoint)


def test_genes_that_are_no_program_are_refused():
    state = Checkpoint.unpack(run(iterations=1, effort=0.3)[0].checkpoint)
    state.arrays["genes"] = state.arrays["genes"] + 1000
    with pytest.raises(PolicyscopeError, match="malformed"):
        run(resume=state.pack(), effort=0.3)


def test_too_few_tokens_for_the_actions_are_refused():
    with pytest.raises(PolicyscopeError, match="2 actions take at least 3 tokens"):
        run(GLIDER, TIMID, max_tokens=2)
