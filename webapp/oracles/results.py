"""What runs leave for the library, and a training's results for the terminal and the API."""

from __future__ import annotations

from typing import Any

from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.stored import StorableOracle
from webapp.oracles import library
from webapp.oracles.models import TRAINED_HERE, Oracle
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
    return library.settle(trained(run, oracle_of(run)))


def trained(run: Run, network: StorableOracle) -> Oracle:
    """The row of one of the run's networks: the library's, or a measured one not saved yet."""
    row = library.prepare(run.owner, network, run.name)
    if row.pk is None:
        row.fact_list.append(TRAINED_HERE)
    return row


def describe_training(run: Run) -> dict[str, Any]:
    """`oracle` is the id of the best network, or None if that is not in the library."""
    oracle = trained(run, oracle_of(run))
    return {
        "message": run.message,
        "oracle": oracle.pk,
        "summary": oracle.summary,
        "mean_return": oracle.mean_return,
        "random_return": oracle.random_return,
        "curve": list(run.iterations.values_list("data", flat=True)),
    }
