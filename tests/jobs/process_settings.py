"""The product's settings, for real processes that also know the counting kind of run."""

from webapp.runs.registry import KINDS
from webapp.settings import *  # noqa: F403

KINDS["count"] = "tests.jobs.counting.COUNT"
WORKER_PRELOADS = []
