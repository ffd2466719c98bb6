"""What makes a program harder to read, or to trust beyond its rows, than its length says."""

from __future__ import annotations

import math

from synth_engine.arrays import Array
from synth_engine.machine.cache import subroutine
from synth_engine.machine.genes import (
    CURVED,
    PERIODIC,
    ROLE,
    Machine,
    Tables,
    count_genes,
    subtree_end,
)
from synth_engine.machine.instructions import OPCODES, run
from synth_engine.machine.lanes import LANES
from synth_engine.machine.losses import Tiles, load_tile

# In tokens: a function such as tanh, a periodic one, either inside another, and a pole.
CURVE, PERIOD, NEST, POLE = 1, 12, 3, 40
_DIVIDE, _LOGARITHM, _POWER = OPCODES["div"], OPCODES["log"], OPCODES["pow"]
_SQUARE, _ABSOLUTE = OPCODES["sqr"], OPCODES["abs"]
_TILES = 6


@subroutine
def _meets_zero(tiles: Tiles, machine: Machine, line: int, register: int) -> bool:
    lowest, highest = math.inf, -math.inf
    for tile in range(min(_TILES, len(tiles.table))):
        load_tile(tiles, tile, machine)
        run(machine.code, 0, line, machine.values)
        for lane in range(LANES):
            value = machine.values[register, lane]
            lowest, highest = min(lowest, value), max(highest, value)
    return lowest < 0 < highest or lowest == highest == 0


@subroutine
def _signed(machine: Machine, line: int, register: int) -> int:
    """The register whose square or size that one holds, as those touch zero without crossing it."""
    for earlier in range(line - 1, -1, -1):
        if machine.code[earlier, 1] == register:
            if machine.code[earlier, 0] not in (_SQUARE, _ABSOLUTE):
                break
            register = machine.code[earlier, 2]
    return register


@subroutine
def oddness(tables: Tables, genes: Array, tiles: Tiles, machine: Machine, length: int) -> int:
    """The assembled program's oddness. A pole is a divisor or a base that meets zero."""
    found = inside_until = 0
    for at in range(count_genes(genes)):
        role = tables.symbols[genes[at].symbol, ROLE]
        if role in (CURVED, PERIODIC):
            found += (CURVE if role == CURVED else PERIOD) + NEST * (at < inside_until)
            inside_until = max(inside_until, subtree_end(tables.symbols, genes, at))
    for line in range(length):
        opcode = machine.code[line, 0]
        if opcode in (_DIVIDE, _LOGARITHM, _POWER):
            operand = machine.code[line, 3 if opcode == _DIVIDE else 2]
            # A power of a size, such as abs(v)^1.5, has no pole.
            operand = operand if opcode == _POWER else _signed(machine, line, operand)
            found += POLE * _meets_zero(tiles, machine, line, operand)
    return found
