"""Tasks, and their episodes in Gymnasium."""
