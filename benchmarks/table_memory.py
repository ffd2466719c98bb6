"""Peak memory of fitting a 175 MB table: `python -m benchmarks.table_memory`.

Its cells are short, so that it has nearly as many as a table may.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.tables import MANAGE

FILE_BYTES = 175 * 10**6
# What a page's process does for Upload and then for Fit.
PAGES = """
from webapp.accounts.owner import account_named
from webapp.tables import forms, models, uploads, views
owner = account_named(None)
with open({path!r}, "rb") as file:
    uploads.keep_table(owner, file, "table.csv")
table = models.StoredTable.objects.defer("data").get()
choices = dict(target="y", inputs=list("abcdefghijk"), dsl="control", preset="quick")
form = forms.FitForm(owner, table, choices)
assert form.is_valid()
views._launch(owner, table, form)
"""


def write_table(path: Path) -> None:
    cells = np.random.default_rng(0).integers(0, 100, (100_000, 12)).astype(str)
    block = "".join(",".join(row) + "\n" for row in cells.tolist())
    with path.open("w") as file:
        file.write(",".join("abcdefghijky") + "\n")
        for _ in range(FILE_BYTES // len(block)):
            file.write(block)


def measure(home: Path, *arguments: str) -> str:
    environment = os.environ | {"POLICYSCOPE_HOME": str(home)}
    command = [sys.executable, str(MANAGE), *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    return f"{usage.ru_maxrss / 1024:.0f} MB | {usage.ru_utime + usage.ru_stime:.0f} s"


def main() -> None:
    print("| Way | Peak memory | CPU time |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path, home = Path(folder) / "table.csv", Path(folder) / "home"
        write_table(path)
        command = measure(home, "fit", str(path), "--target=y", "--iterations=1")
        print(f"| `fit`, one iteration | {command} |", flush=True)
        pages = measure(home, "shell", "-c", PAGES.format(path=str(path)))
        print(f"| Upload and Fit, on the pages | {pages} |")


if __name__ == "__main__":
    main()
