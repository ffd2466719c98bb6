from django.db import models

from webapp.runs.models import Run


class BestKnown(models.Model):
    """The best policy known for a gridded task. It is computed once and serves every user."""

    task_key = models.CharField(max_length=300, primary_key=True)
    # The solve that computes it. The result outlives that run.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    oracle = models.BinaryField(null=True)
    # On the test episodes, by the kind of start states. Empty until the solve has converged.
    returns = models.JSONField(default=dict)
