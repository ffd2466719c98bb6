"""The returns that a finished run reports: from Gymnasium, on episodes that chose nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from synth_engine.envs.episodes import Episodes
from synth_engine.records import Entry, Estimate

# Gymnasium takes about half a second for this many steps, and the search may have taken only five.
TEST_STEPS = 40_000


def with_test_returns(
    front: Sequence[Entry], recommended: int, test: Callable[[str], Episodes], steps: float
) -> tuple[Entry, ...]:
    """Test the recommended program, then longer and shorter ones until `steps` are spent."""
    tested = list(front)
    for index in sorted(range(len(front)), key=lambda i: (i < recommended, abs(i - recommended))):
        played = test(front[index].program)
        tested[index] = replace(front[index], test=Estimate.of(played.returns))
        steps -= played.lengths.sum()
        if steps <= 0:
            break
    return tuple(tested)
