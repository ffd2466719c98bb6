"""Turns genes into the programs that users see: simplified, with few digits, in real units."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.branches import merged
from synth_engine.language.centring import recentred
from synth_engine.language.terms import (
    Name,
    Number,
    Term,
    children,
    count_tokens,
    head_name,
    input_name,
    locations,
    replace,
    with_children,
)
from synth_engine.machine.genes import CONSTANT
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.space import ProgramSpace

# Rounding may add this share to a loss that ranks programs. Where return ranks them, it may instead
# change this share of the choices, or of the outputs' variance.
_LOSS_TOLERANCE, _CHOICE_TOLERANCE, _VARIANCE_TOLERANCE = 0.01, 0.002, 1e-4
_ROWS = 1024
# An input is shown with a centre if it stays this many times its range away from zero.
_FAR_FROM_ZERO = 8
# Simplifying one token in Python takes about as long as this many instructions.
_TOKEN_WORK = 10_000


def _significant(values: Array, digits: int) -> Array:
    unit = 10.0 ** (np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))) + 1 - digits)
    return np.asarray(np.round(values / unit) * unit)


# The roundest first.
_ROUNDINGS: tuple[Callable[[Array], Array], ...] = (
    np.zeros_like,
    lambda values: np.round(_significant(values, 1)),
    lambda values: np.round(2 * _significant(values, 2)) / 2,
    *(partial(_significant, digits=digits) for digits in (1, 2, 3, 4, 5, 6)),
)


def tidy(
    programs: Array, datasets: Sequence[Dataset], evaluator: Evaluator, by_loss: bool
) -> list[str]:
    """Rounding keeps the loss on the first dataset if `by_loss`, and otherwise the actions."""
    space, grammar, rows = evaluator.space, evaluator.space.grammar, datasets[0]
    if not len(programs):
        return []
    evaluator.work += _TOKEN_WORK * int(np.count_nonzero(programs["symbol"]))
    terms = (space.simplified(grammar.decode(genes), any_digits=True) for genes in programs)
    programs = space.stacked(map(grammar.encode, terms))
    for genes in () if space.settings.constants_only else programs:
        _shorten(genes, datasets, evaluator)
    for genes in programs if space.dsl.free_constants else ():
        # An output that is a constant should be the one that takes effect.
        for k, part in enumerate(grammar.split(genes)[: space.outputs]):
            if part["symbol"][0] == CONSTANT:
                part["value"] = part["value"].clip(space.units.lowest[k], space.units.highest[k])
    if space.dsl.free_constants and len(programs) and by_loss:
        losses, _ = evaluator.measure(programs, rows.tiles)
        limits = losses * (1 + _LOSS_TOLERANCE) + 4 * rows.negligible_loss()
        _round(
            programs,
            limits,
            lambda trials, at: evaluator.measure(trials, rows.tiles, limits[at])[0],
        )
    elif space.dsl.free_constants and len(programs):
        own = evaluator.outputs(programs, rows, _ROWS)
        is_choice = rows.output.is_choice or rows.units.whole

        def changes(trials: Array, at: Array) -> Array:
            gaps = evaluator.outputs(trials, rows, _ROWS) - own[at]
            return np.asarray(np.mean(gaps != 0 if is_choice else gaps * gaps, axis=(1, 2)))

        most = _CHOICE_TOLERANCE if is_choice else _VARIANCE_TOLERANCE * rows.spread
        _round(programs, np.full(len(programs), most), changes)
    terms = (space.simplified(space.decode(genes)) for genes in programs)
    return [space.text(term if by_loss else _centred(term, rows, space)) for term in terms]


def _shortened(term: Term, can_merge: bool) -> Iterator[Term]:
    """With nested branches joined, or with one side of a choice left out."""
    if can_merge and (shorter := merged(term)) != term:
        yield shorter
    for path, part in locations(term):
        if head_name(part) in ("if", "min", "max"):
            yield from (replace(term, path, side) for side in children(part)[-2:])


def _shorten(genes: Array, datasets: Sequence[Dataset], evaluator: Evaluator) -> None:
    """In place, for as long as that changes no row's outputs."""
    space = evaluator.space
    terms = _shortened(space.grammar.decode(genes), {"and", "or"} <= set(space.dsl.primitives))
    programs = space.stacked([genes, *map(space.grammar.encode, terms)])
    for rows in datasets:
        if len(programs) > 1:
            outputs = evaluator.outputs(programs, rows, len(rows))
            programs = programs[
                (outputs == outputs[0]).all(axis=(1, 2)) | (np.arange(len(programs)) == 0)
            ]
    if len(programs) > 1:
        genes[:] = programs[1]
        _shorten(genes, datasets, evaluator)


def _centred(term: Term, rows: Dataset, space: ProgramSpace) -> Term:
    """`315.4 - T_room - 0.08 * T_out` reads better with each input less its usual value."""
    inputs, digits = rows.inputs[:_ROWS, : len(space.signature.inputs)], {}
    ranges: dict[Term, tuple[float, float]] = {}
    for k, (low, high) in enumerate(np.quantile(inputs, [0.05, 0.95], axis=0).T.tolist()):
        if 0 < _FAR_FROM_ZERO * (high - low) < abs(low + high) / 2:
            name, place = Name(input_name(k)), -math.floor(math.log10(high - low))
            middle, digits[name] = round((low + high) / 2, place + 1), place + 2
            ranges[name] = middle - 2 * 10.0 ** (1 - place), middle + 2 * 10.0 ** (1 - place)

    def rounded(part: Term) -> Term:
        match children(part):
            case (Name() as name, Number(centre)) | (Number(centre), Name() as name):
                if name in digits and ranges[name][0] <= centre <= ranges[name][1]:
                    near = Number(round(centre, digits[name]))
                    return with_children(
                        part, tuple(c if c == name else near for c in children(part))
                    )
        return with_children(part, tuple(map(rounded, children(part))))

    if not ranges or space.settings.constants_only:
        return term
    centred = rounded(recentred(term, space.dsl, ranges))
    return centred if count_tokens(centred) <= space.max_tokens else term


def _round(programs: Array, bounds: Array, losses_of: Callable[[Array, Array], Array]) -> None:
    """Make each constant in turn as round as it can be, with its program's loss within bounds.

    Rows fix a threshold only up to the gap between them, and a round one is the likeliest.
    """
    is_constant = programs["symbol"] == CONSTANT
    ranks, ways = is_constant.cumsum(axis=1), len(_ROUNDINGS)
    for rank in range(1, ranks.max(initial=0) + 1):
        rows, places = np.nonzero(is_constant & (ranks == rank))
        values = programs["value"][rows, places].astype(np.float64)
        options = np.array([rounding(values) for rounding in _ROUNDINGS]).T
        at, trials = np.repeat(rows, ways), np.repeat(programs[rows], ways, axis=0)
        trials["value"][np.arange(len(at)), np.repeat(places, ways)] = options.ravel()
        fits = (losses_of(trials, at) <= bounds[at]).reshape(-1, ways)
        roundest = options[np.arange(len(rows)), fits.argmax(axis=1)]
        programs["value"][rows, places] = np.where(fits.any(axis=1), roundest, values)
