import numpy as np
import pytest

from synth_engine.envs.episodes import Episodes, play_many
from synth_engine.envs.pace import Pace
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.language.programs import read_program

HORIZON = 100


def episodes(*rewards):
    lengths, none = np.array([len(each) for each in rewards]), np.empty(0)
    returns = np.array([sum(each) for each in rewards], float)
    return Episodes(returns, lengths, none, none, np.concatenate(rewards), lengths < HORIZON)


WALKING, FALLING = episodes([5.0] * HORIZON), episodes([1.0] * 9 + [-109.0])


def test_standing_counts_as_a_fall_and_walking_counts_in_full():
    pace = Pace.of(WALKING, FALLING, HORIZON)
    standing, stumbling = [1.0] * HORIZON, [5.0] * 10 + [-109.0]
    # The pace is 3 a step and the slack 15, so standing lags too far at its eighth step.
    found = pace.returns(episodes(standing, stumbling, [4.0] * HORIZON))
    assert found == pytest.approx([8 - 110, 50 - 109, 400])


def test_a_good_start_does_not_excuse_stopping():
    pace = Pace.of(WALKING, FALLING, HORIZON)
    assert pace.returns(episodes([9.0] * 50 + [1.0] * 50)) == pytest.approx([450 + 8 - 110])


def test_the_oracle_never_lags_however_unevenly_it_earns():
    uneven = episodes([9.0] * 60 + [0.0] * 40, [0.0] * 40 + [9.0] * 60, [9.0] * HORIZON)
    assert Pace.of(uneven, FALLING, HORIZON).returns(uneven) == pytest.approx([540, 540, 900])


def test_the_oracles_own_failures_excuse_no_standing():
    walking, stuck, fallen = [5.0] * HORIZON, [5.0] * 20 + [0.0] * 80, [5.0] * 9 + [-109.0]
    pace = Pace.of(episodes(walking, stuck, walking, fallen), FALLING, HORIZON)
    assert pace.returns(episodes([1.0] * HORIZON, walking)) == pytest.approx([8 - 110, 500])


def test_one_fall_among_random_episodes_shows_that_a_policy_can_fall():
    random = episodes(*[[1.0] * HORIZON] * 5, [1.0] * 9 + [-109.0])
    assert Pace.of(WALKING, random, HORIZON).forfeit == pytest.approx(-110)


@pytest.mark.parametrize(
    ("oracle", "random"),
    [
        (WALKING, episodes([1.0] * HORIZON)),
        (episodes([5.0] * 30), FALLING),
        (episodes([-5.0] * HORIZON), FALLING),
    ],
    ids=["nothing falls", "a landing", "no lead"],
)
def test_other_tasks_have_no_pace(oracle, random):
    assert Pace.of(oracle, random, HORIZON) is None


def test_an_episode_ends_where_its_whole_record_says_that_it_lagged():
    task = make_task("Pendulum-v1")
    policy = ProgramPolicy(task, read_program("0", task.signature))
    pace = Pace((-1.0,) * 200, 30.0, -5.0)
    whole, cut = (play_many(task, [policy], range(5), pace=each)[0] for each in (None, pace))
    assert (cut.lengths < 100).all()
    assert pace.returns(cut) == pytest.approx(pace.returns(whole))
    assert pace.returns(cut) == pytest.approx(cut.returns - 5)
