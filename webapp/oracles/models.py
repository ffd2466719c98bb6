"""The oracles in a user's library."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.utils import timezone

from synth_engine.records import margin
from webapp.runs.environments import environment_name

if TYPE_CHECKING:
    from synth_engine.envs.task import Task
    from synth_engine.oracles.stored import StorableOracle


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
        text = (
            f"{self.name} earns {self.mean_return:.4g} ± {self.return_margin:.3g} on "
            f"{environment_name(self.env_id)} over {self.episodes} episodes; a random policy "
            f"earns {self.random_return:.4g}."
        )
        if self.kind == "onnx":
            text += f" Its output is read as: {self.facts['Output']}."
        return f"{text} {self.advice}".strip()

    @property
    def advice(self) -> str:
        if not self.weak:
            return ""
        causes = ["the environment"]
        if self.facts.get("Observations") == "Raw":
            causes.append("whether it was trained with VecNormalize and needs the statistics")
        if self.kind == "onnx":
            causes.append("how its output is read")
        return f"That is no better than random. Check {', and '.join(causes)}."
