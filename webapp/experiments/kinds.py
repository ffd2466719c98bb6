from synth_engine.experiments.results import Results
from synth_engine.experiments.settings import Reproduction
from webapp.experiments.steps import reproduction_steps
from webapp.runs.registry import Kind

REPRODUCE = Kind(
    "Paper experiment",
    reproduction_steps,
    "webapp.experiments.views.run_page",
    result="webapp.experiments.report.describe",
    settings=Reproduction,
    step=Results,
)
