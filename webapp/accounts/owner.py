"""The server's first account, and the expiring links that sign an account in without a password."""

from __future__ import annotations

from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core import signing
from django.utils.crypto import constant_time_compare, salted_hmac

from synth_engine.errors import PolicyscopeError

OWNER_NAME = "owner"
LINK_LIFETIME = timedelta(hours=1)
_SALT = "policyscope.sign-in"


def owner_account() -> User:
    """The account that `serve` signs in and that owns runs made on the command line."""
    defaults = {"is_staff": True, "password": make_password(None)}
    return User.objects.get_or_create(username=OWNER_NAME, defaults=defaults)[0]


def account_named(name: str | None, *, even_deactivated: bool = False) -> User:
    """The account that a command was given, or else the owner's."""
    if name is None:
        return owner_account()
    user = User.objects.filter(username__iexact=name).first()
    if not user:
        raise PolicyscopeError(f"There is no account called {name!r}.")
    if not (user.is_active or even_deactivated):
        raise PolicyscopeError(f"The account {user.username!r} is deactivated.")
    return user


def sign_in_path(user: User) -> str:
    # Spelled out, as `reverse` would import every view before the link could be printed.
    token = signing.TimestampSigner(salt=_SALT, sep=".").sign(f"{user.pk}-{_stamp(user)}")
    return f"/accounts/link/{token}/"


def user_of_link(token: str) -> User | None:
    """None once the link has expired or the account's password has changed."""
    try:
        value = signing.TimestampSigner(salt=_SALT, sep=".").unsign(token, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        return None
    pk, stamp = value.split("-")
    user = User.objects.filter(pk=pk, is_active=True).first()
    return user if user and constant_time_compare(stamp, _stamp(user)) else None


def _stamp(user: User) -> str:
    return salted_hmac(_SALT, user.password, algorithm="sha256").hexdigest()[:8]
