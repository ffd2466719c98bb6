"""Every locked package has a wheel on each platform. `make test-platforms` asks the registry."""

import subprocess
import sys

import pytest

from tests.jobs.requirements import PRODUCT
from tests.services import ROOT

PLATFORMS = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"]


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_requirements_resolve_to_wheels(platform, python, monkeypatch):
    """With uv, since pip's `--platform` reads markers as for this machine."""
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    wheels = ["--python-version", python, "--only-binary", ":all:"]
    resolve = [sys.executable, "-m", "uv", "pip", "compile", *PRODUCT, "-c", "constraints.txt"]
    resolve += [*wheels, "--python-platform", platform, "--no-annotate", "--no-header"]
    pins = subprocess.check_output(resolve, cwd=ROOT, text=True).split()
    has_box2d = python != "3.14" and platform != "aarch64-manylinux_2_28"
    assert any(pin.startswith("box2d==") for pin in pins) == has_box2d
