"""Stored mean returns with their 95% intervals, for pages and the terminal."""

from __future__ import annotations

import math
from typing import Any

from synth_engine.records import margin


def with_margin(estimate: dict[str, Any] | None) -> dict[str, Any] | None:
    """A stored `Estimate`, as a page takes it."""
    return estimate and estimate | {"margin": margin(estimate["error"], estimate["episodes"])}


def as_interval(estimate: dict[str, Any]) -> str:
    """A stored `Estimate`, as a command prints it."""
    mean, reach = estimate["mean"], margin(estimate["error"], estimate["episodes"])
    decimals = decimals_for(max(abs(mean), reach))
    return f"{mean:.{decimals}f} ± {reach:.{decimals}f}"


def decimals_for(size: float) -> int:
    """Enough for three digits, so that small returns differ."""
    return min(max(1, 2 - math.floor(math.log10(size or 100))), 6)
