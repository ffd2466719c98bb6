"""The data folder: the embedded database, the embedded broker and the generated secret."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    home = Path(os.environ.get("POLICYSCOPE_HOME") or user_data_path("policyscope"))
    home = home.expanduser().resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def stored_secret(home: Path) -> str:
    path = home / "secret-key"
    if not path.exists():
        # Linking a finished file makes processes that start together agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text()
