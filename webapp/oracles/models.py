"""The oracles in a user's library."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.utils import timezone

from synth_engine.records import margin
from webapp.runs.environments import is_uploaded_mdp, title

if TYPE_CHECKING:
    from synth_engine.envs.task import Task
    from synth_engine.oracles.stored import StorableOracle


TRAINED_HERE = ("Source", "Trained by Policyscope")


class Listed(models.Manager["Oracle"]):
    def get_queryset(self) -> models.QuerySet[Oracle]:
        return super().get_queryset().filter(listed=True)


class Oracle(models.Model):
    """A policy for one task. Runs copy `data`, so changing or deleting this never touches them."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="oracles")
    name = models.CharField(max_length=200)
    env_id = models.CharField(max_length=200)
    env_kwargs = models.JSONField(default=dict, blank=True)
    kind = models.CharField(max_length=20)
    # The engine's stored form, and its SHA-256: the key of the same bytes among runs' files.
    data = models.BinaryField()
    digest = models.CharField(max_length=64, db_index=True)
    # Label and text pairs, as a list because PostgreSQL reorders the keys of an object.
    fact_list = models.JSONField(default=list)

    mean_return = models.FloatField()
    return_error = models.FloatField()
    episodes = models.PositiveIntegerField()
    random_return = models.FloatField()
    random_error = models.FloatField()
    random_episodes = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    # Until it is used or changed: the file or oracle that a form made it from. A form's next
    # attempt at the same one takes its place.
    trial_of = models.CharField(max_length=200, blank=True, default="")
    # False for an attempt that joins the library only if its form is sent.
    listed = models.BooleanField(default=True)

    objects = Listed()
    with_unlisted = models.Manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        # `reverse` would import every view into each command that prints this.
        return f"/oracles/{self.pk}/"

    def task(self) -> Task:
        from synth_engine.envs.task import make_task

        return make_task(self.env_id, self.env_kwargs)

    def load(self) -> StorableOracle:
        from synth_engine.oracles.stored import restore

        return restore(bytes(self.data), self.task(), self.name)

    @property
    def facts(self) -> dict[str, str]:
        return dict(self.fact_list)

    @property
    def environment(self) -> str:
        return title(self.env_id, None if is_uploaded_mdp(self.env_id) else self.env_kwargs)

    @property
    def reading(self) -> str:
        """How an ONNX graph's output is read."""
        from synth_engine.oracles.readings import READINGS

        said = self.facts["Output"] if self.kind == "onnx" else None
        return next((reading for reading, text in READINGS.items() if text == said), "")

    @property
    def particulars(self) -> str:
        """All that can tell apart two oracles that were made from one file."""
        facts, parts = self.facts, [self.environment]
        if "Other outputs" in facts:
            parts.append(facts["Graph output"])
        if self.reading:
            parts.append(f"read as {self.reading}")
        if facts.get("Observations", "Raw") != "Raw":
            parts.append("with statistics")
        return " · ".join(parts)

    @property
    def return_margin(self) -> float:
        return margin(self.return_error, self.episodes)

    @property
    def random_margin(self) -> float:
        return margin(self.random_error, self.random_episodes)

    @property
    def weak(self) -> bool:
        """Whether its return is within two standard errors of a random policy's, or below it."""
        noise = 2 * math.hypot(self.return_error, self.random_error)
        return self.mean_return <= self.random_return + noise

    @property
    def summary(self) -> str:
        """What to know before spending a search on it."""
        where = "" if self.environment in self.name else f" on {self.environment}"
        text = (
            f"{self.name} earns {self.mean_return:.4g} ± {self.return_margin:.3g}{where} "
            f"over {self.episodes} episodes; a random policy "
            f"earns {self.random_return:.4g}."
        )
        if self.kind == "onnx":
            which = f" {self.facts['Graph output']}" * ("Other outputs" in self.facts)
            text += f" Its output{which} is read as: {self.facts['Output']}."
        return f"{text} {self.advice}".strip()

    @property
    def advice(self) -> str:
        if not self.weak:
            return ""
        if TRAINED_HERE in self.facts.items():
            return "That is no better than random. Continue its run for more iterations."
        causes = ["the environment"]
        if self.facts.get("Observations") == "Raw":
            causes.append("whether it was trained with VecNormalize and needs the statistics")
        if self.kind == "onnx":
            causes.append("how its output is read")
        return f"That is no better than random. Check {', and '.join(causes)}."


class Upload(models.Model):
    """A file on a form, kept so that a mistake elsewhere on the form does not lose it."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    created = models.DateTimeField(default=timezone.now)
    data = models.BinaryField()

    class Meta:
        ordering = ["id"]
