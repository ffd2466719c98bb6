from packaging.requirements import Requirement

from tests.services import ROOT

PRODUCT = ("requirements.txt", "requirements-mujoco.txt")


def requirements_in(*files):
    lines = [line for file in files for line in (ROOT / file).read_text().splitlines()]
    return [Requirement(line) for line in lines if line[:1].isalpha()]
