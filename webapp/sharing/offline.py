"""A run's or a comparison's own page as one HTML file that needs no server."""

from __future__ import annotations

import base64
import hashlib
import json
import mimetypes
import posixpath
import re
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

POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'"
)
_RELATIVE_IMPORT = re.compile(r'\b(from|import) "(\.\.?/[^"]+)"')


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
    modules: dict[str, str] = {}
    for tag in page.select(f'[src^="{settings.STATIC_URL}"], link[href^="{settings.STATIC_URL}"]'):
        _embed(page, tag, modules)
    for link in page.select('a[href^="/"]'):
        del link["href"]

    imports = json.dumps({"imports": modules})
    import_map = page.new_tag("script", type="importmap", string=imports)
    # An import map has to be inline, so the policy admits this one by its hash.
    rules = f"{POLICY}; script-src data: '{_hash(imports)}'"
    policy = page.new_tag("meta", attrs={"http-equiv": "Content-Security-Policy", "content": rules})
    opening = f"if (!location.search) history.replaceState(null, '', {json.dumps('?' + query)});"
    selection = page.new_tag("script", src=_data_url(opening.encode(), "text/javascript"))
    page.select("meta[charset]")[0].insert_after(
        policy, import_map, *([selection] if query else [])
    )
    return str(page)


def _embed(page: BeautifulSoup, tag: Tag, modules: dict[str, str]) -> None:
    attribute = "href" if tag.name == "link" else "src"
    name = str(tag[attribute]).removeprefix(settings.STATIC_URL)
    if "stylesheet" in tag.get_attribute_list("rel"):
        tag.replace_with(page.new_tag("style", string=_read(name).decode()))
    elif tag.get("type") == "module":
        tag[attribute] = _add_module(name, modules)
    else:
        tag[attribute] = _data_url(_read(name), mimetypes.guess_type(name)[0] or "")


def _add_module(name: str, modules: dict[str, str]) -> str:
    """A `data:` URL cannot import by relative path, so each import goes through the import map."""

    def by_name(found: re.Match[str]) -> str:
        imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
        _add_module(imported, modules)
        return f'{found[1]} "{imported}"'

    if name not in modules:
        # Entered first, because modules may import each other.
        modules[name] = ""
        source = _RELATIVE_IMPORT.sub(by_name, _read(name).decode())
        modules[name] = _data_url(source.encode(), "text/javascript;charset=utf-8")
    return modules[name]


def _read(name: str) -> bytes:
    return Path(str(finders.find(name))).read_bytes()


def _data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _hash(script: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
