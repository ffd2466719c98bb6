"""Faults that one of the user's choices about a file can mend."""

from collections.abc import Iterator
from contextlib import contextmanager

from synth_engine.errors import LimitError, PolicyscopeError


class ChoiceError(PolicyscopeError):
    """`choice` names the option, so that a form can show the message beside its field."""

    def __init__(self, choice: str, message: str) -> None:
        super().__init__(message)
        self.choice = choice


@contextmanager
def concerning(choice: str) -> Iterator[None]:
    """Faults inside are put down to this choice, unless they name another."""
    try:
        yield
    except (ChoiceError, LimitError):
        raise
    except PolicyscopeError as error:
        raise ChoiceError(choice, str(error)) from None
