import pytest

from synth_engine.search.evaluator import Evaluator
from synth_engine.search.pool import Pool
from synth_engine.search.tidying import tidy
from tests.search.bench import ROWS, SPACE


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("(max -60000000000000 x2)", "x2"),
        ("(if (gt x1 5) x3 (min x2 7))", "x2"),
        ("(max x2 x3)", "(max x2 x3)"),
    ],
)
def test_only_a_side_that_no_row_takes_is_left_out(given, shown):
    assert tidy(SPACE.genes([given]), [ROWS], Evaluator(SPACE, Pool()), by_loss=False) == [shown]
