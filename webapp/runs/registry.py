"""The kinds of run. The queue knows a run only as a generator of steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.utils.module_loading import import_string

from synth_engine.errors import PolicyscopeError

if TYPE_CHECKING:
    from synth_engine.language.signature import Signature
    from synth_engine.records import StopCheck
    from webapp.runs.models import Run

# Named by path, so that a command imports only the kind that it runs.
KINDS = {
    "extract": "webapp.extractions.kinds.EXTRACT",
    "fit": "webapp.tables.kinds.FIT",
    "solve": "webapp.mdps.kinds.SOLVE",
    "train": "webapp.oracles.kinds.TRAIN",
    "project": "webapp.oracles.kinds.PROJECT",
    "check": "webapp.checks.kinds.CHECK",
    "reproduce": "webapp.experiments.kinds.REPRODUCE",
}


@dataclass(frozen=True)
class Step:
    """One iteration's results. They are stored together and exactly once, or not at all."""

    data: dict[str, Any]
    checkpoint: bytes = field(default=b"", repr=False)
    summary: dict[str, Any] = field(default_factory=dict)
    # Why the run ended; empty on all but its last step.
    finished: str = ""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    # Called inside the transaction that stores the step.
    on_store: Callable[[Run], None] | None = None


@dataclass(frozen=True)
class Kind:
    label: str
    # Goes on from a checkpoint, or from the start. It polls the stop check many times a second,
    # and once that is true it yields the best so far as a last step.
    steps: Callable[[Run, bytes | None, StopCheck], Iterator[Step]]
    # The path of the view that shows the run. It takes `request` and `pk`, and checks access.
    view: str
    # The path of the function that gives a run's results, for `--json` and the API.
    result: str = ""
    # The types of `Run.settings`, `Run.details` and `Step.data`.
    settings: type = dict
    details: type = dict
    step: type = dict
    # Reads the run's own files, and so raises if its pages could not.
    read_files: Callable[[Run], object] = lambda run: None
    # Whether raising `settings["iterations"]` makes an ended run go on.
    continuable: bool = False
    # Raises if the run could not go on to so many iterations.
    check_length: Callable[[Run, int], object] | None = None
    uses_kernels: bool = True
    # What its programs take and give, if it searches for any.
    signature: Callable[[Run], Signature] | None = None


def get_kind(name: str) -> Kind:
    if name not in KINDS:
        raise PolicyscopeError(f"There is no kind of run called {name!r}.")
    kind: Kind = import_string(KINDS[name])
    return kind
