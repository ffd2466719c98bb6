"""A DSL: primitives, constants and definitions, and the small text format that holds one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError, ProgramError
from synth_engine.language.inference import LIBRARY, Environment, infer
from synth_engine.language.memory import ALL_PRIMITIVES, HIDEABLE, MEMORY
from synth_engine.language.parsing import (
    Span,
    Spans,
    check_length,
    check_new_name,
    parse_sexpr,
    read_number,
    shorten,
)
from synth_engine.language.printing import number_text, sexpr
from synth_engine.language.terms import Remember, Term, free_names, locations
from synth_engine.language.types import Scheme, closed_scheme, show_type

FORMAT_VERSION = 2
_FIELDS = ("version", "name", "primitives", "constants", "free constants", "scaled actions")
# A line up to its comment, or else with its ending.
_CONTENT = re.compile(r"^.*\S(?:\r?\n)?", re.MULTILINE)
_ENTRY = re.compile(r"^([^\n:=()]*)([:=])", re.MULTILINE)


@dataclass(frozen=True)
class Definition:
    """A named lambda term. It may use any primitive, and the definitions before it."""

    name: str
    term: Term
    scheme: Scheme

    @property
    def type_text(self) -> str:
        return show_type(self.scheme.type)


@dataclass(frozen=True)
class Dsl:
    name: str
    primitives: tuple[str, ...]
    constants: tuple[float, ...] = ()
    # Whether a search may fit constants of its own, beside the listed ones.
    free_constants: bool = False
    definitions: tuple[Definition, ...] = ()
    # Whether −1 and 1 stand for a continuous action's bounds. Otherwise outputs are in real units.
    scaled_actions: bool = False

    @cached_property
    def functions(self) -> Environment:
        """The names without memory that a search may use, with their types."""
        return {name: scheme for name, scheme in self.names.items() if name not in self.memory}

    @cached_property
    def memory(self) -> Environment:
        """The primitives and definitions with memory that a search may use."""
        stateful = set(MEMORY) - {definition.name for definition in self.definitions}
        for definition in self.definitions:
            remembers = any(isinstance(part, Remember) for _, part in locations(definition.term))
            if remembers or stateful & free_names(definition.term):
                stateful.add(definition.name)
        return {name: scheme for name, scheme in self.names.items() if name in stateful}

    @cached_property
    def names(self) -> Environment:
        """`functions` and `memory` together."""
        chosen = {name: LIBRARY[name] for name in self.primitives}
        return chosen | {definition.name: definition.scheme for definition in self.definitions}


def parse_dsl(text: str) -> Dsl:
    """Read a DSL's text. An error's span points into it."""
    text = _without_comments(text)
    fields: dict[str, Span] = {}
    entries = list(_entries(text))
    for key, key_span, mark, body in entries:
        if mark == ":":
            key = " ".join(key.lower().replace("_", " ").split())
            if key not in _FIELDS:
                known = ", ".join(_FIELDS)
                raise ProgramError(f"A DSL has no {shorten(key)!r}. It has {known}.", key_span)
            if key in fields:
                raise ProgramError(f"The DSL gives its {key} twice.", key_span)
            fields[key] = body

    def value(key: str, default: str) -> str:
        return " ".join(text[slice(*fields.get(key, (0, 0)))].split()) or default

    def words(key: str) -> Iterator[tuple[str, Span]]:
        for word in re.compile(r"\S+").finditer(text, *fields.get(key, (0, 0))):
            # A comma between digits may be a decimal comma, so it is never taken to separate.
            for part in re.compile(r"(?:[^,]|(?<=\d),(?=\d))+").finditer(text, *word.span()):
                yield part[0], part.span()

    def flag(key: str, default: bool) -> bool:
        word = value(key, str(default)).lower()
        if word not in ("yes", "no", "true", "false"):
            raise ProgramError(f"{key.capitalize()} must be yes or no.", fields[key])
        return word in ("yes", "true")

    version = value("version", str(FORMAT_VERSION))
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ProgramError(
            f"This release reads DSLs of version 1 to {FORMAT_VERSION} only.", fields["version"]
        )
    dsl = Dsl(
        name=value("name", "custom"),
        primitives=tuple(dict.fromkeys(_primitive(*word) for word in words("primitives"))),
        constants=tuple(dict.fromkeys(read_number(*word) for word in words("constants"))),
        free_constants=flag("free constants", False),
        definitions=_definitions(text, [entry for entry in entries if entry[2] == "="]),
        # Version 1 had no other units, and every text that it wrote states its version.
        scaled_actions=flag("scaled actions", version == "1"),
    )
    if not dsl.functions:
        beside = " without memory" if dsl.memory else ""
        raise ProgramError(f"A DSL needs at least one primitive or definition{beside}.")
    for definition in dsl.definitions:
        if definition.name in dsl.primitives:
            raise ProgramError(f"{definition.name} is both a chosen primitive and a definition.")
    return dsl


def parse_definitions(text: str) -> tuple[Definition, ...]:
    """Read `name = term` entries alone, as the DSL editor holds them."""
    text = _without_comments(text)
    return _definitions(text, list(_entries(text)))


def definitions_text(text: str) -> str:
    """A DSL's definitions and comments as they were typed, without its `key: value` entries."""
    plain = _without_comments(text)
    kept = list(text.replace("\ufeff", " "))
    for _, (start, _), mark, (_, end) in _entries(plain):
        if mark == ":":
            for line in _CONTENT.finditer(plain, plain.rfind("\n", 0, start) + 1, end):
                kept[slice(*line.span())] = [""] * len(line[0])
    return re.sub("\r\n?", "\n", "".join(kept)).strip()


