import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.dashboard.samples import finished_run
from tests.processes import PATIENCE
from webapp.accounts.models import ApiToken
from webapp.forms.models import Submission
from webapp.runs.models import Run
from webapp.sharing.run_files import export_run

TOKEN = "a" * 32
FORM = {"csrfmiddlewaretoken": TOKEN, "env": "CartPole-v1", "rounds": "1", "dsl": "control"}


@pytest.mark.parametrize("path", ["train", "project"])
def test_two_requests_at_once_start_one_run(live_server, signed_in, settings, path):
    cookies = {name: kept.value for name, kept in signed_in.cookies.items()}
    cookies[settings.CSRF_COOKIE_NAME] = TOKEN

    def send(_):
        address = f"{live_server.url}/oracles/{path}/"
        answer = requests.post(
            address, FORM, cookies=cookies, allow_redirects=False, timeout=PATIENCE
        )
        return answer.headers["Location"]

    with ThreadPoolExecutor() as pool:
        places = list(pool.map(send, range(2)))
    assert places == [Run.objects.get().get_absolute_url()] * 2


def test_every_form_acts_once_and_reports_no_false_failure(signed_in, owner):
    run, token = finished_run(owner), ApiToken.issue(owner, "script")[0]
    saved, dsl = export_run(run), owner.dsls.create(name="old", text="primitives: add")
    forms = [
        ("/runs/import/", {}, saved),
        ("/paper/", {"experiment": "examples"}, None),
        (f"/runs/{run.pk}/continue/", {}, None),
        ("/dsls/", {}, b"primitives: add"),
        ("/dsls/new/", {"name": "new", "primitives": "add"}, None),
        (f"/dsls/{dsl.pk}/delete/", {}, None),
        (f"/accounts/tokens/{token.pk}/revoke/", {}, None),
    ]

    def send(path, fields, data):
        files = {"file": SimpleUploadedFile("mine", data)} if data else {}
        return signed_in.post(path, {"csrfmiddlewaretoken": TOKEN} | fields | files)["Location"]

    for form in forms:
        assert send(*form) == send(*form)
    assert (Run.objects.count(), owner.dsls.count()) == (3, 2)
    assert {message.level_tag for message in signed_in.get("/").context["messages"]} == {"success"}


def test_a_form_that_was_changed_or_is_sent_later_starts_another(signed_in):
    signed_in.post("/oracles/train/", FORM)
    signed_in.post("/oracles/train/", FORM | {"seed": "1"})
    Submission.objects.update(expires=timezone.now())
    signed_in.post("/oracles/train/", FORM)
    assert Run.objects.count() == 3


def test_a_refused_form_is_refused_again(signed_in):
    for _ in range(2):
        assert "Did you mean" in signed_in.post("/oracles/train/", FORM | {"env": "CarPole"}).text


def test_a_repeat_does_not_wait_for_a_process_that_has_died(signed_in):
    signed_in.post("/oracles/train/", FORM)
    with subprocess.Popen(["true"]) as ended:
        Submission.objects.update(location="", pid=ended.pid, expires=timezone.now() + timedelta(1))
    assert signed_in.post("/oracles/train/", FORM).status_code == 302
