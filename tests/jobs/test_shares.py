"""Each account has its own bounded share of the server."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from wsgiref.util import FileWrapper

import pytest
from django.test import Client, RequestFactory
from django.utils import timezone

from tests.dashboard.samples import finished_run
from tests.jobs.counting import launch_count
from tests.processes import PATIENCE, wait_for
from tests.sharing.links import share
from webapp.accounts.access import account_of
from webapp.accounts.models import ApiToken
from webapp.accounts.owner import sign_in_path
from webapp.runs import queue
from webapp.runs.models import Run
from webapp.server import front
from webapp.server.pages import Answer


def request_of(client, path="/", **headers):
    factory = RequestFactory(headers=headers)
    factory.cookies = client.cookies
    return factory.get(path)


def visitor_of(path):
    client = Client()
    client.get(path)
    return client


def test_an_account_has_one_share_however_it_comes_and_so_have_its_guests(signed_in, owner):
    token = {"Authorization": f"Bearer {ApiToken.issue(owner, '')[1]}"}
    own = {account_of(request_of(signed_in)), account_of(request_of(Client(), "/api/", **token))}
    links = [share(signed_in, finished_run(owner)) for _ in range(2)]
    guests = {account_of(request_of(visitor_of(link))) for link in links}
    assert (len(own), len(guests)) == (1, 1)
    assert len(own | guests | {account_of(request_of(Client()))}) == 3


def test_offline_files_take_turns_are_bounded_and_hold_up_no_page(
    transactional_db, signed_in, colleague, monkeypatch
):
    drawing, release = [], threading.Event()

    def ask(self, lane, environ):
        if "offline" in environ["PATH_INFO"]:
            drawing.append(environ)
            release.wait(PATIENCE)
        return Answer("200 OK", [], io.BytesIO())

    def status(client, path):
        heard, environ = [], request_of(client, path).environ | {"wsgi.file_wrapper": FileWrapper}
        application(environ, lambda line, headers: heard.append(int(line[:3])))
        return heard[0]

    monkeypatch.setattr(front.Front, "_ask", ask)
    application, other, file = front.Front(), visitor_of(sign_in_path(colleague)), "offline.html"
    with ThreadPoolExecutor(12) as threads:
        files = [threads.submit(status, signed_in, f"/runs/1/{file}") for _ in range(11)]
        try:
            [refused] = wait(files, PATIENCE, "FIRST_COMPLETED").done
            assert (refused.result(), len(wait_for(lambda: drawing))) == (429, 1)
            assert status(signed_in, "/runs/1/") == status(other, "/runs/1/") == 200
            files.append(threads.submit(status, other, f"/runs/1/{file}"))
            wait_for(lambda: len(drawing) == 2, "the colleague's file to be begun")
        finally:
            release.set()
    assert sorted(each.result() for each in files) == [200] * 11 + [429]


@pytest.fixture
def stalled(owner):
    """Makes a run that has waited for a while, behind one of the owner's that is going."""
    queue.claim(launch_count(owner))

    def make(user, **fields):
        run = launch_count(user)
        long_ago = timezone.now() - 2 * queue.STALLED_AFTER
        Run.objects.filter(pk=run.pk).update(queued_at=long_ago, **fields)
        return run

    return make


def test_slots_are_lent_to_colleagues_first_and_two_at_most_to_one_account(
    stalled, owner, colleague
):
    own, _, colleagues = stalled(owner), stalled(owner), stalled(colleague)
    assert [queue.claim_stalled() for _ in range(3)] == [colleagues, own, None]


def test_an_accounts_second_slot_is_only_for_a_first_turn(stalled, owner):
    stalled(owner, served_at=timezone.now())
    assert queue.claim_stalled() is None
