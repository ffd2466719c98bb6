from dataclasses import replace

import numpy as np
import pytest

from synth_engine.envs.task import task_of
from synth_engine.language.dsl import builtin_dsl
from synth_engine.search import grafting
from synth_engine.search.arenas.stepped import SteppedArena
from synth_engine.search.grafting import best_graft, grafts
from synth_engine.search.imitation import Imitation
from synth_engine.search.pool import Pool
from synth_engine.search.rounding import rounded
from synth_engine.search.space import Space
from synth_engine.settings import make_settings
from tests.search.glider import Glider

GLIDER = task_of("Glider", Glider, horizon=25)
CONTROL = builtin_dsl("control")
# The first action pushes one way, wherever the glider is.
DRIFTING = "(tuple 0.5 (mul -3 x2))"


def space_of(dsl=CONTROL, **choices):
    return Space(GLIDER.signature, dsl, make_settings(**choices))


def race(program, seed=0, stop=lambda: False):
    space, pool, rng = space_of(), Pool(1, stop), np.random.default_rng(seed)
    arena, inputs = SteppedArena(GLIDER, space, "gymnasium", pool), rng.uniform(-2, 2, (256, 2))
    (genes,) = space.genes([program])
    winner = best_graft(genes, 1.0, arena, Imitation(space, pool), inputs, rng)
    return space.text(genes if winner is None else winner)


def test_a_graft_is_scaled_to_its_constant_and_its_input():
    space = space_of()
    # The second input is always zero, and so is the second constant.
    found = grafts(
        space.genes(["(tuple 2 0)"])[0], space, np.array([[0.9, 0.0], [-0.9, 0.0]]), None
    )
    assert list(map(space.text, rounded(found, 3))) == [
        "(tuple (add (mul 1 x1) 2) 0)",
        "(tuple (add (mul -1 x1) 2) 0)",
    ]


@pytest.mark.parametrize(
    "space",
    [space_of(max_tokens=8), space_of(replace(CONTROL, primitives=("mul", "sub")))],
    ids=["no room", "no addition"],
)
def test_grafts_keep_to_the_limit_and_the_dsl(space):
    assert not len(grafts(space.genes([DRIFTING])[0], space, np.ones((2, 2)), None))


def test_too_many_grafts_are_sampled(monkeypatch):
    space, rng = space_of(), np.random.default_rng(0)
    arguments = space.genes([DRIFTING])[0], space, np.ones((2, 2)), rng
    every = set(map(space.text, grafts(*arguments)))
    monkeypatch.setattr(grafting, "MOST_GRAFTS", 3)
    some = set(map(space.text, grafts(*arguments)))
    assert (len(every), len(some), len(some & every)) == (8, 3, 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_race_finds_the_missing_feedback(seed):
    assert race(DRIFTING, seed).startswith("(tuple (add (mul -0.")
    assert race(DRIFTING, seed).endswith(" x1) 0.5) (mul -3 x2))")


def test_a_program_that_no_graft_improves_is_left_alone():
    # It reaches the origin as fast as the actions' bounds allow.
    best = "(tuple (div x1 -0.3) (div x2 -0.3))"
    assert race(best) == best


def test_a_stop_leaves_the_program_alone():
    assert race(DRIFTING, stop=lambda: True) == DRIFTING
