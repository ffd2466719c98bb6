"""What to say when an environment's own code raises or exits. `watchdog` sees to worse."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from synth_engine.errors import PolicyscopeError


class EnvironmentFault(PolicyscopeError):
    """The environment's code raised, exited, crashed or gave what is no number."""


@contextmanager
def inside(what: str) -> Iterator[None]:
    """Around a call of an environment's code. `what` begins the message: "Tank-v0 failed"."""
    try:
        yield
    except PolicyscopeError:
        raise
    except (Exception, SystemExit) as error:
        raise fault(what, error) from error


def fault(what: str, error: BaseException) -> EnvironmentFault:
    text = str(error).split(" was raised from the environment creator")[0].strip().rstrip(".")
    if isinstance(error, SystemExit):
        cause = f"it called sys.exit({'' if error.code is None else repr(error.code)})"
    else:
        cause = f"{type(error).__name__}: {text[:300]}" if text else type(error).__name__
    return EnvironmentFault(f"{what}: {cause}{_place(error)}.")


def _place(error: BaseException) -> str:
    """The last line that ran of the environment's own, rather than of a library that it called."""
    others = ("numpy", "synth_engine", "contextlib.py", "registration.py", "spaces", "importlib")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.suffix == ".py" and not set(file.parts[-4:]) & set(others):
            return f" ({file.name}, line {frame.lineno})"
    return ""
