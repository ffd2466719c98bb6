import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from synth_engine.analysis.comparison import likeness, paired_gap
from synth_engine.analysis.heatmaps import heatmap, next_actions, varying_slice
from synth_engine.analysis.parts import Parts
from synth_engine.analysis.space import Slice, space_of, telling_slice
from synth_engine.analysis.starting import starting_at
from synth_engine.analysis.steps import Steps
from synth_engine.analysis.traces import film, trace
from synth_engine.analysis.trials import trial
from synth_engine.analysis.weights import weights_of
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from tests.inspector.runs import GENTLE_SWING_UP

PENDULUM = make_task("Pendulum-v1")
NOTHING_SEEN = np.empty((0, 0))


def policy(task, text):
    return ProgramPolicy(task, read_program(text, task.signature))


def episode(*rows):
    return Steps.of_episodes(np.array(rows, float), np.array([len(rows)]))


def parts(text, task=PENDULUM):
    return Parts(read_program(text, task.signature), task.signature)


@pytest.mark.parametrize(
    ("env_id", "kwargs", "starts", "program"),
    [
        ("Pendulum-v1", {}, "gymnasium", GENTLE_SWING_UP),
        ("Pendulum-v1", {"g": 7.0, "max_episode_steps": 80}, "paper", GENTLE_SWING_UP),
        ("CartPole-v1", {}, "gymnasium", "if theta > 0 then right else left"),
        ("MountainCar-v0", {}, "gymnasium", "if velocity > 0 then right else left"),
        ("MountainCarContinuous-v0", {}, "gymnasium", "sign(velocity)"),
        ("Acrobot-v1", {}, "gymnasium", "if x6 > 0 then a2 else a0"),
    ],
)
def test_simulated_returns_are_gymnasiums(env_id, kwargs, starts, program):
    task = make_task(env_id, kwargs)
    real = play(task, policy(task, program), TEST_SEEDS[:12], starts).returns
    simulated = trial(task, policy(task, program), starts).returns
    assert simulated[:12] == pytest.approx(real, abs=0.01)


def test_heatmap_rows_run_up_the_second_axis_and_columns_along_the_first():
    space = space_of(PENDULUM, NOTHING_SEEN)
    act = policy(PENDULUM, "sin_theta + 0.1 * theta_dot")
    drawn = heatmap(space, Slice(0, 1, (0.0, 0.0)), lambda seen: act(seen)[:, 0])
    assert (drawn.x[0], drawn.y[-1]) == (-math.pi, 8)
    assert drawn.values == pytest.approx(np.sin(drawn.x) + 0.1 * drawn.y[:, None], abs=1e-5)


def test_a_slice_holds_the_other_variables_where_it_is_told():
    task = make_task("CartPole-v1")
    drawn = heatmap(space_of(task, NOTHING_SEEN), Slice(2, 0, (0, 1.5, 0, 0)), lambda s: s[:, 1])
    assert (drawn.values == 1.5).all()


def test_a_flat_slice_turns_to_the_axes_that_a_function_reads():
    space = space_of(make_task("CartPole-v1"), np.empty((0, 4)))
    cut = Slice(0, 1, (0.0,) * 4)
    assert varying_slice(space, cut, lambda seen: seen[:, 3]) == Slice(3, 0, cut.at)
    assert varying_slice(space, cut, lambda seen: np.ones(len(seen))) == cut


def test_taxi_coordinates_number_states_as_gymnasium_does():
    space = space_of(make_task("Taxi-v4"), NOTHING_SEEN)
    drawn = heatmap(space, Slice(1, 0, (0, 0, 2, 3)), lambda seen: seen[:, 0])
    encode = gym.make("Taxi-v4").unwrapped.encode
    assert drawn.values.tolist() == [[encode(r, c, 2, 3) for c in range(5)] for r in range(5)]


def test_the_first_slice_is_along_the_variables_that_the_policy_reads():
    task = make_task("CartPole-v1")
    seen = np.random.default_rng(0).normal(0, 0.05, (200, 4))
    act = policy(task, "if x_dot > theta_dot then left else right")
    cut = telling_slice(space_of(task, seen), act, seen)
    assert (cut.x, cut.y) == (1, 3)


def test_unbounded_or_wide_axes_shrink_to_the_visited_states():
    task = make_task("LunarLander-v3")
    seen = np.array([[0.0] * 8, [1.0] * 8])
    axes = space_of(task, seen).axes
    assert (axes[0].low, axes[0].high) == pytest.approx((-0.15, 1.15))
    assert (axes[7].low, axes[7].high) == (0, 1)


def test_a_trace_from_a_chosen_state_follows_the_pendulums_equation():
    played = trace(
        PENDULUM,
        policy(PENDULUM, "1"),
        starting_at(space_of(PENDULUM, NOTHING_SEEN), (math.pi / 2, 0.0), 0),
    )
    assert len(played.rewards) == 200
    assert played.observations[1, 2] == pytest.approx((15 + 3 * 1.0) * 0.05)


