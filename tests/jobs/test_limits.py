"""Past a limit, a real command refuses clearly without first using much memory."""

import re
import resource
import zipfile

import pytest

from synth_engine import limits
from tests.processes import Installation
from tests.services import ROOT

# Less than the files below would take if they were read.
MEMORY_CAP = 450 * limits.MEGABYTE
EXTRACT = ["extract", "--env", "Pendulum-v1", "--oracle"]
EVALUATE = ["evaluate", "--env", "Pendulum-v1", "--program"]


@pytest.fixture(scope="module")
def refusal(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("home"))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    def refusal(*arguments):
        done = installation.run(*arguments, preexec_fn=cap)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr and "MemoryError" not in done.stderr
        return done.stderr.splitlines()[-1]

    return refusal


@pytest.mark.parametrize(
    "command", [EXTRACT, ["fit", "--target", "y"], ["solve", "--gamma", 0.9]], ids=lambda c: c[0]
)
def test_an_oversized_file(refusal, tmp_path, command):
    path = tmp_path / ("big.zip" if command is EXTRACT else "big.csv")
    with path.open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    assert "512 MB" in refusal(*command, path)


def test_an_archive_that_unpacks_to_too_much(refusal, tmp_path):
    path = tmp_path / "agent.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("data", "{}")
        with archive.open("policy.pth", "w") as member:
            for _ in range(limits.UNPACKED_BYTES // limits.MEGABYTE + 1):
                member.write(bytes(limits.MEGABYTE))
    assert re.search("1,?024 MB", refusal(*EXTRACT, path))


def test_a_table_with_too_many_rows(refusal, tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("x,y\n" + "1,2\n" * (limits.TABLE_ROWS + 1))
    assert "5,000,000" in refusal("fit", path, "--target", "y")


def test_a_program_that_is_nested_too_deeply(refusal):
    assert re.search(r"\b100\b", refusal(*EVALUATE, "(neg " * 500 + "x1" + ")" * 500))


def test_a_program_that_is_too_long(refusal):
    program = "x1"
    for _ in range(10):
        program = f"(add {program} {program})"
    assert "1,000" in refusal(*EVALUATE, program)


def test_definitions_that_grow_without_bound(refusal, tmp_path):
    path = tmp_path / "doubling.dsl"
    doublings = "".join(f"d{n + 1} = (lambda y (d{n} (d{n} y)))\n" for n in range(40))
    path.write_text(f"primitives: add\nd0 = (lambda y (add y y))\n{doublings}")
    assert "10,000" in refusal(*EVALUATE, "(d40 x1)", "--dsl", path)


def test_a_budget_that_is_too_large(refusal):
    message = refusal(*EXTRACT, "pendulum-expert", "--iterations", 987_654_321)
    assert "iterations" in message and re.search(r"\b1,?000\b", message)


def test_the_manual_states_every_limit():
    manual = (ROOT / "docs/limits.md").read_text()
    stated = {name: value for value, name in re.findall(r"\| ([^|]+) \| `(\w+)` \|", manual)}
    assert stated == {
        name: f"{value // limits.MEGABYTE:,} MB" if name.endswith("BYTES") else f"{value:,.12g}"
        for name, value in vars(limits).items()
        if name.isupper() and name != "MEGABYTE"
    }
