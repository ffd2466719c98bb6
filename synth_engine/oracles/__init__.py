"""The policies that programs learn from, and the readers of their files."""
