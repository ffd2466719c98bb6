from __future__ import annotations

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, QueryDict

from webapp.accounts.owner import OWNER_NAME

PASSWORD_HELP = "At least 8 characters. Not a common password, only digits, or close to your name."


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        """Names are unique whatever their case, so accept the one that a phone capitalised."""
        typed: str = self.cleaned_data["username"]
        user = User.objects.filter(username__iexact=typed).first()
        return user.username if user else typed


class JoinForm(UserCreationForm):
    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        self.fields["password1"].help_text = PASSWORD_HELP

    def clean_username(self) -> str:
        # The owner's account is found by name, and may not have been made yet.
        if self.cleaned_data["username"].lower() == OWNER_NAME:
            raise forms.ValidationError("That name is kept for the server's owner.")
        return super().clean_username()


class NameForm(forms.Form):
    name = forms.CharField(max_length=100, required=False)


def typed_name(request: HttpRequest) -> str:
    form = NameForm(request.POST)
    return form.cleaned_data["name"] if form.is_valid() else ""
