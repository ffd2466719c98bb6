from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseFault
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.shortcuts import redirect
from django.utils.module_loading import import_string
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.runs import disk, launching, queue
from webapp.runs.models import Run


@access.shareable
def detail(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.readable(request, Run.objects.only("kind"), pk)
    return import_string(run.behaviour.view)(request, pk)


@require_POST
def stop(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.owned(request, Run, pk)
    launching.stop(run)
    return redirect(run)


@require_POST
def continue_run(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.owned(request, Run, pk)
    try:
        typed = request.POST.get("iterations", "").strip()
        launching.continue_run(run, int(typed) if typed else None)
    except ValueError:
        messages.error(request, "Give the number of iterations as a whole number.")
    except PolicyscopeError as error:
        messages.error(request, str(error))
    return redirect(run)


@login_not_required
@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """Healthy means that pages can be served and work stored. Workers are counted in the body."""
    try:
        counts = {"workers": queue.live_workers(), "queued": queue.waiting().count()}
    except DatabaseFault:
        return JsonResponse({"database": False}, status=503)
    if disk.is_full():
        return JsonResponse({"database": True, "disk_full": True, **counts}, status=503)
    return JsonResponse({"database": True, **counts})
