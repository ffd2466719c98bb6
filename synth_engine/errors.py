"""The errors that bad input causes. Their messages are written for users."""


class PolicyscopeError(Exception):
    """Something that the user gave cannot be used; the message says what and why."""


class ProgramError(PolicyscopeError):
    """Program or DSL text that does not parse or type-check.

    `span` is the half-open range of characters at fault, where one is known.
    """

    def __init__(self, message: str, span: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.span = span


class LimitError(PolicyscopeError):
    """The input is past one of the bounds in `limits`."""


class SettingError(PolicyscopeError):
    """A choice that cannot work with the others. `setting` names the one to change."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting
