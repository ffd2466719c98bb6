from dataclasses import replace

import numpy as np
import pytest

from synth_engine.checking.variation import variation_of
from synth_engine.dagger import extract
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.parsing import parse
from synth_engine.oracles.loading import load_oracle
from synth_engine.oracles.program import ProgramOracle
from synth_engine.search.checkpoint import Checkpoint
from synth_engine.settings import make_settings
from tests.checking import plants  # noqa: F401
from tests.checking.cases import verdict_of
from tests.services import shared_file

PENDULUM, DRIFT, OPAQUE = map(make_task, ("Pendulum-v1", "Drift-v0", "Opaque-v0"))
# It halves the level at each step, from somewhere in [0, 1).
HALVING = "(neg x1)"


def run(task, oracle, *requirements, resume=None, stop=lambda: False, **choices):
    oracle = ProgramOracle(task, oracle) if isinstance(oracle, str) else oracle
    chosen = {"iterations": 2, "effort": 0.1, "threads": 1, "requirements": requirements} | choices
    return list(
        extract(task, oracle, builtin_dsl("control"), make_settings(**chosen), resume, stop)
    )


def levels(task, program):
    """(episodes, moments), in Gymnasium."""
    played = play(task, ProgramPolicy(task, parse(program)), TEST_SEEDS, detail=True)
    return np.array([each.observations[:, 0] for each in played.details])


@pytest.mark.published
def test_a_public_agents_program_is_proved_to_use_less_torque():
    wanted = "everywhere abs(torque) < 1.6"
    oracle = load_oracle(str(shared_file("agents/ppo_Pendulum-v1.zip")), PENDULUM)
    best = run(PENDULUM, oracle, wanted, iterations=4, effort=1)[-1].best
    assert verdict_of(PENDULUM, best.program, wanted).verdict == "proved"
    assert best.test.mean >= -205


@pytest.mark.parametrize("goal", ["match", "return", "fidelity"])
def test_every_program_of_the_front_is_guarded_within_the_limit_on_tokens(goal):
    wanted = "everywhere abs(push) < 0.4 and (level > -3 or push > 0.3)"
    oracle, effort = (None, 0.6) if goal == "return" else (HALVING, 0.1)
    last = run(DRIFT, oracle, wanted, goal=goal, max_tokens=22, effort=effort)[-1]
    for entry in last.front:
        assert verdict_of(DRIFT, entry.program, wanted).verdict == "proved"
        assert entry.tokens == len(entry.program.split()) <= 22
    assert np.abs(levels(DRIFT, last.best.program)[:, -1]).max() < 0.05


def test_a_guard_that_would_crowd_out_the_program_is_given_up():
    wanted = "everywhere level < 2 or push < 0"
    last = run(DRIFT, HALVING, wanted, max_tokens=8)[-1]
    assert (last.best.program, last.shortfall) == (HALVING, "")


def test_a_program_that_needs_no_guard_gets_none():
    last = run(DRIFT, "(neg (tanh x1))", "everywhere abs(push) < 1.5", goal="fidelity")[-1]
    assert last.best.program in ("(neg (tanh x1))", "(tanh (neg x1))")


@pytest.mark.parametrize(
    ("task", "wanted", "holds"),
    [
        (DRIFT, "always level > -0.001 and spent < 0.5", lambda x: np.abs(np.diff(x)) < 0.25),
        (DRIFT, "within 3 steps level < -0.05", lambda x: x[:, :4].min(axis=1) < -0.05),
        (DRIFT, "after 10 steps level > 0.02", lambda x: x[:, 10:] > 0.02),
        (OPAQUE, "after 2 steps abs(level) < 0.1", lambda x: np.abs(x[:, 2:]) < 0.1),
    ],
    ids=["always", "within", "after", "in Gymnasium"],
)
def test_the_recommended_program_meets_what_its_oracle_does_not(task, wanted, holds):
    # Gymnasium affords few episodes, so there only a gain is sought.
    tuning = {"start_program": "(mul -1 x1)", "constants_only": True, "effort": 0.3}
    last = run(task, HALVING, wanted, iterations=3, **tuning if task is OPAQUE else {})[-1]
    assert not holds(levels(task, HALVING)).all()
    assert holds(levels(task, last.best.program)).all()
    assert last.played_in.startswith("Gymnasium" if task is OPAQUE else "a compiled model")
    assert "fails" not in last.shortfall


def test_an_impossible_requirement_is_said_and_no_fine_is_reported():
    last = run(DRIFT, HALVING, "always level < 0.5", "always level > -9")[-1]
    assert "this one fails “always level < 0.5”, so" in last.shortfall
    assert last.best.validation.mean == pytest.approx(last.best.test.mean, abs=0.1)
    for entry in last.front:
        true = -np.abs(levels(DRIFT, entry.program)[:, 1:]).sum(axis=1).mean()
        assert entry.validation.mean == pytest.approx(true, rel=0.25, abs=0.02)


def test_a_continued_run_gives_what_an_unbroken_one_does():
    wanted = "always level < 0.9", "everywhere push > -0.8"
    choices = {"iterations": 3, "vary": {"gain": (0.4, 0.6)}}
    whole = run(DRIFT, HALVING, *wanted, **choices)
    rest = run(DRIFT, HALVING, *wanted, resume=whole[0].checkpoint, **choices | {"threads": 2})
    assert Checkpoint.unpack(whole[0].checkpoint).steering["counterexamples"]
    for one, other in zip(whole[1:], rest, strict=True):
        assert replace(one, seconds=0, checkpoint=b"") == replace(other, seconds=0, checkpoint=b"")

    damaged = Checkpoint.unpack(whole[0].checkpoint)
    damaged.steering["counterexamples"][0][1]["__class__"] = 1.0
    with pytest.raises(PolicyscopeError, match="checkpoint"):
        run(DRIFT, HALVING, *wanted, resume=damaged.pack(), **choices)


def test_a_stopped_run_claims_nothing_that_it_has_not_checked():
    [last] = run(DRIFT, HALVING, "after 10 steps level > 0.02", stop=lambda: True)
    assert "ended before any program was found to meet" in last.shortfall


@pytest.mark.parametrize(
    ("task", "goal"), [(DRIFT, "match"), (OPAQUE, "return")], ids=["compiled", "gymnasium"]
)
def test_a_search_across_delays_does_better_under_delay(task, goal):
    ranges, abrupt = {"action_delay": (1, 2)}, "(mul -2 x1)"
    late = variation_of(task, ranges).scenarios(TEST_SEEDS)
    last = run(task, abrupt, goal=goal, effort=0.2, vary=ranges)[-1]
    theirs, own = (
        play(task, ProgramPolicy(task, parse(program)), late).returns.mean()
        for program in (abrupt, last.best.program)
    )
    # With no delay the oracle is perfect, and earns 0.
    assert last.oracle_validation.mean == pytest.approx(theirs, rel=0.5)
    assert own > theirs / 4
    assert last.played_in.endswith("varying action_delay")
