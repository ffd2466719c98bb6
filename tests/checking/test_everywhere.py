import numpy as np
import pytest

from synth_engine.checking.repairing import nearest_allowed
from synth_engine.checking.requirements import read_requirement, read_requirements
from synth_engine.envs.task import make_task
from synth_engine.errors import ProgramError
from tests.checking.cases import policy_of, verdict_of

PENDULUM, CARTPOLE = "Pendulum-v1", "CartPole-v1"


@pytest.mark.parametrize(
    ("env", "program", "condition"),
    [
        (PENDULUM, "1.59 * tanh(theta_dot * 40)", "abs(torque) < 1.6"),
        (PENDULUM, "clip(theta_dot / sin_theta, -1.5, 1.5)", "abs(torque) < 1.6"),
        (PENDULUM, "theta_dot * 5", "not torque > 2"),
        (PENDULUM, "0.2 * theta_dot * cos_theta * sin_theta", "torque < 1.60001"),
        (PENDULUM, "-sin_theta - theta_dot", "theta_dot < 1.001 or torque < 0"),
        (PENDULUM, "remember i from 0: clip(i + theta_dot, -1, 1)", "abs(torque) < 1.001"),
        (PENDULUM, "0.05 * delta(theta_dot)", "abs(torque) < 0.801"),
        (CARTPOLE, "if theta + theta_dot > 0 then a1 else a0", "theta_dot < 0.5 or action > 0.5"),
        ("FrozenLake-v1", "if x1 > 2.5 then a2 else a1", "x1 < 3 or action > 1.5"),
    ],
)
def test_true_claims_are_proved(env, program, condition):
    assert verdict_of(env, program, f"everywhere {condition}").verdict == "proved"


@pytest.mark.parametrize(
    ("env", "program", "condition"),
    [
        (PENDULUM, "0.2 * theta_dot * cos_theta * sin_theta", "torque < 1.59999"),
        (PENDULUM, "-sin_theta - theta_dot", "theta_dot < 0.9999 or torque < 0"),
        # 1.6 is a little more than that in single precision, which is what the plant receives.
        (PENDULUM, "clip(theta_dot, -1.6, 1.6)", "torque < 1.60000001"),
        (PENDULUM, "if abs(theta_dot - 0.7312) < 0.0000005 then 2 else 0", "torque < 1"),
        (PENDULUM, "2 * exp(-(1e6 * (sin_theta - 0.3))^2)", "torque < 1"),
        (CARTPOLE, "if x_dot > 1e20 then a1 else a0", "action < 0.5"),
    ],
)
def test_slightly_false_claims_are_refuted_by_an_observation_that_fails(env, program, condition):
    found = verdict_of(env, program, f"everywhere {condition}")
    assert found.verdict == "refuted"
    row = np.array(found.counterexamples[0].observation, np.float32)
    assert make_task(env).observation_space.contains(row)
    name = "torque" if env == PENDULUM else "action"
    assert found.counterexamples[0].values[name] == policy_of(env, program)(row[None]).item()


@pytest.mark.parametrize(
    ("program", "condition"),
    [
        ("0.05 * delta(theta_dot)", "abs(torque) < 0.799"),
        ("0.01 * total(theta_dot)", "abs(torque) < 1"),
        # The difference overflows, and an output that is NaN counts as 0.
        ("let y = exp(80 * theta_dot)^2^2^2^2 in max(y - y, 1)", "torque > 0.5"),
    ],
)
def test_memory_and_overflow_do_not_hide_a_failure(program, condition):
    assert verdict_of(PENDULUM, program, f"everywhere {condition}").verdict != "proved"


def test_a_share_is_proved_where_the_whole_is_not():
    found = verdict_of(PENDULUM, "theta_dot / 4", "everywhere torque < 1")
    assert found.region.names == ("theta_dot",)
    assert 0.749 < found.region.share <= 0.75
    assert max(high[0] for _, high in found.region.boxes) <= 4


def test_the_oracle_is_tried_beside_the_program():
    oracle = policy_of(PENDULUM, "theta_dot / 4")
    found = verdict_of(PENDULUM, "0", "everywhere torque < 1", oracle=oracle)
    assert found.verdict == "proved"
    assert found.oracle.failures / found.oracle.trials == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    ("text", "marked", "says"),
    [
        ("never theta_dot > 1", "never", "starts with its form"),
        ("within ten steps terminated", "within ten steps", "whole number of steps"),
        ("after 201 steps cos_theta > 0", "201", "at most 200 steps"),
        ("always abs(theta_dt) < 1", "theta_dt", "Did you mean theta_dot"),
        ("always x4 < 1", "x4", "nothing named x4"),
        ("always  torque + 1", "torque + 1", "true or false"),
        ("always torque and terminated", "torque", "Bool"),
        ("everywhere torque < 1 or terminated", "terminated", "Use always"),
        ("always torque < 1 $", "$", "character 19"),
        ("always", "always", "needs a condition"),
    ],
)
def test_a_mistake_marks_the_characters_at_fault(text, marked, says):
    with pytest.raises(ProgramError, match=says) as raised:
        read_requirement(text, make_task(PENDULUM))
    assert text[slice(*raised.value.span)] == marked


def test_labels_move_just_inside_what_is_allowed():
    task = make_task(PENDULUM)
    texts = ["everywhere abs(torque) < 1.6", "everywhere theta_dot < 5 or torque < -1"]
    observations = np.array([[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 0, 6]], np.float32)
    labels = np.array([[2], [-1.9], [0.3], [2]], np.float32)
    moved = nearest_allowed(task, read_requirements(texts, task), observations, labels)
    assert moved.ravel() == pytest.approx([1.58, -1.58, 0.3, -1.02], abs=1e-3)


def test_a_forbidden_choice_becomes_the_nearest_other():
    task = make_task("MountainCar-v0")
    forbidden = task.signature.output.names[2]
    wanted = read_requirements([f"everywhere position < 0 or not {forbidden}"], task)
    observations = np.array([[0.1, 0], [-0.5, 0], [0.1, 0]], np.float32)
    assert nearest_allowed(task, wanted, observations, np.array([2, 2, 0])).tolist() == [1, 2, 0]
