import numpy as np
import pytest

from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import count_tokens
from synth_engine.search.dataset import Dataset
from synth_engine.search.networks import Network
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings

OUTPUT = Output("number", ("u", "v", "w"))
SIGNATURE = Signature(tuple(Input(f"s{k}", k) for k in range(10)), OUTPUT)
SPACE = ProgramSpace(SIGNATURE, builtin_dsl("control"), make_settings())


def rows_of(seed):
    x = np.random.default_rng(seed).normal(1, [1, 2, 0.5, 1, 3, 1, 1, 1, 1, 1], (1024, 10)).T
    phase = np.tanh(2 * x[0] - x[1] - 0.5)
    wanted = [3 * phase + x[2], -2 * phase + 0.4 * x[4] + 1, x[7] - x[9]]
    return Dataset.of(OUTPUT, x.T, np.transpose(wanted))


def fitted(seed, most):
    network = Network(SPACE, rows_of(0), np.random.default_rng(seed))
    for turn in range(3):
        network.refit(rows_of(turn), most)
    return network


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_feature_that_outputs_share_among_idle_inputs(seed):
    term, fresh = fitted(seed, 52).term(), rows_of(9)
    assert count_tokens(term) <= 52
    assert fresh.fidelity(evaluate(term, fresh.inputs)) > 0.999


@pytest.mark.parametrize("most", [4, 20, 120])
def test_its_size_is_that_of_its_program(most):
    network = fitted(0, most)
    assert network.size() == count_tokens(network.term()) <= most


def test_it_takes_up_a_network_however_written_and_nothing_else():
    def adopted(text):
        network = Network(SPACE, rows_of(0), np.random.default_rng(0))
        return network.adopt(SPACE.genes([text])[0], rows_of(0)) and network.term()

    text = "(let f (tanh (mul 2 (sub x1 x2))) (tuple (sub x3 f) (div (add f 1) 4) (neg x5)))"
    x = rows_of(1).inputs.T
    phase = np.tanh(2 * (x[0] - x[1]))
    wanted = np.transpose([x[2] - phase, (phase + 1) / 4, -x[4]])
    assert evaluate(adopted(text), x.T) == pytest.approx(wanted, abs=1e-5)
    assert not adopted("(tuple (mul x3 (tanh x1)) x2 x4)")


def test_weights_of_about_one_size_share_a_number_where_tokens_are_few():
    x = rows_of(0).inputs.T
    wanted = [3.02 * x[0] - 2.98 * x[3] + 3 * x[5], 1.01 * x[6] + 0.99 * x[7], x[8] - x[9]]
    rows = Dataset.of(OUTPUT, x.T, np.transpose(wanted))
    network = Network(SPACE, rows, np.random.default_rng(0))
    for _ in range(3):
        network.refit(rows, 24)
    # With a number for each, the seven weights and three constants would take 32 tokens.
    assert count_tokens(network.term()) <= 24
    assert rows.fidelity(evaluate(network.term(), rows.inputs)) > 0.999
