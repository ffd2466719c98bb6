"""The peak memory of backing up and restoring a server that holds one large table."""

from __future__ import annotations

import argparse
import json
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.processes import Installation
from tests.services import Postgres

FILL = """
import os
from webapp.database import prepare_database
prepare_database()
owner, data = User.objects.create_user("ada"), os.urandom({megabytes} * 2**19).hex().encode()
StoredTable.objects.create(owner=owner, name="large.csv", data=data, rows=0, columns=[])
"""


def peak_megabytes(server: Installation, *arguments: object) -> int:
    process = server.start(*arguments)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(server.output(process))
    return usage.ru_maxrss // 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=175)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Postgres()) if options.postgres else None
        old, new = (
            Installation(folder / name, DATABASE_URL=postgres.new_database() if postgres else "")
            for name in ("old", "new")
        )
        old.run("shell", "-c", FILL.format(megabytes=options.megabytes), check=True)
        figures = {
            "backup (MB)": peak_megabytes(old, "backup", folder / "backup"),
            "restore (MB)": peak_megabytes(new, "restore", folder / "backup"),
        }
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
