from __future__ import annotations

import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from synth_engine.envs.catalogue import listed_ids
from synth_engine.rollout.describing import describe
from webapp.environments import wording
from webapp.forms.environment import TaskFields
from webapp.runs.environments import title


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    form = TaskFields(request.GET or None)
    context: dict[str, Any] = {"form": form}
    if form.is_valid() and (task := form.find_task()):
        with form.blaming("env"):
            told = describe(task)
            context |= {
                "told": told,
                "title": title(task.env_id, task.kwargs),
                "arguments": json.dumps(task.kwargs) if task.kwargs else "",
                "facts": wording.facts(told),
                "tables": wording.tables(told),
            }
    if "told" not in context:
        context["ids"] = listed_ids()
    return render(request, "environments/index.html", context)
