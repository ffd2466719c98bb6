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
from webapp.accounts.forms import typed_name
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
    has_rows = any(run.kind == "fit" for run in runs)
    # Only the dialog's own box chooses the rows, and never the address of the page.
    selection = [pair for pair in shown.query.split("&") if pair.partition("=")[0] != "rows"]
    wanted = {
        "path": shown.path if is_comparison else runs[0].get_absolute_url(),
        "query": "&".join(selection),
        "shows_rows": has_rows and "rows" in request.POST,
    }
    links = access.mine(request, ShareLink).filter(runs__in=runs).distinct()
    if "revoke" in request.POST:
        access.owned(request, ShareLink, request.POST["revoke"]).delete()
    elif request.method == "POST" and "redraw" not in request.POST:
        with transaction.atomic():
            if not links.filter(**wanted).exists():
                owner, name = access.user_of(request), typed_name(request)
                ShareLink.objects.create(owner=owner, name=name, **wanted).runs.set(runs)
    current = links.filter(**wanted).first()
    file = (
        reverse("sharing:offline_comparison")
        if is_comparison
        else reverse("sharing:offline", args=[runs[0].pk])
    )
    file_query = "&".join(filter(None, [*selection, "rows=1" if wanted["shows_rows"] else ""]))
    context = {
        "is_comparison": is_comparison,
        "has_rows": has_rows,
        "shows_rows": wanted["shows_rows"],
        "name": typed_name(request),
        "link": current,
        "address": current and full_address(request, current.get_absolute_url()),
        "other_links": links.exclude(**wanted),
        "on_loopback": on_loopback(request),
        "offline_address": f"{file}?{file_query}",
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
