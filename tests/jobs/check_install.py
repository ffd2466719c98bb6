"""The main job from an installed copy. `make test-install` runs it, since it compiles anew."""

import re
import site
import subprocess
import sys
import venv

import pytest
import requests

from tests.processes import Installation, wait_for
from tests.services import ROOT

# The copy borrows this environment's dependencies, so that torch is not fetched again.
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-cache-dir"]


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", *arguments, *OFFLINE], check=True)


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    return tmp_path_factory.mktemp("kernels")


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path, monkeypatch, kernels):
    monkeypatch.chdir(tmp_path)
    venv.create("venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        pip(sys.executable, "wheel", ROOT)
        [source] = tmp_path.glob("policyscope-*.whl")
    pip(tmp_path / "venv/bin/python", "install", source)
    command = [tmp_path / "venv/bin/policyscope"]
    environment = {"NUMBA_CACHE_DIR": str(kernels), "PYTHONPATH": ""}
    with Installation(tmp_path / "home", command, **environment) as copy:
        yield copy


def test_an_installed_copy_does_the_main_job_with_styled_pages(installed, kernels):
    done = installed.run("compile")
    assert done.returncode == 0, done.stderr
    compiled = {path.name.partition("-")[0] for path in kernels.glob("*/*.nbc")}
    assert compiled == {
        f"{path.stem}.{name}"
        for path in ROOT.glob("synth_engine/**/*.py")
        for name in re.findall(r"^@(?:lean_)?kernel\ndef (\w+)", path.read_text(), re.MULTILINE)
    }

    options = ["--env", "Pendulum-v1", "--oracle", "pendulum-td3", "--preset", "quick"]
    result = installed.json("extract", *options)
    # A random policy earns about -1200.
    assert result["front"][result["recommended"]]["test"]["mean"] > -400

    served, visitor = installed.serve(), requests.Session()
    visitor.get(served.sign_in_url)
    page = visitor.get(served.url + result["path"])
    assert "pendulum-td3" in page.text
    assets = set(re.findall(r'"(/static/[^"]+)"', page.text))
    assert {"css", "js"} <= {asset.rpartition(".")[2] for asset in assets}
    assert {visitor.get(served.url + asset).status_code for asset in assets} == {200}

    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
    form = {"iterations": 1, "csrfmiddlewaretoken": token}
    visitor.post(f"{served.url}{result['path']}continue/", form).raise_for_status()
    wait_for(lambda: f"Run {result['id']} finished" in installed.output(served.process))
