"""A fit's own copy of its rows, and the sample of them that its page draws."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.files import reading
from synth_engine.packing import Format
from synth_engine.tables import Examples
from webapp.runs.models import Blob, Run

if TYPE_CHECKING:
    from synth_engine.tables import Table

# Version 1 has one part, with only inputs and targets.
FORMAT = Format("This run's table", "from this release", version=2)
# A database holds a value several times over while it writes or reads it.
PART_CELLS = 2_000_000
SAMPLE_ROWS = 500
SAMPLE_EPISODES = 5
# How many of the rows without a target the sample has.
SAMPLE_UNKNOWN = 100


@contextmanager
def stored(table: Table) -> Iterator[dict[str, str]]:
    """Store the rows, and give the digest of each file by its name, for a run to claim.

    Each part is a transaction of its own, since SQLite lets nobody else write during one.
    """
    size = PART_CELLS // (len(table.signature.inputs) + len(table.target_names))
    parts = np.split(table.order, range(size, len(table.order), size))
    files = {"sample": _sample(table)} | {_part_name(n): rows for n, rows in enumerate(parts, 1)}
    digests: dict[str, str] = {}
    Blob.drop_abandoned()
    try:
        for name, rows in files.items():
            digests[name] = Blob.offer(FORMAT.pack({}, _arrays(table.examples(rows))))
        yield digests
    except BaseException:
        Blob.objects.filter(pk__in=digests.values(), uses=None).only("pk").delete()
        raise


def sample_of(run: Run) -> Examples:
    return _unpack(run.read_file("sample"))


def rows_of(run: Run, fitted_only: bool = False) -> Examples:
    """Each part is copied into place, so that the table is in memory only once."""
    count = run.details["rows"] + (0 if fitted_only else run.details.get("unknown", 0))
    whole: dict[str, Array] = {}
    filled = 0
    with reading(FORMAT.name, FORMAT.expected):
        for part in _parts(run):
            if fitted_only and not (has_target := part.has_target).all():
                part = part[has_target]
            if len(part.targets) == count:
                return part
            for name, cells in _arrays(part).items():
                if name not in whole:
                    whole[name] = np.empty((count, *cells.shape[1:]), cells.dtype)
                whole[name][filled : filled + len(cells)] = cells
            filled += len(part.targets)
        if filled != count:
            raise ValueError(f"it has {filled:,} rows of {count:,}")
    return Examples(**whole)


def _sample(table: Table) -> Array:
    """Rows from all over the table or, since memory needs them, the beginnings of episodes."""
    rng, rows = np.random.default_rng(0), table.fitted
    if table.episode_of is None:
        chosen = np.sort(rng.choice(rows, min(len(rows), SAMPLE_ROWS), replace=False))
        unknown = np.setdiff1d(table.order, rows, assume_unique=True)
        return np.concatenate([chosen, unknown[:SAMPLE_UNKNOWN]])
    _, starts, lengths = np.unique(table.episode_of[rows], return_index=True, return_counts=True)
    longest = SAMPLE_ROWS // min(len(starts), SAMPLE_EPISODES)
    episodes = rng.permutation(len(starts))[:SAMPLE_ROWS]
    beginnings = [rows[starts[at] :][: min(lengths[at], longest)] for at in episodes]
    return np.concatenate(beginnings)[:SAMPLE_ROWS]


def _part_name(part: int) -> str:
    return "examples" if part == 1 else f"examples-{part}"


def _parts(run: Run) -> Iterator[Examples]:
    for part in range(1, run.files.filter(name__startswith="examples").count() + 1):
        yield _unpack(run.read_file(_part_name(part)))


def _arrays(examples: Examples) -> dict[str, Array]:
    return {name: cells for name, cells in vars(examples).items() if cells is not None}


def _unpack(data: bytes) -> Examples:
    with reading(FORMAT.name, FORMAT.expected):
        _, arrays = FORMAT.unpack(data)
        arrays.setdefault("row_numbers", np.arange(1, len(arrays["targets"]) + 1))
        return Examples(**arrays)
