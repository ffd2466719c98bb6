import time
from datetime import timedelta

import pytest
import requests
from axes.models import AccessAttempt
from django.contrib.auth import get_user
from django.test import Client
from django.utils import timezone

from tests.processes import PATIENCE
from webapp.accounts.owner import owner_account, sign_in_path

pytestmark = pytest.mark.django_db
PASSWORD = "swing the pendulum up"


def sign_in(client, name, password):
    client.post("/accounts/sign-in/", {"username": name, "password": password})
    return get_user(client).is_authenticated


def new_password(**fields):
    return {"new_password1": "a brand new phrase", "new_password2": "a brand new phrase"} | fields


@pytest.fixture
def member(django_user_model):
    return django_user_model.objects.create_user("ada", password=PASSWORD)


def test_the_link_signs_the_owner_in(client):
    assert client.get(sign_in_path(owner_account())).url == "/"
    assert get_user(client).username == "owner"


def test_the_owner_starts_with_no_password_that_could_be_guessed():
    assert not owner_account().has_usable_password()


def test_the_link_expires_after_an_hour(client, monkeypatch):
    path, made = sign_in_path(owner_account()), time.time()
    monkeypatch.setattr(time, "time", lambda: made + 3602)
    response = client.get(path)
    assert response.status_code == 403
    assert "policyscope signin" in response.text
    assert not get_user(client).is_authenticated


def test_a_link_changed_to_name_another_account_is_refused(client, member):
    owner = owner_account()
    path = sign_in_path(member).replace(f"/{member.pk}-", f"/{owner.pk}-")
    assert client.get(path).status_code == 403


def test_a_link_replaces_a_lost_password_and_then_stops_working(client, member):
    path = sign_in_path(member)
    client.get(path)
    assert client.post("/accounts/", new_password()).status_code == 302
    assert Client().get(path).status_code == 403
    assert sign_in(Client(), "ada", "a brand new phrase")


def test_changing_the_password_needs_the_old_one_and_signs_other_browsers_out(client, member):
    other = Client()
    assert sign_in(client, "ada", PASSWORD)
    assert sign_in(other, "ada", PASSWORD)
    refused = client.post("/accounts/", new_password(old_password="wrong"))
    assert "old password was entered incorrectly" in refused.text
    client.post("/accounts/", new_password(old_password=PASSWORD))
    assert client.get("/").status_code == 200
    assert other.get("/").status_code == 302


def test_the_name_is_accepted_in_any_letter_case(client, member):
    assert sign_in(client, "Ada", PASSWORD)


@pytest.mark.parametrize("names", [["ada"] * 5, ["ada", "Ada", "ADA", "aDa", " adA "]])
def test_five_wrong_passwords_lock_the_account_for_a_while(client, member, names):
    for name in names:
        assert not sign_in(client, name, "wrong")
    response = client.post("/accounts/sign-in/", {"username": "ada", "password": PASSWORD})
    assert response.status_code == 429
    assert "Too many wrong passwords" in response.text
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(client, "ada", PASSWORD)


def test_one_persons_lockout_does_not_keep_another_out(client, member):
    for _ in range(6):
        sign_in(client, "somebody", "wrong")
    assert sign_in(client, "ada", PASSWORD)


def test_signing_out(signed_in):
    signed_in.post("/accounts/sign-out/")
    assert signed_in.get("/").url == "/accounts/sign-in/?next=/"


def test_trying_during_a_lockout_does_not_lengthen_it(client, member):
    for _ in range(5):
        sign_in(client, "ada", "wrong")
    began = timezone.now() - timedelta(minutes=14)
    AccessAttempt.objects.update(attempt_time=began)
    assert not sign_in(client, "ada", PASSWORD)
    assert AccessAttempt.objects.get().attempt_time == began


@pytest.mark.parametrize(
    ("referer", "page"),
    [
        ("http://testserver/runs/7/?iteration=2", "http://testserver/runs/7/?iteration=2"),
        ("", "/runs/7/"),
        ("https://elsewhere.example/", "/runs/7/"),
    ],
)
def test_a_button_pressed_after_the_session_ended_leads_back_to_its_page(member, referer, page):
    client = Client(enforce_csrf_checks=True)
    form = client.post("/runs/7/continue/", headers={"Referer": referer}, follow=True)
    fields = {"username": "ada", "password": PASSWORD, "next": form.context["next"]}
    fields["csrfmiddlewaretoken"] = str(form.context["csrf_token"])
    assert client.post("/accounts/sign-in/", fields).url == page


def test_signin_leads_to_the_port_of_the_running_server(installation):
    served = installation.serve("--no-worker")
    link = installation.run("signin").stdout.strip()
    assert link.startswith(served.url + "/")
    assert requests.get(link, timeout=PATIENCE).url == served.url + "/"
