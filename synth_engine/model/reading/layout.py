"""What is known of an environment's state. It grows with each reading, until it holds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NoReturn

from synth_engine.model.code import Location
from synth_engine.model.forms import Form, widest
from synth_engine.model.model import Refusal
from synth_engine.model.paths import Path, spelled
from synth_engine.model.reading.values import Again

LONGEST_HISTORY = 32
MOST_FORMS = 40
# A `while` that does not end by itself within the most rounds is unrolled for the fewest at first.
FEWEST_ROUNDS, MOST_ROUNDS = 4, 64
MOST_STATEMENTS = 120_000


@dataclass
class Layout:
    # The places that change, in a step or from one episode to another, and the forms seen there.
    forms: dict[Path, list[Form]] = field(default_factory=dict)
    # For lists whose length changes: how many of the last items are state.
    windows: dict[Path, int] = field(default_factory=dict)
    rounds: dict[Location, int] = field(default_factory=dict)
    # Parameters that decide the shape of the code, and so are constants.
    pinned: set[Path] = field(default_factory=set)
    # Whether a branch on parameters alone takes one side only, and whether there was such a branch.
    rigid: bool = False
    forked: bool = False
    grown: bool = False
    statements: int = 0

    def pins_branch(self) -> bool:
        self.forked = True
        return self.rigid

    def spend(self, statements: int = 1) -> None:
        self.statements += statements
        if self.statements > MOST_STATEMENTS:
            raise Refusal("the step does too much to be written out as straight-line code")

    def add(self, path: Path, form: Form) -> int:
        """Note that the value at a path may have this form, and give its place among them."""
        forms = self.forms.setdefault(path, [])
        lengths = {other.extent for other in (*forms, form) if other.sort == "list"}
        if len(lengths) > 1 and path not in self.windows:
            self.windows[path], self.grown = 0, True
            forms[:] = dict.fromkeys(other.within(0) for other in forms)
        form = form.within(self.windows.get(path))
        for place, other in enumerate(forms):
            if other.resembles(form):
                if form != other and widest(form.detail, other.detail) is not other.detail:
                    forms[place], self.grown = form, True
                return place
        if len(forms) == MOST_FORMS:
            raise Refusal(f"{spelled(path)} keeps taking new forms")
        forms.append(form)
        self.grown = True
        return len(forms) - 1

    def look_further_back(self, path: Path) -> NoReturn:
        if self.windows[path] >= LONGEST_HISTORY:
            raise Refusal(
                f"{spelled(path)} grows, and more than its last {LONGEST_HISTORY} items are read"
            )
        self.windows[path] = max(2 * self.windows[path], 1)
        self.forms[path] = [form for form in self.forms[path] if not form.longer]
        self.grown = True
        raise Again
