"""Environments as people write them compile, and follow Gymnasium on episodes of their own."""

import pytest

from synth_engine.model.comparing import wandering
from synth_engine.model.compiling import recheck
from tests.model.making import compiled, task_for
from tests.model.styles import STYLES


@pytest.mark.parametrize("plant", STYLES)
def test_every_step_is_gymnasiums(plant):
    compiled(task := task_for(plant, 60))
    refusal = recheck(task, [wandering(task, 7, 3, False)], range(2))
    assert refusal is None, str(refusal)
