"""The paper's Algorithm 1, written plainly: the best program in a typed neighbourhood.

`search.exact` finds the same best loss much faster, and is tested against this.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import product

from synth_engine import limits
from synth_engine.language.dsl import Dsl
from synth_engine.language.enumeration import enumerate_terms
from synth_engine.language.signature import Signature
from synth_engine.language.sites import Site, edit, edit_sites, independent_groups
from synth_engine.language.terms import Term, count_tokens


def neighbourhood(
    program: Term | None, dsl: Dsl, signature: Signature, edit_size: int, edits: int = 1
) -> Iterator[Term]:
    """Every program that is at most `edits` (n) edits of `edit_size` (d) tokens away."""

    def replacements(site: Site) -> list[Term]:
        found = enumerate_terms(site.type, site.candidates, site.context, edit_size)
        return [term for term, _, _ in found]

    for sites in independent_groups(edit_sites(program, dsl, signature), edits):
        for terms in product(*map(replacements, sites)):
            yield edit(program, sites, terms)


def best_neighbour(
    program: Term | None,
    dsl: Dsl,
    signature: Signature,
    loss: Callable[[Term], float],
    edit_size: int,
    edits: int = 1,
    max_tokens: int = limits.PROGRAM_TOKENS,
) -> tuple[Term | None, float]:
    """The neighbour with the least loss, and of those the shortest."""
    best, best_rank = None, (math.inf, 0)
    for neighbour in neighbourhood(program, dsl, signature, edit_size, edits):
        tokens = count_tokens(neighbour)
        if tokens <= max_tokens and (rank := (loss(neighbour), tokens)) < best_rank:
            best, best_rank = neighbour, rank
    return best, best_rank[0]
