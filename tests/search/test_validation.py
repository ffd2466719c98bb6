import numpy as np
import pytest

from synth_engine.search.validation import short_segments


@pytest.mark.parametrize(
    ("leads", "horizon", "steps", "short"),
    [
        ([130, 160, 190, 150, 220, 250, 280, 280], 1600, 1400, 2),
        ([0, 0, 0, 0, 20, 45, 70, 95], 200, 105, 6),
        ([300, 350, 440, 450, 450, 450, 450, 450], 1000, 320, 4),
        ([0] * 8, 200, 200, 8),
    ],
    ids=["a gait", "a late reward", "a landing", "no lead"],
)
def test_a_short_episode_lasts_until_it_tells(leads, horizon, steps, short):
    assert short_segments(np.array(leads, float), horizon, steps) == short
