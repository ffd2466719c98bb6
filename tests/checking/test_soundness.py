"""Ways in which a proof could be false although every interval rule is right."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import RescaleAction, TimeLimit, TransformObservation

from synth_engine.checking.plants import plant_of
from synth_engine.checking.variation import start_names, variation_of
from synth_engine.envs.episodes import play
from synth_engine.envs.task import as_task, make_task
from tests.checking.cases import policy_of, prover_for, verdict_of
from tests.checking.plants import Drift


def task_of(plant, steps=12):
    return as_task(lambda: TimeLimit(plant(), steps))


def is_proved(task, program, text, vary=None):
    return prover_for(task, program, text, vary, work=300_000).is_complete


def wrapped():
    env = RescaleAction(Drift(), np.float64(-1), np.float64(1))
    return TransformObservation(env, lambda seen: 3 * seen - 1, env.observation_space)


SHORT = {"max_episode_steps": 12}
LOOPS = [
    ("CartPole-v1", "if theta + 0.3 * theta_dot > 0 then right else left"),
    ("Pendulum-v1", "-0.7 * theta_dot + tanh(previous(sin_theta))"),
    # Its state is in single precision.
    ("MountainCarContinuous-v0", "30 * velocity - 0.1 * position"),
    (wrapped, "-0.03 * x1"),
]


@pytest.mark.parametrize(("env", "program"), LOOPS, ids=lambda each: str(each)[:12])
@pytest.mark.parametrize("delay", [0, 2])
def test_bounds_hold_what_gymnasium_gives_to_the_last_bit(env, program, delay):
    """From a single start, where the bounds are only as wide as the rounding."""
    task = make_task(env, SHORT) if isinstance(env, str) else task_of(env)
    rng, policy = np.random.default_rng(delay), policy_of(task, program)
    start = {name: float(np.float32(rng.uniform(-0.04, 0.04))) for name in start_names(task)}
    values = start | {"action_delay": delay}
    vary = {name: (value, value) for name, value in values.items()}
    scenario = variation_of(task, vary).scenario(0, values)
    last = play(task, policy, [scenario], detail=True).details[0].observations[-1].tolist()
    for variable, value in zip(task.signature.inputs, last, strict=True):
        claim = f"after 12 steps {variable.name} {{}} {{!r}}"
        assert not is_proved(task, program, claim.format("<", value), vary)
        assert not is_proved(task, program, claim.format(">", value), vary)
        assert is_proved(task, program, claim.format("<", value + 1e-3), vary)


class Gusts(Drift):
    def step(self, action):
        if self.np_random.random() < 1e-7:
            self.level += 1
        return super().step(action)


def test_a_rare_event_may_happen_at_every_step():
    task = task_of(Gusts)
    assert is_proved(task, "-2 * level", "after 5 steps level < 1.01")
    assert not is_proved(task, "-2 * level", "after 5 steps level < 0.99")


def test_each_case_starts_from_all_that_the_memory_may_hold():
    program = "if 1 > held then 0 else (if held > 2 then 5 else 0)"
    program = program.replace("held", "delta(level)")
    assert verdict_of("Drift-v0", program, "everywhere push < 4").verdict == "tested"
    assert verdict_of("Drift-v0", program, "everywhere push < 6").verdict == "proved"


class FirstReadingSlips(Drift):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.array([-9.0 if abs(self.level - 0.3) < 5e-7 else self.level]), {}


def test_the_first_action_answers_what_reset_showed():
    task = task_of(FirstReadingSlips)
    found = verdict_of(task, "-level", "always level < 2")
    assert found.verdict == "refuted"
    assert found.counterexamples[0].values["level"] == pytest.approx(4.8, abs=1e-5)
    assert plant_of(variation_of(make_task("Drift-v0"))).view is not None


class Threshold(Drift):
    """NumPy compares the action with 0.1 in single precision."""

    action_space = gym.spaces.Box(-10, 10, (1,), np.float32)

    def step(self, action):
        self.level = 0.0 if action[0] > 0.1 else 3.0
        return np.array([self.level]), 0.0, False, False, {}


def test_a_constant_may_be_rounded_for_a_comparison():
    task = task_of(Threshold)
    assert not np.float32(0.100000003) > 0.1
    assert not is_proved(task, "0.100000003", "always level < 2")
    assert is_proved(task, "0.1000001", "always level < 2")


class Sometimes(Drift):
    def step(self, action):
        *results, _ = super().step(action)
        return *results, ({"charge": 2.0} if self.level > 0.001 else {})


def test_an_entry_that_info_leaves_out_is_zero():
    task = task_of(Sometimes)
    assert verdict_of(task, "-level", "always charge < 3").verdict == "proved"
    assert not is_proved(task, "-level", "always charge > 1")


class Unreadable(Drift):
    def step(self, action):
        *results, _ = super().step(action)
        return *results, {"digits": len(repr(self.level))}


def test_an_entry_of_info_that_the_model_lacks_is_only_tested():
    found = verdict_of(task_of(Unreadable), "-level", "always digits < 99")
    assert found.verdict == "tested"


class SampledStarts(Drift):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = eval(repr(float(self.level)))
        return np.array([self.level]), {}


def test_a_box_of_sampled_starts_says_so_and_only_real_starts_refute():
    task = task_of(SampledStarts)
    found = verdict_of(task, "-level", "always level < 1.1")
    assert found.verdict == "proved"
    assert "A rare start may lie outside it" in found.rests_on[1]
    # The box reaches beyond 1, but no start does.
    assert verdict_of(task, "-level", "always level < 1.001").verdict == "tested"
    [example, *_] = verdict_of(task, "-level", "always level < 0.995").counterexamples
    assert not example.scenario.state


def test_sampled_starts_must_show_their_state_as_steps_do():
    class Blinks(SampledStarts):
        def reset(self, *, seed=None, options=None):
            seen, info = super().reset(seed=seed)
            return seen if self.level < 0.99 else seen - 9, info

    found = verdict_of(task_of(Blinks), "-level", "always level < 2")
    assert (found.verdict, "shows its state otherwise" in found.why_no_proof) == ("tested", True)


def test_the_papers_starts_are_not_taken_for_gymnasiums():
    policy = policy_of(make_task("Pendulum-v1", SHORT), "0")
    plant = plant_of(variation_of(policy.task, starts="paper"))
    theta = plant.seen[0]
    assert (theta.low, theta.high) == pytest.approx((np.pi / 2, 3 * np.pi / 2), abs=0.04)


class Truncates(Drift):
    def step(self, action):
        seen, reward, terminated, _, info = super().step(action)
        return seen, reward, terminated, self.level < 0.2, info


@pytest.mark.parametrize("text", ["within 9 steps level < 0.01", "after 9 steps level < 0.01"])
def test_an_episode_cut_short_is_judged_as_it_ended(text):
    assert is_proved(task_of(Drift), "-level", text)
    assert not is_proved(task_of(Truncates), "-level", text)


def test_the_time_limit_ends_what_there_is_to_prove():
    assert is_proved(task_of(Drift), "0.2", "always level < 2.21")
    assert not is_proved(task_of(Drift), "0.2", "always level < 2.19")
    assert not is_proved(task_of(Drift), "0.2", "within 30 steps level > 1.3")


class Root(Drift):
    def step(self, action):
        self.level = np.sqrt(self.level + float(action[0]))
        return np.array([self.level]), 0.0, False, False, {}


def test_a_state_that_may_be_nan_is_never_proved():
    class Safe(Root):
        action_space = gym.spaces.Box(0, 1, (1,), np.float64)

    task = task_of(Safe)
    assert is_proved(task, "0", "always not level > 2", {"level": (0, 1)})
    assert not is_proved(task, "0", "always not level > 2", {"level": (-1e-9, 1)})


def test_a_model_that_disagrees_proves_nothing(monkeypatch):
    task = task_of(type("Changes", (Drift,), {}))
    assert verdict_of(task, "-level", "always level < 2").verdict == "proved"
    step = Drift.step
    monkeypatch.setattr(Drift, "step", lambda env, action: step(env, 0.999 * action))
    found = verdict_of(task, "-level", "always level < 2")
    assert (found.verdict, found.region) == ("tested", None)
    assert "disagrees with Gymnasium" in found.why_no_proof


def test_half_precision_is_tested_and_not_proved():
    class Half(Drift):
        action_space = gym.spaces.Box(-10, 10, (1,), np.float16)

    for text in ("everywhere push < 11", "always level < 2"):
        found = verdict_of(task_of(Half), "-level", text)
        assert (found.verdict, "half precision" in found.why_no_proof) == ("tested", True)


def test_a_named_state_is_an_input_of_its_own():
    class Lamp(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(3), Drift.action_space

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 0.0, False, False, {}

    task = task_of(Lamp)
    [state] = task.signature.inputs
    inputs = state, replace(state, name="is_off", at=0, digit=(1, None))
    task = replace(task, key="named", signature=replace(task.signature, inputs=inputs))
    name = task.signature.output.names[0]
    program = f"if {state.name} < 0.5 then is_off else -1"
    assert verdict_of(task, program, f"everywhere {name} > 0.5 or x1 > 0.5").verdict == "proved"


def test_bad_luck_is_sought_until_gymnasium_has_it():
    """Even from the highest start, failing takes a draw of 2.7 standard deviations."""
    task = task_of(partial(Drift, noise=0.1), steps=1)
    found = verdict_of(task, "-level", "after 1 steps level < 0.77")
    assert (found.verdict, found.tests[0].failures) == ("refuted", 0)


@pytest.mark.parametrize(
    ("program", "true", "false"),
    [
        ("0.01 * smooth(level, 0.2)", 1.5, 0.999),
        ("0.01 * delta(smooth(level, 0.2))", 2.5, 0.3),
        ("0.01 * smooth(total(level), 0.2)", 10.001, 9.9),
    ],
)
def test_memory_is_bounded_by_all_that_it_can_come_to_hold(program, true, false):
    assert verdict_of("Drift-v0", program, f"everywhere push < {true}").verdict == "proved"
    assert verdict_of("Drift-v0", program, f"everywhere push < {false}").verdict != "proved"
