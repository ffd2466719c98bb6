"""The solve kind of run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from synth_engine.mdp.settings import SolveSettings
from webapp.mdps.solves import Outcome, SolveDetails
from webapp.runs.registry import Kind, Step

if TYPE_CHECKING:
    from synth_engine.records import StopCheck
    from webapp.runs.models import Run


def solve_steps(run: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from webapp.mdps.steps import steps

    return steps(run, should_stop)


# `uses_kernels` is about the search's kernels, which a solve does not wait for.
SOLVE = Kind(
    "Solve",
    solve_steps,
    view="webapp.mdps.views.run_page",
    result="webapp.mdps.report.describe",
    settings=SolveSettings,
    details=SolveDetails,
    step=Outcome,
    uses_kernels=False,
)
