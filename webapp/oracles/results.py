"""What runs leave for the library, and a training's results for the terminal and the API."""

from __future__ import annotations

from typing import Any

from synth_engine.errors import PolicyscopeError
from webapp.oracles import library
from webapp.oracles.models import Oracle
from webapp.runs.inputs import oracle_of
from webapp.runs.models import Run


def adopt(run: Run, steps: int = library.PAGE_STEPS) -> Oracle:
    """Keep the run's network as it now stands, or a solve's solution, in its owner's library."""
    if run.kind == "solve":
        from webapp.mdps.solves import oracle_name, solved_oracle_of

        return library.keep(run.owner, solved_oracle_of(run), oracle_name(run), steps)
    if run.kind not in ("train", "project"):
        raise PolicyscopeError(
            "Only a training, an imitation-projection or a solve makes an oracle."
        )
    if not run.iteration_count:
        raise PolicyscopeError("This run has no network yet.")
    return library.keep(run.owner, oracle_of(run), run.name, steps)


def describe_training(run: Run) -> dict[str, Any]:
    """`oracle` is the id of the best network, or None if that is not in the library."""
    oracle = library.prepare(run.owner, oracle_of(run), run.name)
    return {
        "message": run.message,
        "oracle": oracle.pk,
        "summary": oracle.summary,
        "mean_return": oracle.mean_return,
        "random_return": oracle.random_return,
        "curve": list(run.iterations.values_list("data", flat=True)),
    }
