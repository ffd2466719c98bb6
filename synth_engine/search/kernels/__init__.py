"""The compiled inner loops of the guided search."""
