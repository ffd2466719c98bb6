"""Each module is one benchmark: `python -m benchmarks.NAME` prints a Markdown table."""
