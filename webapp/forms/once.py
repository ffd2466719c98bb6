"""A form that is sent twice, as by a double click, is acted on once."""

from __future__ import annotations

import os
import socket
import time
from datetime import timedelta
from typing import Any

from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from webapp.forms.models import Submission

# The same form sent later than this after its answer is meant to be sent again.
REPEAT_WINDOW = timedelta(seconds=10)
# After this, a process elsewhere that took the first submission is presumed dead.
LONGEST_ANSWER = timedelta(minutes=5)
_PAUSE_SECONDS = 0.1
_BACKEND = "django.contrib.auth.backends.ModelBackend"


class ActOnce(MiddlewareMixin):
    """A view that has acted redirects. A repeat waits for that, and is sent to the same place.

    Django masks the CSRF token anew for each page, so it tells one copy of a form from another.
    """

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        # The API has no forms, and htmx only redraws a part of a page.
        if getattr(view, "csrf_exempt", False) or request.htmx:
            return None
        if "csrfmiddlewaretoken" not in request.POST:
            return None
        submission = _claim(_fingerprint(request))
        if not submission.location:
            request.submission = submission
            return None
        # The browser dropped the first answer, and with it the cookie of whoever that signed in.
        if submission.user and not request.user.is_authenticated:
            login(request, submission.user, _BACKEND)
        return HttpResponseRedirect(submission.location)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if submission := getattr(request, "submission", None):
            submission.location = response.get("Location", "")
            _settle(submission, request)
        return response


def _fingerprint(request: HttpRequest) -> str:
    files = [(file.name, file.size) for _, chosen in request.FILES.lists() for file in chosen]
    sent = (request.get_full_path(), request.user.pk, request.POST.urlencode(), files)
    return salted_hmac(__name__, repr(sent), algorithm="sha256").hexdigest()


def _claim(fingerprint: str) -> Submission:
    """A new submission for the caller to answer, or an earlier one that has its answer."""
    host = socket.gethostname()
    while True:
        Submission.objects.filter(expires__lt=timezone.now()).delete()
        claim = {"expires": timezone.now() + LONGEST_ANSWER, "host": host, "pid": os.getpid()}
        submission, is_first = Submission.objects.get_or_create(pk=fingerprint, defaults=claim)
        if is_first or submission.location:
            return submission
        # An environment that crashes takes the page's process with it.
        if submission.host == host and not _is_running(submission.pid):
            Submission.objects.filter(pk=fingerprint, pid=submission.pid, location="").delete()
        time.sleep(_PAUSE_SECONDS)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _settle(submission: Submission, request: HttpRequest) -> None:
    if not submission.location:
        submission.delete()
        return
    submission.user_id = request.user.pk
    submission.expires = timezone.now() + REPEAT_WINDOW
    submission.save()
