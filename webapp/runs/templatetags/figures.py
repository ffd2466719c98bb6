"""How the dashboard writes numbers, programs and names."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.timesince import timesince

from synth_engine.envs.catalogue import listed_ids
from synth_engine.errors import PolicyscopeError
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.signature import Output, Signature
from webapp.runs.environments import environment_name, title
from webapp.runs.models import Run
from webapp.runs.programs import signature_of

register = template.Library()
register.filter(environment_name)
register.simple_tag(listed_ids, name="environment_ids")


@register.filter
def environment_title(thing: Any) -> str:
    """A run's or an oracle's environment, with its arguments."""
    return title(thing.env_id, thing.env_kwargs)


@register.filter
def return_figure(value: object) -> str:
    """Returns range from a lake's 0.74 to a pendulum's −1,200, so small ones get more places."""
    if not isinstance(value, int | float):
        return ""
    return f"{value:z,.{1 if abs(value) >= 2 else 2}f}".replace("-", "−")


@register.filter
def with_bounds(output: Output) -> list[str]:
    """Each action's name and, if it is a quantity, its range."""
    if not output.low:
        return list(output.names)
    ends = zip(output.names, output.low, output.high, strict=True)
    return [name + f" ({low:g} to {high:g})".replace("-", "−") for name, low, high in ends]


@register.filter
def best_formula(run: Run) -> str:
    program: str = run.summary.get("program") or ""
    try:
        return program and _formula(program, signature_of(run))
    except PolicyscopeError:
        # Its environment is not installed here, so the variables have no names.
        return program


@lru_cache(maxsize=1024)
def _formula(program: str, signature: Signature) -> str:
    return formula(parse(program), signature)


@register.filter
def ago(moment: datetime) -> str:
    is_recent = timezone.now() - moment < timedelta(minutes=1)
    return "just now" if is_recent else f"{timesince(moment, depth=1)} ago"
