"""Putting each refusal beside the field that can mend it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.utils.html import format_html

from synth_engine.errors import PolicyscopeError, ProgramError, SettingError


class BlamingForm(forms.Form):
    # Where a fault goes that names no field of this form.
    main_field: str | None = None

    @contextmanager
    def blaming(self, field: str | None = None, text: str = "") -> Iterator[None]:
        """A refusal ends the block, and becomes the error of that field or of the one it names.

        Where it points into `text`, the characters at fault are marked.
        """
        try:
            yield
        except PolicyscopeError as error:
            message = str(error)
            if text and isinstance(error, ProgramError) and error.span:
                start, end = error.span
                parts = message, text[:start], text[start:end] or " ", text[end:]
                message = format_html('{}<pre class="fault">{}<mark>{}</mark>{}</pre>', *parts)
            named = error.setting if isinstance(error, SettingError) else ""
            self.add_error(named if named in self.fields else field or self.main_field, message)
