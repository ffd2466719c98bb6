"""A server restarted without the module that registers an environment."""

import pytest

from tests.dashboard.samples import finished_run
from webapp.oracles.library import builtin_oracle
from webapp.oracles.models import Oracle
from webapp.runs.models import Run


@pytest.mark.parametrize(
    "path",
    ["/launch/", "/launch/estimate/", "/runs/{run}/", "/compare/choices/?run={run}"],
)
def test_pages_name_the_missing_environment(signed_in, owner, path):
    run, oracle = finished_run(owner), builtin_oracle(owner, "pendulum-expert")
    for model in (Run, Oracle):
        model.objects.update(env_id="Gone-v0")
    if path.startswith("/launch/"):
        page = signed_in.post(path, {"oracle": oracle.pk, "shown": oracle.pk, "preset": "paper"})
    else:
        page = signed_in.get(path.format(run=run.pk))
    assert "There is no environment" in page.text
