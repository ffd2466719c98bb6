from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError
from ninja.parser import Parser

import synth_engine
from synth_engine.errors import PolicyscopeError
from webapp.accounts import access
from webapp.api import checks, launching, oracles, tables
from webapp.api.tokens import PersonalToken

SLOW = ("run_file", "predictions")


class LocalSwagger(Swagger):
    """Ninja would load the page from a CDN unless it were an installed app."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        page = self.settings | {"url": self.get_openapi_url(api, kwargs), "validatorUrl": None}
        return render(request, "api/docs.html", {"swagger_settings": page})


class JsonOrForm(Parser):
    """Some clients send an empty form where they have no body."""

    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        is_form = request.content_type == "multipart/form-data"
        return request.POST.dict() if is_form else super().parse_body(request)


api = NinjaAPI(
    title="Policyscope",
    version=synth_engine.__version__,
    description="Make a token on your account page, and send it as `Authorization: Bearer TOKEN`.",
    auth=PersonalToken(),
    parser=JsonOrForm(),
    docs=LocalSwagger(),
    urls_namespace="api",
)
api.add_router("/oracles", oracles.router)
api.add_router("/tables", tables.router)
api.add_router("/runs", launching.router)
api.add_router("/runs", checks.router)


@api.exception_handler(PolicyscopeError)
def refuse(request: HttpRequest, error: PolicyscopeError) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)


@api.exception_handler(AuthenticationError)
def ask_for_token(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    detail = "Send a token from your account page as 'Authorization: Bearer TOKEN'."
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


routes = api.urls
# Endpoints ask for a token instead of a session, and the description holds nobody's data.
for route in routes[0]:
    login_not_required(route.callback)  # type: ignore[type-var]
    if getattr(route, "name", None) in SLOW:
        access.slow(route.callback)  # type: ignore[arg-type]

urlpatterns = [path("api/", routes)]
