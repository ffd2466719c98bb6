"""From the names that users give states and actions to the names that programs read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.language.signature import Input
from synth_engine.mdp.names import WHOLE

# Observations pass through float32, which counts exactly up to here.
LARGEST_CODE = 2**24
_NUMBER = re.compile(r"[0-9]{1,8}")
# A minus sign or a decimal point would make the digits beside it mean something else.
_SIGNED_OR_FRACTIONAL = re.compile(r"(?<!\w)[-−][0-9]|[0-9]\.[0-9]")


def state_variables(names: Array, own_names: bool = True) -> tuple[tuple[Input, ...], Array]:
    """A program's variables, and each state's observation.

    States named alike, as `-7`, `(2, 3)` or `stock=2 day=3` are, get a variable for each number in
    the name. Any others are numbered in order, and get a variable each or, if they are many, one
    that is this number. Without `own_names`, the number is all that they and negative states have.
    """
    texts: list[str] = names.tolist()
    if own_names and (whole := whole_numbers(texts)):
        return (Input("state", 0),), np.array(whole)
    numbered: tuple[tuple[Input, ...], Array] = (Input("state", 0),), np.arange(len(texts))
    if own_names and len(texts) <= limits.CATEGORIES:
        numbered = _indicators(texts), numbered[1]
    words = _NUMBER.split(texts[0])
    if len(words) == 1 or any(
        _NUMBER.split(text) != words or _SIGNED_OR_FRACTIONAL.search(text) for text in texts
    ):
        return numbered
    numbers = np.array([_NUMBER.findall(text) for text in texts]).astype(np.int64)
    bases = (numbers.max(axis=0) + 1).tolist()
    if np.prod(bases, dtype=float) > LARGEST_CODE:
        return numbered
    codes = np.ravel_multi_index(tuple(numbers.T), bases)
    if len(np.unique(codes)) < len(codes):
        return numbered
    labels = identifiers(_variable_names(words[:-1]), "variable")
    if len(bases) == 1:
        return (Input(labels[0], 0),), codes
    digits = [(int(np.prod(bases[at + 1 :])), base) for at, base in enumerate(bases)]
    return tuple(Input(n, 0, digit=d) for n, d in zip(labels, digits, strict=True)), codes


def whole_numbers(names: Sequence[str]) -> tuple[int, ...]:
    """The names as numbers, or nothing unless all are whole numbers that can be observed."""
    numbers = tuple(map(int, names)) if all(map(WHOLE.fullmatch, names)) else ()
    return numbers if max(map(abs, numbers), default=0) <= LARGEST_CODE else ()


def _indicators(names: list[str]) -> tuple[Input, ...]:
    words = identifiers((f"state_is_{_signed(name)}" for name in names), "state")
    return tuple(
        Input(word, 0, f"[state = {name}]", equals=name, at=at)
        for at, (word, name) in enumerate(zip(words, names, strict=True))
    )


def _signed(name: str) -> str:
    return re.sub(r"(?<!\w)[-−](?=[0-9])", "minus_", name)


def _variable_names(prefixes: list[str]) -> list[str]:
    words = [re.sub(r"[\W_]+", " ", prefix).strip() for prefix in prefixes]
    if all(words):
        return words
    usual = {1: ["state"], 2: ["row", "column"]}
    return usual.get(len(words), [f"part_{at + 1}" for at in range(len(words))])


def identifiers(names: Iterable[str], noun: str) -> tuple[str, ...]:
    """The names as distinct identifiers; `noun` goes before one that could not stand alone."""
    taken: list[str] = []
    for name in names:
        word = re.sub(r"\W+", "_", re.sub(r"^[-−](?=[0-9])", "minus_", name)).strip("_")
        word = word if word.isidentifier() else f"{noun}_{word or len(taken)}"
        while word in taken:
            word += "_"
        taken.append(word)
    return tuple(taken)
