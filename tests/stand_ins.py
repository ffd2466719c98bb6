"""Agents in place of public ones: Stable-Baselines3's own models, taught to copy a good policy."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np


def swing_up(rows):
    from synth_engine.envs.task import make_task
    from synth_engine.oracles.loading import load_oracle

    # SAC's actions run from -1 to 1.
    return load_oracle("pendulum-td3", make_task("Pendulum-v1")).act(rows) / 2


def pendulum_states(rng, count):
    angle = rng.uniform(-np.pi, np.pi, count) * rng.choice([0.2, 1], count)
    return np.column_stack([np.cos(angle), np.sin(angle), rng.normal(0, 3, count)])


def around_zero(*spreads):
    return lambda rng, count: rng.normal(0, spreads, (count, len(spreads)))


# The states to learn from, the teacher, and whether the agent comes with VecNormalize's statistics.
RECIPES = {
    "sac_Pendulum-v1": (pendulum_states, swing_up, False),
    "ppo_CartPole-v1": (around_zero(1, 1, 0.1, 0.5), lambda x: x @ [0.1, 0.5, 10, 2] > 0, False),
    "a2c_Acrobot-v1": (around_zero(1, 1, 1, 1, 2, 4), lambda x: 2 * (x[:, 5] > x[:, 4]), True),
    "ppo_MountainCarContinuous-v0": (around_zero(0.6, 0.02), lambda x: np.sign(x[:, 1:]), True),
}


def made(file_name):
    name = file_name.partition(".")[0]
    assert name in RECIPES, f"Nothing stands in for {file_name}. Mark the test as `published`."
    return _folder_with(name) / file_name


@cache
def _folder_with(name):
    import stable_baselines3
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    folder = Path(tempfile.mkdtemp(prefix="policyscope-agent-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (algorithm, env_id), (states, teacher, is_normalised) = name.split("_"), RECIPES[name]
    rows = states(np.random.default_rng(0), 8192).astype(np.float32)
    env, labels = make_vec_env(env_id), torch.as_tensor(teacher(rows), dtype=torch.float32)
    if is_normalised:
        env = VecNormalize(env)
        env.obs_rms.update(rows)
        rows = env.normalize_obs(rows)
        env.save(folder / f"{name}.vecnormalize.pkl")
    kind = getattr(stable_baselines3, algorithm.upper())
    model = kind("MlpPolicy", env, seed=0, device="cpu", policy_kwargs={"net_arch": [64, 64]})
    policy, rows = model.policy, torch.as_tensor(rows)
    optimiser = torch.optim.Adam(policy.parameters(), 0.005)
    for batch in torch.randint(len(rows), (600, 256)):
        if labels.ndim == 1:
            loss = -policy.get_distribution(rows[batch]).log_prob(labels[batch]).mean()
        else:
            loss = (policy._predict(rows[batch], deterministic=True) - labels[batch]).abs().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    # An agent that has played remembers an observation, which shows whether it was normalised.
    model.learn(0)
    model.save(folder / f"{name}.zip")
    return folder
