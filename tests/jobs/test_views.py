import pytest
from django.db import OperationalError

from tests.jobs.counting import launch_count, stored
from webapp.runs import queue
from webapp.runs.turns import take_turns
from webapp.server import presence


def test_stop_and_continue_act_on_the_run(signed_in, owner):
    run = launch_count(owner)
    assert signed_in.post(f"/runs/{run.pk}/stop/").url == f"/runs/{run.pk}/"
    take_turns()
    assert stored(run) == []
    signed_in.post(f"/runs/{run.pk}/continue/", {"iterations": " 2 "})
    take_turns()
    assert stored(run) == [0, 1]


@pytest.mark.parametrize(
    ("typed", "cause"), [("two", "whole number"), ("0", "at least one"), ("5000", "at most 1,000")]
)
def test_a_wrong_number_of_iterations_is_explained(signed_in, owner, typed, cause):
    run = launch_count(owner)
    take_turns()
    response = signed_in.post(f"/runs/{run.pk}/continue/", {"iterations": typed})
    assert cause in str(*response.wsgi_request._messages)
    assert not queue.waiting().exists()


def test_health_counts_workers_and_waiting_runs(client, owner):
    launch_count(owner)
    presence.announce("1@lab")
    assert client.get("/health/").json() == {"database": True, "workers": 1, "queued": 1}


def test_health_fails_without_the_database(client, monkeypatch):
    def unreachable():
        raise OperationalError

    monkeypatch.setattr(queue, "live_workers", unreachable)
    assert client.get("/health/").status_code == 503


def test_plotly_is_served_compressed_and_need_not_be_sent_twice(client, db):
    address, gzip = "/static/plotly/plotly.min.js", {"Accept-Encoding": "gzip"}
    first = client.get(address, headers=gzip)
    assert first["Content-Encoding"] == "gzip"
    assert client.get(address, headers=gzip | {"If-None-Match": first["ETag"]}).status_code == 304
