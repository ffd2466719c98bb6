"""One form for each source of MDPs. They share the solver's fields."""

from __future__ import annotations

from typing import Any

from django import forms

from synth_engine import limits
from synth_engine.errors import PolicyscopeError
from synth_engine.files import check_size
from synth_engine.mdp.settings import DEFAULT_GAMMA, METHODS, SolveSettings, solve_settings
from synth_engine.tables.choices import concerning
from webapp.forms.blaming import BlamingForm
from webapp.forms.environment import ArgumentsField, EnvironmentField
from webapp.forms.files import FILE_TYPES, decimal_field, sheet_field
from webapp.mdps.solves import Source

BOTH = "both"
TOY_TEXT = (
    "FrozenLake-v1",
    "FrozenLake8x8-v1",
    "CliffWalking-v1",
    "CliffWalkingSlippery-v1",
    "Taxi-v4",
    "Blackjack-v1",
)
SOLVER_FIELDS = ("gamma", "method", "tolerance", "max_sweeps")
_DEFAULTS = SolveSettings()


class SolveForm(BlamingForm):
    title = ""
    summary = ""
    defaults: dict[str, Any] = {}

    gamma = forms.FloatField(
        label="Discount γ",
        help_text="From 0 to 1.",
        min_value=0,
        max_value=1,
        initial=DEFAULT_GAMMA,
    )
    method = forms.ChoiceField(
        choices=[(BOTH, "Policy and value iteration, side by side"), *METHODS.items()],
        help_text="Modified policy iteration is the fastest.",
        initial=_DEFAULTS.method,
    )
    tolerance = forms.FloatField(
        label="Tolerance θ",
        help_text="A sweep that moves no value by this much is the last.",
        initial=_DEFAULTS.tolerance,
        required=False,
    )
    max_sweeps = forms.IntegerField(
        label="Most sweeps", min_value=1, initial=_DEFAULTS.max_sweeps, required=False
    )

    def __init__(self, data: Any = None, files: Any = None, **initial: str) -> None:
        super().__init__(data, files, initial=self.defaults | initial)

    def clean(self) -> None:
        for name in ("tolerance", "max_sweeps"):
            try:
                solve_settings(**{name: self.cleaned_data.get(name)})
            except PolicyscopeError as error:
                self.add_error(name, str(error))

    def source_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in SOLVER_FIELDS]

    def source(self) -> Source:
        raise NotImplementedError

    def choices(self) -> dict[str, Any]:
        chosen = {name: self.cleaned_data[name] for name in SOLVER_FIELDS}
        if chosen["method"] == BOTH:
            chosen |= {"method": "policy", "beside": "value"}
        return chosen


class TileForm(SolveForm):
    title = "Tile world"
    summary = "A row of tiles with one goal, where a move sometimes goes the wrong way."
    defaults = {"gamma": 0.9, "method": BOTH}

    length = forms.IntegerField(label="Tiles", initial=5, min_value=2, max_value=limits.MDP_STATES)
    goal = forms.IntegerField(
        help_text="Counted from 0. If empty, the middle tile.", min_value=0, required=False
    )
    slip = forms.FloatField(
        help_text="The chance of going the wrong way.", initial=0.1, min_value=0, max_value=1
    )
    move_reward = forms.FloatField(label="Reward of a move", initial=-1)
    goal_reward = forms.FloatField(label="Value of the goal", initial=10)

    def clean(self) -> None:
        super().clean()
        goal, length = self.cleaned_data.get("goal"), self.cleaned_data.get("length")
        if goal and length and goal >= length:
            self.add_error("goal", f"The goal must be a tile from 0 to {length - 1}.")

    def source(self) -> Source:
        world = {field.name: self.cleaned_data[field.name] for field in self.source_fields()}
        return Source("five-tiles", {name: v for name, v in world.items() if v is not None})


class EnvironmentForm(SolveForm):
    def source(self) -> Source:
        chosen = self.cleaned_data
        return Source(chosen["env"], chosen["kwargs"] or {}, chosen.get("resolution"))


class ToyTextForm(EnvironmentForm):
    title = "Toy text"
    summary = "Gymnasium's small environments, solved from their own tables of transitions."
    defaults = {"method": BOTH}

    env = forms.ChoiceField(label="Environment", choices=[(each, each) for each in TOY_TEXT])
    kwargs = ArgumentsField('{"is_slippery": false}')


class GridForm(EnvironmentForm):
    title = "Grid"
    summary = (
        "A grid laid over any compiled environment that has at most three state variables. The "
        "result is approximate. An environment that lists its transitions is solved exactly."
    )
    main_field = "resolution"

    env = EnvironmentField(initial="Pendulum-v1")
    kwargs = ArgumentsField()
    resolution = forms.IntegerField(
        label="Cells a side",
        help_text="If empty, as many as are solved in seconds.",
        min_value=4,
        required=False,
    )
    gamma = forms.FloatField(
        label="Discount γ",
        help_text="If empty, so near 1 that a whole episode counts.",
        min_value=0,
        max_value=1,
        required=False,
    )


class TableForm(SolveForm):
    title = "Your own"
    summary = "A CSV file or workbook with one row for each outcome of an action in a state."

    main_field = "file"

    file = forms.FileField(label="Transitions", widget=forms.FileInput({"accept": FILE_TYPES}))
    ignore = forms.CharField(
        label="Columns to ignore", help_text="Their names, with commas between.", required=False
    )
    decimal = decimal_field()
    sheet = sheet_field()

    def source(self) -> Source:
        from synth_engine.mdp.reading import read_transitions

        chosen, file = self.cleaned_data, self.cleaned_data["file"]
        ignore = [name for name in chosen["ignore"].split(",") if name.strip()]
        options = chosen["decimal"] or None, ignore, chosen["sheet"]
        check_size(file.name, file.size)
        with concerning("file"):
            return Source(file.name, table=read_transitions(file.read(), file.name, *options))


FORMS: dict[str, type[SolveForm]] = {
    "tiles": TileForm,
    "toy-text": ToyTextForm,
    "grid": GridForm,
    "table": TableForm,
}
