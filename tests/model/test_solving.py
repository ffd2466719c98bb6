"""Grids over any small model, and tables under wrappers."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

from synth_engine.envs.episodes import play
from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.grid import can_grid
from synth_engine.mdp.layout import layout_of
from synth_engine.mdp.problems import tabular_problem, task_problem
from synth_engine.mdp.returns import best_possible_return
from synth_engine.oracles.tabular import optimal_oracle
from tests.model.making import Plant, compiled, known_task, task_for


class Regulator(Plant):
    """Linear with a quadratic cost, so Riccati's equation gives its best policy."""

    observation_space = gym.spaces.Box(-3, 3, (1,))

    def move(self, u):
        self.x += self.np_random.normal(0, 0.1)
        return -(self.x**2) - u**2


class Chain(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (3,))
    action_space = gym.spaces.MultiDiscrete([3, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.z = self.np_random.uniform(-1, 1, 3)
        return self.z.astype(np.float32), {}

    def step(self, action):
        reward = self.z[0] + action[1] * self.z[2]
        self.z = np.array([self.z[1], self.z[2], 0.5 * (action[0] - 1)])
        return self.z.astype(np.float32), reward, False, False, {}


def test_a_noisy_regulator_gets_riccatis_gain_and_value():
    a, b, gamma, worth = 0.8, 0.5, 0.9, 0.0
    for _ in range(200):
        weight = 1 + gamma * worth
        gain = a * b * weight / (1 + b * b * weight)
        worth = weight * (a - b * gain) ** 2 + gain**2
    oracle, seen = optimal_oracle(task_for(Regulator), gamma, 300), np.linspace(-1, 1, 9)[:, None]
    assert oracle.act(seen) == pytest.approx(-gain * seen, abs=0.06)
    assert oracle.q_values(np.zeros((1, 1))).max() == pytest.approx(
        -weight * 0.01 / (1 - gamma), rel=0.1
    )


def test_three_variables_and_two_actions_are_solved_and_drawn():
    task = task_for(Chain)
    oracle = optimal_oracle(task, 0.9, 8)
    assert oracle.act(np.array([[0, 0, 0.5], [0, 0, -0.5]])).tolist() == [[2, 1], [2, 0]]
    assert oracle.regret(np.array([[0, 0, 0.5]]), np.array([[2, 0]])) == pytest.approx(0.5)
    layout = layout_of(task_problem(task, 8))
    assert layout.cells.shape == (len(layout.panels), 9, 9)


def test_an_observed_last_action_is_state_but_takes_no_side_of_the_grid():
    class Reporting(Plant):
        observation_space = gym.spaces.Box(-3, 3, (2,))

        def reset(self, **given):
            self.power = 0.0
            return np.append(super().reset(**given)[0], self.power), {}

        def step(self, action):
            seen, *rest = super().step(action)
            return np.append(seen, self.power / 2), *rest

        def move(self, u):
            self.power = u * u
            return -abs(self.x)

    task = task_for(Reporting)
    assert compiled(task).observe(np.array([[0.5, 0.8, 0]])).tolist() == [[0.5, 0.4]]
    oracle = optimal_oracle(task, 0.9, 60)
    assert oracle.grid.names == ["x"]
    assert oracle.act(np.array([[0.5, 0.4]])) == pytest.approx(-0.8)


def test_the_water_tanks_optimal_policy_beats_a_proportional_one():
    task, seeds = known_task("WaterTank-v0"), range(20)
    best = play(task, optimal_oracle(task, resolution=60).act, seeds).returns
    plain = play(
        task, lambda seen: np.clip(0.5 + 3 * (seen[:, 1:] - seen[:, :1]), 0, 1), seeds
    ).returns
    assert best.mean() > plain.mean()


def test_hidden_state_has_a_grid_but_no_oracle():
    task = known_task("popgym-PositionOnlyPendulumEasy-v0")
    assert task_problem(task, 10).grid.shape == (10, 11)
    assert not can_grid(task)
    with pytest.raises(PolicyscopeError, match="do not show all of its state"):
        optimal_oracle(task)


class Shaped(gym.RewardWrapper):
    def reward(self, reward):
        return 10 * reward - 0.1


class Prize(gym.Wrapper):
    def step(self, action):
        state, _, *rest = self.env.step(action)
        return state, 10 * (state == 15) - 0.1, *rest


class ShapedLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward - 0.1, *rest


@pytest.mark.parametrize(
    "make",
    [
        lambda: Shaped(FrozenLakeEnv(is_slippery=False)),
        lambda: Prize(FrozenLakeEnv(is_slippery=False)),
        lambda: ShapedLake(is_slippery=False),
    ],
)
def test_a_table_has_the_rewards_that_the_agent_is_paid(make):
    task = task_for(make)
    assert best_possible_return(tabular_problem(task), task.horizon) == pytest.approx(9.4)
    assert play(task, optimal_oracle(task).act, [0]).returns == pytest.approx(9.4)


def test_rewards_that_depend_on_the_past_have_no_table():
    assert (
        tabular_problem(task_for(lambda: gym.wrappers.NormalizeReward(Shaped(FrozenLakeEnv()))))
        is None
    )


class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)

    def __init__(self):
        self.P = {
            at: {move: [(1.0, min(at + move, 4), -1.0, at + move >= 4)] for move in (0, 1)}
            for at in range(5)
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = int(self.np_random.choice([0, 1], p=[0.75, 0.25]))
        return self.at, {}

    def step(self, action):
        ((_, self.at, reward, ends),) = self.P[self.at][action]
        return self.at, reward, ends, False, {}


def test_a_table_without_a_start_distribution_starts_where_reset_does():
    problem = tabular_problem(task_for(Corridor))
    assert problem.start == pytest.approx([0.75, 0.25, 0, 0, 0])
    assert best_possible_return(problem, 40) == pytest.approx(-3.75)
