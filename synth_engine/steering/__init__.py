"""How a search honours requirements and ranges: guards, fines and counterexamples."""
