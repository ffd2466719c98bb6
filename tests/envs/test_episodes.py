import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth_engine.envs.episodes import play, play_many
from synth_engine.envs.policy import ProgramPolicy, is_portable
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.memory import ALL_PRIMITIVES
from synth_engine.language.programs import read_program
from synth_engine.oracles.loading import load_oracle
from tests.oracles.agents import ladder_task

PROGRAMS = {
    "Pendulum-v1": "(mul x2 x3)",
    "CartPole-v1": "(if (gt x3 0) a1 a0)",
    "Taxi-v4": "(if (gt x1 x2) a1 a0)",
    "FrozenLake-v1": "(if (gt x1 x2) a2 a1)",
    "LunarLander-v3": "(if (gt x4 -0.3) (if (gt x5 0) a3 a1) a2)",
    "LunarLanderContinuous-v3": "(tuple (sub -0.5 (mul 2 x4)) (mul 9 x5))",
    "BipedalWalker-v3": "(tuple 1 x1 -1 x2)",
}


def policy_for(env_id, text=None, **kwargs):
    task = make_task(env_id, kwargs)
    return ProgramPolicy(task, read_program(text or PROGRAMS[env_id], task.signature))


def plain_episode(task, policy, seed):
    env, steps = gym.make(task.env_id, **task.kwargs), []
    observation, done = env.reset(seed=seed)[0], False
    while not done:
        row = np.reshape(observation, (1, -1))
        action = policy(row)[0]
        observation, reward, terminated, truncated, _ = env.step(action)
        steps.append((row[0].tolist(), action.tolist(), float(reward)))
        done = terminated or truncated
    return steps


@pytest.mark.parametrize("env_id", PROGRAMS)
@pytest.mark.parametrize("batched", [False, True])
def test_every_step_is_plain_gymnasiums(env_id, batched):
    wind = {"enable_wind": True} if env_id == "LunarLander-v3" else {}
    policy, seeds = policy_for(env_id, max_episode_steps=150, **wind), [5, 3, 5]
    play(policy.task, policy, [99])
    played = play(policy.task, policy.__call__ if batched else policy, seeds, record=True)
    columns = played.observations, played.actions, played.rewards
    for index, seed in enumerate(seeds):
        expected = plain_episode(policy.task, policy, seed)
        ours = zip(*(column[played.rows(index)].tolist() for column in columns), strict=True)
        assert list(ours) == expected
        assert played.returns[index] == sum(reward for *_, reward in expected)


def test_an_environment_without_a_time_limit_is_cut_off():
    policy = policy_for("CliffWalking-v1", "a0")
    assert play(policy.task, policy, [0]).returns == [-1000]


def test_a_program_drives_discrete_spaces_that_start_above_zero():
    task = ladder_task()
    policy = ProgramPolicy(task, read_program("(if (gt x1 4) a0 a1)", task.signature))
    assert play(task, policy, [0]).returns == [4 + 5 + 4 + 5 + 4 + 5]


def test_the_papers_starts_are_below_horizontal():
    policy = policy_for("Pendulum-v1", max_episode_steps=1)
    cosine, sine, speed = play(policy.task, policy, range(300), "paper", True).observations.T
    assert cosine.max() <= 0 and np.abs(speed).max() <= 1
    assert sine.min() < -0.99 and sine.max() > 0.99
    with pytest.raises(PolicyscopeError, match="for Pendulum-v1"):
        play(make_task("CartPole-v1"), policy, [0], "paper")


def test_more_processes_give_the_same_episodes():
    policies = [policy_for("CartPole-v1"), policy_for("CartPole-v1", "a0")]
    one, two = (play_many(policies[0].task, policies, range(70), threads=n) for n in (1, 2))
    assert [each.returns.tolist() for each in one] == [each.returns.tolist() for each in two]


def test_a_network_plays_the_same_episodes_in_other_processes():
    task = make_task("Pendulum-v1", {"max_episode_steps": 20})
    oracle = load_oracle("pendulum-td3", task)
    one, two = (play(task, oracle.act, range(20), record=True, threads=n, block=8) for n in (1, 2))
    assert is_portable(oracle.act)
    assert one.actions.tolist() == two.actions.tolist()


def test_a_users_own_function_is_never_sent_to_another_process():
    calls = []

    def left(seen):
        calls.append(len(seen))
        return np.zeros(len(seen), int)

    played = play(make_task("CartPole-v1"), left, range(120), threads=2)
    assert sum(calls) == played.lengths.sum()


def test_a_stop_leaves_only_whole_results():
    policy, answers = policy_for("CartPole-v1"), iter([False] * 90)
    played = play_many(
        policy.task, [policy] * 3, range(60), should_stop=lambda: next(answers, True)
    )
    assert [len(each.returns) for each in played] == [60]


def applications(parts):
    def of(primitive):
        arguments = st.lists(parts, min_size=primitive.arity, max_size=primitive.arity)
        return arguments.map(lambda texts: f"({primitive.name} {' '.join(texts)})")

    numeric = [p for p in ALL_PRIMITIVES.values() if set(p.scheme.split(" -> ")) == {"Float"}]
    choice = st.tuples(parts, parts, parts).map(lambda t: "(if (gt {} 0) {} {})".format(*t))
    return st.one_of(*map(of, numeric), choice)


@settings(max_examples=200)
@given(
    text=st.recursive(st.sampled_from(["x1", "x2", "x3", "0", "-0.3", "1e200"]), applications),
    row=st.lists(st.sampled_from([0.0, -1.0, 0.25, 0.7, np.inf, np.nan]), min_size=3, max_size=3),
)
def test_one_row_of_floats_acts_as_a_batch_does(text, row):
    policy = policy_for("Pendulum-v1", text)
    one, batch = policy.start_one(), policy.start(1)
    for step in (row, row[::-1], row):
        np.testing.assert_allclose(one(step), batch(np.array([step]), [0])[0], 1e-6, 1e-30)


@pytest.mark.parametrize("record", [False, True])
def test_episodes_taken_from_others_are_as_if_played_alone(record):
    task, push = make_task("CartPole-v1"), lambda rows: np.ones(len(rows), int)
    taken = play(task, push, [3, 4, 5], record=record).take(np.array([True, False, True]))
    np.testing.assert_equal(vars(taken), vars(play(task, push, [3, 5], record=record)))
