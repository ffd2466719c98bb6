"""The machinery under `dagger`: visited states, their labels, and the search on return."""
