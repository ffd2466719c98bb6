import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests
from django.utils import timezone

from tests.processes import PATIENCE
from webapp.forms.models import Submission
from webapp.runs.models import Run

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
