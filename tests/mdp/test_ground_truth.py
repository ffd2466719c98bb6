import gymnasium as gym
import numpy as np
import pytest

from synth_engine.analysis.regret import best_possible_return, exact_value
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.programs import read_program
from synth_engine.mdp.environments import pack
from synth_engine.mdp.grid import Grid
from synth_engine.mdp.reading import read_transitions
from synth_engine.oracles.stored import restore, store
from synth_engine.oracles.tabular import optimal_oracle
from tests.mdp.test_reading import MACHINE

CLIFF_PATH = "if column > 10.5 then down else if row > 2.5 then up else right"


def value_of(task, text, gamma=None):
    policy = ProgramPolicy(task, read_program(text, task.signature))
    return exact_value(optimal_oracle(task, gamma), policy)


def machine_task():
    table = pack(read_transitions(MACHINE.encode(), "machine.csv"))
    return make_task("transition-table", {"table": table, "gamma": 0.9})


@pytest.fixture(scope="module")
def pendulum():
    return optimal_oracle(make_task("Pendulum-v1"))


def test_the_gridded_pendulum_policy_is_near_the_best_possible(pendulum):
    assert play(pendulum.task, pendulum.act, TEST_SEEDS).returns.mean() > -128


@pytest.mark.parametrize(
    ("env_id", "least"), [("MountainCar-v0", -100), ("MountainCarContinuous-v0", 98)]
)
def test_the_gridded_cars_beat_trained_agents(env_id, least):
    oracle = optimal_oracle(make_task(env_id))
    assert play(oracle.task, oracle.act, TEST_SEEDS).returns.mean() > least


def test_a_grid_state_leads_on_average_where_gymnasium_goes():
    grid = Grid(make_task("Pendulum-v1", {"g": 4.0}), 40)
    mdp, env = grid.compile(), gym.make("Pendulum-v1", g=4.0).unwrapped
    state, action = 15 * grid.shape[1] + 23, 4
    env.state = grid.points(np.array([state]))[0]
    reward = env.step(grid.choices[action])[1]
    entries = slice(*mdp.offsets[state * mdp.actions + action :][:2])
    reached = grid.points(mdp.successors[entries]).T @ mdp.probabilities[entries]
    assert reached == pytest.approx(env.state)
    assert mdp.rewards[state, action] == pytest.approx(reward)


def test_regret_is_high_where_a_wrong_push_drops_the_pendulum(pendulum):
    tilted = np.array([[np.cos(0.3), np.sin(0.3), 0.3]] * 2)
    towards, away = pendulum.regret(tilted, np.array([[-2.0], [2.0]]))
    assert towards == 0
    assert away > 100


def test_a_stored_grid_oracle_acts_as_before_and_fits_only_its_task(pendulum):
    seen = np.array([[-1.0, 0.0, 2.0], [0.6, 0.8, -1.0]])
    assert (restore(store(pendulum), pendulum.task).act(seen) == pendulum.act(seen)).all()
    with pytest.raises(PolicyscopeError, match="solution of Pendulum-v1"):
        restore(store(pendulum), make_task("MountainCar-v0"))


def test_a_gridded_oracle_prefers_the_discrete_action_that_ends_the_episode():
    oracle = optimal_oracle(make_task("MountainCar-v0"), 0.99, resolution=100)
    left, coast, right = oracle.preferences(np.array([[0.495, 0.0047]]))[0]
    assert right == -1 > max(left, coast)


def test_a_tabular_oracle_has_q_values():
    task = make_task("CliffWalking-v1")
    oracle = restore(store(optimal_oracle(task, 1.0)), task)
    # From the start: up is the way, right is the cliff, and down and left waste a step.
    assert oracle.preferences(np.array([[36]]))[0] == pytest.approx([-13, -113, -14, -14])
    assert oracle.regret(np.array([[36], [36]]), np.array([0, 1])) == pytest.approx([0, 100])


def test_the_shortest_path_along_the_cliff_is_optimal():
    exact = value_of(make_task("CliffWalking-v1"), CLIFF_PATH)
    assert exact.optimal
    assert (exact.value, exact.expected_return) == pytest.approx((-12.2478977, -13))


def test_a_detour_is_not_optimal():
    exact = value_of(make_task("CliffWalking-v1"), CLIFF_PATH.replace("2.5", "1.5"), gamma=1.0)
    assert not exact.optimal
    assert (exact.value, exact.best) == pytest.approx((-15, -13))


def test_undiscounted_a_program_that_never_arrives_has_no_value():
    exact = value_of(make_task("CliffWalking-v1"), "up", gamma=1.0)
    assert (exact.value, exact.optimal, exact.expected_return) == (None, False, -1000)


def test_always_left_has_the_articles_value_and_earns_it_in_episodes():
    task = make_task("five-tiles")
    expected = np.mean([-8.616567, -7.079419, 7.610799, 5.675547])
    exact = value_of(task, "left")
    assert exact.value == pytest.approx(expected, abs=1e-6)
    # Episodes are cut off where the discount has fallen to 0.0001.
    assert exact.expected_return == pytest.approx(expected, abs=1e-3)
    returns = play(task, lambda seen: np.zeros(len(seen), int), range(1500)).returns
    assert returns.mean() == pytest.approx(expected, abs=3 * returns.std() / 1500**0.5)


def test_the_best_possible_return_is_the_one_that_gymnasium_notes():
    assert best_possible_return(make_task("FrozenLake-v1")) == pytest.approx(0.74, abs=0.005)
    assert best_possible_return(make_task("FrozenLake8x8-v1")) == pytest.approx(0.91, abs=0.005)


def test_a_users_table_is_a_task_whose_programs_have_exact_values():
    exact = value_of(machine_task(), "if state > 0.5 then scrap else run")
    assert exact.optimal
    assert exact.value == pytest.approx((5.9 / 0.19 + 10) / 2)


def test_an_action_that_a_state_lacks_is_worse_than_any_that_it_has():
    task = machine_task()
    lacking = value_of(task, "run").value
    assert lacking < value_of(task, "if state > 0.5 then repair else run").value
