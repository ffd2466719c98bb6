"""Users' names as distinct identifiers that are safe in both Python and C."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping

from synth_engine.errors import PolicyscopeError
from synth_engine.language.parsing import shorten
from synth_engine.language.primitives import PRIMITIVES

_C_WORDS = """asm auto bool case char const default do double enum extern false float goto inline
    int linux long math_errhandling register restrict short signed sizeof static struct switch true
    typedef typeof union unix unsigned void volatile i386 alignas alignof constexpr nullptr
    static_assert thread_local typeof_unqual"""
_OWN_WORDS = """action any bounded isnan label map math np or_zero policy predict readings rint
    rintf round self state str targets"""
_RESERVED = frozenset({*keyword.kwlist, *_C_WORDS.split(), *_OWN_WORDS.split()})
# What a function's name would clash with: <math.h> and <stdio.h>, C++, and the test vectors.
_MATHS = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp
    exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod fpclassify frexp gamma hypot ilogb
    isfinite isinf isnormal j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint
    lround modf nan nearbyint nextafter nexttoward pow remainder remquo round scalb scalbln scalbn
    signbit sin sinh sqrt tan tanh tgamma trunc y0 y1 yn"""
_GLOBALS = """abs min max main printf puts remove rename stdin stdout stderr FILE EOF NULL NAN
    INFINITY float_t double_t size_t new delete this operator private protected public template
    namespace throw catch using virtual friend explicit export unicodedata WithMemory observation
    row inputs expected tolerance given wrong vector"""


def check_function_name(name: str) -> str:
    """Refuse a name that would not compile, or would hide what the exported code calls."""
    if not re.fullmatch(r"[A-Za-z]\w{0,47}", name, re.ASCII):
        raise PolicyscopeError(
            f"{shorten(name)} cannot name a function. Use up to 48 of the letters A to Z, digits "
            "and _, with a letter first."
        )
    spellings = (s for p in PRIMITIVES.values() for s in (p.notation.python, p.notation.c))
    taken = {
        *(_RESERVED - {"policy", "predict"}),
        *(word + suffix for word in _MATHS.split() for suffix in ("", "f", "l")),
        *_GLOBALS.split(),
        *(spelling.template.removesuffix("$all") for spelling in spellings),
    }
    if name in taken:
        raise PolicyscopeError(f"The name {name} is taken in C or Python. Choose another.")
    return name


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
