import numpy as np
import pytest

from synth_engine.checking.requirements import read_requirements
from synth_engine.checking.variation import variation_of
from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.rollout.choosing import rollout_for
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import Settings
from synth_engine.steering.guards import Guards
from synth_engine.steering.margins import tightened
from synth_engine.steering.rollouts import steered_rollout

CART, DSL, BLOCK = make_task("CartPole-v1"), builtin_dsl("control"), np.arange(1)
# It falls after some forty steps.
WOBBLY = "(if (gt x3 0) a1 a0)"


def rollouts(texts, refusal=""):
    """Both kinds play the same scenarios, as those come from real resets."""
    space, wanted = ProgramSpace(CART.signature, DSL, Settings()), read_requirements(texts, CART)
    scenarios = variation_of(CART, {"action_delay": (0, 1)}).scenarios
    plain = rollout_for(CART, space, Settings(), 1, refusal, scenarios)
    guards = Guards(wanted, CART.signature, DSL)
    return space, plain, steered_rollout(plain, guards, wanted, 100.0, np.zeros((1, 4)))


@pytest.mark.parametrize(
    "texts",
    [
        ["always abs(x) < 0.1", "within 30 steps terminated"],
        ["after 20 steps theta > 0", "within 9 steps total(theta) > 0.05"],
        ["always theta < 0.06 or action < 1"],
    ],
)
def test_the_model_fines_as_gymnasium_does(texts):
    returns = []
    for refusal, blocks in (("", BLOCK), ("a test", np.arange(64))):
        space, plain, fined = rollouts(texts, refusal)
        genes = space.genes([WOBBLY])
        returns.append(fined.play(genes, blocks).returns[0, -1])
        assert np.any(returns[-1] != plain.play(genes, blocks).returns[0, -1])
    assert returns[0] == pytest.approx(returns[1], abs=0.01)


@pytest.mark.parametrize("refusal", ["", "a test"], ids=["compiled", "gymnasium"])
def test_a_counterexample_adds_its_fine_and_no_reward(refusal):
    space, _, fined = rollouts(["within 1 steps theta > -0.04"], refusal)
    genes = space.genes([WOBBLY])
    before = fined.play(genes, BLOCK).returns[0, -1]
    # Seed 0 starts at theta = -0.046, and is upright again a few steps later.
    seen = play(CART, ProgramPolicy(CART, space.term(WOBBLY)), [0], detail=True).details[0]
    late = np.argmax(seen.observations[:, 2] > -0.04) - 1
    fined.add_to_the_race([Scenario(0)], 1000.0)
    expected = -1000 * (0.5 + 0.5 * late / 500)
    assert late > 0
    assert fined.play(genes, BLOCK).returns[0, -1] - before == pytest.approx(expected, abs=0.01)
    assert fined.surcharges(genes, BLOCK, lambda: False).returns == pytest.approx(expected)


def test_a_tightened_requirement_wants_a_tenth_of_the_usual_room_to_spare():
    [wanted] = read_requirements(["after 100 steps x < 2 and not x < -1 and not terminated"], CART)
    tight, places = tightened(wanted, np.zeros((1, 4))), np.array([-0.95, -0.85, 1.75, 1.85])
    holds, _ = tight.at_moments(tight.arguments(np, [places], ()), len(places))
    assert (tight.steps, holds.tolist()) == (96, [False, True, True, False])
