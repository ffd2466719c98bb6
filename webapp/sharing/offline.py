"""A run's or a comparison's own page as one HTML file that needs no server."""

from __future__ import annotations

import base64
import json
import mimetypes
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from django.conf import settings
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import resolve, reverse
from django.views.decorators.http import require_safe

from webapp.accounts import access
from webapp.exports.attachments import attachment
from webapp.runs.models import Run
from webapp.settings import script_hash

POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'"
)
JAVASCRIPT = "text/javascript;charset=utf-8"


@access.slow
@require_safe
def run_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    run = access.owned(request, Run, pk)
    return _as_file(request, run.get_absolute_url(), run.name)


@access.slow
@require_safe
def comparison_file(request: HttpRequest) -> HttpResponseBase:
    return _as_file(request, reverse("inspector:compare"), "comparison")


def _as_file(request: HttpRequest, path: str, name: str) -> HttpResponseBase:
    visit = access.OfflineRequest(request, path)
    visit.resolver_match = match = resolve(path)
    page: HttpResponse = match.func(visit, **match.kwargs)
    if page.status_code != 200:
        return page
    html = self_contained(page.text, request.GET.urlencode())
    return attachment(html.encode(), name, "html")


def self_contained(html: str, query: str) -> str:
    """The page with its static files inside it, and no link back to the server."""
    page = BeautifulSoup(html, "html.parser")
    for tag in page.select(f'[src^="{settings.STATIC_URL}"], link[href^="{settings.STATIC_URL}"]'):
        _embed(page, tag)
    for link in page.select('a[href^="/"]'):
        del link["href"]

    imports = json.dumps({"imports": _modules()})
    page.select("script[type=importmap]")[0].string = imports
    rules = f"{POLICY}; script-src data: {script_hash(imports)}"
    policy = page.new_tag("meta", attrs={"http-equiv": "Content-Security-Policy", "content": rules})
    opening = f"if (!location.search) history.replaceState(null, '', {json.dumps('?' + query)});"
    selection = page.new_tag("script", src=_data_url(opening.encode(), JAVASCRIPT))
    page.select("meta[charset]")[0].insert_after(policy, *([selection] if query else []))
    return str(page)


def _embed(page: BeautifulSoup, tag: Tag) -> None:
    attribute = "href" if tag.name == "link" else "src"
    name = str(tag[attribute]).removeprefix(settings.STATIC_URL)
    content = Path(str(finders.find(name))).read_bytes()
    if "stylesheet" in tag.get_attribute_list("rel"):
        tag.replace_with(page.new_tag("style", string=content.decode()))
    elif tag.get("type") == "module":
        tag[attribute] = _data_url(f'import "@/{name}";'.encode(), JAVASCRIPT)
    else:
        tag[attribute] = _data_url(content, mimetypes.guess_type(name)[0] or "")


def _modules() -> dict[str, str]:
    """All of the project's own, unchanged. The browser runs only those that the page imports."""
    folder = settings.ASSETS / "static"
    return {
        f"@/{file.relative_to(folder).as_posix()}": _data_url(file.read_bytes(), JAVASCRIPT)
        for file in sorted(folder.rglob("*.js"))
    }


def _data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
