from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from webapp.runs.registry import Kind, Step

if TYPE_CHECKING:
    from synth_engine.records import StopCheck
    from webapp.runs.models import Run


def check_steps(job: Run, checkpoint: bytes | None, should_stop: StopCheck) -> Iterator[Step]:
    from webapp.checks.work import job_steps

    return job_steps(job, should_stop)


CHECK = Kind("Check", check_steps, "webapp.checks.views.job_page", uses_kernels=False)
