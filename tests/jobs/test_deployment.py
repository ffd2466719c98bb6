import ast
import re
import secrets
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import requests
import yaml
from packaging.utils import canonicalize_name

from tests.jobs.requirements import PRODUCT, requirements_in
from tests.processes import Installation, wait_for
from tests.services import ROOT, Redis, free_port

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
SOURCES = [*ROOT.glob("synth_engine/**/*.py"), *ROOT.glob("webapp/**/*.py")]
PUBLIC_URL = "https://policyscope.example.org"
FROM_PROXY = {"Host": "policyscope.example.org", "X-Forwarded-Proto": "https"}


def test_djangos_deployment_checks_pass_behind_tls(tmp_path):
    deployed = Installation(tmp_path, POLICYSCOPE_URL=PUBLIC_URL)
    done = deployed.run("check", "--deploy", "--fail-level", "DEBUG")
    assert done.returncode == 0, done.stderr


def test_the_compose_file_has_no_default_secret_and_publishes_only_the_web_port():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["web"]
    assert all("healthcheck" in service for service in SERVICES.values())
    secret_uses = re.findall(r"\$\{\w*(?:PASSWORD|SECRET)\w*(.?.?)", yaml.dump(SERVICES))
    assert set(secret_uses) == {":?"}


def test_the_manual_lists_every_variable_and_compose_passes_it_on():
    manual = (ROOT / "docs/deployment.md").read_text()
    listed = set(re.findall(r"^\| `([A-Z_]+)` \|", manual, re.MULTILINE))
    read = set(re.findall(r'"(POLICYSCOPE_[A-Z_]+)"', "".join(map(Path.read_text, SOURCES))))
    # By this one, a process tells its child where to report.
    assert read - listed == {"POLICYSCOPE_WATCH_FOLDER"}
    in_the_image = set(re.findall(r"(\w+)=/", (ROOT / "Dockerfile").read_text()))
    for service in ("web", "worker"):
        assert listed == SERVICES[service]["environment"].keys() | in_the_image


def test_the_compose_commands_work_as_local_processes_with_no_shared_disk(tmp_path, postgres):
    with Redis() as redis:
        environment = {
            "POLICYSCOPE_URL": PUBLIC_URL,
            "POLICYSCOPE_SECRET_KEY": secrets.token_hex(32),
            "DATABASE_URL": postgres.new_database(),
            "REDIS_URL": redis.url,
        }
        passed = SERVICES["web"]["environment"]
        assert environment.keys() == {name for name in passed if passed[name]}
        with (
            Installation(tmp_path / "web", **environment) as web,
            Installation(tmp_path / "worker", **environment) as worker,
        ):
            port = free_port()
            local = f"http://127.0.0.1:{port}"
            server = web.start(*SERVICES["web"]["command"], "--host", "127.0.0.1", "--port", port)
            working = worker.start(*SERVICES["worker"]["command"])
            link = web.wait_for_output(server, PUBLIC_URL + r"(/\S+)\s")[1]
            worker.wait_for_output(working, "is ready")

            health = requests.get(f"{local}/health/", allow_redirects=False)
            assert health.json() == {"database": True, "workers": 1, "queued": 0}
            assert worker.run(*SERVICES["worker"]["healthcheck"]["test"][2:]).returncode == 0
            plain = requests.get(local + link, allow_redirects=False)
            assert plain.headers["Location"].startswith("https://")
            signed_in = requests.get(local + link, headers=FROM_PROXY, allow_redirects=False)
            assert signed_in.cookies and all(cookie.secure for cookie in signed_in.cookies)
            assert "default-src 'self'" in signed_in.headers["Content-Security-Policy"]

            assert web.run("shell", "-c", LAUNCH).returncode == 0
            wait_for(lambda: re.search("Run 1 (finished|failed)", worker.output(working)))
            assert "Run 1 finished" in worker.output(working)


LAUNCH = """
from synth_engine.settings import make_settings
from webapp.dsls.library import resolve_dsl
from webapp.oracles.library import builtin_oracle
from webapp.extractions.launching import launch_extraction

user = User.objects.get()
oracle = builtin_oracle(user, "pendulum-expert")
dsl, settings = resolve_dsl(user, "control"), make_settings("quick", iterations=1)
launch_extraction(user, oracle.task(), oracle.data, oracle.name, dsl, settings)
"""


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("POLICYSCOPE_URL", "example.org", "POLICYSCOPE_URL"),
        ("DATABASE_URL", "localhost", "DATABASE_URL"),
        ("REDIS_URL", "localhost:6379", "REDIS_URL"),
        ("POLICYSCOPE_LEASE_SECONDS", "soon", "POLICYSCOPE_LEASE_SECONDS"),
        ("POLICYSCOPE_HOME", ROOT / "manage.py", "POLICYSCOPE_HOME"),
        ("DATABASE_URL", f"postgres://127.0.0.1:{free_port()}/absent", "database cannot be used"),
    ],
    ids=["address", "database", "redis", "lease", "home", "unreachable"],
)
def test_a_wrong_variable_is_named_with_no_traceback(tmp_path, variable, value, cause):
    done = Installation(tmp_path, **{variable: str(value)}).run("worker", "--check")
    assert done.returncode == 1
    assert cause in done.stderr and "Traceback" not in done.stderr


# What Django, Kombu or Gymnasium loads for us, or a setting names.
LOADED_BY_NAME = {
    *("django-axes", "django-csp", "django-htmx", "whitenoise", "plotly"),
    *("redis", "sqlalchemy", "box2d", "imageio", "packaging"),
}


def test_the_requirements_list_what_the_source_uses_and_no_more():
    listed = {canonicalize_name(each.name) for each in requirements_in(*PRODUCT)}
    imported = set()
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    foreign = imported - set(sys.stdlib_module_names) - {"synth_engine", "webapp"}
    used = {name: listed.intersection(map(canonicalize_name, providers[name])) for name in foreign}
    assert not [name for name in used if not used[name]]
    assert listed == LOADED_BY_NAME.union(*used.values())


def test_each_requirement_has_a_lower_bound_and_a_locked_version_that_fits():
    locked = requirements_in("constraints.txt")
    for wanted in requirements_in(*PRODUCT):
        assert ">=" in {bound.operator for bound in wanted.specifier}, wanted
        pins = [pin for each in locked if each.name == wanted.name for pin in each.specifier]
        assert pins and all(pin.version in wanted.specifier for pin in pins), wanted
