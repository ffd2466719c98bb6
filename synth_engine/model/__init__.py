"""An environment's `step`, read from its Python source into straight-line code."""
