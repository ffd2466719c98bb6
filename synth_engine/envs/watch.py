"""When an environment's own code is running, and what to say when it goes wrong.

`pulse[0]` goes up by one on the way into an environment and by one on the way out. So a supervisor
that finds the same odd number twice knows that one call has lasted all that time.
"""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from synth_engine.errors import PolicyscopeError

pulse: Any = [0]


class EnvironmentFault(PolicyscopeError):
    """The environment's code raised, exited, crashed or gave what is no number."""


def report_to(counter: Any) -> None:
    """Count in `counter[0]` from now on, such as a view of memory that a supervisor shares."""
    global pulse
    pulse = counter


@contextmanager
def inside(what: str) -> Iterator[None]:
    """Around a call of an environment's code. `what` begins the message: "Tank-v0 failed"."""
    counter = pulse
    outermost = not counter[0] & 1
    counter[0] += outermost
    try:
        yield
    except PolicyscopeError:
        raise
    except (Exception, SystemExit) as error:
        raise fault(what, error) from error
    finally:
        counter[0] += outermost and counter[0] & 1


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
