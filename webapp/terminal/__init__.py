"""The commands. Each calls the code that the pages call."""
