"""What the files that leave a server have in common."""

from __future__ import annotations

from typing import Any

from synth_engine.errors import PolicyscopeError


def check_header(found: object, expected: dict[str, Any], file_name: str, what: str) -> None:
    if not isinstance(found, dict) or found.get("format") != expected["format"]:
        raise PolicyscopeError(f"{file_name} is not a Policyscope {what}.")
    # A later version only adds to what an earlier one holds.
    if found.get("version") not in range(1, expected["version"] + 1):
        raise PolicyscopeError(
            f"{file_name} is a {what} of format version {str(found.get('version'))[:20]}, but this "
            f"release reads up to version {expected['version']}. Upgrade Policyscope."
        )
