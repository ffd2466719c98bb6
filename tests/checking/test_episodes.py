"""`always`, `within` and `after`. Above all, what is false is never proved."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import binomtest

import tests.checking.plants  # noqa: F401
from benchmarks.checking import CLAIMS
from synth_engine.checking.requirements import read_requirements
from synth_engine.checking.verdicts import Tally
from synth_engine.checking.verifying import quick_verdicts, verdicts
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, play
from tests.checking.cases import policy_of, prover_for, verdict_of

DRIFT = "Drift-v0"
# Under `-level`, the level halves at each step.
TRUE_AND_FALSE = [
    ("-level", "always level < {}", 1.001, 0.999, None),
    ("-level", "within 3 steps level < {}", 0.126, 0.124, None),
    ("-level", "after 3 steps level < {}", 0.126, 0.124, None),
    ("-level", "after 1 steps abs(push) < {}", 0.501, 0.499, None),
    ("-level", "after 2 steps spent < {}", 0.501, 0.499, None),
    ("-level", "always abs(delta(push)) < {}", 0.501, 0.499, None),
    ("-level", "always total(spent) < {}", 2.001, 1.99, None),
    ("-level", "after 2 steps level < {}", 0.641, 0.639, {"gain": (0.2, 0.6)}),
    ("-level", "after 1 steps level < {}", 1.501, 1.499, {"level": (2, 3)}),
    ("-level", "always level > {}", -0.251, -0.249, {"action_delay": (0, 1)}),
    ("-2 * level", "after 1 steps level < {}", 0.101, 0.09, {"sensor_noise": (0, 0.1)}),
    ("-previous(level)", "always level > {}", -0.251, -0.249, None),
    ("2", "within {} steps terminated", 6, 4, None),
    ("-2", "after {} steps low", 2, 1, None),
    # It ends near 5, by step 6, and so stays.
    ("2", "after 15 steps level < {}", 6.001, 5.9, None),
]


@pytest.mark.parametrize(("program", "text", "true", "false", "vary"), TRUE_AND_FALSE)
def test_a_claim_is_proved_and_its_neighbour_refuted(program, text, true, false, vary):
    assert verdict_of(DRIFT, program, text.format(true), vary).verdict == "proved"
    assert verdict_of(DRIFT, program, text.format(false), vary).verdict == "refuted"
    assert not prover_for(DRIFT, program, text.format(false), vary).is_complete


@pytest.mark.parametrize("claim", CLAIMS[:3], ids=lambda claim: claim.env)
def test_the_classic_claims(claim):
    true, false = map(claim.requirement.format, (claim.true, claim.false))
    assert verdict_of(claim.env, claim.program, true, claim.vary).verdict == "proved"
    found = verdict_of(claim.env, claim.program, false, claim.vary, effort=0.02)
    assert found.verdict == "refuted"
    assert 0.3 < found.region.share < 1
    assert not prover_for(claim.env, claim.program, false, claim.vary).is_complete


def test_all_four_variables_of_the_cart_pole():
    program = "if 0.1 * x + 0.15 * x_dot + theta + 0.2 * theta_dot > 0 then right else left"
    assert (
        verdict_of("CartPole-v1", program, "always not terminated", effort=0.2).verdict == "proved"
    )


def test_a_failure_that_hangs_on_the_last_digits_is_repeated_in_gymnasium():
    claim = CLAIMS[3]
    found = verdict_of(claim.env, claim.program, "always abs(x) < 0.63", effort=0.1)
    assert (found.verdict, found.tests[0].failures) == ("refuted", 0)


@pytest.mark.parametrize("step", [0, 3])
def test_a_failure_one_millionth_wide_is_found(step):
    spot = 0.6180339 / 2**step
    program = f"if abs(level - {spot}) < {5e-7 / 2**step} and level > 0.07 then -10 else -level"
    found = verdict_of(DRIFT, program, "always level > -1")
    assert found.verdict == "refuted"
    assert found.region.share > 0.999
    assert not prover_for(DRIFT, program, "always level > -1").is_complete


def test_a_counterexample_fails_in_an_environment_of_ones_own():
    claim = CLAIMS[2]
    [example, *_] = verdict_of(
        claim.env, claim.program, "within 106 steps terminated"
    ).counterexamples
    env, policy = gym.make(claim.env), policy_of(claim.env, claim.program)
    observation = env.reset(seed=example.scenario.seed)[0]
    if "position" in example.changes:
        env.unwrapped.state = np.array([example.changes["position"], 0])
        observation = env.unwrapped.state.astype(np.float32)
    assert -0.6 <= env.unwrapped.state[0] <= -0.4
    for _ in range(106):
        observation, _, terminated, _, _ = env.step(policy(observation[None]).item())
        assert not terminated


def test_falling_over_is_no_way_to_meet_after():
    found = verdict_of("CartPole-v1", "left", "after 400 steps abs(theta) < 0.1")
    assert found.verdict == "refuted"
    assert found.counterexamples[0].step < 20


def test_a_proof_under_noise_states_its_bound():
    vary, text = {"noise": (0.1, 0.1)}, "after 1 steps level < 0.41"
    found = verdict_of(DRIFT, "-2 * level", text, vary)
    assert found.verdict == "proved"
    assert "Every normal draw within 4 standard deviations." in found.rests_on
    assert verdict_of(DRIFT, "-2 * level", text, vary, noise_bound=4.2).verdict != "proved"


def test_only_the_starts_that_meet_it_are_painted():
    found = verdict_of(DRIFT, "-level", "after 1 steps level < 0.3")
    assert found.region.names == ("level",)
    assert 0.599 < found.region.share <= 0.6
    assert max(high[0] for _, high in found.region.boxes) <= 0.6
    assert found.tests[1].failures / found.tests[1].trials == pytest.approx(0.4, abs=0.03)


def test_what_is_painted_is_proved_for_every_value_of_a_range():
    found = verdict_of(DRIFT, "-level", "after 1 steps level < 0.3", {"gain": (0.25, 0.75)})
    assert found.region.names == ("level",)
    assert 0.39 < max(high[0] for _, high in found.region.boxes) <= 0.4


def test_without_a_model_the_verdict_is_a_count_and_a_reason():
    oracle = policy_of("Opaque-v0", "2")
    found = verdict_of("Opaque-v0", "-level", "always level < 2", episodes=30, oracle=oracle)
    assert (found.verdict, found.tests[0].trials, found.oracle.failures) == ("tested", 30, 30)
    assert "plants.py, line" in found.why_no_proof


def test_without_a_model_optimising_finds_what_sampling_missed():
    vary = {"gain": (0.1, 2.01)}
    found = verdict_of("Opaque-v0", "-level", "always abs(level) < 1.0001", vary, episodes=40)
    assert (found.verdict, found.tests[0].failures) == ("refuted", 0)


def test_a_keyword_that_the_constructor_works_on_is_tested_and_not_proved():
    found = verdict_of(DRIFT, "-level", "always abs(level) < 2", {"size": (0.9, 1.1)})
    assert (found.verdict, found.why_no_proof[-10:]) == ("tested", "from size.")
    assert (
        verdict_of(DRIFT, "-level", "always abs(level) < 2", {"size": (0.1, 0.2)}).verdict
        == "refuted"
    )


@pytest.mark.parametrize(("trials", "failures"), [(200, 0), (50, 3), (1_000_000, 0)])
def test_the_bound_is_clopper_and_pearsons(trials, failures):
    interval = binomtest(failures, trials, alternative="less").proportion_ci(0.95)
    assert Tally(trials, failures, "").bound == pytest.approx(interval.high)


def test_a_search_gets_scenarios_on_training_seeds():
    policy = policy_of(DRIFT, "-level")
    [found] = quick_verdicts(policy, read_requirements(["after 1 steps level < 0.49"], policy.task))
    scenarios = [each.scenario for each in found.counterexamples]
    assert min(scenario.seed for scenario in scenarios) >= FIRST_TRAINING_SEED
    played = play(policy.task, policy, scenarios, detail=True)
    assert all(detail.observations[1, 0] >= 0.49 for detail in played.details)


def test_threads_change_nothing_and_a_stop_gives_no_verdict():
    policy = policy_of(DRIFT, "-level")
    wanted = read_requirements(["after 1 steps level < 0.3"], policy.task)
    one, two = (next(verdicts(policy, wanted, effort=0.02, episodes=4, threads=n)) for n in (1, 2))
    assert (one.region, one.tests, one.lines) == (two.region, two.tests, two.lines)
    assert not list(verdicts(policy, wanted, should_stop=lambda: True))


def test_what_only_the_extremes_of_noise_break_is_tested_and_says_so():
    found = verdict_of(DRIFT, "-0.2 * level", "always level < 3", {"noise": (0.1, 0.1)})
    assert found.verdict == "tested"
    assert "if the noise keeps to its bounds" in found.why_no_proof


def test_the_share_counts_every_delay_and_the_painted_part_holds_for_all():
    # Two steps bring the level to a quarter of its start, or with a delay to nothing.
    found = verdict_of(DRIFT, "-level", "within 2 steps level < 0.1", {"action_delay": (0, 1)})
    assert found.region.share == pytest.approx((0.4 + 1) / 2, abs=0.01)
    assert found.tests[1].failures / found.tests[1].trials == pytest.approx(0.3, abs=0.03)
    assert 0.39 < max(high[0] for _, high in found.region.boxes) <= 0.4


def test_an_episode_refutes_everywhere_where_that_takes_memory():
    found = verdict_of(DRIFT, "0.1 * total(1)", "everywhere push < 1")
    assert (found.verdict, found.tests[0].failures) == ("refuted", 0)
    assert found.counterexamples[0].step >= 9


def test_everywhere_is_painted_over_the_angle_that_heatmaps_show():
    found = verdict_of("Pendulum-v1", "2 * sin_theta", "everywhere torque < 1")
    assert (found.region.names, round(found.region.share, 2)) == (("theta",), 0.75)
    lows, highs = np.array(found.region.boxes)[:, :, 0].T
    assert np.all((highs <= np.pi / 6) | (lows >= 5 * np.pi / 6))
    assert np.sum(highs - lows) == pytest.approx(4 * np.pi / 3, abs=0.01)
