"""The settings with which a search is sure to fail, found without starting one."""

from __future__ import annotations

from synth_engine import limits
from synth_engine.errors import SettingError
from synth_engine.language.dsl import Dsl
from synth_engine.language.neighbourhood_size import neighbourhood_size
from synth_engine.language.signature import Signature
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import Settings


def check_feasible(signature: Signature, dsl: Dsl, settings: Settings) -> None:
    space = ProgramSpace(signature, dsl, settings)
    if settings.constants_only:
        return
    if settings.search == "guided" or not space.start:
        space.smallest()
    if settings.search == "exact":
        _check_first_step(space)


def _check_first_step(space: ProgramSpace) -> None:
    settings, start = space.settings, space.term(space.start) if space.start else None
    size = neighbourhood_size(start, space.dsl, space.signature, settings.edit_size, settings.edits)
    if size > limits.NEIGHBOURHOOD:
        raise SettingError(
            f"The first step would cover {size:,} programs; the limit is {limits.NEIGHBOURHOOD:,}. "
            "Lower the edit size or the number of edits, or choose a smaller DSL.",
            "edit_size",
        )
    if not size and not start:
        raise SettingError(
            f"The DSL {space.dsl.name} has no program of the right type within "
            f"{settings.edit_size} tokens. Raise the edit size, or add primitives.",
            "edit_size",
        )
