"""The pace that an episode must keep, where a policy can fall.

Standing still earns more than walking and falling, but leads nowhere, and its episodes are the
longest. So a search may count an episode that lags far behind the oracle's as a fall, and end it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from synth_engine.arrays import Array

if TYPE_CHECKING:
    from synth_engine.envs.episodes import Episodes

# The pace is this share of the way from a random policy's reward a step to the oracle's.
_SHARE = 0.5
# An episode may lag by this share of the oracle's lead, or so many times what its better ones do.
_SLACK, _ORACLE_SLACK = 0.025, 1.5


class Pace(NamedTuple):
    # The reward that each step should earn, and by how much a run of steps may fall short of that.
    rewards: tuple[float, ...]
    slack: float
    # What the step of a fall adds.
    forfeit: float

    @classmethod
    def of(cls, oracle: Episodes, random: Episodes, horizon: int) -> Pace | None:
        """None unless the oracle goes on for long, and random play falls sooner and earns less."""
        # An oracle may itself fall or get stuck, so only the better half of its episodes counts.
        good = oracle.take(oracle.returns >= np.median(oracle.returns))
        length = good.lengths.mean()
        fallen = random.terminated & (random.lengths < length)
        lead = good.returns.mean() - random.returns.mean()
        if length < horizon / 2 or not fallen.any() or lead <= 0:
            return None
        # An episode's last step may hold a prize or a penalty, which is no part of the pace.
        own, idle = ([rewards[:-1] for rewards in _split(each)] for each in (good, random))
        if not len(idle_rewards := np.concatenate(idle)):
            return None
        steps, least = np.concatenate([np.arange(len(each)) for each in own]), idle_rewards.mean()
        gains = np.bincount(steps, np.concatenate(own) - least, horizon)
        rewards = least + _SHARE * gains / np.bincount(steps, minlength=horizon).clip(1)
        worst = max(_lags(rewards, each).max(initial=0) for each in own)
        forfeit = np.mean(random.rewards[random.lengths.cumsum() - 1][fallen]) - least
        slack = max(_SLACK * lead, _ORACLE_SLACK * worst)
        return cls(tuple(rewards.tolist()), float(slack), min(float(forfeit), 0.0))

    def returns(self, episodes: Episodes) -> Array:
        """What each episode had earned when it fell behind, or else by its end."""
        found, wanted = [], np.array(self.rewards)
        for rewards, has_ended in zip(_split(episodes), episodes.terminated, strict=True):
            behind = np.flatnonzero(_lags(wanted, rewards[: len(rewards) - has_ended]) > self.slack)
            found.append(
                rewards[: behind[0] + 1].sum() + self.forfeit if len(behind) else rewards.sum()
            )
        return np.array(found)


def _split(episodes: Episodes) -> list[Array]:
    return np.split(episodes.rewards.astype(np.float64), episodes.lengths.cumsum()[:-1])


def _lags(wanted: Array, rewards: Array) -> Array:
    """After each step, the most that any run of steps up to it has lacked."""
    lacked = np.cumsum(wanted[: len(rewards)] - rewards)
    return np.asarray(lacked - np.minimum.accumulate(lacked).clip(None, 0))
