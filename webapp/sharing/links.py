"""Making, opening and revoking share links."""

from __future__ import annotations

from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from webapp.accounts import access
from webapp.accounts.addresses import full_address, on_loopback
from webapp.runs.models import Run
from webapp.sharing.models import ShareLink

LINKS_PER_PAGE = 50


@login_not_required
@never_cache
@require_safe
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    link = get_object_or_404(ShareLink, token=token, owner__is_active=True)
    access.hold_link(request, link.token)
    return HttpResponseRedirect(link.page)


@never_cache
@require_http_methods(["GET", "POST"])
def dialog(request: HttpRequest) -> HttpResponse:
    """The share dialog for `?run=…&page=…`. Posting to it makes a link, or revokes one."""
    runs = [access.owned(request, Run, pk) for pk in dict.fromkeys(request.GET.getlist("run"))]
    if not runs:
        raise Http404
    try:
        shown = urlsplit(request.GET.get("page", ""))
    except ValueError as error:
        raise BadRequest("The page is no address.") from error
    is_comparison = shown.path == reverse("inspector:compare")
    if not is_comparison:
        runs = runs[:1]
    place = {
        "path": shown.path if is_comparison else runs[0].get_absolute_url(),
        "query": shown.query,
    }
    links = access.mine(request, ShareLink).filter(runs__in=runs).distinct()
    if "revoke" in request.POST:
        access.owned(request, ShareLink, request.POST["revoke"]).delete()
    elif request.method == "POST" and not links.filter(**place).exists():
        with transaction.atomic():
            ShareLink.objects.create(owner=access.user_of(request), **place).runs.set(runs)
    current = links.filter(**place).first()
    offline_address = (
        f"{reverse('sharing:offline_comparison')}?{shown.query}"
        if is_comparison
        else f"{reverse('sharing:offline', args=[runs[0].pk])}?{shown.query}"
    )
    context = {
        "is_comparison": is_comparison,
        "link": current,
        "address": current and full_address(request, current.get_absolute_url()),
        "other_links": links.exclude(**place),
        "on_loopback": on_loopback(request),
        "offline_address": offline_address,
    }
    return render(request, "sharing/dialog.html", context)


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    links = access.mine(request, ShareLink).filter(runs__isnull=False).distinct()
    page = Paginator(links.prefetch_related("runs"), LINKS_PER_PAGE)
    return render(request, "sharing/links.html", {"page": page.get_page(request.GET.get("page"))})


@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    access.owned(request, ShareLink, pk).delete()
    messages.success(request, "The link no longer works.")
    return redirect("sharing:links")
