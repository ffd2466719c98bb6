"""What an export says of the run that its program came from."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from functools import lru_cache

import numpy as np

from synth_engine.export.options import Provenance
from synth_engine.export.vectors import VECTORS
from synth_engine.language.printing import sexpr
from synth_engine.language.terms import Term
from webapp.checks.reading import verdict_lines
from webapp.runs.environments import title
from webapp.runs.inputs import task_of
from webapp.runs.models import Run


def provenance_of(run: Run, term: Term) -> Provenance:
    return replace(
        _seen_by(run, run.created_at, run.iteration_count),
        run=f"{run.name} (number {run.pk})",
        environment=title(run.env_id, run.env_kwargs),
        verdicts=tuple(verdict_lines(run, sexpr(term))),
    )


@lru_cache(maxsize=16)
def _seen_by(run: Run, created_at: datetime, iterations: int) -> Provenance:
    """A fit gives no ranges or rows: they would be cells of its table."""
    samples = () if run.kind == "fit" else run.iterations.values_list("data__new_states", flat=True)
    if not (parts := [np.array(sample) for sample in samples if sample]):
        return Provenance()
    seen = np.concatenate(parts)
    inputs = task_of(run).inputs(seen)
    ranges = zip(inputs.min(axis=0).tolist(), inputs.max(axis=0).tolist(), strict=True)
    spread = seen[np.unique(np.linspace(0, len(seen) - 1, VECTORS).astype(int))]
    return Provenance(ranges=tuple(ranges), observations=tuple(map(tuple, spread.tolist())))
