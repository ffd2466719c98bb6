"""Where a value lives in an environment: the attributes and items that lead to it."""

from __future__ import annotations

from typing import Any, NamedTuple


class Item(NamedTuple):
    """A subscript. An array's is the tuple of its indices; a negative one counts from the end."""

    key: Any


# From the outermost wrapper. A string is an attribute.
Path = tuple[str | Item, ...]


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"

    def __reduce__(self) -> str:
        return "MISSING"


MISSING = _Missing()


def follow(value: Any, path: Path) -> Any:
    """What is at the end of the path, or `MISSING`."""
    try:
        for part in path:
            value = value[part.key] if isinstance(part, Item) else getattr(value, part)
    except (AttributeError, LookupError, TypeError):
        return MISSING
    return value


def spelled(path: Path) -> str:
    """As the source would write it after `self.`, whichever wrapper that is."""
    while len(path) > 1 and path[0] == "env":
        path = path[1:]
    parts = (f"[{part.key!r}]" if isinstance(part, Item) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")
