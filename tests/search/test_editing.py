import numpy as np
import pytest

from synth_engine.envs.task import make_task
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.kernels.evolution import propose
from synth_engine.search.pool import Pool
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings


def children_of(env_id, dsl, text, count):
    signature, rng = make_task(env_id).signature, np.random.default_rng(0)
    space = ProgramSpace(signature, builtin_dsl(dsl), make_settings())
    parents, inputs = space.genes([text]), rng.uniform(-1, 1, (256, len(signature.inputs)))
    rows = Dataset.of(signature.output, inputs, evaluate(space.term(text), inputs, space.dsl))
    children, bounds = np.repeat(parents, count, axis=0), np.full(space.max_tokens + 1, np.inf)
    scratch = Evaluator(space, Pool()).scratch
    kept = propose(scratch, rows.tiles, rows.tiles, bounds, parents, children, 10**9, 0)[0]
    assert kept == count
    return space, children


@pytest.mark.parametrize(
    ("env_id", "dsl", "text"),
    [
        ("Pendulum-v1", "control", "(if (gt x1 0.8) (sub (mul -6 x2) x3) (tanh (add x3 x1)))"),
        ("Pendulum-v1", "paper-pendulum", "(if (gt x1 x2) (sub x2 x3) (sign x3))"),
        ("MountainCar-v0", "control", "(if (gt x2 0) a2 (if (lt (add x1 x2) -0.5) a1 a0))"),
        (
            "LunarLanderContinuous-v3",
            "control",
            "(let f (tanh (sub x1 x3)) (tuple (add (mul 2 f) x4) (sub (mul x5 f) x6)))",
        ),
    ],
)
def test_every_child_is_a_well_typed_program_within_the_size(env_id, dsl, text):
    space, children = children_of(env_id, dsl, text, 3000)
    assert all(map(space.grammar.is_program, children))
    assert np.isfinite(children["value"][children["symbol"] == CONSTANT]).all()
    assert space.grammar.count_tokens(children).max() <= space.max_tokens


def test_a_term_often_moves_into_a_function_in_one_step():
    space, children = children_of("Pendulum-v1", "control", "(add (tanh (mul x1 x2)) x3)", 2000)
    moved = space.genes(["(tanh (add (mul x1 x2) x3))"])[0]["symbol"][:7]
    assert (children["symbol"][:, :7] == moved).all(axis=1).sum() >= 5
