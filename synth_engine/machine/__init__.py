"""The compiled evaluator: runs one program on many rows at once."""
