"""How many programs a neighbourhood holds, by counting and not by listing them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from synth_engine.errors import LimitError
from synth_engine.language.dsl import Dsl
from synth_engine.language.enumeration import Candidate, dsl_candidates, heads
from synth_engine.language.operators import operators
from synth_engine.language.programs import output_type
from synth_engine.language.signature import Signature
from synth_engine.language.sites import Site, edit_sites, starting_point
from synth_engine.language.templates import fill_holes
from synth_engine.language.terms import TUPLE, Name, Term, call, count_tokens, locations, replace
from synth_engine.language.types import (
    ACTION,
    BOOL,
    FLOAT,
    Constructor,
    Context,
    Scheme,
    Type,
    closed_scheme,
    is_function,
    show_type,
)

# Polymorphic higher-order definitions can reach very many types, each to be counted apart.
MOST_UNIFICATIONS = 20_000
# Measured on one core: neighbours covered per second and row, and the cost of setting a step up.
ROWS_PER_SECOND = 3e10
SETUP_SECONDS = 0.02

_Stock = frozenset[tuple[Scheme, int]]
# How many terms there are of each size, by what they make of the types that they share.
_Tally = Counter[tuple[int, Scheme]]


def neighbourhood_size(
    program: Term | None, dsl: Dsl, signature: Signature, edit_size: int, edits: int = 1
) -> int:
    """How many programs Algorithm 1 lists, repeats included."""
    sites = edit_sites(starting_point(program, signature), dsl, signature)
    return count_neighbours(sites, [count_edits(site, edit_size) for site in sites], edits)


def count_neighbours(sites: Sequence[Site], counts: Sequence[int], edits: int) -> int:
    """The ways to edit up to `edits` sites, none inside another, given the count at each."""
    nothing = [1] + [0] * edits
    below: dict[tuple[int, ...], list[int]] = {}
    ways = nothing
    # Children come after their parents, so in reverse each subtree is finished before it is used.
    for site, count in zip(reversed(sites), reversed(counts), strict=True):
        ways = below.pop(site.path, nothing).copy()
        ways[1] += count
        beside = below.get(site.path[:-1], nothing)
        below[site.path[:-1]] = [
            sum(ways[k] * beside[n - k] for k in range(n + 1)) for n in range(edits + 1)
        ]
    return sum(ways[1:])


def count_edits(site: Site, edit_size: int) -> int:
    schemes = (
        Scheme(site.context.resolve(c.scheme.type), c.scheme.generic) for c in site.candidates
    )
    stock = Counter(closed_scheme(s.type) if s.generic else s for s in schemes)
    return _count(site.type, frozenset(stock.items()), edit_size)


@lru_cache(maxsize=1024)
def _count(request: Type, stock: _Stock, edit_size: int) -> int:
    return _Counter(stock).terms(_bundle(Context(), [request]), edit_size).total()


def _bundle(context: Context, types: Iterable[Type]) -> Scheme:
    """Several types as one, in a form that is equal wherever they differ only in names."""
    return closed_scheme(context.resolve(Constructor("Bundle", tuple(types))))


def _open(bundle: Scheme) -> tuple[tuple[Type, ...], Context]:
    type_, context = Context().instantiate(bundle)
    assert isinstance(type_, Constructor)
    return type_.arguments, context


class _Counter:
    """The enumerator's recursion, memoised on types and with counts in place of terms."""

    def __init__(self, stock: _Stock) -> None:
        self.stock = [(Candidate(Name(""), scheme), copies) for scheme, copies in stock]
        self.known: dict[tuple[Scheme, int], _Tally] = {}
        self.unifications = 0

    def terms(self, bundle: Scheme, tokens: int) -> _Tally:
        """`bundle` holds the requested type, then the type of each variable in scope."""
        if (bundle, tokens) in self.known:
            return self.known[bundle, tokens]
        (request, *scope), context = _open(bundle)
        tally: _Tally = Counter()
        variables = [(Candidate(Name(""), Scheme(type_)), 1) for type_ in scope]
        self.spend(len(self.stock))
        for candidate, copies in self.stock + variables:
            for _, holes, unified in heads(request, (candidate,), context, tokens):
                start = Counter({(1, _bundle(unified, [request, *scope, *holes])): copies})
                tally += self.fill(start, len(scope), len(holes), tokens)
        if tokens >= 3 and isinstance(request, Constructor) and is_function(request):
            parameter, result = request.arguments
            inner = [result, *scope, parameter]
            for size, count, after in self.within(inner, context, tokens - 2):
                tally[2 + size, _bundle(after, [request, *scope])] += count
        self.known[bundle, tokens] = tally
        return tally

    def fill(self, tally: _Tally, in_scope: int, holes: int, tokens: int) -> _Tally:
        """Fill in turn the holes whose types end each bundle."""
        for later in reversed(range(holes)):
            filled: _Tally = Counter()
            for (used, bundle), ways in tally.items():
                types, context = _open(bundle)
                kept, (hole, *rest) = types[: 1 + in_scope], types[1 + in_scope :]
                room = tokens - used - later
                for size, count, after in self.within([hole, *kept[1:]], context, room):
                    filled[used + size, _bundle(after, [*kept, *rest])] += ways * count
            tally = filled
        return tally

    def within(
        self, types: list[Type], context: Context, tokens: int
    ) -> Iterable[tuple[int, int, Context]]:
        for (size, outcome), count in self.terms(_bundle(context, types), tokens).items():
            self.spend(1)
            learnt, after = context.instantiate(outcome)
            unified = after.unify(learnt, Constructor("Bundle", tuple(types)))
            assert unified is not None
            yield size, count, unified

    def spend(self, unifications: int) -> None:
        self.unifications += unifications
        if self.unifications > MOST_UNIFICATIONS:
            raise LimitError(
                "The neighbourhood has too many types to count, and so too many programs to "
                "search. Lower the edit size, or drop a higher-order definition."
            )


def step_seconds(size: int, rows: int, threads: int = 1) -> float:
    """About how long an exact step takes. It is good to a factor of a few, not better."""
    return SETUP_SECONDS + size * max(rows, 512) / ROWS_PER_SECOND / threads


def typical_program(dsl: Dsl, signature: Signature, tokens: int) -> Term | None:
    """A program of about this size to count a step on, before a search has found any."""
    ground = (FLOAT, BOOL, ACTION) if signature.output.is_choice else (FLOAT, BOOL)
    usable = [op for op in operators(dsl, tuple(map(show_type, ground))) if op.tokens == 1]
    smallest: dict[str, Term] = {}
    for candidate in dsl_candidates(dsl, signature):
        if candidate.scheme.type in ground:
            smallest.setdefault(show_type(candidate.scheme.type), candidate.term)
    for op in usable * len(ground):
        if op.result not in smallest and set(op.arguments) <= set(smallest):
            smallest[op.result] = fill_holes(op.template, [smallest[a] for a in op.arguments])
    program = smallest.get(show_type(output_type(signature)))
    if signature.output.width > 1 and "Float" in smallest:
        program = call(TUPLE, *[smallest["Float"]] * signature.output.width)
    usable = [op for op in usable if op.arguments and set(op.arguments) <= set(smallest)]
    for op in usable * tokens:
        if program is None or count_tokens(program) >= tokens:
            break
        leaves = [path for path, part in locations(program) if part == smallest.get(op.result)]
        if leaves:
            grown = fill_holes(op.template, [smallest[argument] for argument in op.arguments])
            program = replace(program, min(leaves, key=len), grown)
    return program
