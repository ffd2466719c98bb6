"""The product's settings, for real processes that run the tests' own kinds of run."""

from webapp.runs.registry import KINDS
from webapp.settings import *  # noqa: F403

KINDS["count"] = "tests.jobs.counting.COUNT"
KINDS["extract"] = "tests.jobs.gated.EXTRACT"
KINDS["train"] = "tests.jobs.gated.TRAIN"
KINDS["check"] = "tests.jobs.gated.CHECK"
WORKER_PRELOADS = []
# On a busy machine, handing a run back can take longer than the product waits.
WORKER_EXIT_SECONDS = 10
