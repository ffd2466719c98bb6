"""What is refused before any view sees it."""

from collections.abc import Callable

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]


def refuse_nul(get_response: Handler) -> Handler:
    """PostgreSQL raises on a NUL. Forms check what is posted, but a query goes through none."""

    def checked(request: HttpRequest) -> HttpResponseBase:
        if any("\0" in text for _, texts in request.GET.lists() for text in texts):
            raise BadRequest("The query holds a NUL.")
        return get_response(request)

    return checked
