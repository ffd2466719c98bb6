"""The Django project: pages, commands and workers over the engine."""
