"""The names from `synth_engine.files` that the application imports from here."""

from synth_engine.files import check_size, open_zip, reading

__all__ = ["check_size", "open_zip", "reading"]
