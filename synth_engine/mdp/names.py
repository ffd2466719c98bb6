"""The names of a file's states and actions.

They are identifiers: no two are merged on a guess, and a likely slip is asked about.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError
from synth_engine.language.signature import label_key
from synth_engine.tables.columns import Column

LONGEST_NAME = 100
# A file with more names than this was not typed.
MOST_TYPED_NAMES = 2_000
WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
# Data frames write the state 3 as 3.0 in a column that once had a gap.
_WITH_POINT = re.compile(rf"({WHOLE.pattern})\.0")
_SPACE_BY_PUNCTUATION = re.compile(r"\s*([,;:=()\[\]])\s*")
_GROUPED = re.compile(r"-?[0-9]{1,3}(?:[,.' ][0-9]{3})+")
_PADDING = re.compile(r"(?<![0-9.])0+(?=[0-9])|^\+|(?<=[0-9])[.,]0+$|(?<![0-9]) | (?![0-9])")


def numbered(*columns: Column) -> tuple[Array, list[Array]]:
    """The names in these columns, and each cell's index among them.

    Whole numbers are in their own order, other names in the order in which they appear.
    """
    names: dict[str, str] = {}
    keys: list[list[str]] = []
    for column in columns:
        if column.is_free_text:
            raise LimitError(f"The MDP has more than {limits.MDP_STATES:,} of '{column.name}'.")
        keys.append(list(map(_identity, column.labels or ())))
        for key, label in zip(keys[-1], column.labels or (), strict=True):
            names.setdefault(key, label)
    if all(map(WHOLE.fullmatch, names)):
        names = {key: key for key in sorted(names, key=int)}
    index = {key: position for position, key in enumerate(names)}
    cells = [
        np.array([index[key] for key in its], np.int32)[column.checked().astype(np.int64)]
        for column, its in zip(columns, keys, strict=True)
    ]
    return np.array(list(names.values())), cells


def lookalikes(names: list[str]) -> Iterator[tuple[int, int]]:
    """Pairs that differ only in letter case, spacing, a final period or how a number is written."""
    alike = defaultdict(list)
    for index, name in enumerate(names):
        alike[_plain(name)].append(index)
    for group in alike.values():
        yield from combinations(group, 2)


def near_misses(
    names: list[str], suspects: Iterable[int], sound: set[int]
) -> Iterator[tuple[int, int]]:
    """Pairs of a suspect and the sound name that is one slip of the hand from it."""
    if len(names) > MOST_TYPED_NAMES:
        return
    plain = list(map(_plain, names))
    # Names that are one slip apart share a form with at most one letter dropped.
    sharing = defaultdict(set)
    for index, name in enumerate(plain):
        for form in _shortened(name):
            sharing[form].add(index)

    def near(index: int) -> set[int]:
        others = set().union(*(sharing[form] for form in _shortened(plain[index]))) - {index}
        return {other for other in others if _is_slip(plain[index], plain[other])}

    for suspect in suspects:
        for other in sorted(near(suspect) & sound):
            # Among roomA, roomB and roomC, or the boards of a game, being near means nothing.
            if not any(_is_sibling(plain[other], plain[n]) for n in near(other) - {suspect}):
                yield suspect, other


def _identity(label: str) -> str:
    if len(label) > LONGEST_NAME:
        raise LimitError(f"The name '{label[:30]}…' is longer than {LONGEST_NAME} characters.")
    if label.isalnum():
        return label
    label = _SPACE_BY_PUNCTUATION.sub(r"\1", " ".join(label.replace("−", "-").split()))
    return whole[1] if (whole := _WITH_POINT.fullmatch(label)) else label


def _plain(name: str) -> str:
    if WHOLE.fullmatch(name):
        return name
    key = label_key(name)
    return re.sub("[^-0-9]", "", key) if _GROUPED.fullmatch(key) else _PADDING.sub("", key)


def _shortened(name: str) -> set[str]:
    return {name[:at] + name[at + 1 :] for at in range(len(name) + 1)}


def _is_slip(name: str, other: str) -> bool:
    if re.findall("-?[0-9]+", name) != re.findall("-?[0-9]+", other):
        return False
    if sorted(name) == sorted(other):
        return len(name) > 2
    # Short words are often one letter apart, as win and won are.
    return max(len(name), len(other)) > (3 if len(name) == len(other) else 2)


def _is_sibling(name: str, other: str) -> bool:
    return len(name) == len(other) and sum(a != b for a, b in zip(name, other, strict=True)) == 1
