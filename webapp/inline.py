"""Inline scripts, which the pages and offline files otherwise forbid."""

import base64
import hashlib


def script_hash(script: str) -> str:
    """How a content security policy admits one inline script, as an import map has to be."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
