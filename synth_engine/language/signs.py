"""Move minus signs to where they cancel: `c - min(-2 * x + y, -8)` is `c + max(2 * x - y, 8)`.

Negation is exact in floating point, so no value changes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from synth_engine.language.sums import Has
from synth_engine.language.terms import (
    Apply,
    Name,
    Number,
    Term,
    call,
    children,
    head_name,
    with_children,
)

_MIRRORED = {"min": "max", "max": "min"}
_ODD = ("sin", "tanh", "sign", "previous", "delta", "total")
_EVEN = ("abs", "sqr", "cos")


class _Spelling(NamedTuple):
    # A `neg` is also a token, so it outweighs any number of negative constants.
    negations: int
    negative_constants: int
    term: Term


def with_fewest_signs(term: Term, has: Has) -> Term:
    """Never longer, and unchanged unless a sign is saved. Constants must be free."""
    # By identity, since hashing a term walks all of it.
    known: dict[tuple[int, int], _Spelling] = {}

    def best(part: Term, sign: int) -> _Spelling:
        if (key := (id(part), sign)) not in known:
            known[key] = min(spellings(part, sign), key=lambda spelling: spelling[:2])
        return known[key]

    def joined(name: str, *parts: _Spelling) -> _Spelling:
        return _of(call(name, *(part.term for part in parts)), parts)

    def spellings(part: Term, sign: int) -> Iterator[_Spelling]:
        """Ways to write `sign * part`, the one that changes least first."""
        if isinstance(part, Number):
            value = sign * part.value + 0.0
            yield _Spelling(0, value < 0, Number(value))
            return
        if sign > 0:
            parts = [best(child, 1) for child in children(part)]
            yield _of(with_children(part, tuple(each.term for each in parts)), parts)
        match part:
            case Apply(Name(name), _) if not has(name):
                pass
            case Apply(Name("neg"), (a,)):
                yield best(a, -sign)
            case Apply(Name("add" | "sub" as name), (a, b)) if has("add") and has("sub"):
                second = sign if name == "add" else -sign
                yield joined("add", best(a, sign), best(b, second))
                yield joined("sub", best(a, sign), best(b, -second))
                # Sums stay flat, and `x - centre` stays that way round.
                if not (_is_sum(a) or isinstance(b, Number)):
                    yield joined("sub", best(b, second), best(a, -sign))
            case Apply(Name("mul" | "div" as name), (a, b)):
                yield joined(name, best(a, sign), best(b, 1))
                yield joined(name, best(a, -sign), best(b, -1))
            case Apply(Name("min" | "max" as name), (a, b)) if sign < 0 and has(_MIRRORED[name]):
                yield joined(_MIRRORED[name], best(a, -1), best(b, -1))
            case Apply(Name("if"), (condition, a, b)) if sign < 0:
                yield joined("if", best(condition, 1), best(a, -1), best(b, -1))
            case Apply(Name("gt" | "lt" as name), (a, b)):
                yield joined(name, best(b, -1), best(a, -1))
            case Apply(Name(name), (a,)) if name in _ODD:
                yield joined(name, best(a, sign))
            case Apply(Name(name), (a,)) if name in _EVEN and sign > 0:
                yield joined(name, best(a, -1))
        if sign < 0:
            yield joined("neg", best(part, 1))

    found = best(term, 1)
    return found.term if has("neg") or not found.negations else term


def _of(term: Term, parts: list[_Spelling] | tuple[_Spelling, ...]) -> _Spelling:
    negations = sum(part.negations for part in parts) + (head_name(term) == "neg")
    return _Spelling(negations, sum(part.negative_constants for part in parts), term)


def _is_sum(term: Term) -> bool:
    return head_name(term) in ("add", "sub")
