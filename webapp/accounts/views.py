"""Signing in, joining by invitation, and the account page."""

from __future__ import annotations

import time

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from webapp.accounts import access
from webapp.accounts.addresses import full_address, on_loopback
from webapp.accounts.forms import PASSWORD_HELP, JoinForm, typed_name
from webapp.accounts.models import ApiToken, Invitation, digest_of
from webapp.accounts.owner import LINK_LIFETIME, user_of_link

BACKEND = "django.contrib.auth.backends.ModelBackend"
LINK_USED_AT = "sign_in_link_used_at"
NEW_SECRET = "new_secret"


@login_not_required
@never_cache
@require_safe
def link(request: HttpRequest, token: str) -> HttpResponse:
    user = user_of_link(token)
    if user:
        login(request, user, BACKEND)
        request.session[LINK_USED_AT] = time.time()
    elif not request.user.is_authenticated:
        return render(request, "accounts/expired.html", status=403)
    return redirect("dashboard:index")


@login_not_required
@never_cache
@sensitive_post_parameters()
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = Invitation.pending().filter(digest=digest_of(secret))
    form = JoinForm(request.POST or None)
    if invitation.exists() and not form.is_valid():
        return render(request, "accounts/join.html", {"form": form})
    with transaction.atomic():
        # Deleting claims the invitation, so that two visitors cannot both use it.
        if not invitation.delete()[0]:
            return render(request, "accounts/expired.html", {"invitation": True}, status=404)
        user = form.save()
    login(request, user, BACKEND)
    return redirect("dashboard:index")


@never_cache
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    form = _password_form(request)
    if not form.is_valid():
        context = request.session.pop(NEW_SECRET, {}) | {
            "password_form": form,
            "tokens": access.mine(request, ApiToken),
            "invitations": access.mine(request, Invitation.pending()),
            "on_loopback": on_loopback(request),
        }
        return render(request, "accounts/account.html", context)
    update_session_auth_hash(request, form.save())
    request.session.pop(LINK_USED_AT, None)
    messages.success(request, "Your password has been changed.")
    return redirect("accounts:index")


@never_cache
@require_POST
def add_token(request: HttpRequest) -> HttpResponse:
    _, secret = ApiToken.issue(access.user_of(request), typed_name(request) or "Token")
    return _show_once(request, "tokens", new_token=secret)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    access.owned(request, ApiToken, pk).delete()
    messages.success(request, "The token no longer works.")
    return redirect("accounts:index")


@never_cache
@require_POST
def invite(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    if not user.is_staff:
        raise PermissionDenied("Only the server's owner can invite people.")
    _, secret = Invitation.issue(user, typed_name(request) or "A colleague")
    address = full_address(request, reverse("accounts:join", args=[secret]))
    return _show_once(request, "invitations", new_invitation=address)


@require_POST
def withdraw_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    access.owned(request, Invitation, pk).delete()
    messages.success(request, "The invitation no longer works.")
    return redirect("accounts:index")


def _show_once(request: HttpRequest, section: str, **secret: str) -> HttpResponse:
    """After a redirect, so that reloading the page makes no second secret."""
    request.session[NEW_SECRET] = secret
    # A repeat of the submission may be sent to the page before this answer has left.
    request.session.save()
    return redirect(f"{reverse('accounts:index')}#{section}")


def _password_form(request: HttpRequest) -> SetPasswordForm[User]:
    """A fresh sign-in link stands in for the old password: that is how a lost one is replaced."""
    user = access.user_of(request)
    came_by_link = time.time() - request.session.get(LINK_USED_AT, 0) < LINK_LIFETIME.seconds
    needs_old = user.has_usable_password() and not came_by_link
    form_class = PasswordChangeForm if needs_old else SetPasswordForm
    form = form_class(user, request.POST if request.method == "POST" else None)
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    form.fields["new_password1"].help_text = PASSWORD_HELP
    return form
