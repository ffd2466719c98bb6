"""Tabular Markov decision processes: where they come from, and their exact solutions."""
