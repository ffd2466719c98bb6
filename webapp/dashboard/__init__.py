"""The list of runs and the launch page."""
