"""Cuts a neighbourhood into plans: programs with holes, each hole with a range of bank entries.

At most sites an edit is one hole. Where a function or a tuple is edited, or a function is in
scope, the parts that the bank cannot hold are written out as templates, each with a plan.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from synth_engine.language.sites import Site, edit, independent_groups
from synth_engine.language.templates import (
    check_template_count,
    fill_holes,
    number_holes,
    templates,
)
from synth_engine.language.terms import Number, Term, count_tokens
from synth_engine.language.types import GROUND_TYPES, show_type
from synth_engine.search.exact.bank import Bank, Interrupted, Operands
from synth_engine.search.pool import Pool

# Large plans are cut into pieces of this many candidates, so that threads can share them.
PIECE = 1 << 19


@dataclass(frozen=True)
class Hole:
    entries: range
    # What the entries' operand symbols stand for here; the first is the edited expression.
    operands: tuple[Term, ...]


@dataclass(frozen=True)
class Change:
    """A family of edits at one site."""

    site: Site
    template: Term
    holes: tuple[Hole, ...]


@dataclass(frozen=True)
class Plan:
    changes: tuple[Change, ...]
    # Fillings are numbered as an odometer counts, with the last hole turning fastest.
    numbers: range

    @property
    def holes(self) -> list[Hole]:
        return [hole for change in self.changes for hole in change.holes]

    def filled(self, program: Term | None, terms: Sequence[Term]) -> Term:
        given = iter(terms)
        edits = [fill_holes(c.template, list(islice(given, len(c.holes)))) for c in self.changes]
        return edit(program, [change.site for change in self.changes], edits)

    def fixed_tokens(self, program: Term | None) -> int:
        placeholders = [Number(0.0)] * len(self.holes)
        return count_tokens(self.filled(program, placeholders)) - len(placeholders)

    def entries_of(self, number: int) -> list[int]:
        chosen = []
        for hole in reversed(self.holes):
            number, place = divmod(number, len(hole.entries))
            chosen.append(hole.entries[place])
        return chosen[::-1]


def changes_at(site: Site, shared: int, bank: Bank, edit_size: int, pool: Pool) -> list[Change]:
    """`shared` is how many of the site's candidates, from the first, every site has."""
    own = [(c, site.context.resolve(c.scheme.type)) for c in site.candidates[shared:]]
    data = {c.term: show_type(type_) for c, type_ in own if type_ in GROUND_TYPES}
    reused = data.pop(site.term, None) if site.term else None
    operands = (site.term if site.term and reused else Number(0.0), *data)
    types: Operands = (reused, *data.values())
    candidates = (
        *(c for c in site.candidates[:shared] if c.scheme.type not in GROUND_TYPES),
        *(replace(c, local=True) for c, type_ in own if type_ not in GROUND_TYPES),
    )
    changes: list[Change] = []
    for shape, tokens, _ in templates(site.type, candidates, site.context, edit_size):
        template, hole_types = number_holes(shape)
        shelves = [bank.shelf(type_, types) for type_ in hole_types]
        for ranges in _ranges(shelves, edit_size - tokens):
            changes.append(Change(site, template, tuple(Hole(r, operands) for r in ranges)))
        check_template_count(len(changes))
        if pool.stopped():
            raise Interrupted
    return changes


def _ranges(shelves: Sequence[list[int]], spare: int) -> Iterator[tuple[range, ...]]:
    """Ranges of entries for each hole, such that together they use at most `spare` more tokens."""
    if not shelves:
        yield ()
    elif len(shelves) == 1:
        if entries := range(shelves[0][0], shelves[0][spare + 1]):
            yield (entries,)
    else:
        for extra in range(spare + 1):
            if entries := range(shelves[0][extra], shelves[0][extra + 1]):
                for rest in _ranges(shelves[1:], spare - extra):
                    yield (entries, *rest)


def plans(sites: Sequence[Site], changes: Sequence[list[Change]], edits: int) -> Iterator[Plan]:
    at = {site.path: found for site, found in zip(sites, changes, strict=True)}
    for group in independent_groups(sites, edits):
        for together in product(*(at[site.path] for site in group)):
            count = math.prod(len(hole.entries) for change in together for hole in change.holes)
            for start in range(0, count, PIECE):
                yield Plan(together, range(start, min(start + PIECE, count)))
