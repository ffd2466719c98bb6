import pytest
from django.test import Client

from webapp.runs import queue

pytestmark = pytest.mark.django_db


def test_a_colleagues_run_looks_just_like_one_that_does_not_exist(signed_in, colleague):
    theirs = colleague.runs.create(kind="extract", name="Theirs")
    for pk in (theirs.pk, theirs.pk + 1, 10**30):
        response = signed_in.get(f"/runs/{pk}/")
        assert response.status_code == 404
        assert "There is nothing here" in response.text


def test_a_form_without_its_token_says_what_to_do():
    response = Client(enforce_csrf_checks=True).post("/accounts/sign-in/")
    assert response.status_code == 403
    assert "reload the page" in response.text


def test_a_wrong_host_name_points_to_the_setting(client):
    response = client.get("/", HTTP_HOST="unknown.example")
    assert response.status_code == 400
    assert "POLICYSCOPE_URL" in response.text


def test_a_fault_in_the_server_shows_no_details(signed_in, monkeypatch):
    def fail():
        raise RuntimeError("internal detail")

    monkeypatch.setattr(queue, "live_workers", fail)
    signed_in.raise_request_exception = False
    response = signed_in.get("/")
    assert response.status_code == 500
    assert "Something went wrong on the server" in response.text
    assert "internal detail" not in response.text


def test_a_nul_in_the_query_never_reaches_the_database(signed_in):
    assert signed_in.get("/dsls/export/", {"name": "a\0"}).status_code == 400
