"""Programs in native code, against the same scenarios in Gymnasium."""

from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import make_task
from synth_engine.model import native
from synth_engine.model.model import Refusal
from synth_engine.oracles.loading import EXPERT
from synth_engine.rollout.choosing import rollout_for
from synth_engine.settings import make_settings
from tests.model.making import Plant, task_for
from tests.model.playing import returns_of, rollout_of

PROGRAMS = {
    "Pendulum-v1": "(mul -0.4 x3)",
    "CartPole-v1": "(if (gt (add x3 (mul 0.01 x4)) 0) a1 a0)",
    "MountainCar-v0": "(if (gt x2 0) a2 a0)",
    "MountainCarContinuous-v0": "(if (gt x2 0) 0.4 -0.4)",
    "Acrobot-v1": "(if (gt x5 0) a0 a2)",
}


class Tank(Plant):
    def __init__(self, price=1.0, exponent=2):
        self.price, self.exponent = price, exponent

    def move(self, u):
        return -((self.x - 0.3) ** self.exponent) - 0.1 * self.price * abs(u)


class Valves(Plant):
    action_space = gym.spaces.MultiDiscrete([4, 2])

    def step(self, action):
        self.x = 0.5 * self.x + 0.2 * action[0] - 0.9 * action[1]
        return np.array([self.x], np.float32), self.x, False, False, {}


def in_both(task, text, scenario_of=Scenario):
    """The returns of one block in native code and in Gymnasium."""
    asked = []

    def scenarios(seeds):
        asked[:] = map(scenario_of, seeds)
        return list(asked)

    rollout = rollout_of(task, scenarios=scenarios)
    ours, space = returns_of(rollout, text, [5]), rollout.programs
    policy = ProgramPolicy(task, space.term(text), space.dsl)
    recorded = rollout.record(policy, np.array([5]), 16).returns
    assert np.median(np.abs(recorded - ours[:16])) < 1e-3 * np.abs(ours).mean()
    return ours, play(task, policy, asked).returns


@pytest.mark.parametrize("env_id", PROGRAMS)
def test_a_program_earns_in_each_scenario_what_it_does_in_gymnasium(env_id):
    ours, real = in_both(make_task(env_id), PROGRAMS[env_id])
    assert np.isclose(ours, real, rtol=1e-3).mean() > 0.9


def test_several_whole_actions_are_clipped_and_rounded():
    ours, real = in_both(task_for(Valves), "(tuple (mul -9 x1) (add x1 0.2))")
    assert ours == pytest.approx(real, abs=1e-3)


def test_parameters_and_delays_are_each_scenarios_own():
    def scenario(seed):
        return Scenario(seed, parameters={"price": seed % 7}, delay=seed % 4)

    ours, real = in_both(task_for(Tank), "(sub 0.3 (mul 0.5 x1))", scenario)
    assert ours == pytest.approx(real, rel=1e-4)


@pytest.mark.parametrize("bounded", [False, True])
def test_sensor_noise_costs_what_it_does_in_gymnasium(bounded):
    ours, real = in_both(
        task_for(Tank), "(sub 0.3 x1)", lambda seed: Scenario(seed, noise=[0.5], bounded=bounded)
    )
    assert ours.mean() == pytest.approx(real.mean(), rel=0.1)


def test_a_range_that_the_model_does_not_follow_is_refused():
    with pytest.raises(Refusal, match="the reward is"):
        rollout_of(
            task_for(Tank),
            scenarios=lambda seeds: [Scenario(each, parameters={"exponent": 4}) for each in seeds],
        )


def test_a_block_fixes_its_scenarios_on_any_thread_and_in_any_order():
    class Noisy(Plant):
        def move(self, u):
            return self.x + self.np_random.normal()

    task, blocks = task_for(Noisy), [3, 900_001, 70]
    first, second = rollout_of(task), rollout_of(task)
    together = returns_of(first, "x1", blocks)
    with ThreadPoolExecutor(3) as threads:
        apart = list(threads.map(lambda block: returns_of(second, "x1", [block]), blocks[::-1]))
    assert together.tolist() == np.concatenate(apart[::-1]).tolist()
    assert len(set(together)) == len(together)


def test_a_program_reads_the_coordinates_of_a_numbered_state():
    ours, real = in_both(
        make_task("FrozenLake-v1", {"is_slippery": False}),
        "(if (gt x1 1.5) (if (gt x1 2.5) a2 (if (gt x2 0.5) a1 a2)) a1)",
    )
    assert ours.tolist() == real.tolist() == [1.0] * 64


def test_the_expert_earns_the_papers_return():
    rollout = rollout_of(make_task("Pendulum-v1"), "paper-pendulum", starts="paper")
    returns = returns_of(rollout, EXPERT, range(64))
    assert returns.mean() == pytest.approx(-211, abs=6)
    assert returns.max() == pytest.approx(-113, abs=5)


def test_a_run_says_why_it_plays_in_gymnasium():
    task = make_task("Pendulum-v1")
    space = rollout_of(task).programs
    assert rollout_for(task, space, make_settings(), 1).description == "a compiled model"
    stepped = rollout_for(task, space, make_settings(), 1, "plant.py, line 3: it differs")
    assert stepped.description.startswith("Gymnasium")
    assert "plant.py, line 3" in stepped.description


def test_damaged_machine_code_on_disk_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setattr(native, "folder_of", lambda _: tmp_path)
    monkeypatch.setattr(native, "_loaded", {})
    task = task_for(Tank)
    before = returns_of(rollout_of(task), "x1", [0])
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-200])
    native._loaded.clear()
    assert returns_of(rollout_of(task), "x1", [0]).tolist() == before.tolist()
