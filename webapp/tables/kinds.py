from synth_engine.records import Iteration
from synth_engine.settings import Settings
from webapp.runs.registry import Kind
from webapp.tables.fitting import FitDetails, fit_steps, table_signature
from webapp.tables.stored_rows import sample_of

FIT = Kind(
    "Fit",
    fit_steps,
    view="webapp.tables.run_views.run_page",
    result="webapp.tables.results.describe",
    settings=Settings,
    details=FitDetails,
    step=Iteration,
    read_files=sample_of,
    continuable=True,
    signature=table_signature,
)
