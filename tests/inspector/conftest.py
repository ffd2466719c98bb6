from importlib.util import find_spec

import pytest

from tests.inspector.runs import pendulum_run
from tests.services import missing


@pytest.fixture
def run(owner):
    return pendulum_run(owner)


@pytest.fixture
def tab(owner_page, live_server):
    """The owner's page, on which a console error or a request to another host fails the test."""
    faults = []
    local = (live_server.url, "data:", "blob:", "file:")
    owner_page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    owner_page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent.url))
    yield owner_page
    assert not faults


@pytest.fixture
def visit(tab, live_server):
    """Open a run or compare page, and wait until its panels are drawn."""

    def open_page(path):
        tab.goto(live_server.url + path)
        tab.wait_for_selector("#results[data-drawn]")
        return tab

    return open_page


@pytest.fixture
def mujoco():
    if not find_spec("mujoco"):
        missing("MuJoCo is not installed.")
