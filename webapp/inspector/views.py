"""The pages, and the answers that fill them. All are read-only, and open to link holders."""

from __future__ import annotations

from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from pydantic import TypeAdapter

from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.inspector import answers, comparing, offline, pages
from webapp.inspector.wire import Json
from webapp.runs.models import Run
from webapp.runs.programs import INSPECTABLE_RUNS

GONE = "Its run has been deleted, or is not shared with you."
_JSON = TypeAdapter(Json)


@access.shareable
def run_page(request: HttpRequest, pk: int, template: str = "inspector/run.html") -> HttpResponse:
    run = access.readable(request, INSPECTABLE_RUNS, pk)
    can_edit = access.is_owner(request, run)
    try:
        context = pages.run_context(run, can_edit)
    except PolicyscopeError as error:
        context = {"run": run, "can_edit": can_edit, "problem": error}
        return render(request, "inspector/unavailable.html", context)
    if access.is_offline(request):
        context["answers"] = offline.answers(run, request.GET.dict())
    return render(request, template, context)


@access.shareable
def answer(request: HttpRequest, pk: int, question: str) -> HttpResponse:
    run = access.readable(request, INSPECTABLE_RUNS, pk)
    trusted = access.is_owner(request, run)
    return _json(answers.about_run(run, question, request.GET.dict(), trusted))


@access.shareable
def compare(request: HttpRequest) -> HttpResponse:
    addresses = request.GET.getlist("side")
    if not (addresses or request.user.is_authenticated):
        raise Http404
    sides: list[comparing.Contender] = []
    problems: list[object] = []
    # One bad side is left out with its reason, so that the others are not lost.
    for address in addresses[: len(comparing.LETTERS) + 1]:
        try:
            sides = _sides(request, [*(side.address for side in sides), address])
        except PolicyscopeError as error:
            problems.append(error)
        except Http404:
            problems.append(GONE)
    if not sides and (GONE in problems or not request.user.is_authenticated):
        raise Http404
    lasting = [side.address for side in sides]
    if lasting != addresses and not problems:
        query = dict(request.GET.lists()) | {"side": lasting}
        return redirect(f"{request.path}?{urlencode(query, doseq=True, safe=':')}")
    context = pages.compare_context(sides, _owns_all(request, sides)) | {"problems": problems}
    if access.is_offline(request) and len(sides) > 1:
        context["answers"] = offline.comparison_answers(sides, request.GET.dict())
    return render(request, "inspector/compare.html", context)


@access.shareable
def compare_answer(request: HttpRequest, question: str) -> HttpResponse:
    try:
        sides = _sides(request, request.GET.getlist("side"))
    except PolicyscopeError as error:
        return _json({"unavailable": str(error)})
    if not sides:
        raise Http404
    trusted = _owns_all(request, sides)
    return _json(answers.about_comparison(sides, question, request.GET.dict(), trusted))


def _sides(request: HttpRequest, addresses: list[str]) -> list[comparing.Contender]:
    return comparing.read_sides(addresses, lambda pk: access.readable(request, Run, pk))


def _owns_all(request: HttpRequest, sides: list[comparing.Contender]) -> bool:
    return all(access.is_owner(request, side.run) for side in sides)


def _json(body: Json) -> HttpResponse:
    # Most answers are thousands of floats, which the standard library writes several times slower.
    return HttpResponse(_JSON.dump_json(body), content_type="application/json")
