"""Symbolic execution of an environment's Python source. `reader.read` is the way in.

The real environment is only ever looked at. Its objects are mirrored as they are reached, the
source runs on the mirrors with symbols for numbers, and both sides of an undecided branch are run
and then merged.
"""
