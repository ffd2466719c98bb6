"""What is refused before any view sees it, and how a refusal is explained."""

import sys
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render
from django.urls import is_valid_path
from django.utils.http import url_has_allowed_host_and_scheme

from webapp.runs import disk

Handler = Callable[[HttpRequest], HttpResponseBase]


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL raises on a NUL. Forms check what is posted, but a query goes through none."""

    def checked(request: HttpRequest) -> HttpResponseBase:
        if any("\0" in text for _, texts in request.GET.lists() for text in texts):
            raise BadRequest("The query holds a NUL.")
        return get_response(request)

    return checked


class SignInFirst(LoginRequiredMiddleware):
    """Signing in cannot send a form again, so it leads back to the page that held the form."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if request.method in ("GET", "HEAD"):
            return super().handle_no_permission(request, view_func)
        page = request.headers.get("Referer", "")
        if not url_has_allowed_host_and_scheme(page, request.get_host()):
            above = (f"{path}/" for path in PurePosixPath(request.path).parents)
            page = next(filter(is_valid_path, above), "/")
        return redirect_to_login(page)


def explain_refusals(get_response: Handler) -> Handler:
    """A full disk is named, and whatever goes wrong under `/api/` is said in JSON."""

    def explaining(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if hasattr(request, "met_full_disk"):
            disk.spend_reserve()
            return explained(request, 507, f"{disk.DISK_FULL} Its owner has to make room.")
        is_json = response.get("Content-Type", "").startswith("application/json")
        if response.status_code >= 400 and is_api(request) and not is_json:
            detail = f"{response.reason_phrase}. /api/docs lists the paths and their methods."
            allowed = {"Allow": response["Allow"]} if "Allow" in response else None
            return JsonResponse({"detail": detail}, status=response.status_code, headers=allowed)
        return response

    return explaining


@receiver(got_request_exception)
def note_full_disk(request: Any, **_: object) -> None:
    # Unlike `process_exception`, this also hears of an upload that failed before its view began.
    if request and disk.caused(sys.exception()):
        request.met_full_disk = True


def explained(request: HttpRequest, status: int, cause: str) -> HttpResponse:
    if "text/html" in request.headers.get("Accept", "") and not is_api(request):
        response = render(None, "runs/unanswered.html", {"cause": cause}, status=status)
    else:
        # The API's errors have a `detail`, and those of pages an `error`.
        response = JsonResponse({"detail": cause, "error": cause}, status=status)
    response["Cache-Control"], response["X-Content-Type-Options"] = "no-store", "nosniff"
    if status == 429:
        response["Retry-After"] = "2"
    return response


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")
