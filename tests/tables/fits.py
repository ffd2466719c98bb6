import io

from synth_engine.language.dsl import builtin_dsl
from synth_engine.records import Entry, Iteration
from synth_engine.settings import make_settings
from synth_engine.tables import make_table
from webapp.runs.models import Run
from webapp.runs.searches import search_step
from webapp.tables.fitting import Origin, launch_fit
from webapp.tables.uploads import keep_table, sheet_of


def finished_fit(owner, text, target, *entries, **choices):
    """An uploaded table and a run of it whose front is given, not searched for."""
    stored = keep_table(owner, io.BytesIO(text.encode()), "log.csv")
    sheet = sheet_of(stored)
    origin = Origin(stored.digest, None, sheet.decimal_mark)
    table, dsl = make_table(sheet, target, **choices), builtin_dsl("control")
    run = launch_fit(owner, table, "log.csv", dsl, make_settings(), origin=origin)
    front = tuple(
        entry if isinstance(entry, Entry) else Entry(entry, tokens, 0.0, 0.5, 0.5)
        for tokens, entry in enumerate(entries, 1)
    )
    record = Iteration(0, front, len(front) - 1, (), 0.5, 1, 0, len(table.fitted), 0.1, "done")
    run.iterations.create(index=0, data=search_step(record).data)
    Run.objects.filter(pk=run.pk).update(status="finished", iteration_count=1)
    return Run.objects.get(pk=run.pk)
