"""An episode's return is what a newly made `gym.make` environment gives for that seed."""

import importlib
import itertools
import random
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, MultiBinary, MultiDiscrete
from gymnasium.wrappers import RepeatAction, TimeAwareObservation

from synth_engine.envs import copying
from synth_engine.envs.episodes import play
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from tests.envs.plants import Diary, Gambler, Shop, plain_return, policy_of, registered, shop

BOTH_WAYS = pytest.mark.parametrize("batched", [False, True])
SEEDS = [5, 3, 5]


def played(task, text, batched, seeds=SEEDS, **options):
    policy = policy_of(task, text)
    return play(task, policy.__call__ if batched else policy, seeds, **options)


@BOTH_WAYS
def test_state_that_survives_reset_is_as_on_a_new_environment(monkeypatch, batched):
    task = registered(monkeypatch, Diary)
    expected = [plain_return(Diary(), lambda _: np.float32([1, 2]), seed) for seed in SEEDS]
    for _ in range(2):
        assert played(task, "(tuple 1 2)", batched).returns.tolist() == expected


@pytest.mark.parametrize(
    ("rent", "is_copied"),
    [(lambda: 0.5, True), (lambda: np.random.random(), False), (itertools.count().__next__, False)],
)
def test_an_environment_that_is_slow_to_make_is_copied_if_that_is_as_good(
    monkeypatch, rent, is_copied
):
    def make():
        env = Diary()
        env.rent = rent()
        return env

    task = registered(monkeypatch, make, max_episode_steps=5)
    monkeypatch.setattr(copying, "_seconds", lambda factory: float(factory is task.factory))
    returns = played(task, "(tuple 1 2)", False).returns
    assert (copying.quickest_maker(task.factory) is not task.factory) == is_copied
    if is_copied:
        buy = np.float32([1, 2])
        assert returns.tolist() == [plain_return(task.make_env(), lambda _: buy, s) for s in SEEDS]


def test_an_id_that_is_registered_again_is_the_new_environment(monkeypatch):
    tasks = [registered(monkeypatch, shop(earn=lambda *_, n=n: n)) for n in (1, 2)]
    assert [played(task, "(tuple 1 2)", False, [0]).returns for task in tasks] == [96, 192]
    assert tasks[0] != tasks[1]


def test_failing_at_once_under_random_play_is_not_a_short_horizon(monkeypatch):
    def step(self, action):
        return self.observe(), 1.0, bool(action[0] > 0), False, {}

    assert registered(monkeypatch, shop(step=step)).horizon == 1000


def test_a_patient_keeps_nothing_of_the_last_episodes_doses():
    importlib.import_module("cardiosim")
    env_id, dose = "cardiosim/AntiarrhythmicDosing-v0", np.float32([0.4])
    task = make_task(env_id)
    expected = [plain_return(gym.make(env_id), lambda _: dose, seed) for seed in SEEDS]
    assert played(task, "0.4", False).returns.tolist() == pytest.approx(expected)


def test_a_walker_under_another_id_does_not_drift(monkeypatch):
    walker = "gymnasium.envs.box2d.bipedal_walker:BipedalWalker"
    task = registered(monkeypatch, walker, max_episode_steps=80)
    action = np.float32([1, 0.5, -1, 0])
    expected = [plain_return(task.make_env(), lambda _: action, seed) for seed in SEEDS]
    assert played(task, "(tuple 1 0.5 -1 0)", False).returns.tolist() == expected


@BOTH_WAYS
def test_draws_from_the_global_generators_follow_the_seed(monkeypatch, batched):
    task, expected = registered(monkeypatch, Gambler), []
    for seed in SEEDS:
        np.random.seed(seed)
        random.seed(seed)
        expected.append(plain_return(Gambler(), lambda _: np.float32([1, 2]), seed))
    assert played(task, "(tuple 1 2)", batched).returns.tolist() == expected


def test_the_callers_own_global_draws_go_on_undisturbed(monkeypatch):
    def draws(between):
        np.random.seed(1)
        random.seed(1)
        between()
        return np.random.normal(), random.random()

    def playing():
        played(registered(monkeypatch, Gambler), "(tuple 1 2)", True)

    assert draws(playing) == draws(lambda: None)


def above_the_limit(monkeypatch, wrapper):
    wrappers = (wrapper,)
    pendulum = gym.spec("Pendulum-v1").entry_point
    return registered(monkeypatch, pendulum, max_episode_steps=200, additional_wrappers=wrappers)


def test_a_time_feature_sees_the_time_limit(monkeypatch):
    from sb3_contrib.common import wrappers as contrib

    theirs = registered(monkeypatch, lambda: contrib.TimeFeatureWrapper(gym.make("Pendulum-v1")))
    ours = make_task("Pendulum-v1", {"wrappers": ["time_feature"]})
    seen = [played(task, "time_left", False, [0], record=True) for task in (theirs, ours)]
    assert seen[0].observations[100, 3] == 0.5
    assert seen[0].observations.tolist() == seen[1].observations.tolist()


