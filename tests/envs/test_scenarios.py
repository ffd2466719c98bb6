import json

import gymnasium as gym
import numpy as np
import pytest

from synth_engine.envs import attributes
from synth_engine.envs.episodes import play, play_many
from synth_engine.envs.policy import label
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from tests.envs.plants import Shop, plain_return, policy_of, registered

PENDULUM = make_task("Pendulum-v1", {"max_episode_steps": 30})
DAMPER = policy_of(PENDULUM, "-0.5 * theta_dot")


def damp(observation):
    return np.clip(-0.5 * observation[2:], -2, 2)


def pendulum(**kwargs):
    return gym.make("Pendulum-v1", 30, **kwargs)


def test_a_parameter_is_a_keyword_argument_or_an_attribute():
    heavy = pendulum(g=3.0)
    heavy.unwrapped.m = 2.5
    scenarios = [Scenario(4, parameters={"g": 3.0, "m": 2.5}), 4]
    expected = [plain_return(heavy, damp, 4), plain_return(pendulum(), damp, 4)]
    assert play(PENDULUM, DAMPER, scenarios).returns.tolist() == expected
    assert {"g": 10.0, "m": 1.0, "l": 1.0}.items() <= PENDULUM.parameters.items()


def test_an_episode_starts_from_a_chosen_state():
    upright = Scenario(4, {"state[0]": 0, "state[1]": 0}, observation=(1, 0, 0))
    assert play(PENDULUM, DAMPER, [upright]).returns == [0]


def test_a_delay_holds_the_first_action():
    chosen = []

    def late(observation):
        chosen.append(damp(observation))
        return chosen[max(len(chosen) - 3, 0)]

    expected = plain_return(pendulum(), late, 4)
    assert play(PENDULUM, DAMPER, [Scenario(4, delay=2)]).returns == [expected]


@pytest.mark.parametrize(("bounded", "deviation"), [(False, 0.5), (True, 0.5 / 3**0.5)])
def test_noise_reaches_the_policy_and_not_the_environment(bounded, deviation):
    scenarios = [Scenario(seed, noise=(0, 0, 0.5), bounded=bounded) for seed in range(20)]
    still = policy_of(PENDULUM, "0")
    noisy, clean = play(PENDULUM, still, scenarios, detail=True), play(PENDULUM, still, range(20))
    errors = noisy.observations - np.vstack([each.observations[:-1] for each in noisy.details])
    assert noisy.returns.tolist() == clean.returns.tolist()
    assert errors.std(axis=0) == pytest.approx([0, 0, deviation], rel=0.1)


def test_details_hold_the_last_observation_and_the_numbers_in_info(monkeypatch):
    task = registered(monkeypatch, Shop)
    episodes = play(task, policy_of(task, "(tuple 1 2)"), [0], detail=True)
    observations, info = episodes.details[0]
    assert (observations[-1, 1], task.info_names) == (24, ("sold",))
    assert info["sold"].tolist() == episodes.rewards.tolist()
    assert task.parameters == {"margin": 1.0, "rent": 0.5}


def test_a_scenario_survives_json():
    scenario = Scenario(1, {"state[0]": np.float32(2)}, (1, 0), {"g": 3}, (0.1, 0), True, 2)
    assert Scenario(**json.loads(json.dumps(scenario.as_json()))) == scenario


@pytest.mark.parametrize(
    "path", ["nothing", "state", "__class__.x", "step.x", "state[9]", "print(1)", "9:m", "m; m", ""]
)
def test_a_path_leads_only_to_a_number(path):
    env = pendulum()
    env.reset(seed=0)
    with pytest.raises(PolicyscopeError, match="no number called"):
        attributes.write(env, path, 1.0)


def test_a_path_reaches_into_tuples_dicts_and_wrappers():
    env = gym.wrappers.TimeLimit(Shop(), 5)
    env.unwrapped.held = {"pair": (1.5, 2)}
    for path in ("held['pair'][1]", "1:_max_episode_steps"):
        attributes.write(env, path, 7.0)
    assert (repr(env.unwrapped.held), env._max_episode_steps) == ("{'pair': (1.5, 7)}", 7)


def test_each_policy_may_have_its_own_scenarios_and_a_shorter_horizon():
    first, second = play_many(PENDULUM, [DAMPER] * 2, [[1, 2], [2]], horizon=9, own_scenarios=True)
    short = gym.make("Pendulum-v1", 9)
    assert first.returns.tolist() == [plain_return(short, damp, seed) for seed in (1, 2)]
    assert second.returns.tolist() == first.returns[1:].tolist()


class Tally:
    """Pushes by the sum of the pole's angles, and follows one episode at a time."""

    has_memory = one_at_a_time = True

    def start(self, episodes):
        assert episodes == 1
        angles = []
        return lambda rows, running: angles.append(float(rows[0, 2])) or [int(sum(angles) > 0)]


@pytest.mark.parametrize("way", ["alone", "in a batch", "one at a time"])
def test_memory_lasts_one_episode_in_play_and_in_labels(way):
    task = make_task("CartPole-v1")
    program = policy_of(task, "if total(theta) > 0 then right else left")
    policy = {"alone": program, "in a batch": program.__call__, "one at a time": Tally()}[way]
    episodes = play(task, policy, range(6), record=True)
    angles = [episodes.observations[episodes.rows(k), 2].astype(float) for k in range(6)]
    expected = np.concatenate([np.cumsum(each) > 0 for each in angles]).tolist()
    assert len(set(episodes.lengths)) > 1 and episodes.terminated.all()
    assert episodes.actions.tolist() == expected
    assert label(policy, episodes.observations, episodes.lengths).tolist() == expected
