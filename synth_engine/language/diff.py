"""The edits that turn one program into another."""

from __future__ import annotations

from collections.abc import Iterator

from synth_engine.language.printing import sexpr
from synth_engine.language.terms import Path, Term, children, locations, with_children
from synth_engine.records import Edit


def edits_between(old: Term | None, new: Term) -> tuple[Edit, ...]:
    """The smallest subexpressions that differ. Each path holds in both programs."""
    if old is None:
        return (Edit((), "", sexpr(new)),)
    return tuple(_differences(old, new, ()))


def _differences(old: Term, new: Term, path: Path) -> Iterator[Edit]:
    if old == new:
        return
    before, after = children(old), children(new)
    same_head = bool(before) and len(before) == len(after) and with_children(old, after) == new
    # Wrapping `(add a b)` in another `add` is one edit, though the heads agree.
    if not same_head or _contains(new, old) or _contains(old, new):
        yield Edit(path, sexpr(old), sexpr(new))
        return
    for index, pair in enumerate(zip(before, after, strict=True)):
        yield from _differences(*pair, (*path, index))


def _contains(whole: Term, part: Term) -> bool:
    return any(found == part for _, found in locations(whole))
