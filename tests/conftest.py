import os
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec

import dj_database_url
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import expect, sync_playwright

from tests.browsing import wait_until_idle
from tests.processes import PATIENCE, Installation
from tests.services import SHARED, Postgres, missing, program
from webapp.cli import BLAS_THREAD_VARIABLES

for variable in BLAS_THREAD_VARIABLES:
    os.environ.setdefault(variable, "1")
# Playwright keeps an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

BROWSER_PATIENCE = 1000 * PATIENCE / 3
expect.set_options(timeout=BROWSER_PATIENCE)

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="Run only the database tests, on PostgreSQL."
    )
    parser.addoption("--without-browser", action="store_true", help="Leave out the browser tests.")


def applies(item, config):
    marks, fixtures = {mark.name for mark in item.iter_markers()}, set(item.fixturenames)
    if "published" in marks and not SHARED.exists():
        return False
    if config.getoption("without_browser") and "browser" in marks | fixtures:
        return False
    if not config.getoption("postgres"):
        return "postgres_only" not in marks
    uses_database = "django_db" in marks or fixtures & {"db", "transactional_db", "live_server"}
    return bool(uses_database) and "sqlite_only" not in marks


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not applies(item, config)])
    items[:] = [item for item in items if applies(item, config)]


def pytest_terminal_summary(terminalreporter):
    if not SHARED.exists():
        terminalreporter.write_line(
            "There is no ../shared, so agents were made with Stable-Baselines3, and the tests "
            "marked `published` were left out."
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Exception as error:
        if "Box2D" in str(error) and not find_spec("Box2D"):
            missing("Box2D has no build for this platform")
        raise


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """Each test process has a database server or file of its own."""
    if request.config.getoption("postgres"):
        from django.db import connections

        database = dj_database_url.parse(request.getfixturevalue("postgres").new_database())
        connections.settings["default"].update(database, OPTIONS={})
        connections.settings["default"]["TEST"]["NAME"] = None
        del connections["default"]


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path / "home") as installation:
        yield installation


@pytest.fixture
def manage(installation):
    """Runs a real command, and gives its `CompletedProcess`."""
    return installation.run


@pytest.fixture
def served(installation):
    """A real `serve` with its worker, on the same data folder as `manage`."""
    return installation.serve()


@pytest.fixture
def owner(django_user_model):
    return django_user_model.objects.create_user("owner")


@pytest.fixture
def colleague(django_user_model):
    return django_user_model.objects.create_user("colleague")


@pytest.fixture
def signed_in(client, owner):
    """Django's test client, signed in as `owner`."""
    client.force_login(owner, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture(scope="session")
def browser():
    # The shell has no windows to set up, which nearly halves the cost of a page.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture(autouse=True)
def idle_live_server(request):
    """A request that outlived its test would race with the emptying of the database."""
    if "live_server" in request.fixturenames:
        request.getfixturevalue("transactional_db")
        request.addfinalizer(partial(wait_until_idle, request.getfixturevalue("live_server")))


@pytest.fixture
def new_page(browser):
    """Opens pages that share no cookies."""
    with ExitStack() as contexts:

        def open_page():
            size = {"width": 1440, "height": 900}
            context = contexts.enter_context(browser.new_context(viewport=size))
            context.set_default_timeout(BROWSER_PATIENCE)
            return context.new_page()

        yield open_page


@pytest.fixture
def page(new_page):
    """A signed-out page. An uncaught script error or a breach of the CSP fails the test."""
    faults = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    page = new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", note_breach)
    yield page
    assert not faults


@pytest.fixture
def owner_page(live_server, signed_in, page, settings):
    """A page signed in as `owner` at `live_server`."""
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": signed_in.cookies[name].value, "url": live_server.url}
    page.context.add_cookies([cookie])
    return page
