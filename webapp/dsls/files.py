"""DSL files, from an upload or from the disk."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import IO

from synth_engine import limits
from synth_engine.errors import PolicyscopeError, ProgramError
from synth_engine.language.dsl import Dsl, definitions_text, parse_dsl
from synth_engine.text import decode

# Enough to show that a file is past the limit, whatever its encoding.
_MOST_BYTES = 4 * (limits.TEXT_CHARACTERS + 2)


def read_dsl_file(path: Path) -> Dsl:
    try:
        with path.open("rb") as file:
            return read_dsl(file, path.name)[0]
    except OSError as error:
        raise PolicyscopeError(f"Cannot read {path}: {error.strerror}.") from None


def read_dsl(file: IO[bytes], file_name: str) -> tuple[Dsl, str]:
    """The DSL, and its definitions as typed. One that gives no name takes the file's."""
    text = decode(file.read(_MOST_BYTES))
    try:
        dsl = parse_dsl(text)
    except ProgramError as error:
        line = f", line {len(text[: error.span[0] + 1].splitlines())}" if error.span else ""
        raise PolicyscopeError(f"{file_name}{line}: {error}") from None
    stem = " ".join(Path(file_name).stem.split()) or dsl.name
    named = dataclasses.replace(dsl, name=stem) if dsl.name == "custom" else dsl
    return named, definitions_text(text)
