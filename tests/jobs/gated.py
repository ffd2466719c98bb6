"""Real runs that wait at a test's gate, with an iteration computed but not stored."""

from dataclasses import replace

from tests.jobs.counting import misbehave
from webapp.checks.kinds import CHECK as REAL_CHECK
from webapp.extractions.kinds import EXTRACT as REAL_EXTRACT
from webapp.oracles.kinds import TRAIN as REAL_TRAIN


def gated(kind):
    def steps(run, checkpoint, should_stop):
        for step in kind.steps(run, checkpoint, should_stop):
            if run.iteration_count == run.details.get("at"):
                misbehave(run.details, should_stop)
            yield step

    return replace(kind, steps=steps)


CHECK, EXTRACT, TRAIN = map(gated, (REAL_CHECK, REAL_EXTRACT, REAL_TRAIN))
