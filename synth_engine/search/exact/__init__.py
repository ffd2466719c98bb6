"""The exact search: every edit of a neighbourhood, scored on the compiled machine."""
