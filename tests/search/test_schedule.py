import pytest

from synth_engine.search import schedule
from tests.search.bench import Bench


def front_that_lacks(share_of_lead):
    bench = Bench(lambda constants, scenario: -10 * share_of_lead, goal="match")
    bench.race(["(mul 2 x1)"])
    return bench.front


@pytest.mark.parametrize(
    ("lacks", "islands", "times"),
    [(0.0, 0, 1), (0.1, 0, 1), (0.6, 0, 2), (0.0, 16, 1), (0.1, 16, 2), (0.6, 16, 2)],
)
def test_a_run_that_stays_behind_works_harder(lacks, islands, times):
    front = front_that_lacks(lacks)
    early, late = (schedule.effort(front, islands, progress) for progress in (0.1, 0.5))
    assert late == times * early
