from webapp.experiments.steps import reproduction_steps
from webapp.runs.registry import Kind

REPRODUCE = Kind("Paper experiment", reproduction_steps, "webapp.experiments.views.run_page")
