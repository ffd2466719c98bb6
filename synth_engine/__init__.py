"""Policyscope's engine: turns a policy into a short program. It needs no Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synth_engine.errors import PolicyscopeError

if TYPE_CHECKING:
    from synth_engine.api import evaluate, extract, fit, read_policy, solve
    from synth_engine.api.checks import stress, verify

__version__ = "0.1.0"
__all__ = [
    "PolicyscopeError",
    "evaluate",
    "extract",
    "fit",
    "read_policy",
    "solve",
    "stress",
    "verify",
]


def __getattr__(name: str) -> Any:
    # On first use, so that importing any one module does not load NumPy and Gymnasium.
    if name in __all__:
        module = "api.checks" if name in ("stress", "verify") else "api"
        return getattr(import_module(f"synth_engine.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
