from dataclasses import replace

import numpy as np
import pytest

from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.evaluation import evaluate
from synth_engine.language.printing import sexpr
from synth_engine.language.signature import Output
from synth_engine.search.dataset import Dataset
from synth_engine.search.regression import formulas, growing_trees

CONTROL = builtin_dsl("control")
THREE = Output("discrete", ("left", "stay", "right"))


def test_a_threshold_that_sets_one_row_apart_is_found():
    inputs = np.column_stack([np.zeros(1000), np.arange(1000.0)])
    labels = (inputs[:, 1] > 499).astype(int) + (inputs[:, 1] > 998)
    trees = growing_trees(Dataset.of(THREE, inputs, labels), range(2), CONTROL, 40)
    assert list(map(sexpr, trees)) == [
        "(if (gt x2 499.5) a1 a0)",
        "(if (gt x2 499.5) (if (gt x2 998.5) a2 a1) a0)",
    ]


@pytest.mark.parametrize("seed", range(5))
def test_each_tree_chooses_as_scikit_learns_with_as_many_leaves(seed):
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng(seed)
    inputs, weights = rng.normal(size=(500, 3)).astype(np.float32), rng.uniform(0.1, 1, 500)
    labels = (inputs + rng.normal(size=(500, 3))).argmax(axis=1)
    dataset = replace(Dataset.of(THREE, inputs.astype(float), labels), weights=weights)
    trees = list(growing_trees(dataset, range(3), CONTROL, 20))
    assert len(trees) == 8
    for leaves, tree in enumerate(trees, 2):
        theirs = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
        expected = theirs.fit(inputs, labels, weights).predict(inputs)
        assert evaluate(tree, dataset.inputs)[:, 0].tolist() == expected.tolist()


def test_no_tree_is_grown_that_the_dsl_cannot_write():
    dataset = Dataset.of(THREE, np.arange(6.0)[:, None], np.arange(6) // 2)
    assert list(growing_trees(dataset, [0], CONTROL, 40))
    assert not list(growing_trees(dataset, [0], replace(CONTROL, free_constants=False), 40))
    assert not list(growing_trees(dataset, [0], replace(CONTROL, primitives=("if", "add")), 40))


def test_sums_grow_by_the_columns_that_explain_most():
    inputs = np.random.default_rng(0).normal(size=(200, 4))
    *_, second, _, _ = formulas(inputs, 5 * inputs[:, 2] - inputs[:, 0] + 3, range(4), CONTROL, 40)
    assert sexpr(second) == "(add (add (mul 5 x3) (mul -1 x1)) 3)"