def test_a_trace_on_a_grid_starts_at_the_chosen_cell():
    task = make_task("CliffWalking-v1")
    played = trace(
        task, policy(task, "down"), starting_at(space_of(task, NOTHING_SEEN), (0, 11), 0)
    )
    assert played.observations[:, 0].tolist() == [11, 23, 35, 47]


def test_a_film_has_a_jpeg_for_each_step():
    task = make_task("CliffWalking-v1")
    frames = film(task, np.array([0, 1, 1]), Scenario(0)).frames
    assert len(set(frames)) == 4
    assert all(frame.startswith(b"\xff\xd8") for frame in frames)


def test_paired_interval_is_students():
    rng = np.random.default_rng(0)
    luck = rng.normal(0, 90, 20)
    first, second = luck + rng.normal(3, 2, 20), luck
    gap = paired_gap(first, second)
    assert (gap.low, gap.high) == pytest.approx(
        tuple(stats.ttest_rel(first, second).confidence_interval())
    )
    assert gap.wins + gap.losses == 20


def test_fidelity_is_the_share_of_variance_explained():
    assert likeness(PENDULUM, np.array([-0.5, 0.5]), np.array([-1, 1]))[0] == 0.75


@pytest.mark.parametrize(
    ("program", "path", "expected"),
    [
        ("(add x1 x2)", (0,), "x2"),
        ("(sub x1 x2)", (0,), "(neg x2)"),
        ("(sub x1 x2)", (1,), "x1"),
        ("(if (gt x1 0) x2 x3)", (1,), "x3"),
        ("(if (gt x1 0) x2 x3)", (0,), "(if true x2 x3)"),
        ("(if (gt x1 0.5) x2 x3)", (0, 1), "(if (gt x1 0) x2 x3)"),
        ("(sin x3)", (0,), "(sin 4)"),
        ("(div x1 x2)", (0,), "(div 1 x2)"),
    ],
)
def test_a_part_is_left_out_or_held_at_its_usual_value(program, path, expected):
    inputs = episode([1.0, 0, 2], [3, 0, 4], [-1, 0, 6])
    assert sexpr(parts(program).without(path, inputs).program) == expected


def test_the_branch_taken_is_known_for_if_and_for_min():
    taken = parts("(if (gt x1 0) (min x2 x3) 1)").branches(episode([1.0, 2, 3], [-1, 3, 2]))
    assert {path: flags.tolist() for path, flags in taken.items()} == {
        (1,): [True, False],
        (2,): [False, True],
        (1, 0): [True, False],
        (1, 1): [False, True],
    }


def test_a_part_under_a_let_sees_the_bound_value():
    values = parts("(let y (mul 2 x1) (add (sqr y) y))").values((1, 0), episode([3.0, 0, 0]))
    assert values.tolist() == [36]


def test_a_part_inside_a_function_has_no_value():
    with pytest.raises(PolicyscopeError, match="inside a function"):
        parts("((lambda y (sqr y)) x1)").values((1, 0), episode([0, 0, 0]))


def test_a_part_with_memory_follows_its_own_episode():
    steps = Steps.of_episodes(np.array([[1.0, 0, 0], [2, 0, 0], [5, 0, 0]]), np.array([2, 1]))
    assert parts("(remember m 10 (add m x1))").values((1, 0), steps).tolist() == [10, 11, 10]


def test_each_state_of_a_map_follows_the_same_history():
    history, states = np.array([[0.25, 0, 0], [0.5, 0, 0]]), np.array([[0.0, 0, 0], [1, 0, 0]])
    actions = next_actions(policy(PENDULUM, "total(x1)"), history, states)
    values = parts("total(x1)").values((), Steps.following(history, states))
    assert actions[:, 0].tolist() == values[2:].tolist() == [0.75, 1.75]


def test_weights_are_collected_from_a_sum_inside_a_function():
    text = "tanh(2 * x1 - (x2 / 4 - 3) - x1 + x1 * x3)"
    found = weights_of(read_program(text, PENDULUM.signature))
    assert {each.of: each.value for each in found.linear} == {"x1": 1, "x2": -0.25, "": 3}
    assert (found.others, found.path) == (1, (0,))


def test_a_number_that_weights_share_is_multiplied_out():
    found = weights_of(read_program("x3 - 2.5 * (x1 - x2 + x1 * x3) + 1", PENDULUM.signature))
    assert {each.of: each.value for each in found.linear} == {"x3": 1, "x1": -2.5, "x2": 2.5, "": 1}
    assert found.others == 1


def test_a_robots_poses_are_those_after_each_step(mujoco):
    task, actions = make_task("InvertedPendulum-v5"), np.full((3, 1), 1.0)
    env = gym.make("InvertedPendulum-v5")
    env.reset(seed=0)
    places = [env.step(action)[0][0] for action in actions]
    drawn = film(task, actions, Scenario(0))
    cart = [shape.moves for shape in drawn.shapes].index(True)
    assert [frame[cart, 0] for frame in drawn.frames[1:]] == pytest.approx(places)
