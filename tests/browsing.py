"""Moving between pages without outrunning them."""

import re
import threading

import requests
from playwright.sync_api import expect

from tests.processes import PATIENCE, wait_for


def follow(control):
    """Click what leads to another page, and wait until that page's scripts are listening."""
    with control.page.expect_navigation():
        control.click()


def reload_at(page, query):
    """The browser hears of a script's change of address a moment after the script makes it."""
    expect(page).to_have_url(re.compile(rf"[?&]{query}(&|$)"))
    page.reload()


def hold(page, pattern):
    """Keep the next such request from the server. The result waits for it, and gives its route."""
    routes = []
    page.route(pattern, lambda route: routes.append(route), times=1)
    # Playwright delivers events only during a call to it.
    return lambda: wait_for(lambda: page.evaluate("true") and routes, pattern)[0]


def wait_until_idle(live_server):
    """Wait for the server to finish with browsers that have closed."""
    # Connections are accepted in order, so by this answer each earlier one has its thread.
    requests.get(f"{live_server.url}/health/", timeout=PATIENCE)
    for thread in threading.enumerate():
        if "process_request_thread" in thread.name:
            thread.join(PATIENCE)
            assert not thread.is_alive()
