"""Putting a fault down to the one of the user's choices that can mend it."""

from collections.abc import Iterator
from contextlib import contextmanager

from synth_engine.errors import LimitError, PolicyscopeError, SettingError


@contextmanager
def concerning(setting: str) -> Iterator[None]:
    """A form shows faults inside beside this field, unless they name another."""
    try:
        yield
    except (SettingError, LimitError):
        raise
    except PolicyscopeError as error:
        raise SettingError(str(error), setting) from None
