"""What follows each "±", on pages and in the terminal: the reach of a mean's 95% interval."""

from __future__ import annotations

from functools import cache
from typing import Any


def margin(error: float, count: int) -> float:
    """From the standard error of a mean of `count` values. One value has no interval."""
    return error * _standard_errors(count) if count > 1 else 0.0


def with_margin(estimate: dict[str, Any] | None) -> dict[str, Any] | None:
    """A stored `Estimate`, as a page takes it."""
    return estimate and estimate | {"margin": margin(estimate["error"], estimate["episodes"])}


def as_interval(estimate: dict[str, Any]) -> str:
    """A stored `Estimate`, as a command prints it."""
    return f"{estimate['mean']:.1f} ± {margin(estimate['error'], estimate['episodes']):.1f}"


@cache
def _standard_errors(count: int) -> float:
    """Student's, since five episodes need 2.78 of them where a hundred need 1.98."""
    from scipy.special import stdtrit

    from synth_engine.analysis.comparison import CONFIDENCE

    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2))
