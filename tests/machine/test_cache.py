import ast
import importlib.util
import inspect
import os
import time
from importlib import import_module
from pathlib import Path

import pytest

from synth_engine.machine.cache import folder_of, sources_of
from tests.services import ROOT

KERNEL = """
from synth_engine.machine.cache import kernel

@kernel
def double(x):
    return 2 * x
"""
KERNEL_FILES = [
    path
    for path in sorted(ROOT.glob("synth_engine/**/*.py"))
    if {"@kernel", "@lean_kernel", "@subroutine"}.intersection(path.read_text().splitlines())
]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def checked_out(checkout, factor=2):
    package = checkout / "kernels"
    package.mkdir(parents=True)
    (package / "neighbour.py").write_text(f"FACTOR = {factor}")
    (package / "doubling.py").write_text(KERNEL)
    spec = importlib.util.spec_from_file_location("tests", package / "doubling.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.double(21) == 42
    return module.double


def test_a_new_checkout_finds_the_kernels_until_a_file_beside_them_changes(tmp_path, root):
    assert not checked_out(tmp_path / "first").stats.cache_hits
    assert checked_out(tmp_path / "second").stats.cache_hits
    assert not checked_out(tmp_path / "edited", factor=3).stats.cache_hits


def test_a_cache_that_cannot_be_made_only_costs_time(tmp_path, root):
    root.write_text("A file is in the way.")
    assert not checked_out(tmp_path / "first").stats.cache_hits


def aged(path, days, *files):
    path.mkdir(parents=True, exist_ok=True)
    for name in files:
        (path / name).touch()
    for each in (*path.iterdir(), path):
        os.utime(each, (time.time() - days * 86400,) * 2)
    return path


def test_only_our_own_files_are_pruned_and_only_after_a_month_without_use(tmp_path, root):
    folder_of.cache_clear()
    in_use = aged(folder_of(tmp_path), 90, "kernel.1.nbc", "model.o")
    aged(root / ("a" * 16), 31, "kernel.1.nbc", "kernel.nbi", "model.o")
    recent = aged(root / ("b" * 16), 29, "kernel.1.nbc", "model.o")
    mixed = aged(root / ("c" * 16), 90, "kernel.1.nbc", "notes.txt")
    foreign = aged(root / "another_library", 90, "kernel.1.nbc")
    folder_of.cache_clear()
    folder_of(tmp_path)
    assert {folder: sorted(os.listdir(folder)) for folder in root.iterdir()} == {
        in_use: ["kernel.1.nbc"],
        recent: ["kernel.1.nbc", "model.o"],
        mixed: ["notes.txt"],
        foreign: ["kernel.1.nbc"],
    }


def files_read_by_compiled_code(path):
    """Those from which the bodies of a file's kernels, subroutines and traced code take a name."""
    nodes = ast.parse(path.read_text()).body
    origins = {
        alias.asname or alias.name: (node.module, alias.name)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("synth_engine")
        for alias in node.names
    }
    for node in nodes:
        marks = {ast.unparse(mark).split("(")[0] for mark in getattr(node, "decorator_list", ())}
        if marks & {"kernel", "lean_kernel", "subroutine", "traced"}:
            used = {getattr(part, "id", "") for line in node.body for part in ast.walk(line)}
            for module, name in map(origins.get, used & origins.keys()):
                value = getattr(import_module(module), name)
                yield Path((value if inspect.ismodule(value) else import_module(module)).__file__)


def test_a_key_covers_every_file_that_the_kernels_compile_in():
    read = {path: set(files_read_by_compiled_code(path)) for path in KERNEL_FILES}
    assert ROOT / "synth_engine/machine/lanes.py" in set().union(*read.values())
    assert not {(path, file) for path in read for file in read[path] - set(sources_of(path.parent))}
