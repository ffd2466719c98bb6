import ast
import re
import secrets
import sys
from importlib.metadata import packages_distributions

import pytest
import requests
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.processes import Installation, wait_for
from tests.services import ROOT, Redis, free_port

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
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


def test_the_compose_commands_work_as_local_processes_with_no_shared_disk(tmp_path, postgres):
    with Redis() as redis:
        environment = {
            "POLICYSCOPE_URL": PUBLIC_URL,
            "POLICYSCOPE_SECRET_KEY": secrets.token_hex(32),
            "DATABASE_URL": postgres.new_database(),
            "REDIS_URL": redis.url,
        }
        assert environment.keys() == SERVICES["web"]["environment"].keys()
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


def test_the_source_imports_only_what_the_requirements_list():
    files = set(ROOT.glob("requirements*.txt")) - {ROOT / "requirements-dev.txt"}
    lines = [line for file in files for line in file.read_text().splitlines()]
    listed = {canonicalize_name(Requirement(line).name) for line in lines if line[:1].isalpha()}
    imported = set()
    for path in [*ROOT.glob("synth_engine/**/*.py"), *ROOT.glob("webapp/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    providers = packages_distributions()
    foreign = imported - set(sys.stdlib_module_names) - {"synth_engine", "webapp"}
    assert not {
        name for name in foreign if listed.isdisjoint(map(canonicalize_name, providers[name]))
    }
