import pytest

import synth_engine
from tests import stand_ins

# What the public agents earn, less a margin.
LEAST = {
    "sac_Pendulum-v1": -200,
    "ppo_CartPole-v1": 499,
    "a2c_Acrobot-v1": -100,
    "ppo_MountainCarContinuous-v0": 83,
}


@pytest.mark.parametrize("name", stand_ins.RECIPES)
def test_a_stand_in_earns_about_what_the_public_agent_does(name):
    agent, statistics = stand_ins.made(f"{name}.zip"), stand_ins.made(f"{name}.vecnormalize.pkl")
    normalize = statistics if statistics.exists() else None
    earned = synth_engine.evaluate(name.split("_")[1], agent, normalize=normalize, episodes=20)
    assert earned.mean > LEAST[name]
