"""Users' names as distinct identifiers that are safe in both Python and C."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping

_C_WORDS = """asm auto bool case char const default do double enum extern false float goto inline
    int linux long math_errhandling register restrict short signed sizeof static struct switch true
    typedef typeof union unix unsigned void volatile i386 alignas alignof constexpr nullptr
    static_assert thread_local typeof_unqual"""
_OWN_WORDS = """action bounded isnan label math np or_zero policy predict str"""
_RESERVED = frozenset({*keyword.kwlist, *_C_WORDS.split(), *_OWN_WORDS.split()})


class Identifiers:
    """Hands out lower-case identifiers, which none of C's upper-case macros can capture."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._reserved = _RESERVED.union(reserved)
        self._taken: set[str] = set()

    def claim(self, name: str, stem: str) -> str:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        base = "_".join(re.findall("[a-z0-9]+", plain))[:40]
        if not base[:1].isalpha():
            base = f"{stem}_{base}".rstrip("_")
        if base in self._reserved:
            base += "_"
        identifier, count = base, 1
        while identifier in self._taken:
            count += 1
            identifier = f"{base.rstrip('_')}_{count}"
        self._taken.add(identifier)
        return identifier

    def claim_all(self, names: Mapping[str, str], stem: str) -> dict[str, str]:
        """Names that are identifiers already choose first, so `a_b` stays and `a b` gives way."""
        order = sorted(names, key=lambda key: not re.fullmatch("[a-z0-9_]+", names[key]))
        claimed = {key: self.claim(names[key], stem) for key in order}
        return {key: claimed[key] for key in names}
