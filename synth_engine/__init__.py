"""Policyscope's engine: turns a policy into a short program. It needs no Django."""

__version__ = "0.1.0"
