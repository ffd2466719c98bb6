import os

import dj_database_url
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.processes import Installation
from tests.services import Postgres, program
from webapp.cli import BLAS_THREAD_VARIABLES

for variable in BLAS_THREAD_VARIABLES:
    os.environ.setdefault(variable, "1")
# Playwright keeps an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="Run only the database tests, on PostgreSQL."
    )


def pytest_collection_modifyitems(config, items):
    def uses_database(item):
        fixtures = {"db", "transactional_db", "live_server"}
        return item.get_closest_marker("django_db") or fixtures.intersection(item.fixturenames)

    if config.getoption("postgres"):
        items[:] = filter(uses_database, items)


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
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A signed-out page. An uncaught script error or a breach of the CSP fails the test."""
    faults = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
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
