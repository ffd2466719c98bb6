import numpy as np
import pytest

from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.evaluation import evaluate, line_values
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import count_tokens
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.dataset import Dataset
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings

OUTPUT = Output("number", ("u",))
SIGNATURE = Signature((Input("kelvin", 0), Input("drift", 1), Input("level", 2)), OUTPUT)
INPUTS = np.random.default_rng(0).normal([293, 0, 0], [1, 1e-3, 1], (256, 3))


def adapted(targets):
    space = ProgramSpace(SIGNATURE, builtin_dsl("control"), make_settings())
    return space.adapted(Dataset.of(OUTPUT, INPUTS, targets), remembers=False)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("(tanh (mul 700 x2))", 4),
        ("(mul (tanh (mul 700 x2)) x3)", 6),
        ("(add (mul 300 x2) (abs (sub x1 293)))", 8),
        ("(if (gt x2 0.002) x3 (neg x3))", 7),
    ],
)
def test_genes_count_the_tokens_that_are_shown(text, tokens):
    space = adapted(INPUTS[:, 2])
    assert space.grammar.count_tokens(space.genes([text])) == [tokens]


def test_a_scaled_input_with_no_constant_to_take_in_its_factor_pays_for_one():
    space = adapted(INPUTS[:, 2])
    (scale,) = [axis.scale for source, axis in space.layout.columns if source == "x2"]
    genes = space.genes([f"(add (tanh (mul {1 / scale} x2)) x3)"])
    assert not (genes["symbol"] == CONSTANT).any()
    assert space.grammar.count_tokens(genes) == [count_tokens(space.decode(genes[0]))] == [6]


@pytest.mark.parametrize(
    "text",
    [
        "(add (mul -2400 (sub x1 293.3)) (mul 9e5 x2))",
        "(if (gt x2 0.001) (mul 3000 (pow (abs x3) 1.5)) (mul 700 (tanh (div x3 0.3))))",
    ],
)
def test_programs_of_one_shape_keep_their_own_constants_when_lowered(text):
    space, rng = adapted(4000 + 2000 * INPUTS[:, 2]), np.random.default_rng(0)
    for _ in range(20):
        genes = space.genes([text])[0]
        genes["value"] *= rng.uniform(0.5, 1.5, len(genes))
        wanted = evaluate(space.decode(genes), INPUTS, space.dsl)
        program = space.lowered(genes)
        found = line_values(program, program.outputs, INPUTS)
        assert found == pytest.approx(wanted, rel=1e-4, abs=0.1)