@BOTH_WAYS
def test_repeated_actions_use_up_the_time_limit(monkeypatch, batched):
    task = above_the_limit(monkeypatch, RepeatAction.wrapper_spec(num_repeats=4))
    episodes = played(task, "1", batched, [3])
    assert (task.horizon, episodes.lengths[0]) == (50, 50)
    assert episodes.returns[0] == plain_return(gym.make(task.env_id), lambda _: np.float32([1]), 3)


def test_a_wrapper_that_needs_the_time_limit_works(monkeypatch):
    task = above_the_limit(monkeypatch, TimeAwareObservation.wrapper_spec())
    seen = played(task, "0.01 * time", False, [0], record=True).observations
    assert seen[:, 3].tolist() == list(range(200))


def test_an_attribute_called_horizon_is_not_the_time_limit(monkeypatch):
    task = registered(monkeypatch, Shop)
    assert (task.horizon, played(task, "(tuple 1 2)", False).lengths[0]) == (96, 96)


def test_an_environment_that_ends_itself_late_is_not_cut_off(monkeypatch):
    def step(self, action):
        self.steps += 1
        return self.observe(), 1.0, False, self.steps == 1100, {}

    task = registered(monkeypatch, shop(step=step))
    assert played(task, "(tuple 1 2)", False, [0]).returns == [1100]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("space", "text", "taken"),
    [
        (Box(0, 0.1, (2,)), "(tuple 9 -9)", np.float32([0.1, 0])),
        (Box(0, 30, (2,), np.int32), "(tuple 2.75 99)", [3, 30]),
        (Box(-1, 1, (1, 2), np.float64), "(tuple 0.1 2)", [[0.1, 1]]),
        (MultiDiscrete([4, 3], start=[0, -1]), "(tuple 1.6 -7)", [2, -1]),
        (MultiBinary(2), "(tuple 0.4 0.6)", [0, 1]),
    ],
)
def test_actions_arrive_in_the_spaces_own_type(monkeypatch, batched, space, text, taken):
    given = []
    plant = shop(action_space=space, earn=lambda self, action: given.append(action) or 0.0)
    played(registered(monkeypatch, plant), text, batched, [0])
    assert given[-1].dtype == space.dtype
    assert given[-1].tolist() == np.array(taken).tolist()


@BOTH_WAYS
def test_a_reward_may_be_an_array_of_one_number(monkeypatch, batched):
    task = registered(monkeypatch, shop(earn=lambda self, action: action[:1] * 2))
    assert played(task, "(tuple 1 2)", batched, [0]).returns == [2 * 96]


def at_step_7(happening, usual):
    def method(self, *action):
        return (
            happening() if self.steps == 6 and self.np_random_seed == 41 else usual(self, *action)
        )

    return method


@BOTH_WAYS
@pytest.mark.parametrize(
    ("method", "happening", "cause"),
    [
        ("earn", lambda: np.nan, "reward that is NaN at step 7 of the episode of seed 41"),
        ("earn", lambda: -np.inf, "reward that is infinite at step 7"),
        ("earn", lambda: sys.exit(0), r"step 7 .* sys.exit\(0\) \(test_true_returns.py, line \d+"),
        ("earn", lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        ("earn", lambda: np.ones(2), "failed at step 7"),
        ("observe", lambda: np.float32([1, np.nan, 1]), "NaN for the observation hour at step 6"),
        ("observe", lambda: np.float32([1, 1]), "gave 2 observations at step 6"),
    ],
)
def test_a_fault_in_the_environment_names_its_cause(monkeypatch, batched, method, happening, cause):
    task = registered(monkeypatch, shop(**{method: at_step_7(happening, getattr(Shop, method))}))
    with pytest.raises(PolicyscopeError, match=cause):
        played(task, "(tuple 1 2)", batched, [40, 41])


def test_a_fault_in_the_policy_is_not_blamed_on_the_environment():
    with pytest.raises(ZeroDivisionError):
        play(make_task("CartPole-v1"), lambda rows: 1 / 0, [0])


@pytest.mark.parametrize("env_id", ["Acrobot-v1", "MountainCar-v0", "Blackjack-v1", "Hopper-v5"])
def test_an_environment_that_is_reused_plays_as_a_new_one(env_id):
    task = make_task(env_id, {"max_episode_steps": 40})
    action = 1 if task.discrete else np.float32([1, -1, 0.5])
    expected = [plain_return(gym.make(env_id, 40), lambda _: action, seed) for seed in SEEDS]
    assert task.reusable
    text = "a1" if task.discrete else "(tuple 1 -1 0.5)"
    assert played(task, text, False).returns.tolist() == expected
