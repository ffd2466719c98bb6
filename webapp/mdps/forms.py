"""One form for each source of MDPs. They share the solver's fields."""

from __future__ import annotations

from typing import Any

from django import forms

from synth_engine import limits
from synth_engine.files import check_size
from synth_engine.mdp.settings import DEFAULT_GAMMA, METHODS, SolveSettings
from webapp.mdps.solves import Source
from webapp.oracles.fields import ArgumentsField

BOTH = "both"
TOY_TEXT = (
    "FrozenLake-v1",
    "FrozenLake8x8-v1",
    "CliffWalking-v1",
    "CliffWalkingSlippery-v1",
    "Taxi-v4",
    "Blackjack-v1",
)
GRIDDED = ("Pendulum-v1", "MountainCar-v0", "MountainCarContinuous-v0")
SOLVER_FIELDS = ("gamma", "method", "tolerance", "max_sweeps")
_DEFAULTS = SolveSettings()


class SolveForm(forms.Form):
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

    def __init__(self, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial=self.defaults)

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

    def source(self) -> Source:
        world = {field.name: self.cleaned_data[field.name] for field in self.source_fields()}
        return Source("five-tiles", {name: v for name, v in world.items() if v is not None})


class EnvironmentForm(SolveForm):
    def source(self) -> Source:
        chosen = self.cleaned_data
        return Source(chosen["env"], chosen["kwargs"] or {}, chosen.get("resolution"))


def _environment_field(ids: tuple[str, ...]) -> forms.Field:
    return forms.ChoiceField(label="Environment", choices=[(env_id, env_id) for env_id in ids])


class ToyTextForm(EnvironmentForm):
    title = "Toy text"
    summary = "Gymnasium's small environments, solved from their own tables of transitions."
    defaults = {"method": BOTH}

    env = _environment_field(TOY_TEXT)
    kwargs = ArgumentsField('{"is_slippery": false}')


class GridForm(EnvironmentForm):
    title = "Grid"
    summary = "A grid laid over a simulator with two state variables. The result is approximate."

    env = _environment_field(GRIDDED)
    kwargs = ArgumentsField()
    resolution = forms.IntegerField(
        label="Cells a side",
        help_text="If empty, 200, or 500 for discrete actions.",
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
    summary = "A CSV file with one row for each outcome of an action in a state."

    file = forms.FileField(
        label="Transitions", widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.tab"})
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        choices=[("", "As the numbers show"), ("point", "Point: 0.5"), ("comma", "Comma: 0,5")],
        required=False,
    )

    def source(self) -> Source:
        from synth_engine.mdp.reading import read_transitions

        file, decimal = self.cleaned_data["file"], self.cleaned_data["decimal"] or None
        check_size(file.name, file.size)
        return Source(file.name, table=read_transitions(file.read(), file.name, decimal))


FORMS: dict[str, type[SolveForm]] = {
    "tiles": TileForm,
    "toy-text": ToyTextForm,
    "grid": GridForm,
    "table": TableForm,
}
