import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, MultiBinary, MultiDiscrete
from gymnasium.wrappers import TransformObservation

from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from synth_engine.envs.task import as_task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.stored import restore
from synth_engine.records import never_stop
from synth_engine.training import learner
from synth_engine.training.checkpoints import CHECKPOINT
from synth_engine.training.settings import make_training_settings
from synth_engine.training.train import train
from synth_engine.training.view import LearningView
from tests.envs.plants import Diary, Sensors, plain_return, shop
from tests.oracles.agents import ladder_task, observations_of

TASKS = [make_task("Pendulum-v1"), make_task("CartPole-v1"), make_task("Cruise-v0")]


@pytest.fixture(autouse=True)
def small_replay_buffer(monkeypatch):
    monkeypatch.setattr(learner, "RANDOM_STEPS", 60)
    monkeypatch.setattr(learner, "REPLAY_STEPS", 150)


def brief(task, **choices):
    usual = {"iterations": 3, "steps": 100, "validation_episodes": 2}
    return make_training_settings(task, **usual | choices)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.env_id)
def test_resuming_gives_the_network_that_an_unbroken_run_does(task):
    whole = list(train(task, brief(task)))
    [resumed] = train(task, brief(task), whole[1].checkpoint)
    ours, theirs = (CHECKPOINT.unpack(each.checkpoint)[1] for each in (resumed, whole[2]))
    np.testing.assert_equal(ours, theirs)
    assert whole[2].validation != whole[0].validation or whole[2].oracle != whole[0].oracle
    assert [bool(each.finished) for each in whole] == [False, False, True]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.env_id)
def test_the_oracle_acts_as_the_model_predicts_and_trains_on_high_seeds(task):
    student, seen = learner.Learner(task, brief(task)), observations_of(task)
    assert student.update(0, never_stop)
    inputs = student.scaling(seen) if student.scaling else seen
    expected = student.model.predict(inputs, deterministic=True)[0]
    np.testing.assert_allclose(student.oracle().act(seen), expected, atol=1e-5)
    assert student.model.env.envs[0].unwrapped.np_random_seed > FIRST_TRAINING_SEED


def test_a_network_sees_pascals_standardised_and_small_numbers_as_they_are():
    def make():
        env, space = gym.make("Pendulum-v1"), Box(-np.inf, np.inf, (3,))
        return TransformObservation(env, lambda seen: seen + np.float32([0, 0, 101_325]), space)

    task = as_task(make)
    seen = learner.Learner(task, brief(task)).model.env.reset()[0]
    assert np.hypot(*seen[:2]) == pytest.approx(1)
    assert abs(seen[2]) < 3


def test_a_checkpoint_without_scaling_goes_on_without():
    student = learner.Learner(TASKS[2], brief(TASKS[2]))
    student.load({name: each for name, each in student.state().items() if "scaling" not in name})
    assert student.oracle().normalizer is None
    assert student.model.env.reset()[0, 0] >= 30


def test_ppo_learns_to_climb_a_ladder_whose_spaces_start_above_zero():
    task = ladder_task()
    *_, last = train(task, brief(task, steps=256, learning_rate=0.01))
    assert play(task, restore(last.oracle, task).act, [0]).returns == [4 + 5 + 6 + 7 + 7 + 7]


@pytest.mark.parametrize(
    "actions", [MultiDiscrete([4, 2], start=[1, 0]), MultiBinary(2), Box(0, 9, (1, 2), np.int32)]
)
def test_a_network_for_structured_spaces_acts_as_it_did_in_training(actions):
    task = as_task(type("Plant", (Sensors,), {"action_space": actions}))
    student = learner.Learner(task, brief(task))
    view = LearningView(task, student.scaling)
    assert student.update(0, never_stop)

    def act(observation):
        return student.model.predict(observation, deterministic=True)[0]

    assert play(task, student.oracle(), [3]).returns == [plain_return(view, act, 3)]


def test_resuming_is_exact_where_state_survives_reset():
    task = as_task(Diary)
    settings = brief(task, algorithm="ppo", iterations=2)
    whole = list(train(task, settings))
    [resumed] = train(task, settings, whole[0].checkpoint)
    np.testing.assert_equal(
        *(CHECKPOINT.unpack(each.checkpoint)[1] for each in (resumed, whole[1]))
    )


def test_a_reward_of_nan_is_not_blamed_on_the_learning_rate():
    task = as_task(shop(earn=lambda self, action: np.nan if self.steps == 20 else 0.0))
    with pytest.raises(PolicyscopeError, match="gave a reward that is NaN at step 21"):
        next(train(task, brief(task)))


def test_a_stop_discards_the_unfinished_iteration():
    polls = iter(range(10**6))
    assert len(list(train(TASKS[0], brief(TASKS[0]), None, lambda: next(polls) > 150))) == 1


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"algorithm": "TD3"}, "TD3 needs continuous actions"),
        ({"algorithm": "sac"}, "algorithm cannot be 'sac'"),
        ({"steps": 0}, "steps cannot be 0"),
        ({"steps": 100_000, "iterations": 1000}, "limited to 10,000,000 steps"),
    ],
)
def test_settings_that_cannot_train_are_refused(choices, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        make_training_settings(TASKS[1], **choices)


def test_a_damaged_checkpoint_is_refused():
    with pytest.raises(PolicyscopeError, match="checkpoint is truncated"):
        next(train(TASKS[1], brief(TASKS[1]), b"not one"))
