from webapp.runs.registry import Kind
from webapp.tables.fitting import fit_steps, table_signature

FIT = Kind(
    "Fit",
    fit_steps,
    view="webapp.tables.run_views.run_page",
    continuable=True,
    signature=table_signature,
)
