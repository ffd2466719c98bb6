"""SQLite is made to run out of pages, which it reports just as it does a full disk."""

import errno
import os
import re
import resource
import shutil
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
import requests
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.db import connection

from tests.dashboard.samples import finished_run
from tests.jobs import counting
from tests.jobs.counting import launch_count, stored
from tests.processes import PATIENCE
from webapp.runs import disk
from webapp.runs.launching import continue_run
from webapp.runs.progress import progress
from webapp.runs.turns import take_turns
from webapp.sharing.run_files import export_run

LARGE = os.urandom(2_000_000)


@contextmanager
def no_room():
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        pages = cursor.execute("PRAGMA page_count").fetchone()[0]
        cursor.execute(f"PRAGMA max_page_count = {pages + 10}")
    try:
        yield
    finally:
        connection.close()


@pytest.mark.sqlite_only
def test_a_run_fails_with_the_cause_and_goes_on_once_there_is_room(
    transactional_db, owner, monkeypatch
):
    def steps(*arguments):
        for step in counting.count(*arguments):
            yield replace(step, files={"large": LARGE}) if step.data["index"] == 2 else step

    monkeypatch.setattr(counting, "COUNT", replace(counting.COUNT, steps=steps))
    run = launch_count(owner)
    with no_room():
        take_turns()
    run.refresh_from_db()
    assert (run.status, stored(run)) == ("failed", [0, 1])
    assert "disk is full" in run.message
    continue_run(run)
    take_turns()
    assert stored(run) == [0, 1, 2, 3]


@pytest.mark.sqlite_only
def test_an_upload_that_the_database_cannot_take_names_the_disk(transactional_db, signed_in, owner):
    run = finished_run(owner)
    run.write_file("large", LARGE)
    upload = SimpleUploadedFile("run.policyscope", export_run(run))
    run.delete()
    signed_in.raise_request_exception = False
    with no_room():
        response = signed_in.post(
            "/runs/import/", {"file": upload}, headers={"Accept": "text/html"}
        )
    assert (response.status_code, "disk is full" in response.text) == (507, True)


def test_an_upload_that_cannot_even_be_received_names_the_disk(signed_in, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(TemporaryFileUploadHandler, "receive_data_chunk", refuse)
    signed_in.raise_request_exception = False
    response = signed_in.post("/tables/", {"file": SimpleUploadedFile("big.csv", 2 * LARGE)})
    assert (response.status_code, "disk is full" in response.json()["detail"]) == (507, True)


def test_an_upload_that_the_web_server_cannot_hold_is_answered(stack):
    served, session = stack.serve("--no-worker"), requests.Session()
    page = session.get(served.sign_in_url, timeout=PATIENCE)
    token = re.search(r'data-csrf="(\w+)"', page.text)[1]
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit another process")
    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (10**6, 10**6))
    upload = {"data": {"csrfmiddlewaretoken": token}, "files": {"file": LARGE}}
    response = session.post(f"{served.url}/tables/", timeout=PATIENCE, **upload)
    assert (response.status_code, response.json()["detail"]) == (507, disk.DISK_FULL)


def test_health_and_waiting_runs_say_so(client, owner, monkeypatch):
    run = launch_count(owner)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    response = client.get("/health/")
    assert (response.status_code, response.json()["disk_full"]) == (503, True)
    assert progress(run)["text"] == disk.DISK_FULL
