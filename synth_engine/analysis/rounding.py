"""Round numbers that still tell apart the values of their range."""

from __future__ import annotations

import math

DIGITS = 3


def rounded_within(value: float, span: float) -> float:
    """To three digits of the value or, if that is finer, of `span`: 293.15 K may not become 293."""
    size = min(abs(value), span or 1.0)
    if not (size and math.isfinite(size)):
        return float(value)
    return round(float(value), DIGITS - 1 - math.floor(math.log10(size)))
