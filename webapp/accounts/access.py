"""Who may see what. Everything is private to its owner; a share link adds read-only access to runs.

Somebody else's object is a 404, so that its existence is not given away either.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from django.apps import apps
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.backends.db import SessionStore as StoredSession
from django.contrib.sessions.backends.signed_cookies import SessionStore
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.views.decorators.http import require_safe

from webapp.accounts.models import ApiToken, digest_of

M = TypeVar("M", bound=Model)
View = Callable[..., HttpResponseBase]

HELD_LINKS = "share_links"
MOST_HELD_LINKS = 200


class OfflineRequest(HttpRequest):
    """Asks for a page as a link holder would get it, for its owner to send on as a file."""

    # For templates.
    offline = True

    def __init__(self, request: HttpRequest, path: str) -> None:
        super().__init__()
        self.sender = user_of(request)
        self.method, self.path, self.GET, self.META = "GET", path, request.GET, dict(request.META)
        self.user, self.session = AnonymousUser(), SessionStore()


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def is_offline(request: HttpRequest) -> bool:
    return isinstance(request, OfflineRequest)


def is_owner(request: HttpRequest, thing: Any) -> bool:
    return request.user.is_authenticated and thing.owner_id == request.user.pk


def mine(request: HttpRequest, source: type[M] | QuerySet[M]) -> QuerySet[M]:
    return _rows(source).filter(owner=user_of(request))


def owned(request: HttpRequest, source: type[M] | QuerySet[M], pk: object) -> M:
    return _one(mine(request, source), pk)


def readable(request: HttpRequest, runs: type[M] | QuerySet[M], pk: object) -> M:
    """A run that the visitor owns or holds a link to."""
    allowed = Q(pk__in=[])
    if request.user.is_authenticated:
        allowed |= Q(owner=request.user)
    if isinstance(request, OfflineRequest):
        allowed |= Q(owner=request.sender)
    if request.session.get(HELD_LINKS):
        allowed |= Q(pk__in=_held_links(request).values("runs"))
    return _one(_rows(runs).filter(allowed), pk)


def shows_rows(request: HttpRequest, run: Any) -> bool:
    """Whether the visitor may see cells of the run's table. Its owner has to choose that."""
    if isinstance(request, OfflineRequest):
        return request.GET.get("rows") == "1"
    return is_owner(request, run) or _held_links(request).filter(runs=run, shows_rows=True).exists()


def was_shared(request: HttpRequest, text: str) -> bool:
    """Whether the owner put `text` in the query of a link that the visitor holds."""
    if isinstance(request, OfflineRequest):
        return text in request.GET.values()
    queries = _held_links(request).values_list("query", flat=True)
    return any(value == text for query in queries for _, value in parse_qsl(query))


def hold_link(request: HttpRequest, token: str) -> None:
    """Remember a link, so that the shared page's own requests need not carry it."""
    others = [held for held in request.session.get(HELD_LINKS, []) if held != token]
    request.session[HELD_LINKS] = [*others, token][-MOST_HELD_LINKS:]


def shareable(view: View) -> View:
    """Open a read-only view to link holders. It must fetch its runs through `readable`."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except Http404:
            if request.user.is_authenticated or request.session.get(HELD_LINKS):
                raise
            return redirect_to_login(request.get_full_path())

    return login_not_required(require_safe(guarded))


def slow(view: View) -> View:
    """Mark a view that takes seconds. An account's take turns, apart from its other pages."""
    view.is_slow = True  # type: ignore[attr-defined]
    return view


def account_of(request: HttpRequest) -> str:
    """Whose share of the server a request uses, before any middleware has seen it.

    This grants nothing. Those who hold one person's links have one share, and so do all strangers.
    """
    if request.path_info.startswith("/api/"):
        secret = request.headers.get("Authorization", "").partition(" ")[2].strip()
        if token := ApiToken.objects.filter(digest=digest_of(secret)).first():
            return str(token.owner_id)
    request.session = StoredSession(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    if account := request.session.get(SESSION_KEY):
        return str(account)
    link = _held_links(request).first()
    return f"guests of {link.owner_id}" if link else ""


def _held_links(request: HttpRequest) -> QuerySet[Any]:
    # Looked up by name because the sharing app imports this module.
    links = apps.get_model("sharing", "ShareLink").objects
    return links.filter(token__in=request.session.get(HELD_LINKS, []), owner__is_active=True)


def _rows(source: type[M] | QuerySet[M]) -> QuerySet[M]:
    return source if isinstance(source, QuerySet) else source._default_manager.all()


def _one(rows: QuerySet[M], pk: object) -> M:
    try:
        return rows.get(pk=pk)
    except (rows.model.DoesNotExist, ValidationError, ValueError) as error:  # type: ignore[attr-defined]
        raise Http404 from error
