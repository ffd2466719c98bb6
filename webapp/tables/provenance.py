"""What an export says of the run that its program came from."""

from __future__ import annotations

import numpy as np

from synth_engine.export.options import Provenance
from webapp.runs.environments import title
from webapp.runs.extraction import task_of
from webapp.runs.models import Run


def provenance_of(run: Run) -> Provenance:
    """A fit gives no ranges or rows: they would be cells of its table."""
    name, environment = f"{run.name} (number {run.pk})", title(run.env_id, run.env_kwargs)
    if run.kind == "fit":
        return Provenance(name, environment)
    samples = run.iterations.values_list("data__new_states", flat=True)
    seen = [tuple(row) for sample in samples for row in sample or ()]
    if not seen:
        return Provenance(name, environment)
    inputs = task_of(run).inputs(np.array(seen))
    ranges = zip(inputs.min(axis=0).tolist(), inputs.max(axis=0).tolist(), strict=True)
    return Provenance(name, environment, tuple(ranges), observations=tuple(seen))
