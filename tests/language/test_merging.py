import numpy as np
import pytest

from synth_engine.language.branches import merged
from synth_engine.language.evaluation import evaluate
from synth_engine.language.parsing import parse
from synth_engine.language.terms import count_tokens

ROWS = np.random.default_rng(0).normal(size=(500, 3))


@pytest.mark.parametrize(
    ("text", "saved"),
    [
        ("(if (gt x1 0) 1 (if (gt x2 0) 1 2))", 1),
        ("(if (gt x1 0) 1 (if (gt x2 0) 2 1))", 1),
        ("(if (gt x1 0) (if (gt x2 0) x3 2) 2)", 1),
        ("(if (gt x1 0) (if (gt x2 0) (neg x3) 1) (neg x3))", 2),
        ("(if (gt x1 1) 1 (if (gt x2 0) 2 (if (gt x3 0) 1 2)))", 2),
        ("(if (gt x1 0) 1 (if (gt x2 0) 2 3))", 0),
    ],
)
def test_nested_ifs_that_share_a_branch_become_one(text, saved):
    term = parse(text)
    assert count_tokens(merged(term)) == count_tokens(term) - saved
    assert (evaluate(merged(term), ROWS) == evaluate(term, ROWS)).all()