def dsl_text(dsl: Dsl) -> str:
    lines = [
        f"version: {FORMAT_VERSION}",
        f"name: {' '.join(dsl.name.split())}",
        f"primitives: {' '.join(dsl.primitives)}",
        f"constants: {' '.join(map(number_text, dsl.constants))}",
        f"free constants: {'yes' if dsl.free_constants else 'no'}",
        f"scaled actions: {'yes' if dsl.scaled_actions else 'no'}",
        *(f"{definition.name} = {sexpr(definition.term)}" for definition in dsl.definitions),
    ]
    return "".join(line.rstrip() + "\n" for line in lines)


def _without_comments(text: str) -> str:
    """Comments become blanks, so that spans still point into the text as typed."""
    check_length(text)
    text = re.sub("\r(?!\n)", "\n", text.replace("\ufeff", " "))
    kept_or_blanked = re.compile(r"^([ \t]*name[ \t]*:.*)|#.*", re.MULTILINE | re.IGNORECASE)
    return kept_or_blanked.sub(lambda found: found[1] or " " * len(found[0]), text)


def _entries(text: str) -> Iterator[tuple[str, Span, str, Span]]:
    """Each `key:` or `name =` that starts a line, and all that follows it up to the next."""
    heads = list(_ENTRY.finditer(text))
    starts = [head.start() for head in heads] + [len(text)]
    if stray := re.compile(r"\S.*").search(text, 0, starts[0]):
        raise ProgramError(
            f"Expected a line such as 'primitives: add mul' or 'double = (lambda y (add y y))', "
            f"not {shorten(stray[0].strip())!r}.",
            stray.span(),
        )
    for head, end in zip(heads, starts[1:], strict=True):
        key = head[1].strip()
        start = head.start() + head[1].find(key)
        yield key, (start, start + len(key)), head[2], (head.end(), end)


def _primitive(word: str, span: Span) -> str:
    if word.lower() not in ALL_PRIMITIVES:
        known = " ".join(ALL_PRIMITIVES)
        raise ProgramError(f"There is no primitive {shorten(word)}. Choose from: {known}.", span)
    return word.lower()


def _definitions(text: str, entries: list[tuple[str, Span, str, Span]]) -> tuple[Definition, ...]:
    if len(entries) > limits.DEFINITIONS:
        raise LimitError(
            f"There are {len(entries)} definitions; the limit is {limits.DEFINITIONS}."
        )
    # A definition that takes a primitive's name hides it from all definitions.
    own = {name for name, *_ in entries} & HIDEABLE
    environment = {name: scheme for name, scheme in LIBRARY.items() if name not in own}
    definitions = []
    for name, name_span, mark, body in entries:
        if mark != "=":
            raise ProgramError("Write a definition as name = term.", name_span)
        if check_new_name(name, name_span) in environment:
            raise ProgramError(f"{shorten(name)} is defined twice.", name_span)
        spans = Spans()
        term = parse_sexpr(text, spans, within=body)
        environment[name] = closed_scheme(infer(term, environment, spans))
        if "Tuple" in repr(environment[name]):
            raise ProgramError("A definition cannot give or take a tuple.", spans.of(term))
        definitions.append(Definition(name, term, environment[name]))
    return tuple(definitions)


BUILTIN_DSLS: dict[str, str] = {
    "control": """
        primitives: if gt and or add sub mul div neg abs sqr sign min max tanh sin cos sqrt exp log
            pow previous delta total smooth
        constants: -1 0 0.5 1 2
        free constants: yes
    """,
    # The paper's list lacks cos and exp, but its third experiment's result uses both.
    "paper-pendulum": """
        primitives: if gt sub add mul sign sqr cos exp
        constants: -6 -1 1 0.5 0.6 8 10
        scaled actions: yes
    """,
    "paper-examples": """
        primitives: if gt and xor sub mul sqr true
        constants: -1 0 0.5 0.8 1 3 5 6
        scaled actions: yes
    """,
}


@cache
def builtin_dsl(name: str) -> Dsl:
    if name not in BUILTIN_DSLS:
        raise PolicyscopeError(f"There is no DSL {name!r}. Built in: {', '.join(BUILTIN_DSLS)}.")
    return parse_dsl(f"name: {name}{BUILTIN_DSLS[name]}")
