"""Everything that the run and compare pages ask, whether over HTTP or for an offline file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from django.http import Http404

from synth_engine import limits
from synth_engine.errors import PolicyscopeError
from webapp.inspector import comparing, history
from webapp.inspector.asking import Question, Side, read_index
from webapp.inspector.behaviour import ANSWERS
from webapp.inspector.wire import Json
from webapp.runs.models import Run
from webapp.runs.programs import holds


def about_run(run: Run, name: str, parameters: Mapping[str, str], trusted: bool) -> Json:
    """Without a `program` parameter, a question about behaviour is about the oracle."""

    def answer() -> Json:
        if name == "progress":
            after = read_index(parameters, "after", limits.ITERATIONS + 1)
            return history.news(run, after)
        if name == "iteration":
            index = read_index(parameters, "index", run.iteration_count)
            return history.iteration(run, index)
        program = parameters.get("program")
        if not (trusted or program is None or holds(run, program)):
            raise PolicyscopeError("A shared link shows only the run's own programs.")
        return _behaviour(name, Question(Side(run, program), Side(run, None), parameters, trusted))

    return _politely(answer)


def about_comparison(
    sides: Sequence[comparing.Contender], name: str, parameters: Mapping[str, str], trusted: bool
) -> Json:
    """`of` is the position of the side that a question about behaviour is about."""

    def answer() -> Json:
        if name == "summary":
            return comparing.summary(sides)
        about = sides[read_index(parameters, "of", len(sides))]
        return _behaviour(name, Question(about, sides[0], parameters, trusted))

    return _politely(answer)


def _behaviour(name: str, question: Question) -> Json:
    if name not in ANSWERS:
        raise Http404
    return ANSWERS[name](question)


def _politely(answer: Callable[[], Json]) -> Json:
    """A panel that cannot be filled says why, and the rest of the page carries on."""
    try:
        return answer()
    except PolicyscopeError as error:
        return {"unavailable": str(error)}
