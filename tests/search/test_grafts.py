import numpy as np
import pytest

from synth_engine.search.grafts import grafts
from tests.search.bench import ROWS, SPACE, Bench


def grafted(text):
    bench = Bench(lambda constants, scenario: 0.0)
    found = grafts(SPACE.genes([text])[0], ROWS, bench.evaluator, bench.rng)
    return found, bench.evaluator


def test_a_constant_comes_to_depend_on_each_input_either_way():
    found, evaluator = grafted("0.4")
    inputs = ROWS.inputs[:256]
    outputs = evaluator.outputs(found, ROWS, 256)[:, :256, 0]
    weights = np.linalg.lstsq(inputs, (outputs - 0.4).T)[0].T
    reach = np.diag(0.7 * 0.4 / np.sqrt(np.mean(ROWS.inputs**2, axis=0)))
    wanted = np.concatenate([reach, -reach])
    assert np.array(sorted(weights.round(4).tolist())) == pytest.approx(
        np.array(sorted(wanted.tolist())), abs=1e-3
    )


def test_a_graft_that_changes_no_action_is_left_out():
    assert len(grafted("(max x1 (min -50 -60))")[0]) == 0
    assert len(grafted("(max x1 -0.5)")[0]) > 0
