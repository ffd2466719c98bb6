"""Searching, filtering and sorting a user's runs."""

from __future__ import annotations

from django import forms
from django.db.models import Expression, FloatField, Q, QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Lower, NullIf
from django.http import HttpRequest, QueryDict

from webapp.accounts import access
from webapp.runs.models import Run, Status
from webapp.runs.registry import KINDS, get_kind

SEARCHED = ("name", "notes", "env_id", "oracle_name", "dsl_name")
# A check goes through the queue as a run does, but belongs to the page of the run that it checks.
LISTED_RUNS = Run.objects.exclude(kind="check")


def figure(name: str) -> Expression:
    # SQLite gives JSON's null as the text "null", which would be cast to 0.
    text = NullIf(KT(f"summary__{name}"), Value("null"), output_field=TextField())
    return Cast(text, FloatField())


ORDERS = {
    "": ("Newest first", "-id"),
    "oldest": ("Oldest first", "id"),
    "name": ("By name", Lower("name")),
    "return": ("Highest return", figure("return").desc(nulls_last=True)),
    "tokens": ("Fewest tokens", figure("tokens").asc(nulls_last=True)),
    "fidelity": ("Highest fidelity", figure("fidelity").desc(nulls_last=True)),
}


def kind_choices() -> list[tuple[str, str]]:
    return [("", "Any kind"), *((name, get_kind(name).label) for name in KINDS if name != "check")]


class RunFilter(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200)
    status = forms.ChoiceField(required=False, choices=[("", "Any status"), *Status.choices])
    kind = forms.ChoiceField(required=False, choices=kind_choices)
    sort = forms.ChoiceField(
        required=False, choices=[(key, label) for key, (label, _) in ORDERS.items()]
    )
    group = forms.UUIDField(required=False, widget=forms.HiddenInput)

    @property
    def menus(self) -> list[forms.BoundField]:
        return [self["status"], self["kind"], self["sort"]]

    def apply(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        """The runs that match every word and choice. A field that is not valid is left out."""
        self.is_valid()
        chosen = self.cleaned_data
        for word in chosen.get("q", "").split():
            places = [Q(**{f"{field}__icontains": word}) for field in SEARCHED]
            runs = runs.filter(Q(*places, _connector=Q.OR))
        exact = {field: chosen[field] for field in ("status", "kind", "group") if chosen.get(field)}
        return runs.filter(**exact).order_by(ORDERS[chosen.get("sort", "")][1], "-id")  # type: ignore[arg-type]


def chosen_runs(request: HttpRequest, query: QueryDict) -> QuerySet[Run]:
    """The user's runs among those that the query's `run` values name."""
    ids = [pk for pk in query.getlist("run") if pk.isdecimal() and len(pk) < 19]
    return access.mine(request, LISTED_RUNS).filter(pk__in=ids)
