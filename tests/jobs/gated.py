"""Real extractions that wait at a test's gate, with an iteration computed but not stored."""

from dataclasses import replace

from tests.jobs.counting import misbehave
from webapp.runs import kinds


def steps(run, checkpoint, should_stop):
    for step in kinds.EXTRACT.steps(run, checkpoint, should_stop):
        if step.data["index"] == run.details.get("at"):
            misbehave(run.details, should_stop)
        yield step


EXTRACT = replace(kinds.EXTRACT, steps=steps)
