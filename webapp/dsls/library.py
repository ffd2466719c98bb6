"""Finding a DSL by name: a built-in one, one of the user's own, or a file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import BUILTIN_DSLS, Dsl, builtin_dsl
from webapp.dsls.models import NAME_LENGTH, StoredDsl

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def dsl_names(owner: User) -> list[str]:
    """The built-in names, the default first, and then the user's own."""
    return [*BUILTIN_DSLS, *StoredDsl.objects.filter(owner=owner).values_list("name", flat=True)]


def resolve_dsl(owner: User, name: str, *, allow_files: bool = False) -> Dsl:
    """Only a command may set `allow_files`: a request must not read the server's disk."""
    if name in BUILTIN_DSLS:
        return builtin_dsl(name)
    if stored := StoredDsl.objects.filter(owner=owner, name=name).first():
        return stored.dsl
    if allow_files and Path(name).exists():
        from webapp.dsls.files import read_dsl_file

        return read_dsl_file(Path(name))
    wanted = "DSL or file" if allow_files else "DSL"
    raise PolicyscopeError(
        f"There is no {wanted} called {name!r}. The DSLs are {', '.join(dsl_names(owner))}."
    )


def unused_name(owner: User, wish: str) -> str:
    taken, name, count = set(dsl_names(owner)), wish[:NAME_LENGTH].strip(), 1
    while name in taken:
        count += 1
        name = f"{wish[: NAME_LENGTH - 8].strip()} {count}"
    return name
