from webapp.runs.registry import Kind
from webapp.tables.fitting import fit_steps

FIT = Kind("Fit", fit_steps, view="webapp.tables.run_views.run_page", continuable=True)
