"""Stored mean returns with their 95% intervals, for pages and the terminal."""

from __future__ import annotations

from typing import Any

from synth_engine.records import margin


def with_margin(estimate: dict[str, Any] | None) -> dict[str, Any] | None:
    """A stored `Estimate`, as a page takes it."""
    return estimate and estimate | {"margin": margin(estimate["error"], estimate["episodes"])}


def as_interval(estimate: dict[str, Any]) -> str:
    """A stored `Estimate`, as a command prints it."""
    return f"{estimate['mean']:.1f} ± {margin(estimate['error'], estimate['episodes']):.1f}"
