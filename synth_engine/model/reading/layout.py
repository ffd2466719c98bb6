"""What is known of an environment's state. It grows with each reading, until it holds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from synth_engine.model.code import Location
from synth_engine.model.forms import Form, widest
from synth_engine.model.model import Refusal
from synth_engine.model.paths import Item, Path, spelled
from synth_engine.model.reading.values import FLOW, Again

LONGEST_HISTORY = 64
MOST_FORMS, _FEW_FORMS = 70, 3
# A loop that does not end by itself within the most rounds is unrolled for the fewest at first.
FEWEST_ROUNDS, MOST_ROUNDS = 4, 64
# In statements and operations, over all readings. It is counted and not timed, so that every
# machine comes to the same model.
MOST_WORK, _LOOKS_PER_STATEMENT = 220_000, 8


@dataclass
class Layout:
    # The lengths that the collection at a path has during real episodes.
    lengths: Callable[[Path], set[int]] = lambda _: set()
    # The places that change, in a step or from one episode to another, and the forms seen there.
    forms: dict[Path, list[Form]] = field(default_factory=dict)
    # For lists whose length changes: how many of the last items are state, and which of their
    # `sum`, `max` and `min`.
    windows: dict[Path, int] = field(default_factory=dict)
    summaries: dict[Path, set[str]] = field(default_factory=dict)
    # Lists that no window holds whole, and the window that each needs for being read in part.
    endless: set[Path] = field(default_factory=set)
    depths: dict[Path, int] = field(default_factory=dict)
    # Places that cannot be state, such as a log, with why and where. Stores there are dropped, and
    # what is read there is unknown.
    opaque: dict[Path, tuple[str, Location]] = field(default_factory=dict)
    rounds: dict[Location, int] = field(default_factory=dict)
    # Parameters that decide the shape of the code, and so are constants.
    pinned: set[Path] = field(default_factory=set)
    # Whether a branch on parameters alone takes one side only, and whether there was such a branch.
    rigid: bool = False
    forked: bool = False
    grown: bool = False
    work: int = 0

    def pins_branch(self) -> bool:
        self.forked = True
        return self.rigid

    def made_rigid(self) -> Layout:
        return Layout(self.lengths, rigid=True, work=self.work // 2)

    def spend(self, statements: int = 1) -> None:
        flow = FLOW.get()
        self.work += statements + flow.graph.applied + flow.looks // _LOOKS_PER_STATEMENT
        flow.graph.applied, flow.looks = 0, flow.looks % _LOOKS_PER_STATEMENT
        if self.work > MOST_WORK:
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
        may_grow = form.sort in ("array", "tuple", "dict") and len(forms) >= _FEW_FORMS
        if len(forms) == MOST_FORMS or (may_grow and self.longest(path) > LONGEST_HISTORY):
            self.give_up(path, "keeps taking new forms")
        forms.append(form)
        self.grown = True
        return len(forms) - 1

    def longest(self, path: Path) -> int:
        return max(self.lengths(path), default=0)

    def foresee_lengths(self) -> None:
        """Let each history have all its real lengths now, and not one more with each reading."""
        for path, window in self.windows.items():
            last, size = (*path, Item(-1)), len(path) + 1
            parts = {own[size:]: forms for own, forms in self.forms.items() if own[:size] == last}
            if window > _FEW_FORMS and parts and path not in self.opaque:
                form = next(form for form in self.forms[path] if form.sort == "list")
                for length in sorted(self.lengths(path)):
                    self.add(path, form._replace(extent=length, longer=False))
                for depth in range(min(window, self.longest(path))):
                    for rest, forms in parts.items():
                        self.forms.setdefault((*path, Item(-1 - depth), *rest), list(forms))

    def give_up(self, path: Path | None, why: str) -> NoReturn:
        if path is None:
            raise Refusal(f"this collection {why}")
        self.opaque[path] = f"{spelled(path)} {why}", FLOW.get().graph.location
        self._read_again()

    def summarise(self, path: Path, how: str) -> None:
        if how not in self.summaries.setdefault(path, set()):
            self.summaries[path].add(how)
            self._read_again()

    def is_endless(self, path: Path) -> bool:
        return path in self.endless or self.longest(path) > LONGEST_HISTORY

    def look_further_back(self, path: Path, depth: int | None = None) -> NoReturn:
        """So many of a list's last items are wanted, or else all of them."""
        window = self.windows[path]
        if self.is_endless(path) if depth is None else depth > LONGEST_HISTORY:
            raise Refusal(
                f"{spelled(path)} grows, and more than its last {LONGEST_HISTORY} items are read"
            )
        if depth is not None:
            window = self.depths[path] = max(depth, window + 1)
        elif window < LONGEST_HISTORY:
            longest = self.longest(path)
            window = longest if longest > window else min(2 * window + 1, LONGEST_HISTORY)
        else:
            self.endless.add(path)
            window = self.depths.get(path, 0)
        self.windows[path] = window
        kept = (form for form in self.forms[path] if not form.longer)
        self.forms[path] = list(dict.fromkeys(form.within(window) for form in kept))
        self._read_again()

    def _read_again(self) -> NoReturn:
        self.grown = True
        raise Again
