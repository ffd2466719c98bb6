"""Local search over programs."""
