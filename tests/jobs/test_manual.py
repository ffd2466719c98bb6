"""Runs the manual's examples, a page at a time, in an empty folder with an empty data folder.

A `python` block runs in the page's one interpreter. In a `console` block, the lines that start
with `$ ` run in bash. A block after `<!-- file: NAME -->` is saved under that name. Blocks in any
other language, such as `sh` and `py`, are only shown.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.processes import PATIENCE, Installation
from tests.services import ROOT, shared_file
from tests.stand_ins import RECIPES

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PUBLIC_AGENT = re.compile(r"\b[a-z0-9]+_[A-Z]\w+-v\d\.(?:zip|vecnormalize\.pkl)")


def statements(page):
    """The page's examples, each as one Python statement."""
    tokens = MarkdownIt().parse(page.read_text())
    for before, block in zip([None, *tokens], tokens, strict=False):
        if block.type != "fence":
            continue
        if before and (named := re.match(r"\s*<!-- file: (\S+) -->", before.content)):
            yield f"pathlib.Path({named[1]!r}).write_text({block.content!r})"
        elif block.info == "python":
            source = "\n" * (block.map[0] + 1) + block.content
            yield f"exec(compile({source!r}, {str(page)!r}, 'exec'))"
        elif block.info == "console":
            commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", block.content, re.MULTILINE)
            script = "\n".join(commands)
            yield f"subprocess.run(['bash', '-exo', 'pipefail', '-c', {script!r}], check=True)"


def page_id(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if any(statements(page))], ids=page_id)
def test_the_examples_run(page, tmp_path):
    script = "\n".join(["import pathlib, subprocess", *statements(page)])
    for name in set(PUBLIC_AGENT.findall(script)):
        if name.partition(".")[0] in RECIPES:
            shutil.copy(shared_file(f"agents/{name}"), tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    command = tmp_path / "bin/policyscope"
    command.parent.mkdir()
    manage = shlex.join([sys.executable, str(ROOT / "manage.py")])
    command.write_text(f'#!/bin/sh\nexec {manage} "$@"\n')
    command.chmod(0o755)
    path = os.pathsep.join([str(command.parent), str(Path(sys.executable).parent), os.defpath])
    environment = Installation(tmp_path / "home", PATH=path, PYTHONPATH=str(ROOT)).environment
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_to_files_and_headings_that_exist(page):
    spans = [
        span for token in MarkdownIt().parse(page.read_text()) for span in token.children or ()
    ]
    for target in {span.attrs.get("href") or span.attrs.get("src") or "" for span in spans}:
        if ":" not in target:
            name, _, anchor = target.partition("#")
            linked = page.parent / (name or page.name)
            assert linked.exists() and (not anchor or anchor in anchors(linked)), target
